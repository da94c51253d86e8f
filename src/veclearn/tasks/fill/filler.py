"""What to put in each gap, learned from a sample of the table and the model's own rows."""

import numpy as np

from veclearn.data.tables.cells import Cells
from veclearn.features.columns import Category, Column, Quantity, places_of
from veclearn.features.tails import NEVER_SEEN, ColumnTail, centres_and_spreads, deviations
from veclearn.models.protocols import Decodes
from veclearn.models.rows.decoding import sample_of
from veclearn.neighbours import Neighbours
from veclearn.progress import Callback
from veclearn.tasks.fill.guessers import Guessers
from veclearn.tasks.fill.survey import Survey, sample_size
from veclearn.tasks.fill.target import Target, target_of
from veclearn.tasks.fill.trial import Hidden, guessed, hide_and_guess
from veclearn.tasks.fill.wording import Wording

_LEVEL_SPREAD = 0.5  # which makes another category as far as three standard deviations
_FEW_ROWS = 100  # a larger table says more than the restorations of a model that keeps no rows


class Filler:
    def __init__(
        self, model: Decodes, columns: list[Column], survey: Survey, first: Cells, report: Callback
    ) -> None:
        """`first` is the start of the table, which shows how it is written."""
        places, own = places_of(columns), model.features_.unscaled(sample_of(model))
        has_real_rows = model.reference_.rows is not None
        if len(survey.sample) >= (sample_size(own.shape[1]) if has_real_rows else _FEW_ROWS):
            own = own[:0]
        self.numbers = [
            place.start
            for column, place in zip(columns, places, strict=True)
            if isinstance(column, Quantity)
        ]
        # The model may have been fitted before a placeholder was named as one.
        is_mark = np.isclose(own[:, self.numbers, None], survey.marks, 1e-9, 1e-9).any(axis=2)
        own[:, self.numbers] = np.where(is_mark, np.nan, own[:, self.numbers])
        both = np.concatenate([survey.sample, own])
        self.tails = [ColumnTail.of(both[:, j]) for j in self.numbers]
        rows, in_table = _without_repeats(self._sound(both), len(survey.sample))
        self.centres, self.spreads = centres_and_spreads(rows)
        for levels in model.features_.categories():
            self.spreads[levels] = _LEVEL_SPREAD
        standard, is_real = (rows - self.centres) / self.spreads, in_table | has_real_rows
        self.guessers = Guessers(standard)
        trials = hide_and_guess(standard, is_real, places, report)
        self.weights = np.repeat(
            [hidden.weights() for hidden in trials], [p.stop - p.start for p in places], axis=0
        )
        self.targets: dict[str, Target] = {}
        self.words: dict[str, Wording] = {}
        for column, place, hidden in zip(columns, places, trials, strict=True):
            is_known = ~np.isnan(rows[:, place.start])
            if not (isinstance(column, Quantity | Category) and is_known.any()):
                continue
            shown = is_known & in_table
            known = rows[shown if shown.sum() >= _FEW_ROWS else is_known, place]
            exact = rows[is_known & is_real, place]
            self.targets[column.name] = target = target_of(column, place, known, exact, survey)
            self.words[column.name] = words = Wording(
                target, survey.examples[column.name], first.origin
            )
            if (copied := words.copied_values(first[column.name].dtype)) is not None:
                target.limit_to(copied)
            self._measure(target, hidden)

    def _sound(self, rows: np.ndarray) -> np.ndarray:
        """Without values so wild that they would spoil every guess."""
        sound, numbers = rows.copy(), rows[:, self.numbers]
        far = np.abs(deviations(self.tails, numbers)) >= NEVER_SEEN
        far &= np.array([tail.tail.spread > 0 for tail in self.tails], bool)
        sound[:, self.numbers] = np.where(far, np.nan, numbers)
        return sound

    def _measure(self, target: Target, hidden: Hidden) -> None:
        centres, spreads = self.centres[target.place], self.spreads[target.place]
        target.measure(hidden.truths * spreads + centres, hidden.blended() * spreads + centres)

    def __call__(self, rows: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each column with gaps, the numbers of those rows and their values."""
        is_empty = np.isnan(rows[:, [target.place.start for target in self.targets.values()]])
        asked = np.flatnonzero(is_empty.any(axis=1))
        if not len(asked):
            return {}
        standard = (self._sound(rows[asked]) - self.centres) / self.spreads
        gaps = np.isnan(standard)
        weights = self.weights[np.nonzero(gaps)[1]]
        standard[gaps] = np.einsum("ij,ij->i", guessed(self.guessers, standard), weights)
        whole, found = standard * self.spreads + self.centres, {}
        for (name, target), own in zip(self.targets.items(), is_empty[asked].T, strict=True):
            values = target.values(whole[own, target.place])
            if target.accuracy and target.accuracy.is_plain:
                values[:] = target.plain
            if own.any():
                found[name] = asked[own], values
        return found


def _without_repeats(rows: np.ndarray, n_table: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in random order, and which of them are the table's.

    A model's copies of the table's rows are left out, as they would give the hidden cells away.
    """
    centres, spreads = centres_and_spreads(rows)
    # Single precision and standardising leave small errors in the model's rows.
    points = np.nan_to_num((rows - centres) / spreads, nan=100)
    in_table, is_kept = np.arange(len(rows)) < n_table, np.ones(len(rows), bool)
    if len(rows) > n_table:
        is_kept[n_table:] = Neighbours(points[:n_table]).search(points[n_table:], 1)[0][:, 0] > 1e-6
    order = np.random.default_rng(0).permutation(np.flatnonzero(is_kept))
    return rows[order], in_table[order]
