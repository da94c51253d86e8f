"""From the signs of each class to probabilities, by how the signs did on labels that were hidden.

Five labels a class say little, so everything starts from what is usual, and moves as far as the
labels demand: the signs' weights, the classes' sizes, the share of wrong labels, and the trust.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

# The weights of the four signs that gave the best probabilities over many sets of texts, images and
# rows: after one spread, after a second among focused codes, and from labelled items alone.
SPREAD = np.array([0.9, 0.135, 0.65, 0.22])
FOCUSED = np.array([0.44, 0.077, 0.44, 0.23])
LABELLED = np.array([0.5, 0.12, 0.3, 0.5])
WEIGHT_SPREAD = 0.25  # the standard deviation of a weight between data sets, as a share of it
SIZE_SPREAD = 1.2  # the scale of a heavy-tailed prior on the logarithms of the classes' sizes
USUAL_NOISE = -4.6  # the log odds of a wrong label, give or take 1
QUOTA_EVENNESS = 1.5  # of the Dirichlet prior on how many labels someone gives each class
LEAST_SUSPECTED = 0.02  # share of wrong labels, for `doubts`

# What all log odds are multiplied by: mostly near 1, but near 0 if the codes miss the classes.
TRUSTS = np.linspace(0.02, 1.7, 43)
_NEAR_ONE, _LOWER = np.exp(-(((TRUSTS - 1) / 0.2) ** 2) / 2), 0.3 * (TRUSTS < 1)
LEAST_SUPPORT = 0.05  # since a few labels can lie badly in good codes
_CROWDED_TRUST_PRIOR = np.exp(-(((TRUSTS - 0.7) / 0.25) ** 2) / 2)  # where labels show only corners
_STOPPING = {"maxiter": 30, "ftol": 1e-5}


class Fold(NamedTuple):
    rows: np.ndarray  # of the items whose labels were hidden
    asked: np.ndarray  # their signs
    classes: np.ndarray
    sample: np.ndarray  # the signs of a random sample of all items

    def only(self, kept: np.ndarray | slice) -> "Fold":
        return Fold(self.rows[kept], self.asked[kept], self.classes[kept], self.sample)


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray
    biases: np.ndarray  # for each class
    noise: float = float(special.expit(USUAL_NOISE))
    trust: float = 1.0

    def by_signs(self, signs: np.ndarray) -> np.ndarray:
        """The probabilities if no label were ever wrong."""
        scores = signs @ self.weights.astype(np.float32) + self.biases.astype(np.float32)
        return special.softmax(np.float32(self.trust) * scores, axis=1)

    def probabilities(self, signs: np.ndarray) -> np.ndarray:
        return (1 - self.noise) * self.by_signs(signs) + self.noise / len(self.biases)

    def doubts(self, signs: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Above 0.5 where a label is less likely to be right than any label is to be wrong."""
        own = self.by_signs(signs)[np.arange(len(classes)), classes].astype(float)
        noise = max(self.noise, LEAST_SUSPECTED)
        wrong = noise * np.maximum(1 - own, 0)
        return wrong / (wrong + (1 - noise) * own)

    def trusts(self, folds: Sequence[Fold], are_crowded: bool, support: float) -> np.ndarray:
        """The posterior over `TRUSTS`. Without `support` for the graph, low ones are as likely."""
        prior = max(support, LEAST_SUPPORT) * _NEAR_ONE + _LOWER
        logs = np.log(_CROWDED_TRUST_PRIOR if are_crowded else prior)
        for number, trust in enumerate(TRUSTS):
            for _, asked, classes, _ in folds:
                chances = replace(self, trust=trust).probabilities(asked)
                logs[number] += np.log(chances[np.arange(len(classes)), classes]).sum()
        return special.softmax(logs)

    @classmethod
    def usual(cls, weights: np.ndarray, n_classes: int) -> Self:
        return cls(weights, np.zeros(n_classes))


def calibrate(
    usual: Calibration, folds: Sequence[Fold], counts: np.ndarray | None, may_overlap: bool
) -> Calibration:
    """`counts` are each class's labels, if those may stand for their classes.

    Labels may be a random sample, whose counts then give the classes' sizes, or so many of each
    class. Then the sizes show only in where the labels lie: if a class's are all in a third of
    the items that it gets, it gets too many. Both are tried, and weighed by how well they explain
    the counts.
    """
    from scipy.optimize import minimize

    start = np.concatenate([usual.weights, usual.biases, [USUAL_NOISE]])

    spread = _bias_spread(len(usual.biases), sum(len(fold.rows) for fold in folds), may_overlap)

    def fitted(by_quota: bool) -> Any:
        given = usual, folds, by_quota, spread
        return minimize(_loss, start, given, "L-BFGS-B", jac=True, options=_STOPPING)

    if counts is None or not _shows_sizes(folds[0].sample):
        return _unpacked(fitted(False).x)
    by_chance, by_quota = fitted(False), fitted(True)
    asked = np.bincount(np.concatenate([fold.classes for fold in folds]))
    quota = _log_chance_of_quota(asked[asked > 0], is_even=np.ptp(counts) == 0)
    share = special.expit(by_chance.fun - by_quota.fun + quota)
    return _unpacked(share * by_quota.x + (1 - share) * by_chance.x)


def _bias_spread(n_classes: int, n_labels: int, may_overlap: bool) -> float:
    """A rare class among two is common, and one of many seldom has to move far.

    Where classes may overlap, as a table's often do, a few labels that lie to one side would pass
    for a rare class. So there the borders move only as labels become many: freely from about 50
    a class.
    """
    spread = 4 / n_classes**0.7
    return min(spread, max(1, n_labels / n_classes) ** 0.5 / 3) if may_overlap else spread


def _shows_sizes(sample: np.ndarray) -> bool:
    return len(sample) >= 3 * sample.shape[1]


def _unpacked(values: np.ndarray) -> Calibration:
    return Calibration(values[:4], values[4:-1], float(special.expit(values[-1])))


def _log_chance_of_quota(counts: np.ndarray, is_even: bool) -> float:
    """Of one order of labels with these counts."""
    n, total = counts.sum(), QUOTA_EVENNESS * len(counts)
    if is_even:
        return float(special.gammaln(counts + 1).sum() - special.gammaln(n + 1))
    each = special.gammaln(counts + QUOTA_EVENNESS) - special.gammaln(QUOTA_EVENNESS)
    return float(each.sum() + special.gammaln(total) - special.gammaln(n + total))


def _loss(
    values: np.ndarray,
    usual: Calibration,
    folds: Sequence[Fold],
    by_quota: bool,
    bias_spread: float,
) -> tuple[float, np.ndarray]:
    """The negative log posterior, and its gradient."""
    tried, n_classes = _unpacked(values), len(usual.biases)
    spreads = [*WEIGHT_SPREAD * usual.weights, *[bias_spread] * n_classes, 1]
    offsets = (values - np.concatenate([usual.weights, usual.biases, [USUAL_NOISE]])) / spreads
    loss, gradient = offsets @ offsets / 2, offsets / spreads
    for _, asked, classes, sample in folds:
        chances, rows = tried.by_signs(asked), np.arange(len(classes))
        own = chances[rows, classes].astype(float)
        likelihoods = (1 - tried.noise) * own + tried.noise / n_classes
        loss -= np.log(likelihoods).sum()
        chances[rows, classes] -= 1
        gradient[:-1] += _pulled(chances * ((1 - tried.noise) * own / likelihoods)[:, None], asked)
        slope = tried.noise * (1 - tried.noise)
        gradient[-1] += slope * np.sum((own - 1 / n_classes) / likelihoods)
        if not _shows_sizes(sample):
            continue
        chances = tried.by_signs(sample)
        shares = chances.mean(axis=0, dtype=float)
        sizes = (1 - tried.noise) * shares + tried.noise / n_classes
        of_sizes, by_log_sizes = _size_prior(np.log(sizes))
        of_sizes, by_log_sizes = of_sizes / len(folds), by_log_sizes / len(folds)
        if by_quota:  # the chance of an item given its class, not of a class given the item
            counts = np.bincount(classes, minlength=n_classes)
            of_sizes, by_log_sizes = of_sizes + counts @ np.log(sizes), by_log_sizes + counts
        gradient[-1] += slope * (by_log_sizes / sizes) @ (1 / n_classes - shares)
        by_chances = (1 - tried.noise) * by_log_sizes / sizes / len(sample)
        loss += of_sizes
        gradient[:-1] += _pulled(chances * (by_chances - (chances @ by_chances)[:, None]), sample)
    return float(loss), gradient


def _size_prior(log_sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """Student's t with two degrees of freedom: sizes are about equal, or else anything."""
    offsets, width = log_sizes - log_sizes.mean(), 2 * SIZE_SPREAD**2
    base, power = 1 + offsets @ offsets / width, (len(offsets) + 1) / 2
    return power * np.log(base), 2 * power * offsets / (width * base)


def _pulled(by_scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The gradient by the weights and biases, from that by each item's score for each class."""
    by_weights = by_scores.astype(np.float32).ravel() @ signs.reshape(-1, signs.shape[2])
    return np.concatenate([by_weights, by_scores.sum(axis=0)])
