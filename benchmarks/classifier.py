"""The classifier's probabilities, `unfamiliar` and `doubt`, and its time on many items.

`doubt` runs beside cleanlab, which must be installed.
"""

import numpy as np
import polars as pl
from measure import heading, parser, row, text_index, timed, veclearn, workspace
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import veclearn as vl
from veclearn.neighbours import Neighbours

SETS = ("banking", "stack", "agnews", "thucnews")
DRAWS = 3


def five_a_class(labels: np.ndarray, seed: int) -> np.ndarray:
    rng, given = np.random.default_rng(seed), np.full(len(labels), -1)
    for name in np.unique(labels):
        given[rng.permutation(np.flatnonzero(labels == name))[:5]] = name
    return given


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def calibration(sets) -> None:
    heading("data", "accuracy", "estimate", "range", "in range", "calibration error", "seconds")
    for name, (index, _, labels) in sets.items():
        results = []
        for seed in range(DRAWS):
            given = five_a_class(labels, seed)
            seconds, found = timed(vl.FewLabelClassifier(index).fit, None, given)
            is_right = (found.transduction_ == labels)[given < 0]
            estimate, low, high = found.accuracy_
            error = calibration_error(found.confidence_[given < 0], is_right)
            right = is_right.mean()
            results.append([right, estimate, high - low, low <= right <= high, error, seconds])
        row(name, *np.mean(results, axis=0))


def unfamiliar(sets) -> None:
    """The encoder saw all the texts. The classifier sees nothing of a fifth of the classes."""
    heading("data", "classes left out: unfamiliar", "top probability", "other subjects: unfamiliar")
    for name, (index, texts, labels) in sets.items():
        others = [
            text
            for n, (_, own, _) in sets.items()
            if n not in (name, "thucnews")
            for text in own[::50]
        ]
        results = []
        for seed in range(DRAWS):
            rng, count = np.random.default_rng(seed), labels.max() + 1
            is_new = np.isin(labels, rng.permutation(count)[: round(count / 5)])
            tested, kept = np.split(rng.permutation(len(labels)), [1500])
            kept = kept[~is_new[kept]]
            part = vl.load(index.name).update([texts[i] for i in kept])
            found = vl.FewLabelClassifier(part).fit(None, five_a_class(labels[kept], seed))
            later = [texts[i] for i in tested]
            strange, top = found.unfamiliar(later), found.predict_proba(later).max(axis=1)
            usual = strange[~is_new[tested]]
            elsewhere = np.concatenate([usual, found.unfamiliar(others)])
            results.append(
                [
                    roc_auc_score(is_new[tested], strange),
                    roc_auc_score(is_new[tested], -top),
                    roc_auc_score(np.arange(len(elsewhere)) >= len(usual), elsewhere),
                ]
            )
        row(name, *np.mean(results, axis=0))


def doubt(sets) -> None:
    from cleanlab.rank import get_label_quality_scores

    def by_cleanlab(codes: np.ndarray, given: np.ndarray) -> np.ndarray:
        model = LogisticRegression(C=10, max_iter=200)
        chances = cross_val_predict(model, codes, given, method="predict_proba")
        return -get_label_quality_scores(given, chances)

    heading("data", "doubt", "seconds", "cleanlab", "seconds", "30 neighbours' vote")
    for name, (index, _, labels) in sets.items():
        rng, count = np.random.default_rng(1), labels.max() + 1
        flipped = rng.permutation(len(labels))[: len(labels) // 20]
        given = labels.copy()
        given[flipped] = (labels[flipped] + rng.integers(1, count, len(flipped))) % count
        codes = vl.embed(index).drop("item").to_numpy()
        seconds, ours = timed(vl.FewLabelClassifier(index).fit, None, given)
        peer_seconds, peers = timed(by_cleanlab, codes, given)
        votes = np.mean(given[Neighbours(codes).own_neighbours(30)[1]] != given[:, None], axis=1)
        found = [
            np.isin(np.argsort(-scores)[: len(flipped)], flipped).mean()
            for scores in (ours.doubt_, peers, votes)
        ]
        row(name, found[0], seconds, found[1], peer_seconds, found[2])


def scale(folder) -> None:
    heading("items", "numbers", "classes", "labels", "seconds", "peak MB", "accuracy")
    for n, dim, count, each in ((10**5, 384, 20, 5), (10**6, 384, 20, 5), (20_000, 32, 1000, 3)):
        rng, labels = np.random.default_rng(0), np.arange(n) % count
        centres = rng.normal(size=(count, dim)).astype("f4") * (40 / dim) ** 0.5
        codes = rng.standard_normal((n, dim), "f4")
        codes += centres[labels]
        np.save(folder / "codes.npy", codes)
        known = np.arange(count * each)
        pl.DataFrame({"item": known, "label": labels[known]}).write_csv(folder / "labels.csv")
        output = folder / "labelled.parquet"
        cost = veclearn(
            "classify", folder / "codes.npy", "--labels", folder / "labels.csv", "-o", output
        )
        right = np.mean(pl.read_parquet(output)["label"].cast(int).to_numpy() == labels)
        row(n, dim, count, len(known), cost.seconds, round(cost.megabytes), right)


def main() -> None:
    parts = {"calibration": calibration, "unfamiliar": unfamiliar, "doubt": doubt}
    made = parser(__doc__, "the folder with texts/", [*parts, "scale"])
    made.add_argument("--sets", nargs="+", default=SETS)
    arguments = made.parse_args()
    with workspace() as folder:
        chosen = [part for name, part in parts.items() if name in arguments.only]
        sets = {name: text_index(arguments, name, folder) for name in arguments.sets if chosen}
        for part in chosen:
            part(sets)
        if "scale" in arguments.only:
            scale(folder)


if __name__ == "__main__":
    main()
