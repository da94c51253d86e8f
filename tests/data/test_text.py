import bz2
import gzip
import lzma
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import read_corpus

from veclearn.data import files
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.spill import Spill, Spilled
from veclearn.data.text import counting, phrases
from veclearn.errors import InputError

WESTERN = (
    "The café served crème brûlée to a naïve señor.\nIt’s the best café in Köln, he said.\n" * 20
)
CHINESE = "话说天下大势，分久必合，合久必分。\n孔明与曹操都是故事里的人物。\n" * 20


def lines_of(corpus):
    lines = np.split(corpus.ids, np.flatnonzero(corpus.ids == -1))
    return [line for line in ([corpus.words[i] for i in part if i >= 0] for part in lines) if line]


def read(source, **options):
    return lines_of(read_corpus(source, min_count=1, **options))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(WESTERN, name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")]
    + [(CHINESE, name) for name in ("gb18030", "utf-16")],
    ids=lambda value: value[:9],
)
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_every_encoding_and_line_end_reads_as_its_twin(text, encoding, newline):
    Path("a.txt").write_bytes(text.replace("\n", newline).encode(encoding))
    source = open_texts("a.txt", Reading())
    assert read(source) == read(text.splitlines())
    assert bool(source.remarks) == (encoding != "utf-8-sig")


def test_an_encoding_is_recognised_after_a_long_ascii_start(monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 2000)
    Path("a.txt").write_bytes(("plain words\n" * 1000 + WESTERN).encode("cp1252"))
    assert "café" in read_corpus("a.txt").words


def test_a_guessed_encoding_is_noted_once_for_a_folder():
    Path("old").mkdir()
    for name in "abc":
        Path("old", name).write_bytes(WESTERN.encode("cp1252"))
    read_corpus(source := open_texts("old", Reading()))
    assert sum("Windows-1252" in remark for remark in source.remarks) == 1


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("это просто небольшой русский текст", "cp1251"),
        ("zażółć gęślą jaźń w łodzi", "cp1250"),
        ("これは日本語の短い文章です", "shift_jis"),
        ("這是一段很短的繁體中文文字", "big5"),
    ],
)
def test_other_code_pages_are_recognised(text, encoding):
    Path("a.txt").write_bytes(text.encode(encoding))
    assert list(open_texts("a.txt", Reading())) == [text]


def test_utf8_is_never_read_as_anything_else():
    Path("docs").mkdir()
    text = '<meta charset="latin-1"> | --- | `a[0]` 1–2 {}'
    Path("docs/a.md").write_text(text, "utf-8")
    assert list(source := open_texts("docs", Reading())) == [text]
    assert not source.remarks
    Path("a.txt").write_bytes(WESTERN.encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match=f"line {WESTERN.count(chr(10)) + 1}: not UTF-8"):
        read("a.txt")


def test_a_file_that_is_not_text_is_named_by_its_kind():
    Path("a.txt").write_bytes(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n" + bytes(range(256)) * 4)
    with pytest.raises(InputError, match="a.txt is a PDF file, not text"):
        read("a.txt")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_content_and_truncation_is_reported(pack):
    Path("a.txt").write_bytes(packed := pack(WESTERN.encode()))
    assert read("a.txt") == read(WESTERN.splitlines())
    Path("a.txt").write_bytes(packed[:-30])
    with pytest.raises(InputError, match="truncated"):
        read("a.txt")


def test_a_zip_is_its_one_member():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.txt", "one two")
    assert read("a.zip") == [["one", "two"]]


def test_a_folder_is_its_visible_text_files():
    for name, data in {
        "a.txt": b"one two",
        "sub/b": b"three",
        ".git/c": b"no",
        ".d": b"no",
        "e.bin": bytes(range(256)) * 9,
    }.items():
        (path := Path("docs", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    assert read("docs") == [["one", "two"], ["three"]]


@pytest.mark.parametrize("per_line", [7, 60_000])
def test_no_word_is_lost_or_repeated_across_blocks_and_threads(per_line, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 5000)
    monkeypatch.setattr(counting, "TOKENS_AT_ONCE", 1000)
    tokens = [f"é{n}" for n in np.random.default_rng(0).zipf(1.2, 60_000) % 9999]
    Path("a.txt").write_text(
        "\n".join(" ".join(tokens[i : i + per_line]) for i in range(0, 60_000, per_line)), "utf-8"
    )
    corpus, counts = read_corpus("a.txt", min_count=3, n_threads=3), Counter(tokens)
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == {
        w: n for w, n in counts.items() if n >= 3
    }
    assert sum(lines_of(corpus), []) == [token for token in tokens if counts[token] >= 3]
    covered = np.concatenate([np.arange(*piece) for piece in corpus.pieces()])
    assert np.array_equal(covered, np.arange(len(corpus.ids)))


def test_token_lists_and_one_shot_iterators_are_taken_as_they_are():
    lists = [["New York", "a\nb"], ["C++", "<unk>"]]
    assert read(iter(lists)) == lists


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "no words"),
        (["..."], "no words"),
        (["a b c"], "--min-count"),
        ([["a", 1]], "must be strings"),
    ],
)
def test_unusable_text_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        read_corpus(texts, min_count=2)


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=9), max_size=5))
def test_phrases_are_joined_alike_in_streams_and_in_queries(lines):
    lines, rounds = [["x", "y"], *lines], [[("a", "b"), ("b", "c"), ("c", "a")], [("a_b", "c")]]
    assert read(lines, join=rounds) == [
        phrases.join_tokens(line, list(map(frozenset, rounds))) for line in lines
    ]


def test_offsets_pass_two_to_the_31():
    kept = Spilled(Spill(), 2**33, 2**31 + 9, np.dtype(np.int32), ())
    assert kept._offset(np.int32(2**31 - 1)) == 2**33 + 4 * (2**31 - 1)


def test_what_outgrows_memory_moves_to_disk_whole(monkeypatch):
    monkeypatch.setattr("veclearn.data.spill.MOST_IN_MEMORY", 100)
    spill, parts = Spill(), np.arange(50, dtype=np.int32).reshape(5, 10)
    kept = [spill.append(part) for part in parts]
    kept[1].write(2, np.array([-1]))
    parts[1, 2] = -1
    np.testing.assert_array_equal([one.read() for one in kept], parts)
    np.testing.assert_array_equal(spill.mapped(np.int32), parts.ravel())


def test_tokens_of_any_length_are_told_apart():
    words = ["x" * length + end for length in range(26) for end in "aý"]
    corpus = read_corpus(open_texts([words, words[::-1], words[:1]], Reading()), min_count=1)
    assert [corpus.words[i] for i in corpus.ids if i >= 0] == [*words, *words[::-1], words[0]]
    assert len(corpus.words) == 52


def test_counts_pass_two_to_the_31():
    from veclearn.machine import Threads

    spill = Spill()
    blocks = [counting.number_block(np.frombuffer(b"big\xfe", np.uint8), spill) for _ in range(3)]
    for block in blocks:
        block.values.write(0, np.array([2**31 - 1]))
    with Threads(1) as threads:
        assert counting.count_words(blocks, 5, threads)[1].tolist() == [3 * (2**31 - 1)]
