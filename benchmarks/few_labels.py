"""Classification from a few labels: accuracy on the unlabelled items, as means over draws."""

import itertools
from pathlib import Path
from typing import Any

import measure
import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

import veclearn as vl
from veclearn.data.files import read_lines
from veclearn.neighbours import unit

TABLE_DRAWS = 20  # one draw of ten labels can be 0.1 off the mean


def draws(labels: np.ndarray, each: int, count: int = 5) -> list[np.ndarray]:
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    rngs = map(np.random.default_rng, range(count))
    return [
        np.concatenate([rng.choice(group, each, replace=False) for group in groups]) for rng in rngs
    ]


def masked(labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.where(np.isin(np.arange(len(labels)), known), labels, -1)


def accuracy(found: np.ndarray, labels: np.ndarray, known: np.ndarray) -> float:
    return float(np.delete(found == labels, known).mean())


def ours(codes: np.ndarray, labels: np.ndarray, known: np.ndarray) -> float:
    return accuracy(
        vl.FewLabelClassifier(cv=0).fit(codes, masked(labels, known)).transduction_, labels, known
    )


def mnist(data: Path, saved: Path | None, folder: Path) -> None:
    sets = np.load(data / "mnist.npz")
    model = vl.load(saved) if saved else vl.Autoencoder(random_state=0).fit(sets["x_train"])
    codes = model.transform(sets["x_train"])
    late = model.transform(sets["x_test"])
    labels = sets["y_train"].astype(int)
    measure.heading("MNIST labels", "Unlabelled items", "Surer half", "Test images, later")
    chosen = {"1 a class": draws(labels, 1), "10 a class": draws(labels, 10)}
    chosen |= {f"{n} from suggest": [vl.suggest(codes, n=n)["item"].to_numpy()] for n in (30, 100)}
    chosen |= {
        f"{n} at random": [np.random.default_rng(s).choice(len(codes), n, False) for s in range(5)]
        for n in (30, 100)
    }
    for name, some in chosen.items():
        results = []
        for known in some:
            fitted = vl.FewLabelClassifier(cv=0).fit(codes, masked(labels, known))
            surer = (fitted.transduction_ == labels)[
                np.argsort(fitted.confidence_)[len(labels) // 2 :]
            ].mean()
            results.append(
                [
                    accuracy(fitted.transduction_, labels, known),
                    surer,
                    fitted.score(late, sets["y_test"]),
                ]
            )
        measure.row(name, *np.mean(results, axis=0))
    model.save(folder / "model")
    np.save(folder / "all.npy", np.concatenate([sets["x_train"], sets["x_test"]]))
    pl.DataFrame({"item": (known := chosen["10 a class"][0]), "label": labels[known]}).write_csv(
        folder / "labels.csv"
    )
    cost = measure.veclearn(
        "classify",
        folder / "model",
        folder / "all.npy",
        "--labels",
        folder / "labels.csv",
        "-o",
        folder / "out.csv",
    )
    print(f"\nThe classify command on 70,000 images: {cost.seconds:.0f} s")


def articles(data: Path) -> tuple[list[str], np.ndarray]:
    """The paragraphs of the ten longest runs between short title lines, labelled by their run."""
    lines = itertools.islice(read_lines(data / "wiki.txt.xz"), 30_000)
    runs = [
        list(run)
        for short, run in itertools.groupby(lines, lambda line: len(line.split()) < 5)
        if not short
    ]
    longest = sorted(runs, key=len)[-10:]
    return sum(longest, []), np.repeat(np.arange(10), list(map(len, longest)))


def peers(raw: Any, labels: np.ndarray, some: list[np.ndarray]) -> list[float]:
    """Logistic regression on raw and on standardised columns, then `LabelSpreading`'s better."""
    dense = raw.toarray() if hasattr(raw, "toarray") else raw
    forms = [raw, scale(raw)] if dense is raw else [raw]

    def linear(x: Any, known: np.ndarray) -> float:
        fitted = LogisticRegression(max_iter=5000).fit(x[known], labels[known])
        return accuracy(fitted.predict(x), labels, known)

    def spread(x: Any, known: np.ndarray) -> float:
        fitted = LabelSpreading("knn", alpha=0.8, max_iter=200).fit(x, masked(labels, known))
        return accuracy(fitted.transduction_, labels, known)

    linears = [np.mean([linear(x, known) for known in some]) for x in forms]
    spreads = [np.mean([spread(x, known) for known in some]) for x in [dense, *forms[1:]]]
    return [*linears, max(spreads)]


def tables_in(folder: Path) -> dict[str, tuple[pl.DataFrame, pl.Series]]:
    """Files without a header, with the class last. Classes of under ten rows are left out."""
    found = {}
    for path in sorted(folder.glob("*.csv")):
        table = pl.read_csv(path, has_header=False, null_values="?", infer_schema_length=None)
        table = table.drop_nulls().filter(pl.len().over(table.columns[-1]) >= 10)
        found[path.stem] = table[:, :-1], table[:, -1]
    return found


def compare_table(name: str, table: pl.DataFrame, classes: pl.Series) -> list[float]:
    labels = np.unique(classes, return_inverse=True)[1]
    some, scores = draws(labels, 5, TABLE_DRAWS), []
    for method in (vl.PCA, vl.Autoencoder):
        classifier = vl.FewLabelClassifier(method(scale=True, random_state=0).fit(table))
        trials = []
        for known in some:
            classifier.fit(table, masked(labels, known))
            right = accuracy(classifier.transduction_, labels, known)
            trials.append([right, classifier.accuracy_.estimate])
        right, estimate = np.mean(trials, axis=0)
        scores.append(right)
    words = table.select(pl.col(pl.String)).columns
    raw = (table.to_dummies(words) if words else table).to_numpy().astype(float)
    scores += [estimate, *peers(raw, labels, some)]
    measure.row(name, *scores)
    return scores


def tables(data: Path, folder: Path | None) -> None:
    if folder:
        found = tables_in(folder)
    else:
        penguins = pl.read_csv(data / "penguins.csv", null_values="NA").drop_nulls()
        found = {"penguins": (penguins.drop("species"), penguins["species"])}
        for name in ("iris", "wine", "breast_cancer"):
            x, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
            found[name] = pl.DataFrame(x, orient="row"), pl.Series(labels)
    theirs = "Regression, raw", "Standardised", "LabelSpreading"
    measure.heading("5 labels a class", "PCA", "Autoencoder", "Its estimate", *theirs)
    measure.row("mean", *np.mean([compare_table(name, *found[name]) for name in found], axis=0))


def paragraphs(data: Path) -> None:
    measure.heading("5 labels a class", "Word2Vec", "Logistic regression", "LabelSpreading")
    texts, labels = articles(data)
    vectors, some = vl.Word2Vec(random_state=0).fit(texts).vectors_, draws(labels, 5)
    theirs = peers(TfidfVectorizer().fit_transform(texts), labels, some)
    for way in ("frequency", "mean"):
        codes = unit(vectors.embed(texts, weighting=way))
        measure.row(way, np.mean([ours(codes, labels, known) for known in some]), *theirs)


def main() -> None:
    parser = measure.parser(
        __doc__,
        "a folder with mnist.npz, penguins.csv and wiki.txt.xz",
        ["mnist", "tables", "paragraphs"],
    )
    parser.add_argument(
        "--model", type=Path, help="a default autoencoder of MNIST, to save fitting one"
    )
    parser.add_argument("--tables", type=Path, help="other CSV files: no header, the class last")
    args = parser.parse_args()
    with measure.workspace() as folder:
        runs = {
            "mnist": lambda: mnist(args.data, args.model, folder),
            "tables": lambda: tables(args.data, args.tables),
            "paragraphs": lambda: paragraphs(args.data),
        }
        for part in args.only:
            runs[part]()


if __name__ == "__main__":
    main()
