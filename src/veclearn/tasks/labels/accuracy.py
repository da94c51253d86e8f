"""How often the labels that a classifier gives are right.

The share of hidden labels that are found again is no answer: it is rough when they are few, and low
when they were chosen for being doubtful. The mean probability over a sample of all the items has
neither fault, and the hidden labels say how far to believe it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from veclearn.tasks.labels.calibration import TRUSTS, Calibration, Fold

COVERAGE = 0.95
# What no trust explains of the accuracy, as a standard deviation: this, and a share of the errors.
LEAST_SLACK, SLACK = 0.01, 0.22
FEW_UNLABELLED = 50
_DRAWS = 4000


class Accuracy(NamedTuple):
    estimate: float
    low: float
    high: float


def estimate_accuracy(
    calibration: Calibration, trusts: np.ndarray, folds: Sequence[Fold], sample: np.ndarray, n: int
) -> Accuracy:
    """`trusts` is their posterior, and `sample` has the signs of some of the n unlabelled items.

    If those are few, the accuracy is that on more items like the labelled ones.
    """
    count = max(1, sum(len(fold.asked) for fold in folds))
    if len(sample) < min(count, FEW_UNLABELLED):
        sample = np.concatenate([fold.asked for fold in folds])
        n = 100 * len(sample)
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(TRUSTS), _DRAWS, p=trusts)
    claimed, surplus, variance = (np.zeros(len(TRUSTS)) for _ in range(3))
    for number in np.unique(drawn):
        tried = replace(calibration, trust=TRUSTS[number])
        claimed[number] = tried.probabilities(sample).max(axis=1).mean()
        chances = np.concatenate([tried.probabilities(fold.asked) for fold in folds])
        is_right = chances.argmax(axis=1) == np.concatenate([fold.classes for fold in folds])
        sureness = chances.max(axis=1)
        surplus[number] = np.sum(is_right - sureness) / count
        variance[number] = (np.sum(sureness * (1 - sureness)) + 1) / count**2
    claimed, surplus, variance = claimed[drawn], surplus[drawn], variance[drawn]
    slack = (LEAST_SLACK + SLACK * (1 - claimed)) ** 2
    heeded = slack / (slack + variance)
    of_items = claimed * (1 - claimed) * (1 / n + 0.3 / len(sample))
    draws = rng.normal(claimed + heeded * surplus, np.sqrt(heeded * variance + of_items)).clip(0, 1)
    low, high = np.quantile(draws, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return Accuracy(float(draws.mean()), float(low), float(high))
