"""The steps from items with some labels to a `Judge`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from veclearn.algebra import one_blas_thread
from veclearn.machine import Threads, thread_count
from veclearn.progress import Callback, Progress, remark
from veclearn.tasks.labels.accuracy import Accuracy, estimate_accuracy
from veclearn.tasks.labels.calibration import LABELLED, TRUSTS, Calibration, Fold, calibrate
from veclearn.tasks.labels.crowding import lone_labels
from veclearn.tasks.labels.evidence import Evidence
from veclearn.tasks.labels.familiarity import Familiarity
from veclearn.tasks.labels.judge import Judge
from veclearn.tasks.labels.pool import Batch, Pool
from veclearn.tasks.labels.spreader import Spreader

Split = tuple[np.ndarray, np.ndarray]  # the labels to teach, and those to ask

# Labels spread over a sample of the items, and over a smaller one where some are hidden.
MOST_SPREAD, MOST_IN_A_FOLD = 20_000, 4000
MOST_CHANCES = 2**22  # items times classes, that are spread or calibrated on
# With so many labels, or a third as many that are most of the items, the others add nothing.
MANY_LABELS = 3000
MOST_LABELLED = 40_000  # that vote
SAMPLED = 1000  # items, which show the classes' sizes and the accuracy
_CROWDED = (
    "Most labels lie in crowds, and only {:,} that lie apart can check the accuracy. "
    "`veclearn suggest` picks more of those."
)
_UNSUPPORTED = (
    "These labels are too few to show that like items share a class. "
    "Label more items before you rely on the accuracy."
)


@dataclass(frozen=True)
class Training:
    judge: Judge
    taught: np.ndarray  # the labelled rows that the judge has learned from
    asked: np.ndarray  # the rows whose labels were hidden once
    found: np.ndarray  # the class that each then got
    doubts: np.ndarray
    accuracy: Accuracy | None


def folds_of(classes: np.ndarray, count: int) -> list[Split]:
    """Labels to teach and to ask, spread over the classes. A class's only one is never asked."""
    order = np.random.default_rng(0).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    order = order[np.bincount(classes)[classes[order]] > 1]
    asked = [order[fold::count] for fold in range(min(count, len(order)) if count > 1 else 0)]
    return [(np.setdiff1d(np.arange(len(classes)), part), part) for part in asked]


def working_set(pool: Pool, rows: np.ndarray, n_classes: int) -> np.ndarray:
    """The labelled rows, and after them a random sample of the others."""
    free = pool.usable.copy()
    free[rows] = False
    room = max(min(MOST_SPREAD, MOST_CHANCES // n_classes) - len(rows), SAMPLED)
    others = np.random.default_rng(0).permutation(np.flatnonzero(free))[:room]
    return np.concatenate([rows, others])


def train(
    pool: Pool, rows: np.ndarray, classes: np.ndarray, n_neighbors: int, cv: int, report: Callback
) -> Training:
    """`rows` are usable, and have these `classes`."""
    counts, n_labels, n_usable = np.bincount(classes), len(rows), int(pool.usable.sum())
    free = working_set(pool, rows, len(counts))[n_labels:]
    kept = _evenly(classes, min(MOST_LABELLED, 8 * MOST_CHANCES // len(counts)))
    rows, classes = rows[kept], classes[kept]
    report(Progress("learning the classes", 0, 1 + cv))
    items, terms = pool.sample(np.concatenate([rows, free]))
    has_many = len(rows) > MANY_LABELS or len(rows) > max(MANY_LABELS // 3, len(free))
    learner: Learner = (
        _FromLabelled(items, classes)
        if has_many
        else _BySpreading(Spreader(items, n_neighbors, pool.is_general, pool.is_table), classes)
    )
    evidence, splits = learner.evidence(), learner.splits(cv)
    sample = _sample(len(rows), len(free), n_labels / n_usable, len(counts))
    seen = evidence.signs(items.take(sample))
    folds = learner.folds(splits, sample, report) if splits else []
    calibration, accuracy, lone = Calibration.usual(learner.weights, len(counts)), None, None
    unlabelled = seen.values[sample >= len(rows)]
    if folds and 2 * n_labels < n_usable:
        shares = calibration.probabilities(unlabelled).mean(axis=0)
        lone = lone_labels(items.points, classes, shares)
    if folds:
        some = _thinned(folds if lone is None else [fold.only(lone[fold.rows]) for fold in folds])
        if not (support := learner.support):
            remark(report, _UNSUPPORTED)
        may_overlap = pool.is_table or not support
        calibration = calibrate(calibration, some, counts if lone is None else None, may_overlap)
        trusts = calibration.trusts(some, lone is not None, support)
        calibration = replace(calibration, trust=float(trusts @ TRUSTS))
        accuracy = estimate_accuracy(calibration, trusts, some, unlabelled, n_usable - n_labels)
    if lone is not None:
        remark(report, _CROWDED.format(int(lone.sum())))
    chances = calibration.probabilities(seen.values)
    familiarity = Familiarity.learn(evidence, len(rows), items.take(sample), seen, chances)
    empty = [np.arange(0)]
    return Training(
        Judge(evidence, calibration, familiarity, terms),
        taught=rows,
        asked=rows[np.concatenate(empty + [fold.rows for fold in folds])],
        found=np.concatenate(empty + [calibration.by_signs(f.asked).argmax(axis=1) for f in folds]),
        doubts=np.concatenate(empty + [calibration.doubts(f.asked, f.classes) for f in folds]),
        accuracy=accuracy,
    )


class Learner(Protocol):
    """Its items are the labelled ones, and then a random sample of the others."""

    @property
    def weights(self) -> np.ndarray:
        """The usual ones of its signs."""

    @property
    def support(self) -> float:
        """From 0 to 1: how far the labels show that neighbours share a class."""

    def evidence(self) -> Evidence: ...

    def splits(self, cv: int) -> list[Split]: ...

    def folds(self, splits: list[Split], sample: np.ndarray, report: Callback) -> list[Fold]: ...


@dataclass(frozen=True)
class _BySpreading:
    spreader: Spreader
    classes: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.spreader.weights

    @cached_property
    def support(self) -> float:
        return self.spreader.support(np.arange(len(self.classes)), self.classes)

    def evidence(self) -> Evidence:
        return self.spreader.spread(np.arange(len(self.classes)), self.classes, self.support)

    def splits(self, cv: int) -> list[Split]:
        return folds_of(self.classes, cv)

    def folds(self, splits: list[Split], sample: np.ndarray, report: Callback) -> list[Fold]:
        spreader, items = self.spreader, self.spreader.items
        if len(items.points) > (few := max(MOST_IN_A_FOLD, 2 * len(self.classes))):
            spreader = replace(spreader, items=items.take(np.arange(few)))

        def fold(split: Split) -> Fold:
            taught, asked = split
            evidence = spreader.spread(taught, self.classes[taught])
            signs = evidence.signs(items.take(np.concatenate([asked, sample]))).values
            return Fold(asked, signs[: len(asked)], self.classes[asked], signs[len(asked) :])

        folds = [fold(splits[0])]  # alone, as it makes the graph that the others share
        # Threads leave the BLAS limits that they set in any order.
        with one_blas_thread(), Threads(thread_count(None)) as threads:
            for found in threads.map(fold, splits[1:]):
                folds.append(found)
                report(Progress("learning the classes", 1 + len(folds), 1 + len(splits)))
        return folds


@dataclass(frozen=True)
class _FromLabelled:
    items: Batch
    classes: np.ndarray
    weights = LABELLED
    support = 1.0  # so many labels need no prior

    def evidence(self, taught: np.ndarray | None = None) -> Evidence:
        taught = np.arange(len(self.classes)) if taught is None else taught
        return Evidence.of_labelled(self.items.take(taught), self.classes[taught])

    def splits(self, cv: int) -> list[Split]:
        """Its folds are cheap, and twice as many keep more labels in each."""
        return folds_of(self.classes, 2 * cv)

    def folds(self, splits: list[Split], sample: np.ndarray, report: Callback) -> list[Fold]:
        """As one, since they are much alike. A labelled item of the sample has its hidden signs."""
        free = sample[sample >= len(self.classes)]
        parts: list[np.ndarray] = []
        for taught, asked in splits:
            report(Progress("learning the classes", 1 + len(parts), 1 + len(splits)))
            evidence = self.evidence(taught)
            parts.append(evidence.signs(self.items.take(asked)).values)
        signs, rows = np.concatenate(parts), np.concatenate([asked for _, asked in splits])
        seen = [signs[np.isin(rows, sample)]]
        if len(free):
            seen.append(evidence.signs(self.items.take(free)).values)
        return [Fold(rows, signs, self.classes[rows], np.concatenate(seen))]


def _evenly(classes: np.ndarray, most: int) -> np.ndarray:
    """The places of a random sample of the labels, with a few of every class."""
    if len(classes) <= most:
        return np.arange(len(classes))
    order = np.random.default_rng(0).permutation(len(classes))
    by_class = order[np.argsort(classes[order], kind="stable")]
    starts = np.concatenate([[0], np.cumsum(np.bincount(classes))])
    is_first = np.arange(len(classes)) - starts[classes[by_class]] < 3
    return np.union1d(order[:most], by_class[is_first])


def _sample(n_labelled: int, n_free: int, share: float, n_classes: int) -> np.ndarray:
    """Rows of the working set, of which this `share` are labelled, as among all the items."""
    size = min(SAMPLED, MOST_CHANCES // 16 // n_classes, n_labelled + n_free)
    labelled = np.random.default_rng(0).permutation(n_labelled)[: round(share * size)]
    return np.concatenate([labelled, n_labelled + np.arange(min(n_free, size - len(labelled)))])


def _thinned(folds: list[Fold]) -> list[Fold]:
    """Few enough hidden labels to be gone over many times."""
    step = 1 + sum(fold.asked[..., 0].size for fold in folds) // (MOST_CHANCES // 8)
    return [fold.only(slice(None, None, step)) for fold in folds]
