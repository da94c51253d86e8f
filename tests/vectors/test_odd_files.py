"""Published vector files are often slightly wrong. They are read with a remark, or refused."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from saved_answers import FIXTURES

import veclearn as vl
from veclearn.errors import InputError
from veclearn.vectors.formats import binary, text

FILES = FIXTURES / "vectors"
ARRAY = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32)
WORDS = [f"w{i}" for i in range(400)]


def load(data, **options):
    Path("v").write_bytes(data)
    return vl.load_vectors("v", **options)


def binary_file(count, words, end=b"\n"):
    rows = (w.encode() + b" " + row.tobytes() + end for w, row in zip(words, ARRAY, strict=False))
    return b"%d 6\n" % count + b"".join(rows)


@pytest.mark.parametrize(
    ("name", "words", "remark"),
    [
        ("count-too-few.vec", ["pear", "plum", "hose"], "promises 2 vectors, but 3"),
        ("count-one-more.vec", ["pear", "plum", "hose"], "promises 4 vectors, but 3"),
        ("space-key.vec", ["pear", " ", "hose"], ""),
        ("empty-key.vec", ["the", "", "cat"], ""),
        ("old-fasttext.bin", ["pear", "plum"], ""),
        ("cut-keys.bin", ["pear", "中\\xe4\\xb8", "中\\xe6\\x96"], "2 key(s) are damaged"),
    ],
)
def test_odd_files(name, words, remark, cli, capsys):
    assert vl.load_vectors(FILES / name).words == words
    assert capsys.readouterr() == ("", "")
    assert cli.json("info", FILES / name)["words"] == len(words)
    assert remark in cli.err and len(cli.err.splitlines()) == bool(remark)


@pytest.mark.parametrize(
    "command",
    [
        "similar {} pear",
        "similar {} pear --in text.txt",
        "analogy {} pear plum hose",
        "embed {} text.txt -o out.npy",
        "evaluate {} --pairs pairs.txt",
        "convert {} out.safetensors",
        "map {} -o out.png",
        "cluster {} text.txt -o out.csv",
        "fit word2vec text.txt --from {} -o out.safetensors",
    ],
)
def test_every_command_passes_a_remark_on_once(command, cli):
    Path("text.txt").write_text("pear plum\nhose\nplum hose\npear\n" * 9)
    Path("pairs.txt").write_text("pear plum 9\npear hose 1\n")
    cli(*[word.format(FILES / "count-too-few.vec") for word in command.split()])
    assert cli.err.count("promises 2 vectors") == 1


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("count", [0, 399, 400, 401, 10**6])
def test_a_binary_files_count(count, end, monkeypatch):
    monkeypatch.setattr("veclearn.data.files.BLOCK", 500)
    monkeypatch.setattr(binary, "BLOCK", 70)
    found = load(binary_file(count, WORDS, end))
    assert found.words == WORDS and np.array_equal(found.vectors, ARRAY)
    assert bool(found.remarks) == (count != 400)


def test_a_limit_is_no_wrong_count():
    for data in (binary_file(400, WORDS)[:-9], b"9 2\na 1 2\nb 3 4\nc 5"):
        found = load(data, limit=2)
        assert len(found) == 2 and not found.remarks


def test_what_follows_the_promised_rows_is_skipped_if_it_is_no_row():
    for data in (binary_file(2, "ab") + b"the end", b"2 2\na 1 2\nb 3 4\nthe end\n"):
        found = load(data)
        assert found.words == ["a", "b"] and "what follows row 2" in found.remarks[0]


def test_a_file_that_breaks_off_in_a_number_is_truncated():
    with pytest.raises(InputError, match="truncated.* 9 vectors"):
        load(b"9 2\na 1 2\nb 3 4.1")


@pytest.mark.parametrize("header", ["", "2 2\n"])
@pytest.mark.parametrize("key", ["", " ", "  ", "\t", "\f", "\u3000"])
def test_a_blank_key_in_either_row(header, key):
    for keys in ([key, "a"], ["a", key]):
        found = load(f"{header}{keys[0]} 1.0 2\n{keys[1]} 3 4\n".encode())
        assert found.words == keys and found.vectors.tolist() == [[1, 2], [3, 4]]
        found.save("m")
        assert vl.load("m").words == keys


def test_binary_keys_with_spaces_as_gensim_writes_them():
    keys = ["a", "new york", " ", "", "the big red apple", "у нас", *WORDS[6:]]
    theirs = KeyedVectors(6)
    theirs.add_vectors(keys, ARRAY)
    theirs.save_word2vec_format("theirs", binary=True)
    for data in (Path("theirs").read_bytes(), binary_file(400, keys)):
        found = load(data)
        assert found.words == keys and np.array_equal(found.vectors, ARRAY)


def test_repeated_keys_are_counted():
    found = load(b"3 2\na 1 2\nb 3 4\na 5 6\n")
    assert found["a"].tolist() == [1, 2]
    assert found.remarks == ["v: skipped 1 row(s) whose key came before: 'a'."]


@pytest.mark.parametrize("path", [FILES / "old-fasttext.bin", datapath("lee_fasttext.bin")])
def test_old_fasttext_files_are_read_as_gensim_reads_them(path):
    assert not Path(path).read_bytes().startswith(b"\xba\x16")
    ours, theirs = vl.load_vectors(path), load_facebook_vectors(str(path))
    asked = [*(word for word in theirs.index_to_key if word != "</s>"), "unheard"]
    np.testing.assert_allclose(ours[asked], theirs[asked], atol=1e-5)
    with pytest.raises(InputError, match="truncated fastText"):
        load(Path(path).read_bytes()[:150])


def test_fasttext_keys_that_are_not_utf8_are_counted():
    assert "damaged or not UTF-8" in vl.load_vectors(datapath("cp852_fasttext.bin")).remarks[0]


@pytest.mark.parametrize(
    ("place", "value"),
    [(0, -2), (32, -4), (36, -1), (81, struct.pack("<q", -5)), (120, struct.pack("<f", 1e30))],
    ids=["dim", "buckets", "min_n", "count", "number"],
)
def test_a_damaged_fasttext_file(place, value):
    data = bytearray((FILES / "old-fasttext.bin").read_bytes())
    value = struct.pack("<i", value) if isinstance(value, int) else value
    data[place : place + len(value)] = value
    with pytest.raises(InputError, match="damaged fastText"):
        load(data)


def test_extreme_numbers_give_no_impossible_similarity():
    with pytest.raises(InputError, match="row 2.*huge"):
        load(b"a 1 2\nb 1e30 1\n")
    assert abs(load(b"a 1e-25 2e-25\nb 1 1\n").similar("a")[0].similarity) <= 1


def test_lengths_are_never_stale():
    array = np.array([[1, 0], [1, 1], [0, 1]], np.float32)
    words = vl.WordVectors(["a", "b", "c"], array)
    before = words.similar("a", 1)
    with pytest.raises(ValueError, match="read-only"):
        words.vectors[1] *= 10
    array[1] *= 10
    assert words.similar("a", 1) == before
    words.vectors = array
    assert words.similar("a", 1)[0].similarity == pytest.approx(0.5**0.5)


def test_the_projectors_config_names_its_files():
    vl.WordVectors(WORDS, ARRAY).save("folder", "projector")
    config = Path("folder/projector_config.pbtxt").read_text()
    assert 'tensor_path: "vectors.tsv"' in config and 'metadata_path: "metadata.tsv"' in config
    vl.WordVectors(WORDS, ARRAY).save("folder", "projector")  # its own output is replaced


@pytest.mark.parametrize(("query", "wanted"), [("cat", "猫"), ("狗", "'狗' is not among")])
def test_output_is_utf8_whatever_the_code_page(query, wanted):
    command = [sys.executable, "-m", "veclearn", "similar", FILES / "chinese.vec", query]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert wanted in (done.stdout + done.stderr).decode()


def test_an_unreadable_question_or_pair_lowers_the_coverage():
    Path("pairs").write_text("a,b,score\nw0,w1,3\nw1,w2,n/a\n,,\nw2,w3,5\nFrom a survey\n")
    Path("questions").write_text("Our questions\n: one\nw0 w1 w2 w3\nw0 w1 w2\n\n")
    scores = vl.WordVectors(WORDS, ARRAY).evaluate("questions", "pairs")
    assert [(part["scored"], part["total"]) for part in scores.values()] == [(1, 2), (2, 3)]


def test_the_kernel_reads_text_as_python_does(monkeypatch):
    monkeypatch.setattr(text, "_NUMBERS_AT_ONCE", 300)
    monkeypatch.setattr(text, "_KERNEL_FROM", 1)
    by_python, left = text.Rows._parsed, []
    monkeypatch.setattr(
        text.Rows, "_parsed", lambda rows, chunk: left.extend(chunk) or by_python(rows, chunk)
    )
    forms = [b" %.9g", b" %.4f", b" %+.6E", b" %.0f"]
    ends = [b"\n", b" \n", b"\r\n"]
    usual = [
        f"wé{i}".encode() + forms[i % 4] * 6 % tuple(row * 10.0 ** (i % 9 - 5)) + ends[i % 3]
        for i, row in enumerate(ARRAY.astype(float))
    ]
    numbers = [b".5", b"1e-30", b"0.12345678901234567", b"1_0", b" 2", b"\t3", b"1" * 15 + b".5"]
    unusual = [
        *(b"odd%d 1 2 3 4 5 %s\n" % pair for pair in enumerate(numbers)),
        *(key + b" 1 2 3 4 5 6\n" for key in (b"route 66", b"", b"tab\t", b"\x01a")),
    ]
    lines = list(enumerate([*usual[:200], *unusual, *usual[200:], b"end -0 2. 3 4 5 6"], 1))
    keys, values = zip(*text.Rows(lines, 6, None, "v"), strict=True)
    assert [line for _, line in left] == unusual
    expected_keys, expected = by_python(text.Rows([], 6, None, "v"), lines)
    assert sum(keys, []) == expected_keys
    assert np.concatenate(values).tobytes() == expected.tobytes()
    for last in (b"", b" x", b" 1e", b" -", b" 1.2.3"):
        with pytest.raises(InputError, match="v, line 401: expected a word and 6 numbers"):
            load(b"".join(usual) + b"bad 1 2 3 4 5" + last)
