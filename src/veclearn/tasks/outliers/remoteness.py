"""How far a row is from the bulk of the data, which ranks the rows that have no plain fault."""

import numpy as np

from veclearn.features.gaussian import Gaussian
from veclearn.neighbours import Neighbours

_NEAR_SHARE = 0.2  # of the sample; a smaller group of odd rows cannot vouch for itself
_CORE_SHARE = 0.7  # of the sample, whose covariance is taken for the data's own
_LEAST_VARIANCE = 0.02  # or a column that is constant in the core would decide everything
_TIE = 1e-9  # values that differ by less are equal but for rounding
_LEVEL_RANGE = 4.0  # with which another category is as far as a third of a column's range


class Remoteness:
    """A weighted geometric mean of three signs, for standardised rows without gaps.

    The distance to the nearest fifth of the sample is in units of each column's range, so that a
    column with a long tail counts for less. Mahalanobis's distance is from the sample's densest
    part. Rarity adds up how few values are as far out as each cell, as COPOD does: a
    column's shorter side counts half.
    """

    def __init__(self, rows: np.ndarray, is_level: np.ndarray) -> None:
        self.ranges = np.where(is_level, _LEVEL_RANGE, np.maximum(np.ptp(rows, axis=0), 1))
        self.index = Neighbours(rows / self.ranges)
        self.k = min(len(rows), 3 + int(_NEAR_SHARE * len(rows)))
        # Seen from all rows, a tight group of odd ones is near. Seen from the median, it is not.
        from_all = Gaussian.of(rows, floor=_LEAST_VARIANCE).squared_distances(rows)
        from_median = ((rows - np.median(rows, axis=0)) ** 2).sum(axis=1)
        self.cores = [_core(rows, distances) for distances in (from_all, from_median)]
        numbers = rows[:, ~is_level]
        self.is_level = is_level
        self.sides = np.where(((numbers - numbers.mean(axis=0)) ** 3).sum(axis=0) < 0, -1, 1)
        self.rising = np.sort((numbers * self.sides).T)
        self.usual = float(np.median(self._distances(rows)))

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        # The constants keep rows that are all alike from being infinitely usual.
        near = self.index.surroundings(rows / self.ranges, self.k) + 1e-4
        apart = sum(core.squared_distances(rows) for core in self.cores) + 0.2
        return np.asarray((near * np.sqrt(apart) * (self._rarity(rows) + 1)) ** (1 / 4))

    def _rarity(self, rows: np.ndarray) -> np.ndarray:
        found, n = np.zeros(len(rows)), self.rising.shape[1]
        for rising, cells in zip(
            self.rising, (rows[:, ~self.is_level] * self.sides).T, strict=True
        ):
            long_side = -np.log1p(-np.searchsorted(rising, cells - _TIE) / (n + 1))
            short_side = -np.log((np.searchsorted(rising, cells + _TIE) + 1) / (n + 1))
            found += np.maximum(long_side, (long_side + short_side) / 2)
        return found

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """1 for the sample's median row."""
        return self._distances(rows) / self.usual

    def differences(self, rows: np.ndarray) -> np.ndarray:
        """Squared, from the mean of each row's nearest."""
        scaled = rows / self.ranges
        return np.asarray((scaled - self.index.centres(scaled, self.k)) ** 2)


def _core(rows: np.ndarray, distances: np.ndarray) -> Gaussian:
    """By the concentration steps of the minimum covariance determinant."""
    for _ in range(5):
        nearest = rows[distances <= np.quantile(distances, _CORE_SHARE)]
        core = Gaussian.of(nearest, floor=_LEAST_VARIANCE)
        distances = core.squared_distances(rows)
    return core
