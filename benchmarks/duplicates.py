"""Planted copies of texts, rows and photos: ours beside semhash and perceptual hashes.

A planted copy is found if it shares a group with its original. A pair in a group is true if both
items go back to one original, or to originals with the same words or cells. Every other pair counts
as false, although public sets hold near copies of their own.
"""

import io
import re
import string
import time
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import measure
import numpy as np
import polars as pl
from PIL import Image, ImageEnhance
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from xopen import xopen

import veclearn as vl

Random = np.random.Generator
SIGNATURES = ["\nSent from my phone", "\n\nBest regards,\nFront Desk", " Thanks, Sales"]


def edit_text(text: str, kind: str, rng: Random, vocabulary: Sequence[str]) -> str:
    space = " " if text.isascii() or text.count(" ") > 3 else ""
    words = text.split() if space else list(text)
    if kind == "case":
        return "  ".join(text.upper().split()) + " "
    if kind == "forwarded":
        return "Fwd: " + text + rng.choice(SIGNATURES)
    for _ in range(1 + len(words) // 40):
        place = rng.integers(len(words))
        if kind == "typo" and space:
            place = rng.choice([i for i, word in enumerate(words) if len(word) > 3] or [place])
            word, letter = words[place], rng.choice(list(string.ascii_lowercase))
            i = rng.integers(max(len(word) - 1, 1))
            middles = [word[i : i + 2][::-1], word[i + 1 : i + 2], letter + word[i + 1 : i + 2]]
            words[place] = word[:i] + middles[rng.integers(3)] + word[i + 2 :]
        elif kind == "added":
            words.insert(place, vocabulary[rng.integers(len(vocabulary))])
        elif kind == "dropped" and len(words) > 1:
            del words[place]
        else:
            words[place] = vocabulary[rng.integers(len(vocabulary))]
    return space.join(words)


def edit_photo(image: Image.Image, kind: str, rng: Random) -> Image.Image:
    steps = rng.choice(PHOTO_EDITS[:4], 3, replace=False) if kind == "mixed" else [kind]
    if "cropped" in steps:
        size = np.array(image.size) * (rng.uniform(0.72, 0.95) + rng.uniform(-0.04, 0.04, 2))
        corner = (image.size - size) * rng.random(2)
        image = image.crop(tuple(np.rint([*corner, *(corner + size)]).astype(int)))
    if "resized" in steps:
        scale = rng.uniform(max(0.3, 24 / min(image.size)), 0.9) if min(image.size) > 32 else 1.5
        image = image.resize((round(image.width * scale), round(image.height * scale)))
    if "brightened" in steps:
        image = ImageEnhance.Brightness(image).enhance(rng.choice([0.7, 1.15, 1.3, 1.45]))
    if "recompressed" in steps:
        image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(20, 70)))
        image = Image.open(file)
    return image


def edit_row(row: dict[str, str | None], kind: str, rng: Random) -> dict[str, str | None]:
    cells = {name: cell for name, cell in row.items() if cell}
    if kind == "respelled":
        return row | {name: cell.upper() for name, cell in cells.items() if cell != "NA"}
    if kind == "rounded":
        fractions = {
            name: cell for name, cell in cells.items() if re.fullmatch(r"\d+\.\d{2,}", cell)
        }
        return row | {
            name: f"{float(c):.{len(c.split('.')[1]) - 1}f}" for name, c in fractions.items()
        }
    name = rng.choice([name for name, cell in cells.items() if len(cell) > 2])
    if kind == "missing":
        return row | {name: None}
    cell = cells[name]
    return row | {name: cell[:-1] + str(rng.integers(10) if cell[-1].isdigit() else "x")}


TEXT_EDITS = ["case", "typo", "forwarded", "added", "dropped", "changed"]
PHOTO_EDITS = ["resized", "cropped", "recompressed", "brightened", "mixed"]
ROW_EDITS = ["respelled", "rounded", "missing", "mistyped"]


class Planted:
    """Copies follow the originals, whose `contents` say which were equal from the start."""

    def __init__(self, contents: Sequence[object], edits: list[str], share: float, seed: int):
        self.rng = np.random.default_rng(seed)
        count = len(contents)
        self.originals = self.rng.choice(count, int(share * count), replace=False)
        self.kinds = np.resize(edits, len(self.originals))
        firsts: dict[object, int] = {}
        families = np.array([firsts.setdefault(c, i) for i, c in enumerate(contents)])
        self.families = np.r_[families, families[self.originals]]

    def __iter__(self):
        return zip(self.originals.tolist(), self.kinds.tolist(), strict=True)

    def score(self, name: str, method: str, work: Callable[[], np.ndarray]) -> np.ndarray:
        """`work` gives a group for every item."""
        began = time.process_time()
        groups = work()
        seconds = time.process_time() - began
        found = groups[self.originals] == groups[-len(self.originals) :]
        true = _pairs(zip(groups, self.families, strict=True)) / max(_pairs(groups), 1)
        by_kind = (f"{k} {found[self.kinds == k].mean():.2f}" for k in dict.fromkeys(self.kinds))
        measure.row(name, method, found.mean(), true, f"{seconds:.1f}", ", ".join(by_kind))
        return groups


def _pairs(labels) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(labels).values())


def ours(model: object, data: object, names: Sequence[object]) -> np.ndarray:
    groups = dict(vl.find_duplicates(model, data).select("item", "group").rows())
    return np.array([groups.get(name, -1 - row) for row, name in enumerate(names)])


def linked(pairs: Sequence[tuple[int, int]], count: int) -> np.ndarray:
    ends = np.reshape(pairs, (-1, 2)).astype(int).T
    return connected_components(sparse.coo_array((np.ones(len(pairs)), ends), (count, count)))[1]


def by_semhash(texts: list[str], model: str) -> np.ndarray:
    from semhash import SemHash

    if model.startswith("sentence-transformers/"):
        from sentence_transformers import SentenceTransformer as load
    else:
        from model2vec import StaticModel

        load = StaticModel.from_pretrained

    records = [{"text": text, "row": str(row)} for row, text in enumerate(texts)]
    index = SemHash.from_records(records, ["text"], model=load(model))
    found = index.self_deduplicate().filtered
    pairs = [(int(copy.record["row"]), int(copy.duplicate_of["row"])) for copy in found]
    return linked(pairs, len(texts))


def by_hash(files: list[Path], method: str) -> np.ndarray:
    """Within 10 bits of 64, which is imagededup's default."""
    import imagehash

    bits = np.array([getattr(imagehash, method)(Image.open(f)).hash.ravel() for f in files])
    hashes = np.packbits(bits, axis=1).view(np.uint64)
    return linked(np.argwhere(np.bitwise_count(hashes ^ hashes.T) <= 10), len(files))


def read_texts(path: Path) -> list[str]:
    if path.is_dir():
        return [file.read_text(errors="replace") for file in sorted(path.rglob("*.txt"))]
    with xopen(path, "rb") as file:
        return pl.read_csv(file.read())["text"].drop_nulls().to_list()


def plant_texts(texts: list[str], seed: int) -> tuple[Planted, list[str]]:
    planted = Planted([re.sub(r"\W", "", text.lower()) for text in texts], TEXT_EDITS, 0.06, seed)
    sample = " ".join(texts[:2000])
    vocabulary = re.findall(r"[^\W\d]+" if sample.count(" ") > len(sample) / 12 else r"\w", sample)
    copies = [edit_text(texts[row], kind, planted.rng, vocabulary) for row, kind in planted]
    return planted, texts + copies


def compare_texts(path: Path, seed: int, semhash_model: str) -> None:
    planted, texts = plant_texts(read_texts(path), seed)
    model = vl.Word2Vec(8, epochs=1, min_count=1).fit(texts[:200])  # which only reads the texts
    planted.score(path.stem, "veclearn", lambda: ours(model, texts, range(len(texts))))
    if find_spec("semhash"):
        planted.score(path.stem, "semhash", lambda: by_semhash(texts, semhash_model))


def compare_rows(path: Path, seed: int, folder: Path) -> None:
    separator = ";" if ";" in path.read_text()[:200] else ","
    rows = pl.read_csv(path, separator=separator, infer_schema=False).to_dicts()
    planted = Planted([tuple(row.values()) for row in rows], ROW_EDITS, 0.2, seed)
    rows += [edit_row(rows[row], kind, planted.rng) for row, kind in planted]
    pl.DataFrame(rows).with_row_index("id").write_csv(table := folder / "rows.csv")
    model = vl.PCA(2).fit(table)
    planted.score(path.stem, "veclearn", lambda: ours(model, table, range(len(rows))))


def plant_photos(path: Path, seed: int, folder: Path) -> tuple[Planted, list[Path]]:
    originals = sorted(f for f in path.rglob("*") if f.suffix.lower() in (".jpg", ".png"))
    planted = Planted([file.read_bytes() for file in originals], PHOTO_EDITS, 0.25, seed)
    folder.mkdir()
    files = [folder / f"{row:06}{file.suffix}" for row, file in enumerate(originals)]
    for file, original in zip(files, originals, strict=True):
        file.write_bytes(original.read_bytes())
    for row, kind in planted:
        files.append(folder / f"{len(files):06}.jpg")
        image = edit_photo(Image.open(originals[row]).convert("RGB"), kind, planted.rng)
        image.save(files[-1], quality=90)
    return planted, files


def compare_photos(path: Path, seed: int, folder: Path, model: str | None) -> None:
    planted, files = plant_photos(path, seed, folder)
    embedder = model or vl.PCA(32).fit(folder)
    planted.score(path.name, "veclearn", lambda: ours(embedder, folder, [f.name for f in files]))
    for method in ("phash", "dhash") if find_spec("imagehash") else ():
        planted.score(path.name, method, lambda method=method: by_hash(files, method))


def write_large_inputs(count: int, folder: Path) -> dict[str, list[Path]]:
    """Each has a near copy of one item in twenty. A tenth of the texts are one and the same."""
    rng = np.random.default_rng(0)
    copies = count // 20
    letters = rng.choice(list(string.ascii_lowercase), (50_000, 9))
    words = np.array(["".join(word[: 3 + i % 7]) for i, word in enumerate(letters)], object)
    drawn = words[np.exp(rng.uniform(0, np.log(len(words)), (count, 14))).astype(int) - 1]
    drawn[-copies:] = drawn[:copies]
    drawn[-copies:, 5] += "x"
    drawn[copies : copies + count // 10] = drawn[copies]
    (folder / "texts.txt").write_text("\n".join(map(" ".join, drawn)))
    vl.Word2Vec(8, epochs=1).fit(drawn[:2000].tolist()).save(folder / "texts.model")

    cells = rng.normal(size=(count, 10)).round(3)
    cells[-copies:] = cells[:copies].round(2)
    pl.DataFrame(cells).write_csv(folder / "rows.csv")
    vl.PCA(4).fit(folder / "rows.csv").save(folder / "rows.model")

    codes = rng.standard_normal((count, 384), np.float32)
    codes[-copies:] = codes[:copies].round(2)
    np.save(folder / "codes.npy", codes)
    return {
        "texts": [folder / "texts.model", folder / "texts.txt"],
        "rows": [folder / "rows.model", folder / "rows.csv"],
        "codes": [folder / "codes.npy"],
    }


def scale(sizes: Sequence[int], folder: Path) -> None:
    measure.heading("Input", "Items", "Seconds", "MB", "Groups", "Planted")
    for count in sizes:
        for name, inputs in write_large_inputs(count, folder).items():
            cost = measure.veclearn("duplicates", *inputs, "-o", folder / "copies.csv")
            groups = pl.read_csv(folder / "copies.csv")["group"].n_unique()
            figures = f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", groups, count // 20
            measure.row(name, f"{count:,}", *figures)


def main() -> None:
    parser = measure.parser(
        __doc__,
        "a folder with texts/*.csv[.xz], tables as *.csv, and folders of images in photos/",
        ["texts", "rows", "photos", "scale"],
    )
    parser.add_argument("--texts", nargs="+", type=Path, help="other tables or folders of texts")
    parser.add_argument("--photos", nargs="+", type=Path, help="other folders of images")
    parser.add_argument("--image-model", help="a model to use in place of PCA")
    parser.add_argument("--semhash-model", default="minishlab/potion-base-8M")
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with measure.workspace() as folder:
        if set(given.only) != {"scale"}:
            measure.heading("Data", "Method", "Found", "Pairs true", "CPU s", "Found, by edit")
        if "texts" in given.only:
            for path in given.texts or sorted(given.data.glob("texts/*.csv*")):
                compare_texts(path, given.seed, given.semhash_model)
        if "rows" in given.only:
            for path in sorted(given.data.glob("*.csv")):
                compare_rows(path, given.seed, folder)
        if "photos" in given.only:
            for number, path in enumerate(given.photos or [given.data / "photos"]):
                compare_photos(path, given.seed, folder / str(number), given.image_model)
        if "scale" in given.only:
            scale(given.sizes, folder)


if __name__ == "__main__":
    main()
