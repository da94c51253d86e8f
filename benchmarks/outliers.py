"""Outlier scores beside scikit-learn's, on tables, digits and planted texts."""

import lzma
from collections.abc import Iterable, Iterator
from pathlib import Path

import measure
import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import veclearn as vl

Labelled = tuple[str, np.ndarray, np.ndarray]  # a name, items, and which are odd


def forest(x: np.ndarray, seed: int) -> np.ndarray:
    rows = x.reshape(len(x), -1)
    return -IsolationForest(random_state=seed).fit(rows).score_samples(rows)


def means(results: Iterable[tuple[str, list[float]]]) -> None:
    """A row for each name, over its draws, and one for all."""
    draws: dict[str, list[list[float]]] = {}
    for name, figures in results:
        draws.setdefault(name, []).append(figures)
    for name, figures in draws.items():
        measure.row(name, *np.mean(figures, axis=0))
    measure.row("mean", *np.mean(list(draws.values()), axis=(0, 1)))


def adbench(data: Path) -> None:
    def one(path: Path, seed: int) -> tuple[str, list[float]]:
        x, odd = np.load(path)["x"], np.load(path)["y"]
        their_time, theirs = measure.timed(forest, x, seed)
        model = vl.PCA(scale=True, random_state=seed)
        our_time, ours = measure.timed(lambda: vl.find_outliers(model.fit(x), x))
        aucs = [roc_auc_score(odd, scores) for scores in (theirs, ours["score"])]
        return path.stem, [*aucs, ours["outlier"].mean(), their_time, our_time]

    measure.heading("ROC AUC", "IsolationForest", "PCA", "Flagged", "Its seconds", "Ours")
    means(one(path, seed) for path in sorted(data.glob("outliers/*.npz")) for seed in range(3))


def rare_classes(data: Path, mnist: dict[str, np.ndarray], seed: int) -> Iterator[Labelled]:
    """Sets in which one class is cut down to a twentieth of the rows."""
    wines = pl.read_csv(data / "winequality-white.csv", separator=";", infer_schema_length=None)
    penguins = pl.read_csv(data / "penguins.csv", null_values="NA").drop_nulls()
    digits, labels = mnist["x_train"][:6000], mnist["y_train"][:6000]
    sets = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    }
    sets = {
        name: (x, y == (0 if name == "breast_cancer" else seed % (y.max() + 1)))
        for name, (x, y) in sets.items()
    }
    sets["penguins"] = (
        penguins[:, 2:6].to_numpy(),
        (penguins["species"].rank("dense") == 1 + seed % 3).to_numpy(),
    )
    sets["wine quality"] = wines.drop("quality").to_numpy(), wines["quality"].to_numpy() <= 4
    sets["MNIST"] = digits, labels == seed % 10
    for name, (x, rare) in sets.items():
        few = np.random.default_rng(seed).permutation(np.flatnonzero(rare))[: np.sum(~rare) // 19]
        rows = np.sort(np.concatenate([np.flatnonzero(~rare), few]))
        yield name, x[rows], rare[rows]


def classes(data: Path) -> None:
    def one(name: str, x: np.ndarray, rare: np.ndarray) -> tuple[str, list[float]]:
        scores = [forest(x, 0)]
        for method in (vl.PCA, vl.KernelPCA, vl.Autoencoder):
            short = {"epochs": 10} if method is vl.Autoencoder and name == "MNIST" else {}
            model = method(
                scale=True if x.ndim == 2 and name != "digits" else None, random_state=0, **short
            )
            scores.append(vl.find_outliers(model.fit(x), x)["score"])
        return name, [roc_auc_score(rare, score) for score in scores]

    mnist = dict(np.load(data / "mnist.npz"))
    measure.heading("ROC AUC", "IsolationForest", "PCA", "Kernel PCA", "Autoencoder")
    means(one(*found) for seed in range(3) for found in rare_classes(data, mnist, seed))


def texts(data: Path) -> None:
    """3,000 texts of one collection, with 15 from each of the other two."""
    collections = {
        name: pl.read_csv(lzma.decompress((data / "texts" / f"{name}.csv.xz").read_bytes()))["text"]
        for name in ("banking", "stack", "agnews")
    }
    measure.heading(
        "ROC AUC", "LocalOutlierFactor", "veclearn", "Planted flagged", "Others flagged"
    )
    for name, own in collections.items():
        planted = [other.sample(15, seed=1) for key, other in collections.items() if key != name]
        mixed = pl.concat([own.sample(3000, seed=1), *planted]).to_list()
        model, odd = vl.Encoder().fit(mixed), np.arange(len(mixed)) >= 3000
        theirs = -LocalOutlierFactor().fit(model.transform(mixed)).negative_outlier_factor_
        ours = vl.find_outliers(model, mixed)
        flags = ours["outlier"].to_numpy()
        aucs = [roc_auc_score(odd, scores) for scores in (theirs, ours["score"])]
        measure.row(name, *aucs, flags[odd].mean(), flags[~odd].mean())


def main() -> None:
    runs = {"adbench": adbench, "classes": classes, "texts": texts}
    data = "a folder with outliers/, texts/, mnist.npz, penguins.csv and winequality-white.csv"
    args = measure.parser(__doc__, data, list(runs)).parse_args()
    with measure.workspace():
        for part in args.only:
            runs[part](args.data)


if __name__ == "__main__":
    main()
