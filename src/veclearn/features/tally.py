"""What a pass over a column of numbers adds up."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from veclearn.features.moments import ROUNDING

_TELLING_VALUES = 100  # of each chunk, that show whether the numbers are round


@dataclass(slots=True)
class Tally:
    """Of a column's known cells. If they hold lists, `mean` and `squares` are arrays."""

    count: int = 0
    mean: Any = 0.0
    squares: Any = 0.0  # about the mean
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    counts_up: bool = True  # by one from each row to the next
    round: bool = True  # mostly in hundreds

    @classmethod
    def of_each(cls, columns: np.ndarray) -> list[Self]:
        """From (columns, rows), with NaN for gaps."""
        gaps = np.isnan(columns)
        has_gaps = gaps.any()
        counts = columns.shape[1] - gaps.sum(axis=1)
        known = np.where(gaps, 0, columns) if has_gaps else columns
        means = known.sum(axis=1) / np.maximum(counts, 1)
        centred = known - means[:, None]
        centred[gaps] = 0
        squares = np.einsum("ij,ij->i", centred, centred)
        lows = np.fmin.reduce(columns, axis=1, initial=np.inf)
        highs = np.fmax.reduce(columns, axis=1, initial=-np.inf)
        whole = (known == np.rint(known)).all(axis=1)
        counts_up, is_round = whole.copy(), whole.copy()
        counts_up[whole] = (np.diff(columns[whole]) == 1).all(axis=1)
        is_round[whole] = _are_round(columns[whole])
        parts = (counts, means, squares, lows, highs, whole, counts_up, is_round)
        return list(map(cls, *(part.tolist() for part in parts)))

    @classmethod
    def of(cls, found: np.ndarray) -> Self:
        """Of one column. A list with a gap in it is left out."""
        if found.ndim == 1:
            return cls.of_each(found[None])[0]
        places = cls.of_each(found[~np.isnan(found).any(axis=1)].T)
        return cls(
            count=places[0].count,
            mean=np.array([place.mean for place in places]),
            squares=np.array([place.squares for place in places]),
            low=min(place.low for place in places),
            high=max(place.high for place in places),
            whole=all(place.whole for place in places),
            counts_up=False,
            round=False,
        )

    def then(self, later: "Tally") -> "Tally":
        if not (self.count and later.count):
            return later if later.count else self
        count, shift = self.count + later.count, later.mean - self.mean
        return Tally(
            count=count,
            mean=self.mean + shift * later.count / count,
            squares=self.squares + later.squares + shift**2 * self.count * later.count / count,
            low=min(self.low, later.low),
            high=max(self.high, later.high),
            whole=self.whole and later.whole,
            counts_up=self.counts_up and later.counts_up and later.low == self.high + 1,
            round=self.round and later.round,
        )

    def centre_and_scale(self) -> tuple[float, float]:
        mean, squares = self.mean, self.squares
        if isinstance(mean, np.ndarray):
            mean, squares = float(mean.mean()), float(squares.mean())
        # Constant means equal to within rounding, however small or large the unit is.
        if self.high - self.low <= ROUNDING * abs(mean):
            return self.low, max(abs(mean), 1.0)
        return mean, (squares / self.count) ** 0.5 or 1.0


def _are_round(columns: np.ndarray) -> np.ndarray:
    gaps_last = np.argsort(np.isnan(columns), axis=1, kind="stable")
    first = np.take_along_axis(columns, gaps_last[:, :_TELLING_VALUES], axis=1)
    return 2 * (first % 100 == 0).sum(axis=1) > (~np.isnan(first)).sum(axis=1)
