"""Columns mean what people mean."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import veclearn as vl
from veclearn.data.tables import dates, delimited
from veclearn.errors import AmbiguousError, InputError

FILES = Path(__file__).parents[1] / "fixtures/tables"


@pytest.fixture(autouse=True)
def a_fixed_year(monkeypatch):
    monkeypatch.setattr(dates, "this_year", lambda: 2027)


def saved(cells, name="x", separator=","):
    other = np.random.default_rng(0).integers(10, 99, len(cells))
    pl.DataFrame({name: cells, "n": other}).write_csv("t.csv", separator=separator)
    return "t.csv"


def restored(data):
    model = vl.PCA(vl.PCA(1).fit(data).features_.width).fit(data)
    model.save("m")
    model = vl.load("m")
    return model.inverse_transform(model.transform(data))


def roles(data, **options):
    features = vl.PCA(1, **options).fit(data).features_
    return {column.name: column.kind for column in features.columns} | features.left_out


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ages-in-order.csv", {"age": "integer"}),
        ("date-like-ids.csv", {"ticket": "identifier"}),
        ("shuffled-index.csv", {"unnamed_1": "identifier"}),
        ("two-header-rows.csv", {"RespondentID": "identifier"}),
        ("postcodes.csv", {"zip": "code"}),
        ("missing-marks.csv", dict.fromkeys("abcd", "number")),
        ("word-among-numbers.csv", {"rooms": "category"}),
        ("rare-label.csv", {"known": "mostly empty"}),
        ("months-and-times.csv", {"month": "date", "time": "time"}),
        ("units-in-cells.csv", {"weight": "number", "start": "time", "delta": "number"}),
        ("times.xlsx", {"start": "time", "took": "time"}),
        ("time-column.parquet", {"start": "time"}),
        ("vector-column.parquet", {"embedding": "vector"}),
        ("vector-column.jsonl", {"embedding": "vector"}),
        ("pounds.csv", {"price": "integer"}),
    ],
)
def test_a_column_has_its_role(file, expected):
    assert expected.items() <= roles(FILES / file).items()


@pytest.mark.parametrize(
    ("file", "columns"),
    [
        ("country-na.csv", ["region"]),
        ("postcodes.csv", ["zip"]),
        ("ticks.csv", ["likes tea", "likes coffee", "likes juice"]),
        ("months-and-times.csv", ["time"]),
    ],
)
def test_a_column_is_restored_as_it_was_typed(file, columns):
    assert restored(FILES / file)[columns].equals(vl.open_data(FILES / file).details()[columns])


def day(text):
    return datetime.date.fromisoformat(text)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["58.5 kg", "76kg", "1.5 KG", "9"], [58.5, 76, 1.5, 9]),
        (["1 year", "12 years", "3 years"], [1, 12, 3]),
        (["2.60-", "1.5", "(3.25)"], [-2.6, 1.5, -3.25]),
        (["850", "1.200", "990", "2.450"], [850, 1200, 990, 2450]),
        (["7", "1,485", "12", "230"], [7, 1485, 12, 230]),
        (["３．５", "12", "７"], [3.5, 12, 7]),
        (["5.6K", "482", "$1.2M", "950"], [5600, 482, 1.2e6, 950]),
        (["$1.50", " $-   ", "($2.25)", "1.5D+01"], [1.5, 0, -2.25, 15]),
        (["1:20.25", "59:01.5"], ["01:20.250", "59:01.500"]),
        (["01.2022", "12.2023"], [day("2022-01-01"), day("2023-12-01")]),
        (["2023-W01", "2023-W10"], [day("2023-01-02"), day("2023-03-06")]),
        (["2:05 PM", "12:10 am", "9:00 AM"], ["14:05", "00:10", "09:00"]),
        (["59:30", "1:02:03", "41:07"], ["59:30", "62:03", "41:07"]),
        (
            ["1 days 02:00:05", "0 days 00:10:00", "1h 30m", "PT45S"],
            ["26:00:05", "00:10:00", "01:30:00", "00:00:45"],
        ),
        (
            ["-1 day, 23:00:00", "-1 days +23:30:00", "-2 days -01:00:00", "-0:10:00"],
            ["-01:00:00", "-00:30:00", "-49:00:00", "-00:10:00"],
        ),
        (
            ["2019-01", "Mar 2020", "Dec-21", "2022Q2"],
            [*map(day, ["2019-01-01", "2020-03-01", "2021-12-01", "2022-04-01"])],
        ),
        (["Monday, March 2nd, 2020", "3 Sept 2021", "2022年4月5日"], None),
        (["1/13/45", "2/14/68", "3/1/88"], [*map(day, ["1945-01-13", "1968-02-14", "1988-03-01"])]),
        (["1/13/22", "2/14/27", "3/1/33"], [*map(day, ["2022-01-13", "2027-02-14", "2033-03-01"])]),
        (["[1, 2.5]", "[3.  4.]", "[0,7]", "[1,1]"], [[1, 2.5], [3, 4], [0, 7], [1, 1]]),
    ],
)
def test_a_spelling_has_its_value(cells, expected):
    expected = expected or [*map(day, ["2020-03-02", "2021-09-03", "2022-04-05"])]
    found = restored(saved(cells))["x"].to_list()
    if isinstance(expected[0], str | datetime.date):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("layout", ["%y-%m-%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %y"])
@pytest.mark.parametrize("step", ["9d", "1mo"])
def test_the_order_of_a_date_is_found_from_its_column(layout, step):
    days = pl.date_range(day("2021-01-01"), day("2023-06-01"), step, eager=True)
    assert restored(saved(days.dt.strftime(layout)))["x"].equals(days)


def test_a_time_zone_is_taken_off():
    cells = ["2020-01-01T10:00:00Z", "2020-01-01 12:30+02:30", "2020/01/01 11:00:00 AM GMT+1"]
    assert restored(saved(cells))["x"].to_list() == [datetime.datetime(2020, 1, 1, 10)] * 3


def test_a_year_of_two_digits_is_the_same_alone():
    model = vl.PCA(2).fit(FILES / "two-digit-years.csv")
    lines = (FILES / "two-digit-years.csv").read_text().splitlines(keepends=True)
    Path("one.csv").write_text("".join(lines[:2]))
    whole = model.transform(FILES / "two-digit-years.csv")
    np.testing.assert_allclose(model.transform("one.csv"), whole[:1])


@pytest.mark.parametrize(
    ("cells", "separator", "option"),
    [
        (["21-03-15", "19-04-22"], ",", "--dates dmy or --dates ymd"),
        (["13.459", "30.203"], ";", "--decimal"),
    ],
)
def test_an_open_reading_is_asked_about(cells, separator, option):
    with pytest.raises(AmbiguousError, match=option):
        roles(saved(cells, separator=separator))


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("hour", ["07", "08", "23", "00"] * 5, "integer"),
        ("postcode", ["73301", "97201"] * 10, "code"),
        ("order no", [str(700_000 + 37 * i) for i in range(20)], "identifier"),
        ("created", [str(1_600_000_000_123 + 98_765 * i) for i in range(20)], "integer"),
        ("revenue", [str(1_200_000_000 + 98_765 * i) for i in range(20)], "integer"),
        ("age", [str(i) for i in range(20)], "integer"),
        ("seat", [f"{i}{'ABC'[i % 3]}" for i in range(20)], "mixed units: a, b, c"),
        ("customer_id", [*map(str, range(5, 24)), "guest"], "identifier"),
        ("label", ["fraud"] * 3 + [""] * 17, "mostly empty"),
        ("price", [f"{'$€'[i % 2]}{i}" for i in range(20)], "mixed units: $, €"),
        ("gdp", [str(412_345_678_901 + 98_765 * i) for i in range(20)], "integer"),
        ("seat", [f"{i}{'KB'[i % 2]}" for i in range(1, 21)], "mixed units: b, k"),
        ("version", ["1.2.10", "1.3.11"] * 10, "category"),
        ("minutes on phone", [str(i * i) for i in range(20)], "integer"),
        ("kids", ["4+", "1", "2", "3", "1", "2"], "category"),
        ("paid", ["1", "", "", ""] * 5, "tick"),
    ],
)
def test_a_name_and_its_cells_give_the_role(name, cells, role):
    assert roles(saved(cells, name))[name] == role


@pytest.mark.parametrize(
    ("levels", "kept"),
    [
        (["EU", "APAC", "NA"], True),
        (["Ca", "K", "Na"], True),
        (["Europe", "Asia", "NA"], True),
        (["M", "F", "NA"], False),
        (["red", "tan", "NA"], False),
    ],
)
def test_na_is_a_level_only_among_its_like(levels, kept):
    assert vl.PCA(1).fit(saved(levels * 5)).features_.width == 3 + kept


def test_a_code_is_the_same_without_its_zeros():
    model = vl.PCA(3).fit(FILES / "postcodes.csv")
    resaved = pd.read_csv(FILES / "postcodes.csv")
    np.testing.assert_allclose(model.transform(resaved), model.transform(FILES / "postcodes.csv"))


def test_late_cells_count_as_much_as_early_ones(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 900)
    monkeypatch.setattr(delimited.files, "BLOCK", 300)
    assert roles(saved(["73301", "97201"] * 300 + ["04101"]))["x"] == "code"
    assert roles(saved(["1", "2", "3"] * 300 + ["4+"]))["x"] == "category"
    born = pl.date_range(day("1925-01-13"), day("2005-01-13"), "1mo", eager=True).reverse()
    assert restored(saved(born.dt.strftime("%d/%m/%y"), "born"))["born"].equals(born)


def test_one_refusal_lists_every_column_at_fault():
    with pytest.raises(InputError, match=r"'lead': '<0.5'.*'zinc'.*'iron'.*--drop lead,zinc,iron"):
        roles(FILES / "first-row-below-limit.csv")
    with pytest.raises(InputError, match="--drop iron") as refusal:
        roles(FILES / "first-row-below-limit.csv", drop=["lead", "zinc"])
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_stray_letter_is_no_unit():
    with pytest.raises(InputError, match="'12a' is not a number"):
        roles(saved([*(f"{i}.5" for i in range(20)), "12a"]))


def test_another_unit_is_refused():
    model = vl.PCA(1).fit(saved(["5 kg", "7 kg", "9.5 kg"]))
    with pytest.raises(InputError, match="'12 lb' is not a number of kg"):
        model.transform(saved(["12 lb"]))


def test_a_column_of_lists_is_a_file_of_codes():
    table = pl.read_parquet(FILES / "vector-column.parquet")
    np.testing.assert_allclose(
        vl.cluster(FILES / "vector-column.parquet", None, 2)["cluster"],
        vl.cluster(np.array(table["embedding"].to_list()), None, 2)["cluster"],
    )


def test_gaps_in_an_array_are_counted_and_a_mask_is_a_gap():
    values = np.random.default_rng(0).normal(size=(30, 4))
    values[3, 1] = values[7, 2] = -999
    masked, notes = np.ma.masked_equal(values, -999), []
    model = vl.PCA(2).fit(masked, progress=lambda step: notes.append(step.note or ""))
    assert any(note.startswith("Filled in 2 missing") for note in notes)
    np.testing.assert_allclose(
        model.transform(masked), vl.PCA(2).fit_transform(masked.filled(np.nan))
    )


def test_labels_in_one_column_of_an_npz_file_are_details():
    np.savez("d.npz", x=np.eye(3), y=np.array([[4], [5], [4]]))
    assert vl.open_data("d.npz").column("y").to_list() == [4, 5, 4]


def test_a_table_of_only_sparse_columns_is_learned():
    cells = np.where(np.eye(3)[[0, 1, 2] * 4], np.arange(12)[:, None] + 0.5, np.nan)
    assert set(roles(pl.DataFrame(cells, list("abc"))).values()) == {"number"}


ODD_COLUMNS = {
    "point": lambda i: f"{i / 7:.2f}",
    "comma": lambda i: f"{i / 7:.2f}".replace(".", ","),
    "gaps": lambda i: f"{i * i % 17}" if i % 3 else "",
    "late": lambda i: "" if i < 25 else f"{i}.5",
    "na": lambda i: "NA" if i == 31 else f"{i}.25",
    "grouped": lambda i: f"{i + 1}.234,5",
    "counter": lambda i: f"{i + 1}",
    "account no": lambda i: f"{100_003 + 7 * i}",
    "postal": lambda i: f"{i % 3:05}",
    "month": lambda i: f"{i % 12 + 1:02}.2021",
    "tick": lambda i: "1" if i % 4 else "",
    "constant": lambda i: "0.1",
    "empty": lambda i: "",
    "word": lambda i: "abc"[i % 3],
}


@pytest.mark.parametrize("block", [900, 2**23])
def test_columns_that_are_read_together_are_read_as_each_alone(block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    monkeypatch.setattr("veclearn.data.files.BLOCK", 450)
    table = pl.DataFrame({name: list(map(cell, range(40))) for name, cell in ODD_COLUMNS.items()})
    table.write_csv("t.csv", separator=";", quote_style="never")
    alone = vl.PCA(3).fit("t.csv")
    codes = alone.transform("t.csv")
    monkeypatch.setattr("veclearn.data.tables.cells._WIDE", 2)
    together = vl.PCA(3).fit("t.csv")
    assert together.features_ == alone.features_ and together.settled_ == alone.settled_
    assert alone.settled_.decimal.items() >= {("point", "."), ("comma", ",")}
    np.testing.assert_array_equal(together.transform("t.csv"), codes)


@pytest.mark.parametrize("cell", ["x1", "inf", "1e200"])
def test_a_bad_cell_in_a_wide_table_is_named(cell):
    rows = np.random.default_rng(0).normal(size=(60, 120)).round(2).astype(str)
    rows[50, 110] = cell
    pl.DataFrame(rows, [f"c{j}" for j in range(120)], orient="row").write_csv("t.csv")
    with pytest.raises(InputError, match=f"line 52, column 'c110': '{cell}'"):
        vl.PCA(2).fit("t.csv")


@pytest.mark.parametrize(("kept", "passes"), [(2**26, 1), (1000, 2)])
def test_a_fit_reads_a_file_twice_only_if_its_cells_are_too_many(kept, passes, monkeypatch):
    monkeypatch.setattr("veclearn.data.tables.table._SMALL", 0)
    monkeypatch.setattr("veclearn.data.tables.table._KEPT", kept)
    monkeypatch.setattr(delimited, "_BLOCK", 900)
    monkeypatch.setattr("veclearn.data.files.BLOCK", 450)
    heads, head = [], delimited._head
    monkeypatch.setattr(delimited, "_head", lambda block: heads.append(block) or head(block))
    rows = np.random.default_rng(0).normal(size=(300, 3)).round(2)
    pl.DataFrame(rows, list("abc")).write_csv("t.csv")
    model = vl.PCA(2, scale=False).fit("t.csv")
    assert len(heads) == passes
    np.testing.assert_allclose(model.components_, vl.PCA(2).fit(rows).components_)


def test_long_ids_in_a_nullable_pandas_column_keep_their_digits():
    ids = [2**60 + i for i in range(30)]
    frame = pd.DataFrame({"post": pd.array(ids, "Int64"), "x": np.sin(np.arange(30))})
    found = vl.find_outliers(vl.PCA(id="post").fit(frame), frame)
    assert sorted(found["item"]) == list(map(str, ids))
