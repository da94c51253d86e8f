import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

import veclearn as vl
from veclearn.errors import InputError
from veclearn.vectors.ngrams import Ngrams

KEYS = ["the", "<unk>", "1984", "naïve", "no\xa0break", "中\u2028文"]
ARRAY = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
ARRAY[0, 0] = np.frombuffer(b"\n \n?", "<f4")[0]
VECTORS = vl.WordVectors(KEYS, ARRAY)


def load(data, **options):
    Path("v").write_bytes(data)
    return vl.load_vectors("v", **options)


@pytest.mark.parametrize("name", ["v", "v.gz", "v.bz2", "v.xz"])
@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
def test_round_trips_are_exact_and_gensim_reads_them(format, name):
    VECTORS.save(name, format)
    back = vl.load_vectors(name)
    theirs = KeyedVectors.load_word2vec_format(
        name, binary="binary" in format, no_header=format == "glove"
    )
    assert back.words == theirs.index_to_key == KEYS
    assert np.array_equal(back.vectors, ARRAY) and np.array_equal(theirs.vectors, ARRAY)
    assert vl.load_vectors(name, limit=2).words == KEYS[:2]


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_rows_with_or_without_a_newline_and_keys_cut_in_a_character(end):
    found = load(
        b"2 5\n"
        + b"".join(
            key + b" " + row.tobytes() + end
            for key, row in zip([b"a\xc3", b"a\xc4"], ARRAY, strict=False)
        )
    )
    assert len(set(found.words)) == 2 and np.array_equal(found.vectors, ARRAY[:2])


@pytest.mark.parametrize("header", ["", "3 2\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_rows_with_odd_keys(header, encoding):
    found = load(f"{header}route 66 1 2 \r\n. . . 3e-05 4\r\n\r\n7 5 6\r\n".encode(encoding))
    assert found.words == ["route 66", ". . .", "7"]
    np.testing.assert_allclose(found.vectors, [[1, 2], [3e-5, 4], [5, 6]])


def test_spaces_in_keys_are_refused_or_replaced_on_writing():
    spaced = vl.WordVectors(["a b", "c"], ARRAY[:2])
    with pytest.raises(InputError, match="--spaces"):
        spaced.save("v", "word2vec")
    spaced.replace_spaces("_").save("v", "word2vec")
    assert vl.load_vectors("v").words == ["a_b", "c"]


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove", "fasttext", "veclearn"])
def test_a_truncated_file_says_so(format):
    VECTORS.save("whole", format)
    with pytest.raises(InputError, match="truncated"):
        load(Path("whole").read_bytes()[: -200 if format == "fasttext" else -30])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (pickle.dumps({}), "pickle"),
        (b"<!DOCTYPE html>", "web page"),
        (b"just some text\n", "fit word2vec"),
        (b"a 1 nan\n", "finite"),
    ],
)
def test_a_foreign_file_is_named_for_what_it_is(data, message):
    with pytest.raises(InputError, match=message):
        load(data)


def test_ngram_hashes_are_fasttexts():
    assert Ngrams(3, 6, 2_000_000).of(["é".encode()])[1].tolist() == [806231]
    assert Ngrams(3, 6, 2_000_000).of([b"cat"])[0].tolist() == [0, 6]
    assert Ngrams(1, 1, 99).of([b"ab", b"</s>"])[0].tolist() == [0, 2, 2]


def test_fasttexts_own_file_gives_its_own_vectors():
    ours, composed = (
        vl.load_vectors(datapath(f"crime-and-punishment.{end}")) for end in ("bin", "vec")
    )
    np.testing.assert_allclose(ours[composed.words], composed.vectors, atol=1e-5)
    theirs = load_facebook_vectors(datapath("crime-and-punishment.bin"))
    np.testing.assert_allclose(ours["невиданное"], theirs["невиданное"], atol=1e-5)


def test_our_bin_file_gives_gensim_our_vectors():
    ours = (
        vl.FastText(16, epochs=2, buckets=5000)
        .fit([*samples.topic_texts(300)[0], *["crème brûlée"] * 9])
        .vectors_
    )
    ours.save("m.bin", "fasttext")
    for reader in (load_facebook_vectors, vl.load_vectors):
        asked = ["cat", "crème", "hammers", "brûlées"]
        np.testing.assert_allclose(reader("m.bin")[asked], ours[asked], atol=1e-5)


def test_a_supervised_file_is_refused_by_name():
    with pytest.raises(InputError, match="supervised"):
        vl.load_vectors(datapath("pang_lee_polarity_fasttext.bin"))


def test_exports_keep_rows_and_labels_together():
    odd = vl.WordVectors(["a\tb", "\xa0", "c"], ARRAY[:3])
    odd.save("projector", "projector")
    odd.save("v.parquet", "parquet")
    assert Path("projector/metadata.tsv").read_text("utf-8").split("\n") == [
        "a\\tb",
        "'\\xa0'",
        "c",
        "",
    ]
    assert np.array_equal(np.loadtxt("projector/vectors.tsv", np.float32), ARRAY[:3])
    assert np.array_equal(pl.read_parquet("v.parquet")["vector"].to_numpy(), ARRAY[:3])


def test_an_empty_word_is_refused_on_writing():
    with pytest.raises(InputError, match="empty"):
        vl.WordVectors(["", "a b", "c"], ARRAY[:3]).save("v", "word2vec")
