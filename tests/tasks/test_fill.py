"""`fill` changes only empty cells, and says how well it guesses. `restore` keeps its items."""

import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from saved_answers import FIXTURES

import veclearn as vl
from veclearn.errors import InputError


def filled_text(text, encoding="utf-8", name="t.csv", **reading):
    Path(name).write_bytes(text.encode(encoding))
    vl.fill(vl.PCA().fit(vl.open_data(name, **reading)), name, f"out-{name}", **reading)
    return Path(f"out-{name}").read_bytes().decode(encoding)


def curve(n=600):
    """No straight line through x tells y or side."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, n)
    side = np.where(np.abs(x) > 1, "outer", "inner")
    y = x**2 + rng.normal(0, 0.05, n)
    return pl.DataFrame({"x": x, "y": y, "side": side, "noise": rng.normal(size=n)})


def test_curves_and_categories_are_guessed_and_the_summary_is_honest():
    truth = curve()
    table = truth.clone()
    table[list(range(100)), "y"] = None
    table[list(range(50, 150)), "side"] = None
    table[list(range(200, 300)), "noise"] = None
    filled, summary = vl.fill(vl.PCA().fit(table), table, return_summary=True)
    error = (filled["y"] - truth["y"])[:100].abs().mean()
    assert error < 0.2 and (filled["side"] == truth["side"])[50:150].mean() > 0.9
    y, side, noise = summary.to_dicts()
    assert 0.5 < y["error"] / error < 2 and y["plain_error"] > 0.9 and y["note"] is None
    assert side["measure"] == "share wrong" and side["error"] < 0.1 < side["plain_error"]
    assert "median" in noise["note"] and noise["error"] > 0.9 * noise["plain_error"]
    assert filled[300:].equals(truth[300:])


def test_a_wild_value_spoils_no_guess():
    table = curve()
    table[0, "y"], table[1, "x"], table[2, "y"] = 1e9, -1e7, None
    assert vl.fill(vl.PCA().fit(table), table)[2, "y"] == pytest.approx(table[2, "x"] ** 2, abs=0.3)


def test_a_mark_that_the_model_took_for_a_number_is_not_learned_from():
    truth = curve().with_columns(pl.col("y") + 1)
    table = truth.clone()
    table[list(range(100)), "y"] = 0.0
    filled = vl.fill(vl.PCA().fit(table), table, missing=["0"])
    assert (filled["y"] - truth["y"])[:100].abs().mean() < 0.2


def test_one_new_row_is_filled_from_the_model(cli, orchard_csv):
    cli("fit", "pca", orchard_csv, "-o", "m")
    Path("new.csv").write_text("crop,height,variety,grafted,planted\n3010.5,,,,\n")
    cli("fill", "m", "new.csv", "-o", "out.csv")
    row = Path("out.csv").read_text().splitlines()[1]
    assert re.fullmatch(r"3010\.5,(2\.9\d?|3(\.0\d?)?),Comice,true,20\d\d-\d\d-\d\d", row)


SPELLINGS = {
    "whole": lambda k: f"{k - 1}",
    "zeros": lambda k: f"{k + 0.5:.2f}",
    "pandas": lambda k: f"{k}.0",
    "comma": lambda k: f"{1200.5 * (k + 1):,.2f} €".translate(str.maketrans(",.", ".,")),
    "dollars": lambda k: f"{'-' * (k < 2)}${1500 * (k + 1):,}",
    "rupees": lambda k: f"Rs. {150 * (k + 1)}",
    "unit": lambda k: f"{70.2 + k:.1f} kg",
    "percent": lambda k: f"{k * 7.5:.1f}%",
    "exponent": lambda k: f"{(k + 1) * 1.25e-7:.2e}",
    "day first": lambda k: f"{13 + k}.03.2021",
    "american": lambda k: f"3/{13 + k}/21",
    "named month": lambda k: f"Mar {k + 1}, 2021",
    "moment": lambda k: f"2021-03-0{k + 1}T08:30:00Z",
    "quarter": lambda k: f"202{k}-Q3",
    "clock": lambda k: f"{k + 7}:30",
    "code": lambda k: f"00{k + 5}",
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_filled_cell_is_spelled_like_its_column(kind):
    rows = [f"{'abc'[i % 3]};{i % 3 * 10};{SPELLINGS[kind](i % 3)}" for i in range(150)]
    whole = "\n".join(["group;size;value", *rows, ""])
    assert filled_text(whole.replace(rows[1], "b;10;", 1)) == whole


@pytest.mark.parametrize(
    ("form", "hours_off"),
    [("%Y-%m-%dT%H:%M:%S+02:00", 0.5), ("%a, %d %b %Y %H:%M", 0.5), ("%d.%m.%Y, %H:%M", 4)],
)
def test_a_moment_far_down_a_long_table(form, hours_off):
    start, hour = datetime.datetime(2020, 1, 1), datetime.timedelta(hours=1)
    texts = [(start + i * hour).strftime(form) for i in range(2500)]
    table = pl.DataFrame({"hours": np.arange(2500) + 0.5, "when": texts})
    table[2000, "when"] = None
    found = datetime.datetime.strptime(vl.fill(vl.PCA().fit(table), table)[2000, "when"], form)
    assert abs((found - start) / hour - 2000) < hours_off


@pytest.mark.parametrize("n", [200, 3000])
def test_the_error_of_a_copied_spelling_includes_the_rounding(n):
    minutes = np.random.default_rng(0).choice(100_000, n, replace=False)
    texts = [None if i % 4 == 0 else f"{m // 60}h {m % 60}m" for i, m in enumerate(minutes)]
    table = pl.DataFrame({"x": minutes / 7, "took": texts})
    filled, summary = vl.fill(vl.PCA().fit(table), table, return_summary=True)
    found = [60 * int(h) + int(m) for h, m in (re.findall(r"\d+", t) for t in filled["took"][::4])]
    real = 60 * np.abs(found - minutes[::4]).mean()
    assert summary["error"][0] == pytest.approx(real, rel=0.3)


def test_a_date_in_digits_is_filled_with_a_date():
    days = pl.date_range(datetime.date(2020, 1, 1), datetime.date(2020, 12, 31), "3d", eager=True)
    table = pl.DataFrame({"x": np.arange(len(days)) / 2, "day": days.dt.strftime("%Y%m%d")})
    table = table.cast({"day": pl.Int64})
    table[list(range(0, len(days), 5)), "day"] = None
    found = vl.fill(vl.PCA().fit(table), table)["day"].cast(pl.String).str.to_date("%Y%m%d")
    assert (found - days).dt.total_days().abs().max() < 16


LAYOUTS = {
    "title, note and CRLF": (
        "Sales\r\n\r\nid,x,kind\r\n",
        "{:03},{},{}\r\n",
        "\r\nSource: us",
        "",
    ),
    "quoted, as R writes": ('"id","x","kind"\n', '"{:03}",{},"{}"\n', "", "NA"),
    "spaces after commas": ("id, x, kind\n", "{:03}, {}, {}\n", "", "?"),
    "cells of two lines": ("id,x,kind\n", '"a, ""{}""\nb",{},{}\n', "", ""),
    "aligned": ("  id   x kind\n", " {:03}   {} {}\n", "", "NA"),
    "other spaces inside cells": ("id x kind\n", "No\u00a0{:03} {} {}\n", "", "NA"),
    "old Mac": ("\ufeffid\tx\tkind\r", "{:03}\t{}\t{}\r", "", ""),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_file_is_as_it_was(layout, encoding):
    head, row, tail, gap = LAYOUTS[layout]
    head = "\ufeff" * (encoding != "utf-8") + head.removeprefix("\ufeff" * (encoding != "utf-8"))
    rows = [row.format(i, ["1.50", "-5.00"][i % 2], ["Köln", "Süd"][i % 2]) for i in range(60)]
    whole = head + "".join(rows) + tail
    rows[0], rows[3] = re.sub('"?Köln"?', gap, rows[0]), rows[3].replace("-5.00", gap)
    assert filled_text(head + "".join(rows) + tail, encoding) == whole


def test_a_placeholder_is_filled_and_other_columns_are_left_with_a_reason(cli):
    rows = [f"{i},{i % 2 + 3},{10 * (i % 2)},{'' if i == 4 else 'z'}" for i in range(60)]
    whole = "\n".join(["id,a,b,label", *rows])
    Path("t.csv").write_text(whole.replace("\n7,4,", "\n7,-999,"))
    cli("fit", "pca", "t.csv", "--drop", "label", "-o", "m")
    a, label = cli.json("fill", "m", "t.csv", "--missing", "-999", "-o", "out.csv")
    assert Path("out.csv").read_text() == whole
    assert (a["filled"], label["empty"], label["filled"]) == (1, 1, 0)
    assert "dropped" in label["note"]
    assert "inputs" in cli.fails("fill", "m", "t.csv", "-o", "t.csv", "--overwrite")


def test_an_index_is_filled_with_or_without_its_file(cli):
    whole = "x;y\n" + "".join(f"{i % 2};{i % 2},50\n" for i in range(40))
    Path("t.csv").write_text(whole.replace("1;1,50", "1;", 1))
    cli("fit", "pca", "t.csv", "-o", "m")
    cli("index", "m", "t.csv", "-o", "t.index")
    cli("fill", "t.index", "-o", "a.csv")
    assert Path("a.csv").read_text() == whole
    Path("t.csv").write_text("x;y\n5;5\n")
    cli("fill", "t.index", "-o", "b.parquet")
    assert "changed" in cli.err and pl.read_parquet("b.parquet")["y"].to_list() == [0.5, 1.5] * 20


def test_json_keeps_its_numbers():
    table = pl.DataFrame({"id": range(40), "x": [0, 1] * 20, "y": [2.5, 3.5] * 20})
    table.with_columns(table["y"].clone().scatter(1, None)).write_ndjson("t.jsonl")
    vl.fill(vl.PCA().fit("t.jsonl"), "t.jsonl", "out.jsonl")
    assert pl.read_ndjson("out.jsonl").equals(table)


def test_a_json_field_that_begins_late_is_kept(monkeypatch):
    monkeypatch.setattr("veclearn.data.tables.records._AT_ONCE", 20)
    lines = [f'{{"x": {i}.5, "y": {2 * i}.5}}' for i in range(30)]
    Path("t.jsonl").write_text("\n".join([*lines, '{"x": 3.5, "late": 7, "tags": ["a"]}']))
    model = vl.PCA().fit("t.jsonl")
    vl.fill(model, "t.jsonl", "out.csv")
    for filled in (vl.fill(model, "t.jsonl"), pl.read_csv("out.csv")):
        assert filled["late"].to_list() == [None] * 30 + [7]


def test_every_type_of_a_parquet_file_reaches_a_csv_whole():
    cells = {
        "tags": (pl.Series([["a", None, "b, c"]]), '["a", null, "b, c"]'),
        "orders": (pl.Series([[{"n": 1}]]), '[{"n": 1}]'),
        "grid": (pl.Series([[[1], [2]]]), "[[1], [2]]"),
        "pair": (pl.Series([[1, 2]], dtype=pl.Array(pl.Int64, 2)), "[1, 2]"),
        "wait": (pl.Series([datetime.timedelta(hours=2)]), "2:00:00"),
        "sum": (pl.Series(["=1+1"], dtype=pl.Categorical), "'=1+1"),
    }
    others = pl.DataFrame({name: column for name, (column, _) in cells.items()})
    curve(30).join(others, how="cross").write_parquet("t.parquet")
    vl.fill(vl.PCA(columns=["x", "y"]).fit("t.parquet"), "t.parquet", "out.csv")
    assert pl.read_csv("out.csv")[list(cells)].row(0) == tuple(text for _, text in cells.values())


def test_a_pandas_frame_keeps_its_index_and_types():
    odd = np.arange(90) % 2
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(odd, "D")
    whole = pd.DataFrame(
        {
            0: odd.astype(np.float32) / 4,
            "count": pd.array(odd + 5, "Int32"),
            "flag": pd.array(odd > 0, "boolean"),
            "kind": pd.Categorical(odd * 10),
            "word": np.array(["no way", "yes way"])[odd],
            "mixed": pd.array((odd > 0).tolist(), object),
            "day": days,
            "zoned": days.tz_localize("Europe/Berlin"),
            "wait": pd.to_timedelta(odd + 1, "h"),
        },
        index=[f"r{i // 2}" for i in range(90)],
    )
    table = whole.copy()
    for j in range(table.shape[1]):
        table.iloc[j, j] = None
    pd.testing.assert_frame_equal(vl.fill(vl.PCA().fit(table), table), whole)
    assert table.isna().sum().sum() == table.shape[1]


def test_a_polars_frame_and_an_array_keep_their_types():
    whole = pl.DataFrame({"n": [1, 2] * 30}, {"n": pl.UInt8}).with_columns(
        kind=pl.Series(["a", "b"] * 30, dtype=pl.Enum(["a", "b"])),
        day=pl.Series([datetime.date(2020, 1, 1), datetime.date(2020, 5, 1)] * 30),
        time=pl.Series([datetime.time(8, 30), datetime.time(9, 45)] * 30),
        flag=pl.Series([True, False] * 30),
    )
    table = pl.DataFrame(
        [
            column.clone().scatter(j, None)
            for j, column in enumerate(whole.cast({"kind": pl.String}))
        ]
    ).cast(whole.schema)
    model = vl.PCA().fit(table)
    assert vl.fill(model, table).equals(whole) and vl.fill(model, table).schema == whole.schema
    assert vl.fill(model, table.lazy()).collect().equals(whole)
    array = np.tile(np.float32([[1, 0.1], [2, 0.7]]), (30, 1))
    gapped = array.copy()
    gapped[1, 1] = np.nan
    np.testing.assert_array_equal(vl.fill(vl.PCA().fit(gapped), gapped), array, strict=True)


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*[ar].safetensors")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_saved_models_fill_or_say_why_not(path):
    model = vl.load(path)
    if not hasattr(model, "decode_rows"):
        with pytest.raises(InputError, match="no way back"):
            vl.fill(model, "t.csv")
    elif model.features_.kind == "array":
        assert np.isfinite(vl.fill(model, np.array([[np.nan, 1, 0, 0]]))).all()
    else:
        table = pl.read_csv(FIXTURES / "orchard.csv")[:3]
        height, table[0, "height"] = table[0, "height"], None
        assert vl.fill(model, table)[0, "height"] == pytest.approx(height, abs=0.5)


def test_images_are_refused():
    with pytest.raises(InputError, match="for tables"):
        vl.fill(FIXTURES / "format-2/autoencoder-images.safetensors", np.zeros((2, 16, 16)))


def test_restore_keeps_whole_numbers_whole():
    counts = np.random.default_rng(0).poisson(3, (50, 3)).astype(np.uint8)
    frame = pd.DataFrame(
        {"n": counts[:, 0], "gaps": [np.nan, *counts[1:, 1]], "x": counts[:, 2] / 3}
    )
    frame.to_csv("t.csv", index=False)
    for data in (counts, frame, "t.csv"):
        (model := vl.PCA(2).fit(data)).save("m")
        found = vl.restore("m", model.transform(data))
        if data is counts:
            exact = model.inverse_transform(model.transform(data))
            np.testing.assert_array_equal(
                found, exact.round().clip(0).astype(np.uint8), strict=True
            )
        else:
            assert [found[name].to_numpy().dtype.kind for name in frame] == ["i", "i", "f"]


def test_restored_rows_keep_their_items_when_the_codes_were_sorted():
    model = vl.PCA(2).fit(table := curve(30)["x", "y"])
    vl.restore(model, codes := vl.embed(model, table), "all.csv")
    assert pl.read_csv("all.csv").columns == ["x", "y"]
    vl.restore(model, codes[[17, 3]], "some.csv")
    np.testing.assert_allclose(pl.read_csv("some.csv"), table.with_row_index()[[17, 3]], atol=1e-5)
    for frame in (table, pd.DataFrame(table.to_dict(as_series=False))):
        restored = vl.restore(vl.PCA(2).fit(frame), codes[[17, 3]])
        assert type(restored) is type(frame) and list(map(int, restored["item"])) == [17, 3]


@pytest.mark.parametrize(
    ("items", "names"),
    [
        ([17, 1], ["17.png", "01.png"]),
        (["12:30.jpg", "b/c.jpg"], ["12_30.png", "b/c.png"]),
        (["../a.jpg", "b.jpg"], ["0.png", "1.png"]),
    ],
)
def test_restored_images_are_named_after_their_items(items, names):
    images = np.random.default_rng(0).integers(256, size=(2, 8, 8), dtype=np.uint8)
    model = vl.PCA(1).fit(images)
    vl.restore(model, vl.embed(model, images).with_columns(item=pl.Series(items)), "out")
    np.testing.assert_array_equal([Image.open(f"out/{name}") for name in names], images)
