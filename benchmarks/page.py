"""The map page in headless Chromium, its guesses beside `classify`, and its layout beside UMAP.

The peers need `pip install umap-learn embedding-atlas`.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from classifier import five_a_class
from measure import command, heading, parser, row, text_index, timed, veclearn, workspace
from search import SETS, joined_halves

import veclearn as vl
from veclearn.neighbours import Neighbours
from veclearn.tasks.map import layout

DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def opened(path: Path) -> Iterator:
    """The page, and the seconds until it is drawn."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 850})
        yield page, answered(page, lambda: page.goto(path.as_uri()))


def answered(page, act) -> float:
    began = time.perf_counter()
    act()
    page.wait_for_function("() => document.body.dataset.ready && !document.body.dataset.guessing")
    page.evaluate(DRAWN)
    return time.perf_counter() - began


def drag(page, *corners: tuple[int, int]) -> float:
    """The seconds that the last step and letting go take."""
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:-1]:
        page.mouse.move(*corner)
    return answered(page, lambda: (page.mouse.move(*corners[-1]), page.mouse.up()))


def use(path: Path) -> list[float]:
    with opened(path) as (page, opening):
        page.click("#search")
        search = max(answered(page, lambda key=key: page.keyboard.press(key)) for key in "card")
        page.keyboard.press("Escape")
        page.click("#lasso")
        selections, labels = [], []
        for name, left in (("a", 300), ("b", 520), ("c", 740)):
            selections.append(
                drag(page, (left, 100), (left + 200, 100), (left + 200, 800), (left, 800))
            )
            page.click("#label")
            page.keyboard.type(name)
            labels.append(answered(page, lambda: page.keyboard.press("Enter")))
        page.click("#lasso")
        return [opening, search, max(selections), max(labels), drag(page, (600, 400), (640, 420))]


def pages(arguments, folder: Path) -> None:
    texts = [text for name in SETS for text in text_index(arguments, name, folder)[1]]
    rng, model, path = np.random.default_rng(0), folder / "model", folder / "map.html"
    heading(
        "input",
        "writing",
        "a .png",
        "MB",
        "opening",
        "search",
        "selection",
        "label",
        "pan",
    )
    for kind, size in arguments.pages:
        if kind == "texts":
            table = pl.DataFrame({"text": joined_halves(texts, size, 0)})
            vl.Word2Vec(text_column="text").fit(table[:100_000]).save(model)
        else:
            width = int(kind)
            points = (
                rng.normal(size=(size, width))
                + 2 * rng.normal(size=(30, width))[np.arange(size) % 30]
            )
            vl.PCA().fit(table := pl.DataFrame(points.round(4))).save(model)
        table.write_csv(data := folder / "data.csv")
        whole = veclearn("map", model, data, "-o", path).seconds
        picture = veclearn("map", model, data, "-o", folder / "map.png").seconds
        name = f"{size:,} {kind if kind == 'texts' else f'rows of {kind}'}"
        row(name, whole, picture, path.stat().st_size / 1e6, *use(path))


def atlas(arguments, folder: Path) -> None:
    """Only its size, since it draws no points without WebGPU, which headless Chromium may lack."""
    texts = [text for name in SETS for text in text_index(arguments, name, folder)[1]]
    places = np.random.default_rng(0).normal(size=(2, 200_000))
    table = pl.DataFrame({"text": joined_halves(texts, 200_000, 0), "x": places[0], "y": places[1]})
    table.write_parquet(data := folder / "data.parquet")
    columns = ["--text", "text", "--x", "x", "--y", "y"]
    command(arguments.atlas, data, *columns, "--export-application", folder / "atlas.zip")
    heading("Embedding Atlas", "MB exported, zipped")
    row("200,000 texts", (folder / "atlas.zip").stat().st_size / 1e6)


def guesses(arguments, folder: Path) -> None:
    heading("data", "classify", "labels loaded into the page", "labels given to `map`")
    for name in arguments.sets:
        index, _, labels = text_index(arguments, name, folder)
        given = five_a_class(labels, 0)
        known = pl.DataFrame({"item": np.flatnonzero(given >= 0), "label": given[given >= 0]})
        known.write_csv(sheet := folder / "labels.csv")
        found = vl.classify(index, labels=sheet)["label"].cast(int).to_numpy()
        scores = [np.mean((found == labels)[given < 0])]
        for at_first in (None, sheet):
            vl.map_page(index, labels=at_first).save(folder / "map.html")
            with opened(folder / "map.html") as (page, _):
                if at_first is None:
                    page.set_input_files("#file", sheet)
                with page.expect_download() as download:
                    page.click("#download-guesses")
                table = pl.read_csv(Path(download.value.path()).read_bytes())
            scores.append(np.mean(table["guess"].to_numpy() == labels[table["item"]]))
        row(name, *scores)


def neighbours_kept(near: np.ndarray, places: np.ndarray) -> float:
    on_the_map = Neighbours(places).own_neighbours(near.shape[1])[1]
    return float((near[:, :, None] == on_the_map[:, None]).any(axis=2).mean())


def layouts(arguments, folder: Path) -> None:
    """Each is timed after a first run has compiled it."""
    from umap import UMAP

    def ours(points: np.ndarray) -> np.ndarray:
        return layout.by_neighbours(points, Neighbours(points).own_neighbours(layout.NEIGHBOURS)[1])

    sets = {
        name: vl.embed(text_index(arguments, name, folder)[0]).drop("item").to_numpy()
        for name in arguments.sets
    }
    digits = np.load(arguments.data / "mnist.npz")["x_test"]
    sets["MNIST's test set, by PCA"] = vl.PCA(50).fit_transform(digits).astype(np.float32)
    methods = ours, lambda points: UMAP().fit_transform(points)
    for method in methods:
        method(sets[arguments.sets[0]][:4200])
    heading("data", "ten neighbours kept", "seconds", "UMAP", "seconds")
    for name, points in sets.items():
        near, results = Neighbours(points).own_neighbours(10)[1], []
        for method in methods:
            seconds, places = timed(method, points)
            results += [neighbours_kept(near, places), seconds]
        row(name, *results)


def main() -> None:
    parts = {"pages": pages, "guesses": guesses, "layouts": layouts, "atlas": atlas}
    made = parser(__doc__, "the folder with texts/ and mnist.npz", list(parts))
    made.add_argument("--atlas", default="embedding-atlas", help="its command")
    made.add_argument("--sets", nargs="+", default=["banking", "stack"])
    made.add_argument(
        "--pages",
        nargs="+",
        type=lambda text: (text.split(":")[0], int(text.split(":")[1])),
        default=[("texts", 200_000), ("24", 200_000), ("4", 1_000_000)],
        help="texts:ITEMS or COLUMNS:ITEMS",
    )
    arguments = made.parse_args()
    with workspace() as folder:
        for name in arguments.only:
            parts[name](arguments, folder)


if __name__ == "__main__":
    main()
