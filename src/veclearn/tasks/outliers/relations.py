"""Cells that are usual in their column, but not beside the rest of their row."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from veclearn.features.gaussian import Gaussian
from veclearn.features.tails import Tail
from veclearn.neighbours import Neighbours

FEWEST_ROWS = 20  # that show a relation
_TELLING = 0.5  # the share of a column's variance that the others must explain
_WINDOW = 31  # rows with a like prediction, whose errors show what is usual for it
_SLACK = 0.01  # of a column's spread and of a prediction's size, which rounding could explain
_BROKEN = 4.0  # deviations, past which a row is left out of the next fit
_NEAREST = 5
_EMPTY_SPACE = 0.75  # deviations; a row that has others nearer than this is never alone


class _Errors(NamedTuple):
    """How wrong one column's predictions usually are, which varies with the prediction."""

    predictions: np.ndarray  # rising
    sizes: np.ndarray
    tail: Tail

    @classmethod
    def of(cls, predictions: np.ndarray, errors: np.ndarray) -> "_Errors":
        order = np.argsort(predictions)
        predictions, errors = predictions[order], errors[order]
        sizes = _moving_quantile(np.abs(errors), 0.8, min(_WINDOW, len(errors)))
        sizes = np.maximum(sizes, np.median(sizes))
        return cls(predictions, sizes, Tail.of(errors / sizes.clip(_SLACK)))

    def deviations(self, predictions: np.ndarray, errors: np.ndarray) -> np.ndarray:
        sizes = np.interp(predictions, self.predictions, self.sizes)
        ratios = errors / np.maximum(sizes, _SLACK * (1 + np.abs(predictions)))
        # Four in five errors are below their size, as they are below 1.28 standard deviations.
        return np.minimum(np.abs(self.tail.deviations(ratios)), 1.28 * np.abs(ratios))


def _moving_quantile(values: np.ndarray, share: float, window: int) -> np.ndarray:
    """Of the window round each value, with the values mirrored at both ends."""
    padded = np.pad(values, (window // 2, (window - 1) // 2), "symmetric")
    return np.sort(sliding_window_view(padded, window))[:, int(share * window)]


class Relations:
    """Predicts each number from the rest of its row. Rows are standardised and whole."""

    def __init__(self, rows: np.ndarray, known: np.ndarray, categories: list[slice]) -> None:
        """`known` marks the cells that were not filled in."""
        self.categories = categories
        # A number with two values is never far from a prediction but by being the rarer one.
        checked = known & [len(np.unique(c[k])) > 2 for c, k in zip(rows.T, known.T, strict=True)]
        kept = np.ones(len(rows), bool)
        for _ in range(3):
            self._fit(rows[kept], checked[kept])
            worst = self.deviations(rows).max(axis=1, where=known, initial=0)
            self.tail = Tail.of(worst)
            is_sound = self.oddness(worst) < _BROKEN
            if (is_sound == kept).all():
                break
            kept = is_sound

    def _fit(self, rows: np.ndarray, checked: np.ndarray) -> None:
        self.gaussian = gaussian = Gaussian.of(rows)
        self.marginals = [np.linalg.inv(gaussian.covariance[at, at]) for at in self.categories]
        # A row pulls the fit towards itself, and a new row's error has no such help.
        leverage = np.minimum((1 + gaussian.squared_distances(rows)) / len(rows), 0.9)
        errors = self._errors(rows) / (1 - leverage[:, None])
        is_told = errors.var(axis=0) < (1 - _TELLING) * rows.var(axis=0)
        self.columns = {
            int(j): _Errors.of((rows[:, j] - errors[:, j])[known], errors[known, j])
            for j in np.flatnonzero(is_told)
            if (known := checked[:, j]).sum() >= FEWEST_ROWS
        }

    def _pulls(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.gaussian.mean) @ self.gaussian.precision

    def _errors(self, rows: np.ndarray) -> np.ndarray:
        return self._pulls(rows) / np.diag(self.gaussian.precision)

    def deviations(self, rows: np.ndarray) -> np.ndarray:
        """How far each cell is from its prediction; 0 where the others say little about it."""
        found, errors = np.zeros(rows.shape), self._errors(rows)
        for j, usual in self.columns.items():
            found[:, j] = usual.deviations(rows[:, j] - errors[:, j], errors[:, j])
        centred = rows - self.gaussian.mean
        pulls = errors * np.diag(self.gaussian.precision)
        for levels, alone in zip(self.categories, self.marginals, strict=True):
            cells, block = rows[:, levels], self.gaussian.precision[levels, levels]
            # Any rare level would be likelier as a common one, whatever the rest of its row.
            rarity = _best_switch(cells, centred[:, levels] @ alone, alone)
            gains = _best_switch(cells, pulls[:, levels], block) - 2 * rarity
            found[:, levels.start] = np.sqrt(np.maximum(gains, 0))
        return found

    def oddness(self, worst: np.ndarray) -> np.ndarray:
        """Of each row's largest deviation. Where the relations fit badly, large ones are usual."""
        return np.minimum(worst, 2 + self.tail.deviations(worst))

    def repairs(self, rows: np.ndarray) -> np.ndarray:
        """How much likelier each row would be with the best other value in one column.

        A category's gain is at its first feature.
        """
        pulls, precision = self._pulls(rows), self.gaussian.precision
        gains = pulls**2 / np.diag(precision)
        for levels in self.categories:
            gains[:, levels] = 0
            gains[:, levels.start] = _best_switch(
                rows[:, levels], pulls[:, levels], precision[levels, levels]
            )
        return gains


def _best_switch(cells: np.ndarray, pulls: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """How far each row's squared distance falls with the best level; 0 if it has none set."""
    own, squares = cells.argmax(axis=1), np.diag(precision)
    slopes = pulls - np.take_along_axis(pulls, own[:, None], axis=1)
    bends = squares + squares[own, None] - 2 * precision[own]
    return np.where(cells.max(axis=1) > 0.9, (-2 * slopes - bends).max(axis=1), 0)


class EmptySpace:
    """Finds rows with no others near, as when a curved relation is broken. Rows are deviations."""

    def __init__(self, rows: np.ndarray) -> None:
        self.index = Neighbours(rows)
        self.tail = Tail.of(self._distances(rows))

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        # The nearest may be the row itself.
        return np.sqrt(self.index.search(rows, _NEAREST + 1)[0][:, 1:].mean(axis=1))

    def deviations(self, rows: np.ndarray) -> np.ndarray:
        distances = self._distances(rows)
        return np.where(distances > _EMPTY_SPACE, self.tail.deviations(distances), 0)

    def differences(self, rows: np.ndarray) -> np.ndarray:
        """Squared, from the mean of each row's nearest."""
        return (rows - self.index.centres(rows, _NEAREST + 1)) ** 2
