"""The paths for much text and for many words agree with the plain ones."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from gensim.models import KeyedVectors

import veclearn as vl
from veclearn.data.text import column, source
from veclearn.data.text.lexicon import Lexicon
from veclearn.errors import InputError
from veclearn.neighbours import unit
from veclearn.vectors import bulk, marking, table, word_vectors
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.sketch import Sketch

WORDS = [
    *[
        "the",
        "The",
        "cat",
        "new",
        "york",
        "new_york",
        "new_york_city",
        "don't",
        "c++",
        "café",
        "Café",
        "οδος",
        "οδοσ",
        "2008",
    ],
    *[
        "internationalisation",
        "internationalization",
        "eightchr",
        "中国",
        "人民",
        "银行",
        "年",
        "🙂",
        ",",
        "cat",
    ],
    *(f"w{i}" for i in range(1000)),
]
PIECES = [
    *WORDS[:30],
    *[
        "city",
        "THE",
        "CAT's",
        "ΟΔΟΣ",
        "unseen",
        "</s>",
        "new",
        "york",
        "city",
        "中国人民银行",
        "張飛",
        "〇",
        "の",
        "ｃａｔ",
    ],
    *"，。：…“”‘’'+#-\u0301\u200d\xad\0\t\n\ud83d",
    *["new york", "new york city", *[" "] * 30],
]


def texts():
    rng = np.random.default_rng(0)
    lengths = [0, 0, 900, *rng.integers(0, 14, 500)]
    return ["".join(PIECES[i] for i in rng.integers(len(PIECES), size=n)) for n in lengths]


def vectors(tokenizer, subwords=False, **options):
    rng = np.random.default_rng(1)
    if subwords:
        ids = np.arange(0, 60, 2, dtype=np.int32)
        options["subwords"] = SubwordTable(Ngrams(1, 4, 60), ids, rng.random((30, 19), np.float32))
    return vl.WordVectors(WORDS, rng.random((len(WORDS), 19)), tokenizer=tokenizer, **options)


@pytest.fixture
def by_kernels(monkeypatch):
    """Runs a call with the kernels, in several blocks and parts."""

    def run(call, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(word_vectors, "KERNELS_FROM", 1)
            patch.setattr(source, "CHARACTERS_AT_ONCE", 3000)
            patch.setattr(column, "CHARACTERS_AT_ONCE", 3000)
            patch.setattr(bulk, "CELLS_AT_ONCE", 1000)
            patch.setattr(word_vectors.Pooling, "apply", None)
            return call(*arguments, **options)

    return run


PHRASES = [[("new", "york"), ("york", "city"), ("the", "unseen")], [("new_york", "city")]]
LEXICON = Lexicon.of({"中国": 50, "人民": 50, "银行": 60}, {})


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize(
    ("tokenizer", "options"),
    [
        ("words", {"lexicon": LEXICON, "phrases": PHRASES}),
        ("words", {"lexicon": LEXICON.with_dictionary(["new york"])}),
        ("words-1", {}),
        ("whitespace", {"phrases": PHRASES}),
        (None, {}),
    ],
)
def test_kernels_give_the_same_codes(by_kernels, monkeypatch, tokenizer, options, subwords):
    words = vectors(tokenizer, subwords, **options)
    expected = words.embed(texts())
    cells = [text.replace("\n", " ").replace("\ud83d", "") for text in texts()]  # which go as UTF-8
    of_cells = words.embed(cells)
    for least_han in (-1, 1):  # with Chinese taken apart first, and without
        monkeypatch.setattr("veclearn.data.text.known_cuts._LEAST_HAN", least_han)
        np.testing.assert_array_equal(by_kernels(words.embed, texts()), expected)
        found = by_kernels(vl.embed, words, pl.DataFrame({"text": cells}), text_column="text")
        np.testing.assert_array_equal(found[:, 1:], of_cells)


def test_kernels_keep_the_names_and_order_of_lines_and_rows(by_kernels):
    words, lines = vectors("words"), [f"w{i} " * (i % 7) for i in range(900)]
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("\n".join(lines[:800]))
    Path("notes/b.txt").write_text("\r\n".join([*lines[800:], ""]), newline="")
    named = by_kernels(vl.embed, words, "notes")
    assert named["item"][[0, 799, 800, 899]].to_list() == [
        "a.txt:1",
        "a.txt:800",
        "b.txt:1",
        "b.txt:100",
    ]
    np.testing.assert_array_equal(named[:, 1:], words.embed(lines))
    lines[0], lines[500] = None, lines[500].replace(" ", "\n")
    frame = pl.DataFrame({"name": named["item"], "text": lines})
    frame.write_csv("notes.csv")
    for data in (frame, "notes.csv"):
        assert by_kernels(vl.embed, words, data, id="name", text_column="text").equals(named)


@pytest.mark.parametrize("shape", ["normal", "crowded", "tails"])
def test_a_sketch_changes_no_answer(monkeypatch, shape):
    rng = np.random.default_rng(2)
    array = rng.standard_t(2 if shape == "tails" else 99, (3000, 65)) + 5 * (shape == "crowded")
    array[5], array[[70, 2000]] = 0, array[9]
    names = [f"word number {i}" if i % 2 else f"{i} has a long end" for i in range(3000)]
    plain = vl.WordVectors(names, array)
    assert plain.sketch is None
    monkeypatch.setattr(table, "SKETCHED_FROM", 0)
    vl.WordVectors(names, array).save("v.safetensors")
    monkeypatch.setattr(Sketch, "of", None)  # it comes from the file
    loaded = vl.load_vectors("v.safetensors")
    for row in (0, 1, 5, 9, 2999):
        query = unit(plain.vectors[row])
        assert (loaded.sketch.ceilings(query) >= unit(plain.vectors) @ query).all()
        (ours, scores), (theirs, expected) = (
            zip(*words.similar(names[row]), strict=True) for words in (loaded, plain)
        )
        assert ours[2:] == theirs[2:] and set(ours) == set(theirs)
        np.testing.assert_allclose(scores, expected, atol=1e-6)
    assert loaded.analogy(*names[:3])[0].word == plain.analogy(*names[:3])[0].word
    assert len(loaded.similar(names[0], 5000)) == 2999
    assert "3 has a long end" not in loaded and "" not in loaded


def test_a_sketch_is_tight_and_reports_damage(monkeypatch):
    array = np.random.default_rng(3).standard_normal((500, 300), np.float32)
    excess = Sketch.of(array).ceilings(unit(array[0])) - unit(array) @ unit(array[0])
    assert 0.05 < excess.mean() < 0.07
    monkeypatch.setattr(table, "SKETCHED_FROM", 0)
    array[400, 7] = np.nan
    with pytest.raises(InputError, match="not numbers"):
        vl.WordVectors(list(map(str, range(500))), array).similar("1")


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_marks_follow_the_listed_answers_in_any_letter_case(monkeypatch, method):
    monkeypatch.setattr(marking, "_MOST_TERMS", 300)
    rng = np.random.default_rng(4)
    stems, base = [f"ab{i}" for i in range(203)], rng.normal(size=(203, 8))
    names = [case(stem) for case in (str.lower, str.title, str.upper) for stem in stems]
    array = np.tile(base, (3, 1)) + 0.1 * rng.normal(size=(609, 8))
    ours, lines, right = vl.WordVectors(names, array), [], []
    for i, given in enumerate(rng.choice(stems, (400, 3)).tolist()):
        listed = [found.word.lower() for found in ours.analogy(*given, 12, method)]
        others = [word for word in listed if word not in given]
        lines.append(" ".join([*given, wanted := others[-(i % 3 == 0)]]))
        right.append(wanted == others[0] and wanted in listed[:5])
    Path("q.txt").write_text("".join(f": {i}\n{line}\n" for i, line in enumerate(lines)))
    scores = ours.evaluate("q.txt", method=method)["analogies"]
    assert [section["accuracy"] for section in scores["sections"].values()] == right
    if method == "3cosadd":
        theirs = KeyedVectors(8)
        theirs.add_vectors(names, array)
        assert scores["accuracy"] == theirs.evaluate_word_analogies("q.txt")[0]
