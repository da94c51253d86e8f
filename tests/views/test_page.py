"""The map page in a browser, by real keys and mouse moves."""

import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import veclearn as vl
from veclearn.tasks.map import columns, graph

NASTY = "</script><img src=x onerror=document.title='run'> $x^$"
TEXTS, TOPICS = samples.topic_texts(400)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=program)
        yield opened
        opened.close()


class Reader:
    """Someone at the page."""

    def __init__(self, page):
        self.page, self.keys = page, page.keyboard

    def open(self, made, name="map.html"):
        made.save(name)
        data = samples.page_data(made.html)
        self.places = np.column_stack([samples.unpacked(data[axis]) for axis in "xy"])
        self.page.goto(Path(name).resolve().as_uri())
        self.wait()

    def wait(self):
        self.page.wait_for_selector("body[data-ready]:not([data-guessing])")

    def spots(self):
        """Where the items are on the screen, while the whole map is in view."""
        box, low, high = (
            self.page.locator("#plot").bounding_box(),
            *np.percentile(self.places, [0, 100], axis=0),
        )
        scale = min(np.array([box["width"] - 60, box["height"] - 120]) / (high - low))
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return middle + (self.places - (low + high) / 2) * [scale, -scale]

    def lasso(self, rows):
        (left, top), (right, bottom) = np.percentile(
            self.spots()[rows], [0, 100], axis=0
        ) + np.array([[-4], [4]])
        self.keys.down("Shift")
        self.page.mouse.move(left, bottom)
        self.page.mouse.down()
        for corner in [(right, bottom), (right, top), (left, top)]:
            self.page.mouse.move(*corner, steps=3)
        self.page.mouse.up()
        self.keys.up("Shift")

    def type(self, box, text):
        self.page.click(box, click_count=3)
        self.keys.press("Backspace")
        self.keys.type(text)

    def label(self, name):
        self.type("#label", f"{name}\n")
        self.wait()

    def saved(self, button="#download"):
        with self.page.expect_download() as download:
            self.page.click(button)
        download.value.save_as(download.value.suggested_filename)
        return pl.read_csv(download.value.suggested_filename)

    def load(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#load")
        chooser.value.set_files(path)

    def sees(self, where, text):
        expect(self.page.locator(where).first).to_contain_text(text)

    def listed(self):
        return self.page.locator("#list b").all_inner_texts()

    def entry(self, name):
        named = self.page.get_by_role("switch", name=name, exact=True)
        return self.page.locator("#legend li", has=named)


@pytest.fixture
def reader(browser):
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "blob:")) or problems.append(sent)
    )
    yield Reader(page)
    context.close()
    assert not problems


def two_blobs():
    """Rows 0 to 59 lie apart from the others."""
    table = pl.DataFrame(samples.blobs((60, 60))[0].round(3))
    return table.with_columns(name=pl.Series([NASTY, "=1+1", *(f"row {i}" for i in range(2, 120))]))


def test_an_item_is_found_read_and_followed_and_its_text_stays_text(reader):
    model = vl.PCA(5, id="name").fit(table := two_blobs())
    reader.open(vl.map_page(model, table))
    reader.type("#search", "ONERROR")
    reader.sees("#heading", "1 found")
    reader.page.click("#list button")
    reader.sees("#chosen b", NASTY)
    nearest = vl.find_similar(model, NASTY, table)["item"].to_list()
    assert reader.page.locator("#chosen li b").all_inner_texts() == nearest
    reader.page.click("#chosen li button")
    reader.sees("#chosen b", nearest[0])
    reader.page.click("#chosen >> text=Back")
    reader.sees("#chosen b", NASTY)
    assert reader.page.title() != "run"


def test_every_match_can_be_read_whole_and_selected(reader, words):
    long = f"{'cat dog ' * 90}until Zürich's last words"
    table = pl.DataFrame({"ticket": range(401), "a": 1, "b": 2, "body": [*TEXTS, long]})
    reader.open(vl.map_page(words, table, text_column="body"))
    reader.sees("#list", TEXTS[0])
    reader.type("#search", 'zurich "last words"')
    reader.sees("#list", long)
    reader.type("#search", "cat")
    wanted = [str(row) for row, text in enumerate(table["body"]) if "cat" in text]
    reader.sees("#heading", f"{len(wanted)} found")
    reader.page.hover("#list")
    while len(reader.listed()) < len(wanted):
        reader.page.mouse.wheel(0, 5000)
    assert reader.listed() == wanted
    reader.page.click("#search")
    reader.keys.press("Enter")
    reader.sees("#heading", f"{len(wanted)} selected")


def test_a_selection_is_listed_hovered_replaced_and_cleared(reader):
    reader.open(vl.map_page(vl.PCA(5, id="name").fit(table := two_blobs()), table))
    reader.lasso(slice(60, 120))
    reader.sees("#heading", "60 selected")
    assert reader.listed()[:2] == ["row 60", "row 61"]
    reader.page.mouse.move(*reader.spots()[70], steps=3)
    reader.sees("#tip b", "row 70")
    reader.page.mouse.click(*reader.spots()[70])
    reader.sees("#chosen b", "row 70")
    reader.lasso([70, 71])
    expect(reader.page.locator("#heading")).not_to_have_text("60 selected")
    reader.keys.press("Escape")
    reader.sees("#heading", "120 in view")
    reader.page.mouse.wheel(0, -900)
    expect(reader.page.locator("#heading")).not_to_have_text("120 in view")
    reader.page.click("#reset")
    reader.sees("#heading", "120 in view")


def test_labels_are_undone_kept_and_land_on_their_items(reader):
    model = vl.PCA(5, id="name").fit(table := two_blobs())
    reader.open(vl.map_page(model, table))
    reader.lasso(slice(60))
    reader.type("#label", "\n")
    assert reader.page.is_disabled("#apply") and reader.page.is_disabled("#download")
    reader.label("=Time")
    reader.lasso(slice(60, 120))
    reader.label("=time ")
    assert reader.saved()["label"].unique().to_list() == ["'=Time"]
    reader.keys.press("Control+z")
    reader.sees("#download", "60")
    reader.keys.press("Control+Shift+z")
    reader.lasso(slice(60, 120))
    reader.page.click("text=Remove 60")
    reader.lasso(slice(60, 120))
    reader.label("other")
    reader.page.reload()
    reader.wait()
    assert len(reader.saved()) == 120
    found = vl.classify(model, table, "labels.csv")
    assert found["label"].to_list() == ["=Time"] * 60 + ["other"] * 60
    reader.open(vl.map_page(model, table.with_columns(pl.col("column_0").reverse())))
    assert reader.page.is_disabled("#download")


def test_the_download_has_the_first_labels_too_and_can_be_loaded_back(reader, words):
    texts = [*TEXTS, "no known word"]
    reader.open(vl.map_page(words, texts, labels=dict(enumerate(TOPICS[:20])) | {400: "other"}))
    reader.type("#search", f'"{TEXTS[50]}"\n')
    reader.keys.type('lnew, "odd"\n')
    saved = reader.saved()
    assert dict(saved["item", "label"].rows()) == dict(enumerate(TOPICS[:20])) | {
        50: 'new, "odd"',
        400: "other",
    }
    resaved = saved.with_columns(
        item=pl.when(item=400).then("item").otherwise(pl.format("{}.0", "item"))
    )
    Path("resaved.csv").write_text("Labels, by item\n\n" + resaved.write_csv(separator=";"))
    reader.open(vl.map_page(words, texts))
    reader.load("resaved.csv")
    reader.sees("#download", "22")
    assert reader.saved().equals(saved)
    Path("two.csv").write_text("item,label\n0,a\n0,b\n")
    reader.load("two.csv")
    reader.sees("#notice", "two labels for item 0")
    reader.open(vl.map_page(words, texts[::-1]))
    reader.load("labels.csv")
    reader.sees("#notice", "Nothing was loaded")


def test_labels_never_land_on_other_rows(reader):
    table = pl.DataFrame(samples.blobs((30, 30), 3)[0]).with_columns(tag=pl.int_range(1, 61))
    model = vl.PCA(2, drop=["tag"]).fit(table)
    for id in (None, "tag"):
        reader.open(vl.map_page(model, table, id=id))
        for name, rows in (("left", slice(0, 5)), ("right", slice(30, 35))):
            reader.lasso(rows)
            reader.label(name)
        reader.saved()
        assert vl.classify(model, table, "labels.csv", id=id)["label"].rle_id().max() == 1
        with pytest.raises(vl.VeclearnError):
            vl.classify(model, table if id else table.reverse(), "labels.csv")
    with pytest.raises(vl.VeclearnError, match="named '1'"):
        vl.map_page(model, table.with_columns(tag=pl.col("tag") % 2), id="tag")


@pytest.mark.parametrize("few_items", [1000, 0], ids=["as written", "packed"])
def test_filters_combine_and_hidden_items_are_never_labelled(reader, few_items, monkeypatch):
    monkeypatch.setattr(columns, "FEW_ITEMS", few_items)
    table = samples.orchard().with_columns(pl.col("variety").replace("Comice", None))
    table.write_csv("trees.csv", separator=";", decimal_comma=True)
    model = vl.PCA(2, drop=["variety", "grafted"]).fit("trees.csv")
    reader.open(vl.map_page(model, "trees.csv", "variety"))
    reader.entry("missing").get_by_role("switch").click()
    for column, end, keys in (("crop", "from", "2000.5"), ("planted", "to", "06062008")):
        reader.page.select_option("#add-range", label=column)
        reader.page.get_by_label(f"{column} {end}").focus()
        reader.keys.type(keys)
    kept = (
        pl.col("variety").is_not_null(),
        pl.col("crop") >= 2000.5,
        pl.col("planted") <= np.datetime64("2008-06-06"),
    )
    reader.lasso(slice(None))
    reader.label("kept")
    assert reader.saved()["tree"].to_list() == table.filter(*kept)["tree"].to_list()
    reader.page.click("#clear-filters")
    reader.lasso(slice(None))
    reader.page.select_option("#colour", label="variety")
    reader.entry("Bramley").get_by_text("only").click()
    reader.label("other")
    assert reader.saved().filter(label="other")["variety"].unique().to_list() == ["Bramley"]
    assert len(vl.classify(model, "trees.csv", "labels.csv")) == 120


def test_the_legend_has_hundreds_of_categories_and_keeps_its_place(reader):
    rows = np.arange(900)
    table = pl.DataFrame(samples.blobs((450, 450), 3)[0]).with_columns(
        label=pl.Series([f"kind {row % 300:03}" for row in rows]), cluster=rows % 20
    )
    reader.open(
        vl.map_page(
            vl.PCA(2, columns=table.columns[:3]).fit(table), table, "label", show=["cluster"]
        )
    )
    reader.entry("kind 250").get_by_role("switch").click()
    reader.sees("#heading", "897 in view")
    expect(reader.entry("kind 250")).to_be_in_viewport()
    reader.entry("kind 251").get_by_text("3", exact=True).click()
    assert reader.listed() == ["251", "551", "851"]
    reader.page.select_option("#colour", label="cluster")
    expect(reader.page.locator("#legend li:visible")).to_have_count(20)


@pytest.mark.parametrize("most_nodes", [graph.MOST_NODES, 500])
def test_the_guesses_are_those_of_classify(reader, most_nodes, monkeypatch):
    from sklearn.datasets import load_digits

    monkeypatch.setattr(graph, "MOST_NODES", most_nodes)
    pixels, digits = load_digits(return_X_y=True)
    known = {
        int(row): digits[row]
        for digit in range(10)
        for row in np.flatnonzero(digits == digit)[::40]
    }
    reader.open(vl.map_page(pixels, labels=known))
    guesses = reader.saved("#download-guesses")
    rows = guesses["item"].to_numpy()
    wanted = vl.classify(pixels, labels=known)["label"].cast(int).to_numpy()[rows]
    assert len(rows) == len(digits) - len(known) and len(reader.saved()) == len(known)
    assert (
        np.mean(guesses["guess"].to_numpy() == digits[rows])
        > np.mean(wanted == digits[rows]) - 0.03
    )


def test_the_keyboard_alone_labels_what_is_offered_and_mends_a_slip(reader, words):
    reader.open(vl.map_page(words, TEXTS))
    while reader.page.evaluate("document.activeElement.id") != "list-next":
        reader.keys.press("Tab")
    reader.keys.press("Enter")
    reader.keys.press("j")
    for _ in range(4):
        reader.keys.press("l")
        reader.keys.type(TOPICS[int(reader.page.locator("#chosen b").first.inner_text())] + "\n")
        reader.wait()
    guesses = reader.saved("#download-guesses")
    assert guesses["guess"].to_list() == [TOPICS[row] for row in guesses["item"]]
    slip = reader.page.locator("#chosen b").first.inner_text()
    chips = reader.page.locator("#chips button").all_inner_texts()
    reader.keys.press(next(chip[0] for chip in chips if TOPICS[int(slip)] not in chip))
    reader.wait()
    for topic, word in (
        ("animals", "cat"),
        ("colours", "blue"),
        ("tools", "saw"),
        ("fruit", "plum"),
    ):
        reader.keys.press("/")
        reader.keys.press("Control+a")
        reader.keys.type(f'"{word} {word}"\nl{topic}\n')
    reader.type("#search", "")
    reader.wait()
    reader.page.click("#list-doubts")
    assert reader.listed() == [slip]
    reader.keys.type("jy")
    reader.sees("#heading", "0 unlike")


def test_regions_have_the_names_of_cluster_and_finer_ones(words):
    data = samples.page_data(vl.map_page(words, TEXTS).html)
    names = vl.cluster(words, TEXTS)["name"]
    widest = [region for region in data["regions"] if region["depth"] == 0]
    assert len(widest) == 4 < len(data["regions"]) / 2
    assert all(region["name"] == names[region["item"]] for region in widest)


def test_photos_show_on_a_narrow_dark_screen(reader):
    Path("photos").mkdir()
    for number, image in enumerate(samples.scenes(12, 40)):
        Image.fromarray(image).save(f"photos/{number}.png")
    reader.page.set_viewport_size({"width": 400, "height": 800})
    reader.page.emulate_media(color_scheme="dark")
    reader.open(vl.map_page(vl.PCA(2).fit("photos"), "photos"))
    assert reader.page.locator("#plot").bounding_box()["width"] == 400
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 400
    reader.page.mouse.click(*reader.spots()[0])
    expect(reader.page.locator("#chosen > img")).to_have_js_property("naturalWidth", 40)
    reader.page.locator("#plot").screenshot(path="plot.png")
    assert np.median(np.asarray(Image.open("plot.png"))[..., :3]) < 40


def test_a_notebook_shows_a_page_that_says_it_cannot_keep_labels(reader, words):
    Path("notebook.html").write_text(
        '<meta charset="utf-8">' + vl.map_page(words)._repr_html_(), "utf-8"
    )
    reader.page.goto(Path("notebook.html").resolve().as_uri())
    frame = reader.page.frame_locator("iframe")
    frame.locator("#select-all").click()
    frame.locator("#label").press_sequentially("word\n")
    expect(frame.locator("#notice")).to_contain_text("Download them")


def test_the_command_says_what_the_page_holds(cli, orchard_csv):
    cli("fit", "pca", orchard_csv, "--drop", "crop", "-o", "model")
    cli("map", "model", orchard_csv, "-o", "map.html")
    assert re.search("holds .* 120 item.s.; the columns tree, variety, height, grafted", cli.err)
