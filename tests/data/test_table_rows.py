"""No row is lost, merged or made up, and whatever is skipped is named."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veclearn as vl
from veclearn.data.reading import Reading
from veclearn.data.tables import delimited, records
from veclearn.data.text.column import TextColumn
from veclearn.errors import InputError

FILES = Path(__file__).parents[1] / "fixtures/tables"
BODY = "".join(f"{name},{3 + 7 * i},{i * i}.5\n" for i, name in enumerate("pqrstu"))
SHOPS = "shop,sold,price\n" + BODY


def opened(text, name="t.csv", **options):
    Path(name).write_text(text, "utf-8")
    return vl.open_data(name, **options)


def shape(table):
    return table.count(), ",".join(table.names)


@pytest.mark.parametrize(
    ("file", "rows", "names", "remark"),
    [
        ("all-empty-row.csv", 19, "a,b,c", "an empty row, line 6"),
        ("year-heading.csv", 25, "town,2021", "taken as the header"),
        ("header-years-down.csv", 12, "store,2022,2021,2020", "taken as the header"),
        ("header-months.csv", 12, "store,2024-01,2024-02,2024-03", ""),
        ("hash-header.csv", 20, "a,b,c", ""),
        ("header-hash.csv", 4, "# of rooms,area,price", ""),
        ("short-header-two.csv", 30, "shop,weight,price", ""),
        (
            "two-header-rows.csv",
            30,
            "RespondentID,Do you cycle? Response,Rate the roads Sur",
            "joined",
        ),
        ("three-header-rows.csv", 20, "site probe side,1 1 l,1 2 r,2 1 l,2 2 r", "an empty row"),
        ("one-column-semicolons.csv", 20, "body", ""),
        ("one-column-blank.csv", 3, "body", ""),
        ("spaces-with-text.data", 25, "column_1,column_2,column_3,column_4,column_5", ""),
        ("spaces-with-gaps.data", 25, "column_1,column_2,column_3,column_4", ""),
        ("comment-header.txt", 30, "year,month,level,flow", "above the table, lines 1, 2"),
        ("comment-middle.csv", 19, "a,b,c", "a comment, line 11"),
        ("backslash-quote.csv", 20, "ref,body,a,b", ""),
        ("stray-quotes.tsv", 4, "body,stars", "a quote without a partner"),
        ("last-row-note.csv", 4, "body,stars", ""),
        ("last-row-total.csv", 5, "company,revenue,staff", "kept 'Total'"),
        ("first-row-dashes.csv", 4, "lead,zinc,iron", ""),
        ("first-row-below-limit.csv", 4, "lead,zinc,iron", ""),
        ("array.json", 20, "a,b,c", ""),
        ("nested.jsonl", 24, "a,b,size.w,size.h", ""),
        ("cut-emoji.jsonl", 24, "body,a,b", ""),
        ("parts.parquet", 48, "a,b", ""),
        ("table.parquet.gzip", 24, "a,b", ""),
        ("hidden-first.xlsx", 24, "price,weight,age", "this sheet only"),
        ("formulas-never-calculated.xlsx", 24, "a,b,total", "column C have no stored values"),
        ("pounds.csv", 200, "a,price", ""),
        ("polish-cp1250.csv", 16, "miasto,a,b", "Windows-1250"),
        ("koeln-cp1252.csv", 3, "name,a", "Windows-1252"),
    ],
)
def test_a_file_has_its_rows_and_names(file, rows, names, remark):
    table = vl.open_data(FILES / file)
    assert table.count() == rows
    assert ",".join(table.names).startswith(names)
    assert len(table.names) == names.count(",") + 1 or file == "two-header-rows.csv"
    assert remark in " ".join(table.remarks)
    assert bool(remark) == bool(table.remarks)


@pytest.mark.parametrize(
    ("file", "column", "cell"),
    [
        ("backslash-quote.csv", "body", 'a "big, red" pear'),
        ("stray-quotes.tsv", "body", 'the 24" wheel'),
        ("last-row-note.csv", "body", "Note: the apple arrived bruised"),
        ("pounds.csv", "price", "£197"),
        ("polish-cp1250.csv", "miasto", "Łódź"),
        ("koeln-cp1252.csv", "name", "Köln"),
    ],
)
def test_a_cell_is_as_it_was_typed(file, column, cell):
    assert cell in vl.open_data(FILES / file).column(column)


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (SHOPS + "Total,123,58\n", "sums up the others, line 8: 'Total'"),
        (SHOPS + "World,123,58\n", "sums up"),
        (SHOPS + ",123,58\n", "sums up"),
        (SHOPS + "Summe,123,\nAverage,20.5,9.67\n\nSource: a survey\n", "notes under the table"),
        (SHOPS + "\nprices in euros\n", "line 9: 'prices in euros'"),
        (SHOPS + "Source: a survey, 2020\n", "notes"),
        (SHOPS + "* without tax,,\n", "notes"),
        (SHOPS.replace("\nr", "\nshop,sold,price\nr"), "the header again, line 4"),
        (SHOPS.replace("\nr", "\n# the till, the scales, and the lights failed\nr"), "a comment"),
        (SHOPS.replace("\nr", "\n# the till, the scales, the lights\nr"), "a comment"),
        ("Station,North\nOperator,none\n\n" + SHOPS, "above the table, lines 1, 2"),
        ("# by day, all shops, in euros\n" + SHOPS, "above the table"),
        ("shop,sold,price\nname,pieces,EUR\n" + BODY, "units"),
        ("shop,sold,price\n,-,-\n" + BODY, "units"),
        (
            SHOPS.replace(",", " | ").replace("\n", "\n----+----+----\n", 1).replace(" ", ""),
            "a ruled line, line 2",
        ),
        (SHOPS + "\nMean,20.5,9.67\nSD,13.1,9.9\n", "lines 9, 10: 'Mean'"),
        (
            SHOPS.replace("\ns,", "\nSubtotal,30,6.5\ns,") + "Subtotal,93,51.5\nTotal,123,58\n",
            "subtotals, lines 5, 9",
        ),
        (SHOPS.replace("\np", "\nTotal,123,58\np"), "line 2: 'Total'"),
        ("LOG5,north,1234\n" + SHOPS, "above the table"),
        ("Table 12\nall shops\n" + SHOPS + "______\n© an office\nas of May\n", "notes"),
        (SHOPS.replace(",", "   "), ""),
        (SHOPS.replace("\n", "\n\n"), ""),
        ("'" + SHOPS.replace(",", "','").replace("\n", "'\n'")[:-1], ""),
    ],
)
def test_what_is_no_data_is_skipped_and_named(text, remark):
    table = opened(text)
    assert table.details().equals(pl.read_csv(SHOPS.encode(), infer_schema=False))
    assert remark in " ".join(table.remarks)


@pytest.mark.parametrize("name", ["Minnesota", "Max", "All Saints"])
def test_a_small_last_row_stays_when_the_total_goes(name):
    table = opened(f"who,n\nOhio,5000\nIowa,3000\nUtah,2000\n{name},1\nTotal,10001\n")
    assert table.column("who").to_list() == ["Ohio", "Iowa", "Utah", name]


def test_totals_and_quotes_are_followed_through_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 900)
    monkeypatch.setattr(delimited.files, "BLOCK", 300)
    rows = [(f'a "b",\n{"c" * (i % 50)}\nd', str(i)) for i in range(300)]
    text = pl.DataFrame(rows, ["text", "n"], orient="row").write_csv()
    for more, last in [
        ("Total,44850\n", []),
        ('24" wide,1\nTotal,7\n', [('24" wide', "1"), ("Total", "7")]),
    ]:
        table = opened(text + more)
        of_texts = TextColumn(table.reread(Reading(text_column="text"))).table
        assert table.details().rows() == of_texts.details().rows() == rows + last
        assert len(list(of_texts)) > 2 * len(list(table))


@pytest.mark.parametrize(
    ("text", "rows", "names"),
    [
        (",body\n0,one text\n1,another\n", 2, "unnamed_1,body"),
        ("race,a,b\nyear,,\n1993,1.5,2\n1994,2.5,7\n1995,3,1\n", 3, "race,a,b"),
        (",a,a\ny,2020,2021\nk,,\np,1.5,2\nq,3.5,1\nr,4,7\ns,2,3\n", 4, "y k,a 2020,a 2021"),
        ("sample,400,410,420\np,0.1,0.2,0.5\nq,0.3,0.4,0.9\n", 2, "sample,400,410,420"),
        ("#day wind\n#d m/s\n1 2.5\n3 4.5\n7 1.5\n", 3, "#day,wind"),
        ("# my data\n1.5 2 7\n3 4.5 1\n", 2, "column_1,column_2,column_3"),
        ("# x\n1.5\n2.5\n0.5\n", 3, "x"),
        ("body weight\n42.5 kg\n61 kg\n", 2, "body weight"),
        ("Student,Mood\n" + "Student,glad\nTeacher,sad\n" * 6, 12, "Student,Mood"),
        ("Mail,Post\nMail,\nMail,Post\n,Post\n", 3, "Mail,Post"),
        ("ham,see you\nspam,win now\nham,on my way\n", 3, "column_1,column_2"),
        ("genres\nAction|War\nDrama|War\nAction|War\nDrama|Crime\n", 4, "genres"),
        ("#tag,kind\n#a,x\nb,y\nc,x\n", 3, "#tag,kind"),
        ("review,stars\n---,\ngood,5\nbad,1\n", 3, "review,stars"),
        (
            "state,year,price\nGood,1990,300\nPoor,2000,100\nGood,2010,500\nAverage,2000,900\n",
            4,
            "state,year,price",
        ),
        ("state,size\nAverage,10\nPoor,20\nGood,30\nAverage,20\n", 4, "state,size"),
        (
            '1.5  8  30\t"a b"\n2.5  4  ?\t"c"\n3.5  6  12\t"d e"\n',
            3,
            "column_1,column_2,column_3,column_4",
        ),
        (",0\n0,2.5\n1,3.5\n", 2, "unnamed_1,0"),
        ("0,1\n1,1\n0,0\n1,0\n0,1\n", 5, "column_1,column_2"),
        ("1,0\n0,1\n0,0\n0,0\n1,1\n", 5, "column_1,column_2"),
        ("place,0-4,5-9\nx,17,3\ny,2,8\n", 2, "place,0-4,5-9"),
        ("#,size\n#1,2.5\n#2,3.5\n", 2, "#,size"),
        ("#,name\n1,x\n2,y\n", 2, "#,name"),
        ("price\n1,5\n2,25\n7\n", 3, "price"),
        ("body\nyes, it is\nno\n\nwell, so, so\n", 4, "body"),
        ("town  mean rent\nNew York  9.5\nEly   7.25\n", 2, "town,mean rent"),
        ("land,Sales,\n,2019,2020\nx,1,2\ny,3,5\n", 2, "land,Sales 2019,Sales 2020"),
        ("a,b,c\n1,2,3\n4,5\n6\n7,8,9\n", 4, "a,b,c"),
        ("text,label\ngood one,a\nbad one,b\nfine one,a\nNote: late again,\n", 4, "text,label"),
        ('text\tstars\n"Awful\t1\nfine\t2\nonly 24"\t3\n', 3, "text,stars"),
        ('n,text\n1,"one\ntwo, three"\n2,four\n', 2, "n,text"),
    ],
)
def test_layouts_that_look_like_others(text, rows, names):
    assert shape(opened(text)) == (rows, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("town,2021\nx,900\ny,5100\nz,3000\n", "--header or --no-header"),
        ("a,b\n1,2,3,4\n5,6,7,9\n2,2,2,1\n", "line 2: found 4 cell"),
        ("a b c\n1 2 3\n4 5 6\n7   9\n1 1 2\n3 3 1\n4 4 1\n8 1 1\n", "line 4: found 2 cell"),
    ],
)
def test_an_open_layout_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        opened(text).count()


def test_a_title_above_a_named_column_of_texts_is_skipped(words):
    opened("Reviews in May\n\nbody\ncat dog\ndog\n")
    assert len(vl.embed(words, "t.csv", text_column="body")) == 2


def test_options_overrule_and_are_remembered():
    text = "town:2021:n\n" + "".join(
        f"t{i}:{1000 * i}:{-999 if i == 2 else i % 3}\n" for i in range(6)
    )
    model = vl.PCA(2).fit(opened(text, separator=":", header=True, missing=["-999"]))
    model.save("m")
    assert model.features_.columns[1].centre == pytest.approx(0.8)
    np.testing.assert_allclose(
        vl.load("m").transform("t.csv"), model.transform(opened(text.replace("-999", "")))
    )


@pytest.mark.parametrize(
    "command",
    [
        "fit pca t.csv -o n",
        "embed m t.csv -o o.csv",
        "outliers m t.csv",
        "cluster m t.csv -n 2 -o o.csv",
        "evaluate m t.csv",
    ],
)
def test_every_command_names_what_it_skipped(cli, command):
    vl.PCA(2).fit(opened(SHOPS + "Total,123,58\n")).save("m")
    cli(*command.split())
    assert cli.err.count("skipped a row that sums up the others, line 8") == 1


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table"])
def test_json_as_pandas_writes_it(orient):
    frame = pd.DataFrame({"a": [1.125, 2.5, 4.0], "b": ["x", "y", "z"]})
    table = opened(frame.to_json(orient=orient, indent=orient == "records"), "t.json", decimal=",")
    assert table.numbers("a").tolist() == [1.125, 2.5, 4.0]
    assert table.column("b").to_list() == list("xyz")


def test_broken_json_is_named_with_its_line():
    with pytest.raises(InputError, match="t.json, line 4: not valid JSON"):
        opened('[\n{"a": 1},\n\n{"a": }]', "t.json").count()
    with pytest.raises(InputError, match="t.jsonl, line 2: not a whole JSON object"):
        opened(json.dumps({"a": 1}) + '\n{"a"', "t.jsonl").count()


FLAT_VALUES = {
    "text": [
        '"a b"',
        '""',
        "null",
        '"\\u00e9\\ud83d\\ude42\\n\\"\\/\\u0000"',
        '"é🙂\u2028"',
        '"12"',
    ],
    "n (1.5)": ["7", "-3", "null", "0", "123456789012345678"],
    "share": ["1.50", "-0.0", "1e-7", "null", "2.5E+16", "0.1234567890123456789"],
    " seen": ["true", "false", "null"],
}
ODD_VALUES = ["1", "-0", "1.0", "1e999", "NaN", "9" * 20, '"x"', '"\\ud83d"', "true", "[1.5]", "{}"]


def flat_line(row, changed=None):
    fields = {key: values[row % len(values)] for key, values in FLAT_VALUES.items()}
    pairs = (
        f'"{key}"{":" if row % 2 else ": "}{v}' for key, v in (fields | (changed or {})).items()
    )
    return f"{{{', '.join(pairs)}}}"


def test_polars_reads_only_the_json_lines_that_it_reads_alike(monkeypatch):
    def read(lines, **stand_ins):
        with monkeypatch.context() as patch:
            for name, value in stand_ins.items():
                patch.setattr(records, name, value)
            chunks = list(opened("\n".join(lines), "t.jsonl"))
        return [(c.frame.schema, c.frame.rows(), c.typed.rows(), c.places.tolist()) for c in chunks]

    monkeypatch.setattr(records, "_AT_ONCE", 30)
    monkeypatch.setattr(records.files, "BLOCK", 500)
    by_python = {"flat_records": lambda *_: None}
    lines = [flat_line(row) for row in range(70)]
    found = read(lines, _record=None)
    assert found == read(lines, **by_python) and found[-1][-1] == list(range(61, 71))
    odd = [flat_line(0, {key: value}) for key in [*FLAT_VALUES, "new"] for value in ODD_VALUES]
    for line in [*odd, "", '{"text": "a"}', flat_line(0)[:-1] + ', "text": "again"}']:
        mixed = [*lines[:9], line, lines[9]]
        assert read(mixed) == read(mixed, **by_python)
    with pytest.raises(InputError, match="t.jsonl, line 41: not a whole JSON object"):
        read([*lines[:40], lines[0] + lines[1]])


def test_a_partitioned_parquet_folder_has_its_keys():
    pl.DataFrame({"year": [1, 1, 2], "a": [1.5, 2.5, 3.5]}).write_parquet("t", partition_by="year")
    Path("t/_SUCCESS").touch()
    assert vl.open_data("t").details().select("year", "a").rows() == [(1, 1.5), (1, 2.5), (2, 3.5)]


def test_a_spreadsheet_is_read_as_a_person_sees_it():
    assert (
        vl.open_data(FILES / "merged.xlsx").column("region").value_counts()["count"].to_list()
        == [8] * 3
    )
    mixed = vl.open_data(FILES / "number-cells.xlsx", decimal=",")
    assert (mixed.numbers("density")[0], mixed.numbers("dose")[0]) == (1.125, 2.5)


def test_an_opendocument_sheet_has_its_merged_cells():
    table = vl.open_data(FILES / "merged.ods")
    assert table.column("region").to_list() == ["north"] * 3 + ["south"] * 2


@pytest.mark.parametrize(
    "lines",
    [
        ["# x y\n", "1.5 2.5\n", "3.1 0.2\n", "4.4 7.0\n"],
        ["land,Sales,\n,2019,2020\n", "p,1.5,2\n", "q,3,5\n", "r,9,4\n"],
    ],
)
def test_a_row_alone_under_its_header_has_its_code(lines):
    model = vl.PCA(2).fit(opened("".join(lines)))
    whole = model.transform("t.csv")
    np.testing.assert_allclose(model.transform(opened("".join(lines[:2]))), whole[:1])


def test_nested_cells_are_written_as_text(cli):
    shutil.copy(FILES / "vector-column.parquet", "t.parquet")
    cli("fit", "pca", "t.parquet", "-o", "m")
    cli("suggest", "m", "t.parquet", "-n", 3, "-o", "s.csv")
    assert all(len(json.loads(cell)) == 4 for cell in pl.read_csv("s.csv")["embedding"])
    cli("embed", "m", "t.parquet", "-o", "c.csv")
    cli("restore", "m", "c.csv", "-o", "r.csv")
    assert len(json.loads(pl.read_csv("r.csv")["embedding"][0])) == 4


def test_lists_of_tokens_stay_tokens():
    model = vl.Word2Vec(4, text_column="tokens", tokenizer="whitespace").fit(FILES / "toks.parquet")
    assert set(model.vectors_.words) == set(
        pl.read_parquet(FILES / "toks.parquet")["tokens"].explode()
    )


CELLS = {
    "text": st.text("ab é中,;|\t\"'#\n1", max_size=8).map(lambda text: f"x{text}z") | st.just(""),
    "whole": st.integers(-(10**6), 10**6).map(str),
    "fraction": st.floats(-1e4, 1e4).map(repr) | st.just(""),
}


@pytest.mark.parametrize(
    ("separator", "texts"),
    [
        (",", ['path "C:\\temp\\"', *["keys"] * 5, "\nHello, socket", "run it\n# as root"]),
        (",", ["a, share\\\\", "run it\n# as root"]),
        (",", ["open a file", "Amount due\n1,200 dollars", "socket"]),
        (",", ["open a file", "Dear Sir\n\nThanks", "socket"]),
        ("\t", ["open a file", "if ready:\n\tgo", "socket"]),
    ],
)
def test_well_quoted_cells_are_not_taken_for_escapes_or_stray_quotes(separator, texts):
    rows = [(f"r{i}" if separator == "\t" else str(i), text) for i, text in enumerate(texts)]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *rows])
    table = vl.open_data("t.csv", header=True)
    assert table.details().rows() == rows and not table.remarks


@pytest.mark.parametrize(
    "text",
    [
        'n,name,kind\n1,a,x\n2,b,"\n3,c,"\n4,d,y\n',
        'n,kind\n1,x\n2,"big\n3,pipe 5"\n4,y\n',
        'n\tname\tkind\nr\ta\tx\n\tb\t"big\n\tc\tmid\n\td\tpipe 5"\n',
    ],
)
def test_two_stray_quotes_join_no_rows(text):
    Path("t.csv").write_text(text)
    table = vl.open_data("t.csv", header=True)
    assert table.count() == 4 and "a quote without a partner" in table.remarks[0]


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))
    row = st.tuples(*(CELLS[kind] for kind in kinds)).filter(any)
    return [f"{kind} {j}" for j, kind in enumerate(kinds)], draw(
        st.lists(row, min_size=2, max_size=12)
    )


@settings(max_examples=300)
@given(
    tables(),
    st.sampled_from(["pandas", "polars", "csv", "backslashes"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_in_any_dialect_is_read_back_or_refused(
    tmp_path_factory, table, writer, separator, ending, quote_all, encoding
):
    (names, rows), path = table, tmp_path_factory.mktemp("t") / "t.csv"
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    with open(path, "w", encoding=encoding, newline="") as file:
        if writer == "pandas":
            frame = pd.DataFrame(rows, columns=names)
            frame.to_csv(file, sep=separator, lineterminator=ending, quoting=quoting, index=False)
        elif writer == "polars":
            frame, style = pl.DataFrame(rows, names, orient="row"), "always" if quote_all else None
            file.write(
                frame.write_csv(separator=separator, line_terminator=ending, quote_style=style)
            )
        else:
            escapes = {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
            options = escapes if writer == "backslashes" else {"quoting": quoting}
            csv.writer(file, delimiter=separator, lineterminator=ending, **options).writerows(
                [names, *rows]
            )
    try:
        found = vl.open_data(path).details()
    except InputError:
        assert writer == "backslashes" or len(names) == 1
    else:
        assert (found.columns, found.rows()) == (names, rows)
