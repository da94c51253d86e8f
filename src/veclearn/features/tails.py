"""How far out a value is in its column, allowing for skew, heavy tails and ties.

A value's distance from the median is taken on a scale that is logarithmic far out. Each side is
then squeezed until its 75th and 90th percentiles are no further out than a normal distribution's,
so that a result reads as so many standard deviations, whatever the column's shape.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_PERCENTILES = (0.75, 0.9)
_NORMAL = np.arcsinh([0.674, 1.282])  # a normal distribution's, on that scale
_HEAVIEST = 0.3  # the most that is squeezed beyond them, which lets a log-normal of sigma 2 pass
_TIED_SHARE = 0.05  # equal values count for no more than this share of the others
_GAP = 1.5  # on that scale, so a factor of 4.5; the few values beyond one are no part of the tail
_NINES = [sign * (10.0**digits - 1) for sign in (-1, 1) for digits in range(2, 10)]
_FEW_VALUES = 10
# The shares of rows from which a repeated value is usual, however far out it is.
_USUAL_STEP, _USUAL_ANYWHERE = 0.02, 0.25
NEVER_SEEN = 30.0  # the deviation of a value that is odd in kind rather than in size


@dataclass(frozen=True)
class Tail:
    """Of one column."""

    centre: float
    spread: float  # 0 for a column that is constant
    percentiles: np.ndarray  # (below and above the centre, 2)

    @classmethod
    def of(cls, known: np.ndarray) -> Self:
        values, counts = np.unique(known, return_counts=True)
        if len(values) < 2:
            return cls(float(values.sum()), 0.0, np.tile(_NORMAL, (2, 1)))
        most = 1 + int(_TIED_SHARE * (len(known) - counts.max()))
        values = np.repeat(values, np.minimum(counts, most))
        centre = float(np.median(values))
        spread = float(np.median(np.abs(values - centre))) / 0.674
        scaled = np.arcsinh((values - centre) / spread)
        return cls(centre, spread, np.array([_percentiles(-scaled[::-1]), _percentiles(scaled)]))

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Signed, and NaN for NaN."""
        apart = values - self.centre
        if not self.spread:
            return np.sign(apart) * NEVER_SEEN
        scaled = np.arcsinh(np.abs(apart) / self.spread)
        below, above = (_squeezed(scaled, *side) for side in self.percentiles)
        return np.sinh(np.where(apart < 0, -below, above))


def _percentiles(rising: np.ndarray) -> np.ndarray:
    start = int(0.88 * len(rising))
    gaps = np.flatnonzero(np.diff(rising[start:]) > _GAP)
    last = start + gaps[0] if len(gaps) else len(rising) - 1
    inner, outer = rising[(np.array(_PERCENTILES) * last).astype(int)]
    return np.cumsum(np.maximum([inner, outer - inner], np.diff(_NORMAL, prepend=0)))


def _squeezed(scaled: np.ndarray, inner: float, outer: float) -> np.ndarray:
    slope = max((_NORMAL[1] - _NORMAL[0]) / (outer - inner), _HEAVIEST)
    inside = np.interp(scaled, [0, inner, outer], [0, *_NORMAL])
    return inside + slope * np.maximum(scaled - outer, 0)


@dataclass(frozen=True)
class ColumnTail:
    """A `Tail` for numbers in people's own units, where some mean "none" or "not measured"."""

    tail: Tail
    usual: np.ndarray  # values that are too common to be odd
    is_unsigned: bool  # never negative, but for placeholders such as -999

    @classmethod
    def of(cls, column: np.ndarray) -> Self:
        known = column[~np.isnan(column)]
        values, counts = np.unique(known, return_counts=True)
        if not len(known):
            return cls(Tail(0.0, np.inf, np.tile(_NORMAL, (2, 1))), values, False)
        # Standardising and back leaves a rounding error.
        is_nines = np.isin(values.round(2), _NINES) & (counts > 1) & (len(values) > 1)
        is_nines[1:-1] = False
        is_nines &= not is_nines.all()
        others = values[~is_nines]
        is_zero = np.abs(values) <= 1e-6 * np.median(np.abs(values))
        is_step = is_zero | (len(values) < _FEW_VALUES)
        share = np.where(is_step, _USUAL_STEP, _USUAL_ANYWHERE)
        usual = values[(counts > share * len(known)) & (counts > 2 - is_zero) & ~is_nines]
        measured = values[~_are_placeholders(values) & ~is_zero]
        is_unsigned = len(measured) > 0 and measured[0] > 0
        return cls(Tail.of(np.repeat(others, counts[~is_nines])), usual, is_unsigned)

    def deviations(self, values: np.ndarray) -> np.ndarray:
        found = self.tail.deviations(values)
        if len(self.usual):
            found = np.where(np.isin(values, self.usual), np.clip(found, -2, 2), found)
        if self.is_unsigned and (values < 0).any():
            found = np.where(_are_placeholders(values), np.minimum(found, -NEVER_SEEN), found)
        return found


def _are_placeholders(values: np.ndarray) -> np.ndarray:
    return (values < 0) & np.isin(values.round(2), _NINES)


def deviations(tails: list[ColumnTail], rows: np.ndarray) -> np.ndarray:
    """Of every cell, where `rows` has a column for each of the tails."""
    found = np.empty(rows.shape, order="F")
    for j, tail in enumerate(tails):
        found[:, j] = tail.deviations(rows[:, j])
    return found


def centres_and_spreads(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation without its gaps; 1 where there is none."""
    known = ~np.isnan(rows)
    counts = np.maximum(known.sum(axis=0), 1)
    centres = np.nansum(rows, axis=0) / counts
    spreads = np.sqrt(np.nansum((rows - centres) ** 2, axis=0) / counts)
    return centres, np.where(spreads > 1e-13 * np.abs(centres), spreads, 1)
