"""How two cells of one column compare, and how unlikely that is by chance."""

from enum import IntEnum
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

FEW = 4  # rows that can share a value because they are copies
LETTERS_PER_TYPO = 12
_DECIMALS = range(8, -4, -1)


class Match(IntEnum):
    SAME = 0
    ROUNDED = 1
    MISSING = 2  # in one of the rows
    MISTYPED = 3
    DIFFERENT = 4


class Column(Protocol):
    present: np.ndarray
    ranks: np.ndarray  # of each cell among the distinct values, in their order
    counts: np.ndarray  # of each distinct value

    def compare(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's `Match`, and its evidence: minus the logarithm of its chance."""

    def mistyped(self, pairs: np.ndarray) -> np.ndarray:
        """Which of some `DIFFERENT` pairs are a slip of the hand apart."""

    def detail(self, rows: np.ndarray) -> np.ndarray:
        """More for a cell that is written more exactly."""


class _Ranked:
    def __init__(self, cells: pl.Series) -> None:
        self.present = cells.is_not_null().to_numpy()
        self.ranks = (cells.rank("dense").fill_null(1) - 1).to_numpy().astype(np.int32)
        self.counts = np.bincount(self.ranks[self.present], minlength=1)
        self.total = max(len(cells), 2)
        equal_pairs = max(float(self.counts @ (self.counts - 1.0)), 2)
        self.collision = equal_pairs / (self.total * (self.total - 1))

    def compare(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (one, other), (has_one, has_other) = self.ranks[pairs].T, self.present[pairs].T
        same = (one == other) & has_one & has_other
        matches = np.where(same | ~(has_one | has_other), Match.SAME, Match.DIFFERENT)
        matches[has_one != has_other] = Match.MISSING
        counts, evidence = self.counts[one[same]], np.zeros(len(pairs))
        chances = np.maximum(counts - 1, 1) / (self.total - 1)
        chances = np.where(counts <= FEW, np.minimum(chances, self.collision), chances)
        evidence[same] = -np.log(chances)
        return matches, evidence


class TextCells(_Ranked):
    """Compared without case, accents, spaces and punctuation, other than that in numbers."""

    def __init__(self, cells: pl.Series) -> None:
        lower = cells.str.normalize("NFKD").str.to_lowercase().str.strip_chars()
        kept = lower.str.extract_all(r"^-\d|\.\d|[+#]|-$|[\w\p{S}--_\u0300-\u036f]")
        self.cells = kept.list.join("").replace("", None)
        super().__init__(self.cells)

    def mistyped(self, pairs: np.ndarray) -> np.ndarray:
        ones, others = (self.cells.gather(side) for side in pairs.T)
        lengths = np.maximum(ones.str.len_chars().to_numpy(), others.str.len_chars().to_numpy())
        slips = cpdist(ones.to_list(), others.to_list(), scorer=OSA.distance)
        figures = [side.str.replace_all(r"\D", "") for side in (ones, others)]
        # "Room 12" is not "Room 13", but a telephone number can have a wrong digit.
        are_numbered = ((figures[0] != figures[1]) & (figures[0].str.len_chars() < 9)).to_numpy()
        counts = self.counts[self.ranks[pairs]]
        is_rare = counts.min(axis=1) <= np.maximum(FEW, counts.max(axis=1) / 10)
        return (lengths > 3) & (slips <= 1 + lengths // LETTERS_PER_TYPO) & is_rare & ~are_numbered

    def detail(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows))


class NumberCells(_Ranked):
    def __init__(self, values: np.ndarray) -> None:
        super().__init__(pl.Series(values, nan_to_null=True))
        self.values = values
        self.ordered = np.sort(values[self.present])
        self.spread = float(np.std(self.ordered)) if len(self.ordered) else 0.0

    @cached_property
    def _decimals(self) -> np.ndarray:
        """Of each distinct value."""
        return _decimals(np.unique(self.ordered))

    def compare(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matches, evidence = super().compare(pairs)
        values = self.values[pairs]
        gaps = np.abs(values[:, 0] - values[:, 1])
        near = np.flatnonzero((matches == Match.DIFFERENT) & (gaps <= self.spread))
        values, gaps = values[near], gaps[near]
        one, other = self._decimals[self.ranks[pairs[near]]].T
        fewer, more = np.minimum(one, other), np.maximum(one, other)
        half_steps, coarse = 0.5001 * 10.0**-fewer, np.where(one <= other, *values.T)
        is_rounded = (one != other) & (gaps <= half_steps)
        # One whole number in ten ends in a zero, so it takes two to look rounded.
        is_round = (fewer < -1) & (gaps <= 0.02 * np.abs(coarse))
        is_rounded &= (more > 0) | is_round
        is_rounded |= (fewer > 3) & (gaps <= 1e-7 * np.abs(coarse))  # as float32
        reach = np.maximum(np.minimum(half_steps, self.spread), gaps)[is_rounded]
        coarse = coarse[is_rounded]
        within = np.searchsorted(self.ordered, coarse + reach, "right")
        within -= np.searchsorted(self.ordered, coarse - reach)
        rounded = near[is_rounded]
        matches[rounded] = Match.ROUNDED
        evidence[rounded] = -np.log(np.maximum(within - 1, 1) / (self.total - 1))
        return matches, evidence

    def mistyped(self, pairs: np.ndarray) -> np.ndarray:
        """One of three or more digits is wrong, lost or out of place, or the point has slipped."""
        found = np.zeros(len(pairs), bool)
        for place, values in enumerate(self.values[pairs].tolist()):
            one, other = (f"{value:.15g}" for value in values)
            digits = [text.replace(".", "").strip("0") for text in (one, other)]
            is_slip = max(len(one), len(other)) > 2 and OSA.distance(one, other) == 1
            found[place] = is_slip or digits[0] == digits[1]
        return found

    def detail(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.present[rows], _decimals(self.values[rows]), 0)


def _decimals(values: np.ndarray) -> np.ndarray:
    """How many each number needs, which is negative for round tens, hundreds and thousands."""
    found = np.full(values.shape, _DECIMALS[0] + 1)
    for decimals in _DECIMALS:
        found[np.abs(np.round(values, decimals) - values) <= 1e-14 * np.abs(values)] = decimals
    return np.where(values == 0, 0, found)
