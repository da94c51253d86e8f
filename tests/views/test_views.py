import shutil
from pathlib import Path

import polars as pl
import pytest
import samples
from matplotlib.colors import to_hex
from playwright.sync_api import expect, sync_playwright

import veclearn as vl

NASTY = "</script><img src=x onerror=document.title='run'> $x^$"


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


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(
            executable_path=browser, args=["--enable-unsafe-swiftshader"]
        )
        page, problems = opened.new_page(offline=True), []
        page.on("pageerror", lambda error: problems.append(error))
        yield page
        opened.close()
    assert not problems


def open_page(page):
    page.goto(Path("map.html").resolve().as_uri())
    page.wait_for_selector("body[data-ready]")


def label_halves(page, left, right):
    page.click("#lasso")
    width, height = page.evaluate("[plot.clientWidth, plot.clientHeight]")
    for label, edge in ((left, 22), (right, width - 22)):
        page.mouse.move(width / 2, 40)
        page.mouse.down()
        for corner in [(width / 2, 0), (edge, 0), (edge, height), (width / 2, height)]:
            page.mouse.move(*corner, steps=4)
        page.mouse.up()
        page.click("#label", click_count=3)
        page.keyboard.type(label)
        page.click("#apply")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("labels.csv")


def test_the_page_searches_shows_neighbours_and_makes_labels_that_classify_takes(page):
    points, groups = samples.blobs((60, 60))
    names = [NASTY, "=1+1", *(f"row {i}" for i in range(2, 120))]
    table = pl.DataFrame(points).with_columns(name=pl.Series(names))
    model = vl.PCA(5, id="name").fit(table)
    vl.map_page(model, table).save("map.html")
    open_page(page)

    page.click("#search")
    page.keyboard.type("onerror")
    expect(page.locator("#heading")).to_have_text("1 found")
    page.keyboard.press("Enter")
    expect(page.locator("#chosen b")).to_have_text(NASTY)
    expect(page.locator("#list button").first).to_contain_text(
        vl.find_similar(model, NASTY, table)["item"][0]
    )
    assert page.title() != "run"

    where = page.evaluate("[plot._fullLayout.xaxis.l2p(x[70]), plot._fullLayout.yaxis.l2p(y[70])]")
    page.mouse.move(*where, steps=3)
    expect(page.locator("#tip b")).to_have_text("row 70")

    label_halves(page, "=left", "right")
    assert '"\'=left"' in Path("labels.csv").read_text("utf-8")
    found = vl.classify(model, table, "labels.csv")["label"]
    assert (
        set(found) == {"=left", "right"} and (found == found[0]).to_list() == (groups == 0).tolist()
    )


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


def test_a_pages_labels_carry_proof_of_their_rows(page):
    table = pl.DataFrame(samples.blobs((30, 30), 3)[0]).with_columns(id=pl.int_range(1, 61))
    vl.map_page(model := vl.PCA(2).fit(table), table).save("map.html")
    open_page(page)
    label_halves(page, "left", "right")
    assert vl.classify(model, table, "labels.csv")["label"].rle_id().max() == 1
    with pytest.raises(vl.VeclearnError, match="rows have moved"):
        vl.classify(model, table.reverse(), "labels.csv")
