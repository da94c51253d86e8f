import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import read_corpus
from saved_answers import FIXTURES

import veclearn as vl
from veclearn.data.text import tokenizers
from veclearn.errors import OptionError

OLD_MODEL = FIXTURES / "format-1/word2vec.safetensors"
FAMILY = "👨\u200d👩\u200d👧"


def read(source, **options):
    corpus = read_corpus(source, min_count=1, **options)
    lines = np.split(corpus.ids, np.flatnonzero(corpus.ids == -1))
    return [line for line in ([corpus.words[i] for i in part if i >= 0] for part in lines) if line]


@pytest.mark.parametrize("rule", [tokenizers.words, tokenizers.words_1])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Hello, World_2!", ["hello", "world", "2"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        (unicodedata.normalize("NFD", "Café ﬁn co\xadop"), ["café", "fin", "coop"]),
        ("我喜欢Python编程", ["我", "喜欢", "python", "编程"]),
        ("コーヒーを", ["コーヒー", "を"]),
        ("กินข้าว", ["กิน", "นข้", "ข้า", "าว"]),
        ("ශ්\u200dරී Acme™ ©2020", ["ශ්රී", "acme", "2020"]),
    ],
)
def test_the_word_rule(rule, text, wanted):
    assert rule(text) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("C++, C#. F# (g++) C++11 c#/.net", "c++ c# f# g++ c++ 11 c# net"),
        ("a+b 1++ x+++ page#3 #tag ## a##", "a b 1 x page 3 tag a"),
        ("我用C++和Ｃ＃编程", "我 用 c++ 和 c# 编程"),
        ("сім'я сім’я сімʼя", "сім'я сім'я сім'я"),
        (
            "L’eau d'été, DON'T rock'n'roll Hawai‘i 1990'da",
            "l'eau d'été don't rock'n'roll hawai'i 1990'da",
        ),
        ("'quoted' ‘too’ dogs' 5'10 a''b", "quoted too dogs 5 10 a b"),
        ("It's O'Brien’s, let's; bit's King's o'shea", "it's o'brien s let's bit s king s o'shea"),
        ("他说‘好’吗 '사과'를", "他 说 好 吗 사과 를"),
        ("good😀😡day ❤\ufe0f ❤", "good 😀 😡 day ❤ ❤"),
        (f"👍🏽{FAMILY}🇺🇦🇫🇷", f"👍🏽 {FAMILY} 🇺🇦 🇫🇷"),
    ],
)
def test_symbols_and_apostrophes(text, wanted):
    assert tokenizers.words(text) == wanted.split()
    assert read([text, "more"])[0] == wanted.split()


PIECES = [
    *"aBcsS9 _-.\t\0\x1cÉé\u0301ßΣ中文’\xa0\u2028ﬁ'''+#ʼ😀🏽🇺\u200d\ufe0f\ud83d\udcff",
    *["++", "'s", "It", "where", "somewhere"],
]
ASCII_PIECES = [*"aSs9 .'''+#", "++", "'s", "It", "he", "t", "where", "somew"]


@settings(max_examples=300)
@given(
    st.lists(
        st.lists(st.sampled_from(PIECES) | st.characters(exclude_characters="\n")).map("".join)
        | st.lists(st.sampled_from(ASCII_PIECES), min_size=4).map("".join),
        max_size=8,
    ),
    st.sampled_from(list(tokenizers.TOKENIZERS)),
)
def test_the_kernels_cut_text_as_the_plain_rule_does(texts, name):
    texts = ["two words", *texts]
    wanted = list(filter(None, map(tokenizers.TOKENIZERS[name], texts)))
    assert read(texts, tokenizer=name, start=None) == wanted


def test_half_an_emoji_is_replaced():
    assert read([["a\ud83d", "b\udcffc"]]) == [["a\ufffd", "b\ufffdc"]]
    for tokenizer in ("words", "whitespace", str.split):
        model = vl.FastText(4, tokenizer=tokenizer, buckets=99).fit(["cut \ud83d off\udc80"] * 9)
        model.save("m")
        assert model.transform(["off\udc80", ["cut", "\ud83d"]]).any(axis=1).all()
    vl.WordVectors(["a\udcff", "b\ud83d"], np.eye(2)).save("v")
    assert vl.load_vectors("v").words == ["a\ufffd", "b\ufffd"]


@pytest.fixture
def symbols():
    lines = [
        "we write c++ 😀",
        "we write C# 😡",
        "we write c cat",
        "наша сім'я",
        "the king's l’eau",
    ]
    Path("text.txt").write_text("\n".join(lines * 9), "utf-8")
    return "text.txt"


def test_a_new_model_keeps_them_and_a_query_in_another_case_needs_no_note(cli, symbols):
    cli("fit", "word2vec", symbols, "-o", "m", "--dim", 4)
    assert {"c++", "c#", "c", "😀", "😡", "сім'я", "l'eau", "king"} <= set(vl.load_vectors("m"))
    for query in ("c++", "C#", "Сім’я", "😀"):
        assert cli("similar", "m", query) and not cli.err
    cli("analogy", "m", "King's", "We", "c++!")
    assert ["as 'king'" in cli.err, "as 'c++'" in cli.err, "We" in cli.err] == [True, True, False]


def test_a_saved_model_keeps_its_rule_when_saved_again_and_when_it_goes_on(cli, symbols):
    vl.load(OLD_MODEL).save("again")
    vl.load(OLD_MODEL).partial_fit(symbols).save("partly")
    cli("fit", "word2vec", symbols, "--from", OLD_MODEL, "-o", "more")
    for path in (OLD_MODEL, "again", "partly", "more"):
        assert vl.load_vectors(path).tokenize("C++ don't 😀") == ["c", "don", "t"]
    assert "сім" in vl.load_vectors("more").words
    assert cli("similar", "more", "c") == cli("similar", "more", "c++")
    assert "'c++' is read as 'c'" in cli.err
    cli("similar", "more", "write c++", "--in", symbols)
    assert "is read as 'write c'" in cli.err
    cli("similar", "more", "Write c!", "--in", symbols)
    assert "is read as" not in cli.err


def test_a_fresh_fit_has_todays_rule(symbols):
    assert "c++" in vl.load(OLD_MODEL).set_params(phrases=False).fit(symbols).vectors_.words
    with pytest.raises(OptionError, match="one of words, whitespace,"):
        vl.Word2Vec(tokenizer="words-1").fit(symbols)
