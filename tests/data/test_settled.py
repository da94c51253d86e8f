"""What `fit` settled about its input holds for later input, unless that proves otherwise."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples

import veclearn as vl
from veclearn.errors import InputError

GERMAN = "amount;b;c\n1.234;1;0,5\n2.500,5;2;1,5\n13.459;4;2,5\n"


def saved(text, name="new.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def fitted(text, options=None, **reading):
    data = vl.open_data(saved(text, "fit.csv"), **reading)
    vl.PCA(0.9999999, **options or {}).fit(data).save("m")
    return vl.load("m")


def read_back(model, data):
    return model.inverse_transform(model.transform(data))


MANY = GERMAN + "".join(f"{i}.00{i};{i * i % 7};{i % 3},5\n" for i in range(1, 9))


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("amount;b;c\n45.000;3;2\n", 45_000),
        ("amount;b;c\n45.000;3;2\n12.000;3;2,5\n", 45_000),
        ("45.000;3;2\n", 45_000),
        ("AMOUNT;b;c\n1,234;3;2\n", 1.234),
        ("amount;b;c\n45.000;3;2\n12.5;3;2\n", 45),
        ("amount,b,c\n45.000,3,2.5\n", 45),
    ],
)
def test_the_decimal_mark(text, amount):
    found = read_back(fitted(MANY, options={"columns": ["amount", "b", "c"]}), saved(text))
    assert found["amount"][0] == pytest.approx(amount)


def test_a_file_from_another_program_that_proves_nothing_is_refused():
    with pytest.raises(InputError, match="--decimal"):
        fitted(MANY).transform(saved("amount,b,c\n45.000,3,2\n"))


def test_typed_numbers_are_never_read_by_a_decimal_mark():
    model, frame = fitted(MANY), pd.DataFrame({"amount": [1.125], "b": [3], "c": [2]})
    frame.to_excel("new.xlsx", index=False)
    frame.to_json("new.jsonl", orient="records", lines=True)
    for data in ("new.xlsx", "new.jsonl", vl.open_data("new.xlsx", decimal=",")):
        assert read_back(model, data)["amount"][0] == pytest.approx(1.125)


def test_thousands_are_told_by_the_size_of_their_neighbours():
    model = fitted("amount;b\n850;1\n1.200;4\n990;2\n2.450;7\n640;3\n3.100;5\n")
    assert read_back(model, "fit.csv")["amount"].mean() == pytest.approx(1538.33, abs=0.01)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("day,n\n12.31.2020,1\n01.05.2021,7\n03.02.2021,2\n", {}),
        ("day,n\n01/02/2021,1\n01/05/2021,7\n03/02/2021,2\n", {"dates": "mdy"}),
    ],
)
def test_the_order_of_dates(text, reading):
    model = fitted(text, **reading)
    for cells, month in (("01.02.2021,3\n", 1), ("01/02/2021,3\n25/02/2021,3\n", 2)):
        assert read_back(model, saved("day,n\n" + cells))["day"][0].month == month


def test_the_header_and_the_separator():
    years = "town,2021\n" + "".join(f"{'ab'[i % 2]},{2000 + 7 * i}\n" for i in range(9))
    assert len(fitted(years, header=True).transform("fit.csv")) == 9
    bare = fitted("300,400\n1,5\n7,2\n", header=False)
    assert len(bare.transform(saved("300,400\n2,2\n"))) == 2
    one_column = fitted("weight;n\n1,5;1\n2,25;7\n4,5;3\n", options={"columns": ["weight"]})
    assert read_back(one_column, saved("weight;n\n1,5;\n"))["weight"][0] == pytest.approx(1.5)


def test_the_encoding():
    text = "town,n\n" + "Łódź,1\nKraków,5\nŁódź,2\nKraków,9\n"
    vl.PCA(2).fit(vl.open_data(saved(text, "fit.csv", "cp1250"), encoding="cp1250")).save("m")
    for encoding in ("cp1250", "utf-8", "utf-16"):
        data = saved("town,n\nŁódź,2\n", encoding=encoding)
        assert read_back(vl.load("m"), data)["town"][0] == "Łódź"


def test_a_category_that_is_spelled_exactly_can_be_na():
    model = fitted(
        "region,n\nEU,1\nNA,5\nAS,2\nNA,9\nEU,4\n,3\n", options={"categories": ["region"]}
    )
    assert read_back(model, "fit.csv")["region"][:5].to_list() == ["EU", "NA", "AS", "NA", "EU"]


@pytest.mark.parametrize("name", ["r.tsv", "r.txt"])
def test_a_text_models_column_and_encoding_are_not_asked_for_again(cli, name):
    texts = [text.replace("cat", "кошка") for text in samples.topic_texts(300)[0]]
    table = pl.DataFrame({"stars": 5, "body": texts}).write_csv(separator="\t")
    saved(table, name, "cp1251")
    cli("fit", "word2vec", name, "--text-column=body", "--encoding=cp1251", "--dim=16", "-o", "m")
    cli("convert", "m", "v.safetensors")
    for model in ("m", "v.safetensors"):
        cli("embed", model, name, "-o", "codes.npy")
        np.testing.assert_array_equal(np.load("codes.npy"), vl.load("m").transform(texts))
    assert len(vl.load("m").transform(saved("кошка\ndog\n", "lines.txt"))) == 2


def test_every_table_is_a_table_to_a_text_model(words):
    with pytest.raises(InputError, match="--text-column"):
        words.transform(saved("n\tbody\n1\tcat\n2\tdog\n", "r.tsv"))


def test_a_text_model_keeps_its_id_column(cli):
    texts = samples.topic_texts(40)[0]
    pl.DataFrame({"ref": [f"R{i}" for i in range(40)], "body": texts}).write_csv("t.csv")
    cli("fit", "word2vec", "t.csv", "--text-column", "body", "--id", "ref", "-o", "m")
    assert vl.embed("m", "t.csv")["item"][:2].to_list() == ["R0", "R1"]
