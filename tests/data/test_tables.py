import datetime
import gc
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st

import veclearn as vl
from veclearn.data import write as writer
from veclearn.data.tables import delimited
from veclearn.data.tables.cells import Cells
from veclearn.errors import InputError

TABLE = samples.orchard().with_columns(pl.when(pl.int_range(pl.len()) != 5).then("height"))
CLEAN = TABLE.write_csv()


def codes(data, **options):
    return vl.PCA(3, **options).fit_transform(data)


def saved(text, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def dates(pattern):
    return TABLE.write_csv(date_format=pattern)


SPELLINGS = {
    "semicolons and decimal commas": TABLE.write_csv(separator=";", decimal_comma=True),
    "tabs": TABLE.write_csv(separator="\t"),
    "quotes": TABLE.write_csv(quote_style="always"),
    "title": "Orchard survey\nTaken in May, by hand\n\n" + CLEAN,
    "padded title": "Orchard survey,,,,,\n,,,,,\n" + CLEAN,
    "declared separator": "sep=;\n" + TABLE.write_csv(separator=";"),
    "blank rows": CLEAN.replace("\nT01", "\n\n,,,,,\nT01") + "\n \n",
    "crlf and spaces": CLEAN.replace(",", " , ").replace("\n", "\r\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + f"Total,,{TABLE['height'].sum():.1f},{TABLE['crop'].sum():.0f},,\n",
    "units": CLEAN.replace("\n", "\n,,(m),kg,,\n", 1),
    "NA": TABLE.write_csv(null_value="NA"),
    "question mark": TABLE.write_csv(null_value="?"),
    "mixed case": CLEAN.replace("Comice", "COMICE", 9).replace("true", "Yes", 9),
    "day first": dates("%d/%m/%Y"),
    "month first": dates("%m/%d/%y"),
    "named month": dates("%d %b %Y"),
    "a few decimal commas": re.sub(r"(T01\d,[^,]+),(\d)\.(\d+),", r'\1,"\2,\3",', CLEAN),
    "thousands": re.sub(r",(\d)(\d{3}\.\d),", r',"$\1,\2",', CLEAN),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_result(name):
    np.testing.assert_allclose(codes(saved(SPELLINGS[name])), codes(TABLE), atol=1e-9)


def test_every_format_gives_the_same_result(monkeypatch):
    TABLE.write_parquet("t.parquet")
    TABLE.write_ndjson("t.jsonl")
    frame = pd.DataFrame({column.name: column.to_numpy() for column in TABLE})
    frame.to_excel("t.xlsx", startrow=2, startcol=1, index=False)
    for data in (
        "t.parquet",
        "t.jsonl",
        "t.xlsx",
        frame,
        saved(CLEAN, "w.csv", "cp1252"),
        saved(CLEAN, "u.csv", "utf-16"),
    ):
        np.testing.assert_allclose(codes(data), codes(TABLE), atol=1e-9)


def test_blocks_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 900)
    monkeypatch.setattr(delimited.files, "BLOCK", 300)
    notes = TABLE.with_columns(
        note=pl.format('a "long" note,\non {} that runs\nover lines', "tree")
    )
    np.testing.assert_allclose(codes(saved(notes.write_csv())), codes(TABLE), atol=1e-9)
    np.testing.assert_allclose(codes(saved(CLEAN)), codes(TABLE), atol=1e-9)


@pytest.mark.parametrize("columns", [TABLE.columns, ["crop", "height"]])
def test_a_file_without_a_header_keeps_its_first_row(columns):
    bare = saved(TABLE[columns].write_csv(include_header=False))
    model = vl.PCA(2, scale=True).fit(TABLE[columns])
    np.testing.assert_allclose(vl.PCA(2).fit_transform(bare), model.transform(TABLE), atol=1e-9)
    np.testing.assert_allclose(model.transform(bare), model.transform(TABLE), atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a,b\n" + "1.5,2\n2.5,7\n" * 9 + "lots,3\n",
            "t.csv, line 20, column 'a': 'lots' is not a number",
        ),
        ("a,b\n1.5,2\ninf,3\n2,2\n", "line 3, column 'a'.*infinite"),
        ("a,b\n1.5,2\n1e300,3\n2,2\n", "line 3, column 'a'.*too large"),
        ("a,b\n1,2\n3,3\n7,1\n8,8\n3,4,5\n6\n8,9\n", "line 6: found 3 cell"),
        ("a,b\n" + "10:30,1\n" * 20 + "1٣:05,2\n", "line 22, column 'a'.*not a time"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3: found 3 cell"),
        ('a,b\n1,2\n3,4\n5,6\n1,1\n"5\n6,7\n', "line 6: a quoted cell is never closed"),
        ("a,b\n01/02/2024,1\n03/04/2024,5\n", "line 2, column 'a'.*--dates"),
        ("a\tb\n1,234\t1\n2,345\t5\n", "line 2, column 'a'.*--decimal"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_bad_or_ambiguous_file_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        vl.PCA(1).fit(saved(text))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("land,2019,2020\nChad,4,9\nPeru,8,2\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,3.5,1\n4,2.5,8\n", ["0", "1", "2"], 2),
        ('"a","b"\n"1",5.5,2\n"2",3.5,7\n', ["unnamed_1", "a", "b"], 2),
        ("1.5 2 7\n3  4.5 1\n", ["column_1", "column_2", "column_3"], 2),
        ("1.5,,\n3,4.5,1\n2,2,9\n", ["column_1", "column_2", "column_3"], 3),
        ("a,a,b\nx,1,2\ny,3,5\nSource: a survey,,\n", ["a", "a_2", "b"], 2),
    ],
)
def test_unusual_headers_and_footers(text, names, rows):
    table = vl.open_data(saved(text))
    assert (table.names, table.count()) == (names, rows)


def test_chunks_are_freed_without_waiting_for_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(thing, Cells) for thing in gc.get_objects())
        codes(saved("a,b,c,day\n" + "".join(f"{i}.5,{i % 3},1,2{i}/02/2020\n" for i in range(9))))
        assert sum(isinstance(thing, Cells) for thing in gc.get_objects()) == before
    finally:
        gc.enable()


def test_a_stray_nul_character_is_placed():
    with pytest.raises(InputError, match="t.csv, line 3: a NUL character"):
        codes(saved(CLEAN.replace("T001", "T\x00001")))


def test_a_repeated_heading_is_named():
    table = vl.open_data(saved("label,,size,label,\na,x,1,b,u\nc,y,3,d,v\n"))
    assert table.count() == 2
    assert table.remarks == ["t.csv: a heading repeats, so later columns are called label_2."]


@pytest.mark.parametrize("task", [vl.embed, vl.find_outliers, vl.cluster])
def test_row_numbers_do_not_pass_for_the_ids_that_a_table_lacks(task):
    model, reports = vl.PCA(3, id="tree").fit(TABLE), []
    task(model, TABLE, progress=reports.append)
    assert not any("numbered" in (report.note or "") for report in reports)
    task(model, TABLE.drop("tree"), progress=reports.append)
    note = "The data frame: there is no column 'tree', so rows are numbered from 0."
    assert [report.note for report in reports].count(note) == 1


def test_both_decimal_marks_are_refused_beside_a_cell_that_either_could_read():
    with pytest.raises(InputError, match="line 4, column 'a': '3,5' is not a number"):
        codes(saved('a,b\n1.5,1\n2.25,2\n"3,5",3\n"1,234",5\n'))


def test_cells_are_read_as_they_stand_whatever_a_block_starts_with():
    table = vl.open_data(saved("^a$,*,n\nx^2,#3,1\n,\\,2\n'=1,y,3\n"))
    assert table.details().rows() == [("x^2", "#3", "1"), ("", "\\", "2"), ("=1", "y", "3")]


def test_an_option_settles_an_ambiguous_file():
    data = vl.open_data(saved("a,b\n01/02/2024,1\n03/04/2024,5\n"), dates="mdy")
    model = vl.PCA(1).fit(data)
    assert model.inverse_transform(model.transform(data))["a"][0] == datetime.date(2024, 1, 2)


def test_identifiers_text_and_mostly_empty_columns_are_left_out():
    extra = TABLE.with_row_index("n").with_columns(
        owner_id=pl.int_range(pl.len()) % 7,
        note=pl.format("this is a note on {}", "tree"),
        grade=pl.when(pl.int_range(pl.len()) < 9).then(pl.lit("good")),
    )
    left_out = vl.PCA(2).fit(extra).features_.left_out
    assert left_out == {
        "n": "identifier",
        "tree": "identifier",
        "owner_id": "identifier",
        "note": "free text",
        "grade": "mostly empty",
    }


def test_new_data_is_matched_by_name_and_each_row_stands_alone():
    model = vl.PCA(3).fit(TABLE)
    shuffled = TABLE[TABLE.columns[::-1]].rename({"crop": " CROP"}).with_columns(extra=1)
    np.testing.assert_allclose(model.transform(shuffled[5:6]), model.transform(TABLE)[5:6])
    assert model.transform(TABLE[:1].with_columns(variety=pl.lit("new"))).shape == (1, 3)
    with pytest.raises(InputError, match="no column 'crop'"):
        model.transform(TABLE.drop("crop"))


def test_a_table_is_restored_with_its_own_columns_and_units():
    table = samples.orchard().drop("tree")
    model = vl.PCA(8).fit(table)
    restored = model.inverse_transform(model.transform(table))
    assert restored.drop("height", "crop").equals(table.drop("height", "crop"))
    np.testing.assert_allclose(restored["crop"], table["crop"])


def test_scaling_keeps_tiny_units_and_ignores_constants():
    x = np.random.default_rng(0).normal(size=(50, 2))
    table = pl.DataFrame(
        {"tiny": x[:, 0] * 1e-15, "large": x[:, 1] * 1e6, "constant": [0.1 + 0.2, 0.3] * 25}
    )
    np.testing.assert_allclose(
        vl.PCA(3, scale=True).fit(table).explained_variance_ratio_, [0.5, 0.5, 0], atol=0.15
    )
    assert vl.PCA(1).fit(table).explained_variance_ratio_[0] == pytest.approx(
        1
    )  # all numeric, so unscaled


@given(
    st.lists(
        st.text("=+-@'\t 1a,\"\n", min_size=1, max_size=5).map(str.lstrip).filter(bool),
        min_size=1,
        max_size=5,
    )
)
def test_written_text_is_never_a_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    writer.write_table(path, [pl.DataFrame({"=name": texts, "x": -1.5})])
    raw = pl.read_csv(path, infer_schema=False)
    assert all(
        not cell.startswith(tuple("=+-@\t")) or re.fullmatch(r"[+-]1+", cell)
        for cell in [raw.columns[0], *raw[:, 0]]
    )
    assert set(raw["x"]) == {"-1.5"}
    assert vl.open_data(path, header=True).column("=name").to_list() == texts


def test_each_input_has_its_own_sheet():
    with pd.ExcelWriter("b.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Jan", index=False)
        pd.DataFrame({"a": [5, 6], "b": [7, 8]}).to_excel(book, sheet_name="Feb", index=False)
    assert vl.open_data(["b.xlsx:Jan", "b.xlsx:Feb"]).column("a").to_list() == list("1256")
