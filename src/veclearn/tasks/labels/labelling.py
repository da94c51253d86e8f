"""Every item's label from a few known ones, with how far each can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from veclearn.errors import InputError, require_count
from veclearn.progress import Callback
from veclearn.tasks.labels.accuracy import Accuracy
from veclearn.tasks.labels.judge import NONE, Judge
from veclearn.tasks.labels.pool import Pool
from veclearn.tasks.labels.spreader import NEIGHBOURS
from veclearn.tasks.labels.training import train

FOLDS = 5
MOST_CLASSES = 10_000


@dataclass
class Labelling:
    """The arrays have an entry for each item. Classes go by their places in `classes`."""

    classes: np.ndarray
    judge: Judge
    given: np.ndarray
    found: np.ndarray  # for a labelled item, what it gets when its label is hidden
    confidence: np.ndarray  # 1 for a given label
    margins: np.ndarray  # between the two likeliest classes
    unfamiliar: np.ndarray
    doubts: np.ndarray  # NaN where there is no label, or no other of its class
    confusion: np.ndarray  # (found, true): the expected number of items
    accuracy: Accuracy | None

    @classmethod
    def of(
        cls,
        pool: Pool,
        labels: Sequence[Any],
        report: Callback,
        n_neighbors: int = NEIGHBOURS,
        cv: int = FOLDS,
    ) -> Self:
        """`labels` are None where they are unknown."""
        require_count(0, cv=cv)
        rows = np.flatnonzero(np.array([label is not None for label in labels]) & pool.usable)
        names, classes = np.unique([labels[row] for row in rows.tolist()], return_inverse=True)
        _require_classes(names)
        trained = train(pool, rows, classes, n_neighbors, cv, report)
        given, n = np.full(len(pool), NONE), len(pool)
        given[rows] = classes
        labelling = cls(
            names,
            trained.judge,
            given,
            found=np.full(n, NONE),
            confidence=np.zeros(n),
            margins=np.zeros(n),
            unfamiliar=np.zeros(n),
            doubts=np.full(n, np.nan),
            confusion=np.zeros((len(names), len(names)), np.float32),
            accuracy=trained.accuracy,
        )
        labelling._judge_all(pool, report)
        labelling.found[trained.taught], labelling.doubts[trained.taught] = NONE, np.nan
        labelling.found[trained.asked] = trained.found
        labelling.doubts[trained.asked] = trained.doubts
        tried = labelling.tried()
        np.add.at(labelling.confusion, (labelling.found[tried], given[tried]), 1)
        return labelling

    def _judge_all(self, pool: Pool, report: Callback) -> None:
        for rows, chances, unfamiliar, signs in self.judge.verdicts(pool, True, report):
            given, usable, best = self.given[rows], pool.usable[rows], chances.argmax(axis=1)
            second, first = np.partition(chances, -2, axis=1)[:, -2:].T
            self.found[rows] = np.where(usable, best, NONE)
            self.confidence[rows] = np.where(given == NONE, first, 1)
            self.margins[rows], self.unfamiliar[rows] = first - second, unfamiliar
            known, free = np.flatnonzero(given != NONE), np.flatnonzero(given == NONE)
            self.doubts[rows][known] = self.judge.calibration.doubts(signs[known], given[known])
            got = sparse.csr_array((np.ones(len(free)), (best[free], free)), chances.T.shape)
            self.confusion += got @ chances

    @property
    def labels(self) -> np.ndarray:
        """The given ones are kept."""
        return np.where(self.given == NONE, self.found, self.given)

    def tried(self) -> np.ndarray:
        """The rows whose labels were hidden, and looked for."""
        return np.flatnonzero((self.given != NONE) & (self.found != NONE))

    def cv_accuracy(self) -> float | None:
        tried = self.tried()
        return float(np.mean(self.found[tried] == self.given[tried])) if len(tried) else None

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"known_labels": int(np.sum(self.given != NONE))}
        if self.accuracy is None:
            return facts
        estimate, low, high = (round(value, 3) for value in self.accuracy)
        return facts | {"accuracy": estimate, "accuracy_range": [low, high]}

    def per_class(self, n_items: int | None = None) -> pl.DataFrame:
        """Each class's items and given labels, and its expected precision and recall."""
        count, right = len(self.classes), np.diagonal(self.confusion).astype(float)
        labels = self.labels[:n_items]
        with np.errstate(invalid="ignore", divide="ignore"):
            precision, recall = (right / self.confusion.sum(axis=axis) for axis in (1, 0))
        table = pl.DataFrame(
            {
                "label": self.classes,
                "items": np.bincount(labels[labels != NONE], minlength=count),
                "given": np.bincount(self.given[self.given != NONE], minlength=count),
                "precision": pl.Series(precision.round(2), nan_to_null=True),
                "recall": pl.Series(recall.round(2), nan_to_null=True),
            }
        )
        return table.sort("items", "label", descending=[True, False])

    def confused(self, most: int = 10) -> pl.DataFrame:
        """The pairs of classes whose items are expected to be taken for each other most."""
        both = np.triu(self.confusion + self.confusion.T, 1)
        first, second = np.nonzero(both >= 1)
        pairs = {"label": self.classes[first], "and": self.classes[second]}
        table = pl.DataFrame(pairs | {"items": both[first, second].round().astype(int)})
        return table.sort("items", descending=True, maintain_order=True).head(most)


def _require_classes(names: np.ndarray) -> None:
    if len(names) < 2:
        found = f"only one class, {names[0]}" if len(names) else "no class"
        raise InputError(f"The labels name {found}. Label items of at least two classes.")
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"The labels name {len(names):,} classes, and the most is {MOST_CLASSES:,}. "
            "Check that they are labels and not ids, or merge some."
        )
