from pathlib import Path

import polars as pl
import pytest
import samples
from matplotlib.colors import to_hex

import veclearn as vl


def test_maps_have_a_legend_or_a_colour_bar_and_show_the_codes():
    table = samples.orchard().with_columns(pl.col("variety").replace("Comice", "_cost $1 $x^"))
    model = vl.PCA(4).fit(table)
    figure = vl.plot_map(model, table, "variety")
    assert "_cost $1 $x^" in [text.get_text() for text in figure.legends[0].get_texts()]
    assert figure._repr_png_().startswith(b"\x89PNG")
    dots, legend = figure.axes[0].collections[0], figure.legends[0]
    colours = {
        t.get_text(): h.get_color()
        for t, h in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }
    drawn = {
        tuple(place): to_hex(c)
        for place, c in zip(dots.get_offsets().tolist(), dots.get_facecolors(), strict=True)
    }
    places = model.transform(table)[:, :2].tolist()
    assert drawn == {
        tuple(place): colours[variety]
        for place, variety in zip(places, table["variety"], strict=True)
    }
    assert len(set(colours.values())) == 3
    assert vl.plot_map(model, table, "outliers").axes[1].get_ylabel() == "outlier score"


def test_a_word_map_names_its_words_and_curves_show_the_history(words):
    assert len(vl.plot_map(words).axes[0].texts) >= 8
    assert list(vl.plot_loss(words).axes[0].lines[0].get_ydata()) == [
        entry["loss"] for entry in words.history_
    ]


@pytest.mark.parametrize("choice", [["--drop", "ssn,diagnosis"], ["--columns", "a,b"]])
def test_a_page_holds_dropped_columns_only_when_they_are_named(cli, choice):
    table = pl.DataFrame(samples.blobs((10, 10), 2)[0], ["a", "b"]).with_columns(
        ssn=pl.format("SECRET{}", pl.int_range(20)), diagnosis=pl.Series(["MUMPS", "GOUT"] * 10)
    )
    table.write_csv("t.csv")
    cli("fit", "pca", "t.csv", "-o", "m", *choice)
    table.rename({"ssn": "SSN"}).write_csv("t.csv")
    for options, wanted in [
        ([], []),
        (["--color", "diagnosis"], ["MUMPS"]),
        (["--labels", "diagnosis"], ["MUMPS"]),
        (["--show", "ssn"], ["SECRET1"]),
    ]:
        cli("map", "m", "t.csv", "-o", "m.html", *options)
        page = Path("m.html").read_text("utf-8")
        assert [text for text in ("SECRET1", "MUMPS") if text in page] == wanted


def test_colours_read_numbers_as_the_table_spells_them():
    sizes = range(400, 2400, 100)
    Path("t.csv").write_text("a,size\n" + "".join(f'{size % 7}.5,"{size:,}"\n' for size in sizes))
    model = vl.PCA(1, columns=["a"]).fit("t.csv")
    assert sorted(vl.plot_map(model, "t.csv", "size").axes[0].collections[1].get_array()) == [
        *sizes
    ]
    as_told = vl.plot_map(model, vl.open_data("t.csv", decimal="."), "size")
    assert as_told.axes[0].collections[1].get_array().max() == 2300
