"""Hiding known cells, to learn how to blend the guesses for each column and how good that is."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from veclearn.data.source import CELLS_AT_ONCE
from veclearn.progress import Callback, Progress
from veclearn.tasks.fill.guessers import USUAL_WEIGHTS, Guessers

FEWEST_HIDDEN = 8  # cells of a column, for their errors to say anything
_FOLDS, _MOST_FITS = 4, 3
_ENOUGH_ROWS, _MOST_ROWS = 200, 400
_PATTERNS = 10  # so a tenth of a row's cells are hidden at a time
_USUAL_CELLS = 40  # the usual weights count as much as so many hidden cells


@dataclass(frozen=True)
class Hidden:
    """One column's hidden cells."""

    truths: np.ndarray  # (cells, features)
    guesses: np.ndarray  # (cells, features, guesses)

    def weights(self) -> np.ndarray:
        """The blend with the least squared error, drawn towards the usual one."""
        n = len(self.truths)
        if n < FEWEST_HIDDEN:
            return USUAL_WEIGHTS
        errors = (self.guesses - self.truths[..., None]).reshape(-1, len(USUAL_WEIGHTS))
        errors = errors / (np.linalg.norm(errors @ USUAL_WEIGHTS) or 1)
        # With a last equation for their sum, the solution is the best convex blend but for scale.
        system = np.vstack([errors, np.ones(len(USUAL_WEIGHTS))])
        best = nnls(system, np.append(np.zeros(len(errors)), 1), maxiter=1000)[0]
        trust = n / (n + _USUAL_CELLS * min(1, 10 * float(np.sum((errors @ best) ** 2))))
        return np.asarray(trust * best / best.sum() + (1 - trust) * USUAL_WEIGHTS)

    def blended(self) -> np.ndarray:
        """Each cell's guess, by weights that were learned without it."""
        found, parts = np.empty(self.truths.shape), np.arange(len(self.truths)) % 3
        for part in range(3):
            others = Hidden(self.truths[parts != part], self.guesses[parts != part])
            found[parts == part] = self.guesses[parts == part] @ others.weights()
        return found


def hide_and_guess(
    rows: np.ndarray, is_real: np.ndarray, places: list[slice], report: Callback
) -> list[Hidden]:
    """Some real rows are set aside, and each of their cells is guessed from all the other rows."""
    real, rng = np.flatnonzero(is_real), np.random.default_rng(0)
    size = min(-(-len(real) // _FOLDS), _MOST_ROWS) if len(rows) > 1 else 0
    folds = [real[start : start + size] for start in range(0, len(real), size)] if size else []
    folds = folds[: min(_MOST_FITS, -(-_ENOUGH_ROWS // max(size, 1)))]
    column_of = np.repeat(np.arange(len(places)), [place.stop - place.start for place in places])
    patterns = min(_PATTERNS, len(places))
    guesses = [np.empty((0, rows.shape[1], len(USUAL_WEIGHTS)))]
    for number, fold in enumerate(folds):
        guessers, held = Guessers(np.delete(rows, fold, axis=0)), rows[fold]
        order = rng.random((len(held), len(places))).argsort(axis=1)
        turns = (order % patterns)[:, column_of]
        is_hidden = turns == np.arange(patterns)[:, None, None]  # (patterns, rows, features)
        shown = np.where(is_hidden, np.nan, held)
        tried = guessed(guessers, shown.reshape(-1, rows.shape[1]))[is_hidden[np.isnan(shown)]]
        guesses.append(np.empty((*held.shape, len(USUAL_WEIGHTS))))
        guesses[-1][np.nonzero(is_hidden)[1:]] = tried
        report(Progress("trying", number + 1, len(folds)))
    truths, found = rows[np.concatenate([real[:0], *folds])], np.concatenate(guesses)
    known = (~np.isnan(truths[:, place.start]) for place in places)
    return [
        Hidden(truths[k, place], found[k, place]) for k, place in zip(known, places, strict=True)
    ]


def guessed(guessers: Guessers, rows: np.ndarray) -> np.ndarray:
    """For any number of rows, as each one's donors take room."""
    step = max(16, CELLS_AT_ONCE // 32 // rows.shape[1])
    return np.concatenate([guessers(rows[i : i + step]) for i in range(0, len(rows), step)])
