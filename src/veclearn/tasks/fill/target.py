"""A column to be filled: the values that it takes, and how well they are guessed."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from veclearn.data.tables.styles import nearest_places
from veclearn.features.columns import Category, Quantity
from veclearn.tasks.fill.survey import Survey
from veclearn.tasks.fill.trial import FEWEST_HIDDEN

_MOST_DECIMALS = 12
_ENOUGH_MISSES = 100  # by the plain value, to show that guesses do no better
_WORTHWHILE = 0.9  # of the plain value's error
_DATE_IN_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")


@dataclass(frozen=True)
class Scale:
    """The values that a column of numbers takes."""

    low: float
    high: float
    decimals: int | None  # None where they are not rounded
    # Known values in order, with repeats, where no other can be written: most numbers near 20200630
    # are no dates, and a rare spelling can only be copied.
    only: np.ndarray | None = None

    @classmethod
    def of(cls, known: np.ndarray, is_whole: bool) -> Self:
        if is_whole:
            return cls(known.min().round(), known.max().round(), 0)
        slack = 4 * np.spacing(np.abs(known).max())
        if np.array_equal(known, known.astype(np.float32)):
            slack = np.spacing(np.abs(known).astype(np.float32)) * (np.abs(known) < 1e4)
        for decimals in range(_MOST_DECIMALS):
            is_round = np.abs(known.round(decimals) - known) <= slack
            if is_round.mean() >= (0.95 if decimals else 1):
                rounded = known[is_round].round(decimals)
                return cls(rounded.min(), rounded.max(), decimals)
        return cls(known.min(), known.max(), None)

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        if self.only is not None:
            return self.only[nearest_places(self.only, numbers)]
        inside = numbers.clip(self.low, self.high)
        return inside if self.decimals is None else inside.round(self.decimals) + 0.0  # never -0

    def nearest_for_hidden(self, numbers: np.ndarray, truths: np.ndarray) -> np.ndarray:
        """As if the true cells were empty, and so were not there to be copied."""
        if self.only is None or len(self.only) < 2:
            return self.nearest(numbers)
        found = []
        for number, truth, own in zip(
            numbers, truths, nearest_places(self.only, truths), strict=True
        ):
            is_there = math.isclose(self.only[own], truth, rel_tol=1e-12, abs_tol=1e-9)
            others = np.delete(self.only, own) if is_there else self.only
            found.append(others[nearest_places(others, number)])
        return np.array(found)


@dataclass(frozen=True)
class Accuracy:
    """On hidden cells: the mean absolute error, or for categories the share that is wrong."""

    hidden: int
    error: float
    plain_error: float  # of the median, or the commonest value
    is_plain: bool  # whether the other columns tell nothing, so that the plain value is used

    @property
    def is_poor(self) -> bool:
        return self.error > _WORTHWHILE * self.plain_error


@dataclass
class Target:
    """A column that can be filled. Its values are numbers, or the places of levels."""

    column: Quantity | Category
    place: slice
    scale: Scale | None  # None for a category
    plain: float
    is_whole: bool = False  # whether every cell is, in the table and at the fit
    accuracy: Accuracy | None = None

    def values(self, features: np.ndarray) -> np.ndarray:
        return features.argmax(axis=1) if self.scale is None else self.scale.nearest(features[:, 0])

    def limit_to(self, only: np.ndarray) -> None:
        if self.scale is not None:
            self.scale = replace(self.scale, only=only)
            self.plain = float(self.scale.nearest(np.array([self.plain]))[0])

    def measure(self, truths: np.ndarray, guesses: np.ndarray) -> None:
        if len(truths) < FEWEST_HIDDEN:
            return
        usual = np.full(len(truths), self.plain)
        if self.scale is None:
            found = np.column_stack([self.values(guesses), usual])
            errors = 1 - np.take_along_axis(truths, found.astype(int), axis=1).round()
        else:
            guessed = self.scale.nearest_for_hidden(guesses[:, 0], truths[:, 0])
            errors = np.abs(np.column_stack([guessed, usual]) - truths)
        (error, plain), (squared, plain_squared) = errors.mean(axis=0), (errors**2).mean(axis=0)
        # In a skewed column the median has the lower mean error even where guesses are far better
        # on large values. Few cells can favour either by chance.
        is_no_better = error >= plain and squared >= _WORTHWHILE * plain_squared
        is_plain = is_no_better and np.count_nonzero(errors[:, 1] > 1e-9 * plain) >= _ENOUGH_MISSES
        self.accuracy = Accuracy(len(truths), plain if is_plain else error, plain, bool(is_plain))


def target_of(
    column: Quantity | Category, place: slice, known: np.ndarray, exact: np.ndarray, survey: Survey
) -> Target:
    """`known` gives the range, and `exact`, which holds no restorations, the decimals."""
    if isinstance(column, Category):
        return Target(column, place, None, int(known.sum(axis=0).argmax()))
    is_whole = column.kind in ("integer", "date") and column.name not in survey.fractional
    scale = Scale.of(known[:, 0], is_whole)
    if scale.decimals is None and len(exact):
        decimals = Scale.of(exact[:, 0], False).decimals
        scale = replace(scale, decimals=decimals)
    if column.is_number and scale.decimals == 0 and len(exact):
        whole = np.sort(exact[:, 0].round())
        if all(_DATE_IN_DIGITS.fullmatch(f"{number:.0f}") for number in np.unique(whole)):
            scale = replace(scale, only=whole)
    return Target(column, place, scale, float(scale.nearest(np.median(known, axis=0))[0]), is_whole)
