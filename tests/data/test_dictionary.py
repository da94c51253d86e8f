from pathlib import Path

import polars as pl
import pytest
import samples
from saved_answers import FIXTURES

import veclearn as vl
from veclearn.data.dictionary import dictionary_entries
from veclearn.errors import InputError, OptionError

QUICK = {"n_components": 8, "epochs": 1, "min_count": 1}
WANTED = ["贾宝玉", "new york", "iphone 15"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.txt",
            "\ufeff# people\r\n 贾宝玉\u3000\r\n\r\nNew  York\r\niPhone 15\r\n贾宝玉".encode(),
        ),
        ("a.txt", "贾宝玉 10 nr\nNew York 3 ns\niPhone 15\n".encode("utf-16")),
        ("a.dic", "贾宝玉\t10\nNew York\t3\niPhone 15\t1\n".encode()),
        ("a.csv", "贾宝玉\nNew York\niPhone 15\n".encode()),
        ("a.csv", "贾宝玉,主角\nNew York,city\niPhone 15,phone\n".encode()),
        ("a.csv", 'id;词语\n1;贾宝玉\n2;"New York"\n3;iPhone 15\n'.encode()),
    ],
)
def test_files_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    assert dictionary_entries(name) == WANTED


def test_other_files():
    pl.DataFrame({"anything": WANTED}).write_parquet("a.parquet")
    assert dictionary_entries("a.parquet") == WANTED
    Path("a.txt").write_bytes("宝玉、黛玉，宝钗 袭人\n凤姐 nr\n平儿 3".encode("gbk"))
    assert dictionary_entries("a.txt") == ["宝玉", "黛玉", "宝钗", "袭人", "凤姐", "平儿"]


def test_commas_part_words_of_any_script_in_a_file_of_chinese_lists():
    Path("a.txt").write_text("宝玉，New York, 阿Q,AT&T；黛玉\nTom, Jerry\n2,4-滴", "utf-8")
    wanted = ["宝玉", "new york", "阿q", "at&t", "黛玉", "tom", "jerry", "2,4-滴"]
    assert dictionary_entries("a.txt") == wanted
    Path("a.txt").write_text("# 人名,地名\n宝玉,12\nWashington, D.C.", "utf-8")
    assert dictionary_entries("a.txt") == ["宝玉", "washington, d.c."]


@pytest.mark.parametrize(
    ("content", "cause"), [("# none\n", "holds no words"), ("a\n" + "word " * 30, "line 2")]
)
def test_the_wrong_file_is_refused(content, cause):
    Path("a.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        dictionary_entries("a.txt")


def test_its_words_stay_whole_in_any_script():
    entries = ["AT&T", "New York", "New York Times", ".NET", "阿Q", "哈利·波特", "究生", "國際經濟"]
    cuts = {
        "AT&T's new  York office": "at&t s new_york office",
        "the New York Times, new Yorkers, at t": "the new_york_times new yorkers at t",
        "use .NET net": "use .net net",
        "于是阿Q看哈利·波特": "于是 阿q 看 哈利·波特",
        "研究生，国际经济": "研 究生 国际经济",
    }
    model = vl.Word2Vec(dictionary=entries, **QUICK).fit(list(cuts))
    model.save("m")
    assert set(model.vectors_) == set(" ".join(cuts.values()).split())
    loaded = vl.load("m")
    assert {text: " ".join(loaded.vectors_.tokenize(text)) for text in cuts} == cuts
    assert "New York" in loaded.vectors_ and len(loaded.dictionary) == len(entries)


def test_the_command_keeps_the_words_and_not_the_file(cli):
    Path("private.txt").write_text("snow leopard\nsea lion")
    Path("text.txt").write_text("a snow leopard saw a red fox\n" * 9)
    cli("fit", "glove", "text.txt", "--dictionary", "private.txt", "-o", "m")
    assert "1 of the dictionary's 2" in cli.err and b"private" not in Path("m").read_bytes()
    assert "private.txt" in cli.fails(
        "fit",
        "glove",
        "text.txt",
        "--dictionary",
        "private.txt",
        "-o",
        "private.txt",
        "--overwrite",
    )
    assert "no such file" in cli.fails("fit", "glove", "text.txt", "--dictionary", "x", "-o", "m")
    more = vl.Word2Vec(start_from="m", dictionary=["red fox"], epochs=1).fit("text.txt").vectors_
    assert more.tokenize("snow leopard red fox") == ["snow_leopard", "red_fox"]


def test_an_encoder_learns_them_as_words(tiny_folders):
    texts = [text.replace("tiger", "snow leopard") for text in samples.topic_texts(100)[0]]
    model = vl.Encoder(8, start_from=tiny_folders["english"], dictionary=["snow leopard"])
    assert "snow_leopard" in model.fit(texts).coder_.adaptation.terms.terms
    with pytest.raises(OptionError, match="is for texts"):
        model.fit(samples.scenes(2, 16))


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ({"tokenizer": "whitespace"}, ["a b"]),
        ({"tokenizer": str.split}, ["a b"]),
        ({}, [["a", "b"]]),
        ({"start_from": FIXTURES / "format-2/word2vec.safetensors"}, ["a b"]),
        ({"start_from": FIXTURES / "format-2/vectors.safetensors"}, ["a b"]),
    ],
)
def test_one_that_would_do_nothing_is_refused(options, texts):
    with pytest.raises(OptionError, match="dictionary"):
        vl.Word2Vec(dictionary=["a b"], **QUICK, **options).fit(texts)


def test_in_a_file_of_jiebas_a_count_follows_any_script():
    Path("user.txt").write_text("云计算 5\n卡拉OK 3\nSKU-1024 5\nMate60 nz\n台中\n", "utf-8")
    assert dictionary_entries("user.txt") == ["云计算", "卡拉ok", "sku-1024", "mate60", "台中"]
