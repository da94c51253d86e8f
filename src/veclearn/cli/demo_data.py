"""The demo's inputs, from Python's own source and scikit-learn's samples."""

import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn import datasets

from veclearn.data.images.pixels import to_type

# The modules or packages whose docstrings are read, and their labels. Each has its own subject.
PACKAGES = {
    "asyncio": "asyncio",
    "_pydecimal": "decimal",
    "email": "email",
    "importlib": "importlib",
    "logging": "logging",
    "tarfile": "tarfile",
    "turtle": "turtle",
    "unittest": "unittest",
}
KNOWN = 5  # labels for each package
FEWEST_WORDS = 5  # a shorter docstring, such as "Constructor.", has no subject


def write_data(folder: Path) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    docstrings = _docstrings(library)
    docstrings.drop("package").write_csv(folder / "docstrings.csv")
    known = docstrings.filter(pl.int_range(pl.len()).shuffle(seed=0).over("package") < KNOWN)
    known.select(item="function", label="package").write_csv(folder / "labels.csv")

    source = _source_text(library)
    (folder / "python.txt").write_text(source, "utf-8")
    (folder / "python-start.txt").write_text(source[:1_000_000], "utf-8")

    wines = _wines()
    wines.write_csv(folder / "wines.csv")
    _retyped(wines).write_csv(folder / "retyped.csv")

    points, inner = datasets.make_circles(600, factor=0.3, noise=0.05, random_state=0)
    rings = {"x": points[:, 0], "y": points[:, 1], "ring": np.where(inner, "inner", "outer")}
    pl.DataFrame(rings).write_csv(folder / "rings.csv")

    digits = datasets.load_digits()
    images = to_type(digits.images * 255 / 16, np.uint8)
    np.savez(folder / "digits.npz", images=images, digit=digits.target)

    rng = np.random.default_rng(0)
    for name, spread in (("clean", 0), ("noisy", 20)):
        (folder / name).mkdir(exist_ok=True)
        for number, photo in enumerate(datasets.load_sample_images().images):
            noisy = to_type(photo + rng.normal(0, spread, photo.shape), np.uint8)
            Image.fromarray(noisy).save(folder / name / f"photo{number}.png")


def _source_text(library: Path) -> str:
    files = sorted([*library.glob("*.py"), *library.glob("*/*.py")])
    wanted = [f for f in files if f.parent.name not in ("test", "site-packages", "encodings")]
    return "\n".join(file.read_text("utf-8", "replace") for file in wanted)


def _docstrings(library: Path) -> pl.DataFrame:
    rows = [
        (f"{package}.{function}", text, package)
        for module, package in PACKAGES.items()
        for file in sorted([*library.glob(f"{module}.py"), *library.glob(f"{module}/*.py")])
        for function, text in _summaries(file)
    ]
    table = pl.DataFrame(rows, ["function", "text", "package"], orient="row")
    for column in ("function", "text"):
        table = table.unique(column, keep="first", maintain_order=True)
    return table


def _summaries(file: Path) -> Iterator[tuple[str, str]]:
    """Each function's name, and the first paragraph of its docstring."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            words = (ast.get_docstring(node) or "").partition("\n\n")[0].split()
            if len(words) >= FEWEST_WORDS:
                yield node.name, " ".join(words)


def _wines() -> pl.DataFrame:
    wines = datasets.load_wine()
    cultivars = [f"cultivar {'ABC'[i]}" for i in wines.target]
    known = [name if row % 15 == 0 else None for row, name in enumerate(cultivars)]
    table = pl.DataFrame(wines.data, list(wines.feature_names))
    return table.with_columns(cultivar=pl.Series(cultivars), known=pl.Series(known))


def _retyped(wines: pl.DataFrame) -> pl.DataFrame:
    """With a row twice, a misplaced decimal point, and some cells of two columns left empty."""
    table = pl.concat([wines, wines[20]]).drop("known")
    table[100, "alcohol"] *= 10
    table[[7, 64, 150], "flavanoids"] = None
    table[[33, 121], "proline"] = None
    return table
