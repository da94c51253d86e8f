"""The demo's inputs, from Python's own source and scikit-learn's samples."""

import sysconfig
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn import datasets

from veclearn.data.images.pixels import to_type


def write_data(folder: Path) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    rng = np.random.default_rng(0)
    sources = sorted([*library.glob("*.py"), *library.glob("*/*.py")])
    wanted = [
        path for path in sources if path.parent.name not in ("test", "site-packages", "encodings")
    ]
    text = "\n".join(path.read_text("utf-8", "replace") for path in wanted)
    (folder / "python.txt").write_text(text, "utf-8")
    (folder / "python-start.txt").write_text(text[:1_000_000], "utf-8")

    wines = datasets.load_wine()
    cultivars = [f"cultivar {'ABC'[i]}" for i in wines.target]
    known = [name if row % 15 == 0 else None for row, name in enumerate(cultivars)]
    table = pl.DataFrame(wines.data, list(wines.feature_names))
    table.with_columns(cultivar=pl.Series(cultivars), known=pl.Series(known)).write_csv(
        folder / "wines.csv"
    )

    points, inner = datasets.make_circles(600, factor=0.3, noise=0.05, random_state=0)
    rings = {"x": points[:, 0], "y": points[:, 1], "ring": np.where(inner, "inner", "outer")}
    pl.DataFrame(rings).write_csv(folder / "rings.csv")

    digits = datasets.load_digits()
    np.savez(
        folder / "digits.npz",
        images=to_type(digits.images * 255 / 16, np.uint8),
        digit=digits.target,
    )

    for name, spread in (("clean", 0), ("noisy", 20)):
        (folder / name).mkdir(exist_ok=True)
        for number, photo in enumerate(datasets.load_sample_images().images):
            noisy = to_type(photo + rng.normal(0, spread, photo.shape), np.uint8)
            Image.fromarray(noisy).save(folder / name / f"photo{number}.png")
