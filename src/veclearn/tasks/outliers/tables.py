"""Scores for a table's or an array's rows, by the sample of rows that the model keeps.

A row is an outlier if it has a fault: a cell far beyond its column's tail, a category never seen,
a broken relation, or no other rows near. A cell at fault is then treated as missing, in the sample
too, so that it neither hides another fault nor gets its neighbours blamed.
"""

import numpy as np

from veclearn.features.base import Features
from veclearn.features.gaussian import Gaps, Gaussian
from veclearn.features.tails import NEVER_SEEN, ColumnTail, centres_and_spreads, deviations
from veclearn.tasks.outliers.relations import FEWEST_ROWS, EmptySpace, Relations
from veclearn.tasks.outliers.remoteness import Remoteness
from veclearn.tasks.outliers.slips import slips_among
from veclearn.tasks.outliers.verdict import BLAME_FROM, Verdict, leading

OUTLIER_FROM = 3.0  # the score that a row with a fault is above, and any other below
_FEWEST_VALUES = 20  # of a column that is continuous
_AS_GUILTY = 0.8  # of the best repair's gain, for another column to be blamed too


class TableScorer:
    def __init__(self, features: Features, sample: np.ndarray) -> None:
        self.features, self.categories = features, features.categories()
        sample = features.unscaled(sample)
        self.is_level = np.zeros(features.width, bool)
        for levels in self.categories:
            self.is_level[levels] = True
        self.numbers = np.flatnonzero(~self.is_level)
        # More cells are more chances of a far one, and few rows show a tail badly.
        self.limit = 5 + np.log(len(self.numbers) or 1) / 2 + 10 / np.sqrt(len(sample))
        # A column with more levels than a model keeps has unseen ones in its own sample.
        self.closed = [levels for levels in self.categories if not _unseen(sample, levels).any()]
        self.slips = [
            levels.start + np.flatnonzero(slips_among(names, np.nansum(sample[:, levels], axis=0)))
            for levels, names in zip(self.categories, features.levels(), strict=True)
        ]
        self.tails = _tails(sample[:, self.numbers])
        far = self._cell_deviations(sample)
        sound = np.where(np.abs(far) > self.limit, np.nan, sample)
        self.centres, self.spreads = centres_and_spreads(sound)
        self.centres[self.is_level], self.spreads[self.is_level] = 0, 1
        standard = (sound - self.centres) / self.spreads
        self.gaussian = Gaussian.fit(standard)
        rows = self.gaussian.complete(standard, Gaps(standard)).rows
        self.remoteness = Remoteness(rows, self.is_level)
        counts = [np.unique(column[~np.isnan(column)], return_counts=True)[1] for column in sound.T]
        self.relations = Relations(rows, ~np.isnan(sound), self.categories)
        self.continuous = np.flatnonzero(list(map(_is_continuous, counts)))
        is_whole = self._have_continuous(sound)
        self.space = None
        if len(self.continuous) > 1 and is_whole.sum() >= FEWEST_ROWS:
            self.space = EmptySpace(far[is_whole][:, self.continuous])

    def _have_continuous(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(~np.isnan(rows[:, self.continuous]).any(axis=1))

    def _cell_deviations(self, rows: np.ndarray) -> np.ndarray:
        found = np.zeros(rows.shape)
        found[:, self.numbers] = np.nan_to_num(deviations(self.tails, rows[:, self.numbers]))
        for levels in self.closed:
            found[_unseen(rows, levels), levels] = NEVER_SEEN
        for levels, slips in zip(self.categories, self.slips, strict=True):
            found[rows[:, slips].sum(axis=1) > 0, levels] = NEVER_SEEN
        return found

    def __call__(self, values: np.ndarray) -> Verdict:
        values = self.features.unscaled(values)
        far = self._cell_deviations(values)
        blame = np.where(np.abs(far) > self.limit, np.abs(far), 0)
        standard = np.where(blame > 0, np.nan, (values - self.centres) / self.spreads)
        gaps = Gaps(standard)
        rows = self.gaussian.complete(standard, gaps).rows
        self._blame_relations(rows, gaps.mask, blame)
        self._blame_empty_space(far, self._have_continuous(standard), blame)
        remoteness, worst = self.remoteness(rows), blame.max(axis=1)
        is_outlier = worst > 0
        scores = OUTLIER_FROM * remoteness / (remoteness + OUTLIER_FROM - 1)
        scores[is_outlier] += OUTLIER_FROM + np.log(worst[is_outlier] / self.limit)
        remote = np.flatnonzero(~is_outlier & (scores > BLAME_FROM))
        blame[remote] = leading(self.remoteness.differences(rows[remote]) * ~gaps.mask[remote], 0.4)
        explained = np.flatnonzero(scores > BLAME_FROM)
        return Verdict(scores, is_outlier, explained, blame[explained])

    def _blame_relations(self, rows: np.ndarray, is_gap: np.ndarray, blame: np.ndarray) -> None:
        """One wrong cell spoils many predictions, so those are blamed whose change mends most."""
        worst = self.relations.deviations(rows).max(axis=1, where=~is_gap, initial=0)
        found = self.relations.oddness(worst)
        broken = np.flatnonzero(found > self.limit)
        gains = self.relations.repairs(rows[broken]) * ~is_gap[broken]
        blame[broken] += found[broken, None] * leading(gains, _AS_GUILTY)

    def _blame_empty_space(self, far: np.ndarray, is_whole: np.ndarray, blame: np.ndarray) -> None:
        asked = np.flatnonzero(is_whole & ~blame.any(axis=1))
        if self.space is None or not len(asked):
            return
        points = far[asked][:, self.continuous]
        found = self.space.deviations(points)
        alone = found > self.limit
        shares = leading(self.space.differences(points[alone]), 0.25)
        blame[np.ix_(asked[alone], self.continuous)] = found[alone, None] * shares


def _tails(sample: np.ndarray) -> list[ColumnTail]:
    """A column is constant in spite of one other value, unless such values are common."""
    tails = [ColumnTail.of(column) for column in sample.T]
    lone = {}
    for j, column in enumerate(sample.T):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) == 2 and counts.min() == 1 and counts.max() >= 50:
            lone[j] = values[[counts.argmax()]]
    is_sparse = len(lone) > 2 + len(sample) // 200
    for j, tail in enumerate(tails):
        if is_sparse and not tail.tail.spread:
            tails[j] = ColumnTail.of(tail.tail.centre + np.array([0.0, 1.0]))
        elif j in lone and not is_sparse:
            tails[j] = ColumnTail.of(lone[j])
    return tails


def _unseen(rows: np.ndarray, levels: slice) -> np.ndarray:
    return np.asarray(rows[:, levels].sum(axis=1) == 0)


def _is_continuous(counts: np.ndarray) -> bool:
    return len(counts) >= _FEWEST_VALUES and counts.max() < counts.sum() / 4
