"""`fill` beside scikit-learn's imputers, with a tenth of the cells hidden."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import measure
import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

import veclearn as vl

# The method was chosen on the first of these, and the others only check it.
CHOSEN_ON = ("cardiotocography", "pima", "skin", "stamps", "waveform")
CHECKED_ON = (
    *("aloi", "campaign", "donors", "hepatitis", "landsat"),
    *("mammography", "pageblocks", "vertebral", "yeast"),
)
PEERS = {"IterativeImputer": IterativeImputer, "KNNImputer": KNNImputer}


def arrays(data: Path, names: tuple[str, ...]) -> Iterator[tuple[str, pl.DataFrame]]:
    for name in names:
        yield name, pl.DataFrame(np.load(data / "outliers" / f"{name}.npz")["x"].astype(float))


def tables(data: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    yield "penguins", pl.read_csv(data / "penguins.csv", null_values="NA").drop_nulls()
    wines = data / "winequality-white.csv"
    yield "wine quality", pl.read_csv(wines, separator=";", infer_schema_length=None)
    for name in ("iris", "wine", "breast_cancer"):
        found = getattr(datasets, f"load_{name}")()
        yield name, pl.DataFrame(found.data).with_columns(kind=found.target_names[found.target])
    yield "diabetes", pl.DataFrame(datasets.load_diabetes().data)
    yield from arrays(data, CHOSEN_ON)


def features(table: pl.DataFrame, truth: pl.DataFrame) -> list[np.ndarray]:
    """For each column, its standardised numbers or its one-hot levels."""
    return [
        ((ours - true.mean()) / (true.std() or 1)).to_numpy()[:, None]
        if true.dtype.is_numeric()
        else np.column_stack([(ours == level).cast(float) for level in true.unique().sort()])
        for ours, true in zip(table, truth, strict=True)
    ]


def errors(found: list[np.ndarray], true: list[np.ndarray], hidden: np.ndarray) -> list[float]:
    """The root mean squared error of numbers, and the share of categories that is wrong."""
    columns = [(a[own], b[own]) for a, b, own in zip(found, true, hidden.T, strict=True)]
    squares = [(a - b)[:, 0] ** 2 for a, b in columns if a.shape[1] == 1]
    wrong = [a.argmax(axis=1) != b.argmax(axis=1) for a, b in columns if a.shape[1] > 1]
    return [
        np.concatenate(squares).mean() ** 0.5,
        np.concatenate(wrong).mean() if wrong else np.nan,
    ]


def with_gaps(truth: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    hidden = np.random.default_rng(seed).random(truth.shape) < 0.1
    columns = zip(truth, hidden.T, strict=True)
    return pl.DataFrame([column.set(pl.Series(own), None) for column, own in columns]), hidden


def one_draw(truth: pl.DataFrame, seed: int) -> list[list[float]]:
    """The two errors and the seconds, for each peer and then for us."""
    table, hidden = with_gaps(truth, seed)
    true, given = features(truth, truth), features(table, truth)
    # A last level follows from the others, and a regression learns nothing while it is there.
    free = [part[:, : max(1, part.shape[1] - 1)] for part in given]
    edges, results = np.cumsum([part.shape[1] for part in free])[:-1], []
    for peer in PEERS.values():
        seconds, found = measure.timed(peer().fit_transform, np.hstack(free))
        parts = [
            part if part.shape == whole.shape else np.column_stack([part, 1 - part.sum(axis=1)])
            for part, whole in zip(np.split(found, edges, axis=1), given, strict=True)
        ]
        results.append([*errors(parts, true, hidden), seconds])
    seconds, found = measure.timed(lambda: vl.fill(vl.PCA().fit(table), table))
    return [*results, [*errors(features(found, truth), true, hidden), seconds]]


def compare(title: str, sets: Iterator[tuple[str, pl.DataFrame]], draws: int) -> None:
    measure.heading(title, *PEERS, "veclearn", "Over the better", "Seconds")
    ratios = []
    for name, truth in sets:
        numbers, categories, seconds = np.mean([one_draw(truth, s) for s in range(draws)], axis=0).T
        ratios.append(numbers[-1] / numbers[:-1].min())
        measure.row(name, *numbers, ratios[-1], ", ".join(f"{time:.2f}" for time in seconds))
        if not np.isnan(categories).any():
            measure.row(f"{name}, categories wrong", *categories, "", "")
    measure.row("mean, for numbers", "", "", "", np.mean(ratios), "")


def scale(folder: Path) -> None:
    measure.heading(
        "Rows of 10 columns", "veclearn fill", "MB", *(f"{p}, in memory" for p in PEERS)
    )
    for n in (20_000, 100_000, 1_000_000):
        rng = np.random.default_rng(0)
        values = np.tanh(rng.normal(size=(n, 3))) @ rng.normal(size=(3, 10))
        table, _ = with_gaps(pl.DataFrame((values + rng.normal(0, 0.1, (n, 10))).round(2)), 0)
        table.write_csv(path := folder / "gaps.csv")
        measure.veclearn("fit", "pca", path, "-o", folder / "model")
        cost = measure.veclearn("fill", folder / "model", path, "-o", folder / "filled.csv")
        peers = [
            f"{measure.timed(peer().fit_transform, table.to_numpy())[0]:.1f} s"
            if peer is not KNNImputer or n <= 20_000  # its time grows with the square of the rows
            else ""
            for peer in PEERS.values()
        ]
        measure.row(f"{n:,}", f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f}", *peers)


def main() -> None:
    data = "a folder with penguins.csv, winequality-white.csv and outliers/"
    parser = measure.parser(__doc__, data, ["chosen", "checked", "scale"])
    parser.add_argument("--draws", type=int, default=3, help="of the hidden cells")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with measure.workspace() as folder:
        runs = {
            "chosen": lambda: compare("RMSE, chosen on", tables(args.data), args.draws),
            "checked": lambda: compare(
                "RMSE, checked on", arrays(args.data, CHECKED_ON), args.draws
            ),
            "scale": lambda: scale(folder),
        }
        for part in args.only:
            runs[part]()


if __name__ == "__main__":
    main()
