"""Several guesses for each missing cell, from rows that are standardised and in random order."""

import numpy as np

from veclearn.features.gaussian import Gaps, Gaussian
from veclearn.tasks.fill.donors import Donors
from veclearn.tasks.fill.mixture import Mixture

# How much each guess counts until hidden cells show better: one Gaussian, a small and a large
# mixture, the very nearest rows and many near rows with their differences allowed for, those many
# as they are, and the column's mean.
USUAL_WEIGHTS = np.array([0.05, 0.2, 0.35, 0.25, 0.1, 0.05, 0.0])
_MIXTURE_SIZES = (3, 12)
_ROWS_FOR_A_PART = 16
_WIDEST_MIXED = 128  # features; wider mixtures cost much, and have too few rows to learn from
_MIXED_CELLS = 2**16  # that a mixture learns from


class Guessers:
    def __init__(self, rows: np.ndarray) -> None:
        self.gaussian, gaps = Gaussian.fit(rows), Gaps(rows)
        some = rows[: max(_MIXED_CELLS // rows.shape[1], 1500)]
        sizes = _MIXTURE_SIZES if rows.shape[1] <= _WIDEST_MIXED else ()
        most = 1 + len(some) // _ROWS_FOR_A_PART
        self.mixtures = [Mixture.fit(some, self.gaussian, min(size, most)) for size in sizes]
        smallest = self.mixtures[0].complete(rows, gaps) if self.mixtures else None
        whole = self.gaussian.complete(rows, gaps).rows if smallest is None else smallest
        self.donors = Donors(whole, gaps.mask)

    def _expected(self, rows: np.ndarray, gaps: Gaps) -> list[np.ndarray]:
        linear = self.gaussian.complete(rows, gaps).rows
        mixed = [mixture.complete(rows, gaps) for mixture in self.mixtures]
        return [linear, *(mixed or [linear] * len(_MIXTURE_SIZES))]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(gaps, guesses), for the rows' NaN cells in their order."""
        gaps = Gaps(rows)
        expected = self._expected(rows, gaps)
        donors, distances = self.donors.nearest(rows, gaps.mask)
        closeness = distances.min(axis=1, keepdims=True) / distances
        nearest, many = (_weighted_means(donors, closeness**power) for power in (3, 0.5))
        adjusted = [self._adjusted(centres, rows, gaps) for centres in (nearest, many)]
        mean = np.broadcast_to(self.gaussian.mean, rows.shape)
        return np.column_stack([found[gaps.mask] for found in (*expected, *adjusted, many, mean)])

    def _adjusted(self, centres: np.ndarray, rows: np.ndarray, gaps: Gaps) -> np.ndarray:
        """The neighbours' values, plus what a row's known differences from them imply."""
        shift = centres - self.gaussian.mean
        return np.asarray(self.gaussian.complete(rows - shift, gaps).rows + shift)


def _weighted_means(donors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray((weights[:, None] @ donors)[:, 0] / weights.sum(axis=1, keepdims=True))
