"""A mixture of Gaussians, whose expectation of a missing cell can follow groups and curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.features.gaussian import Gaps, Gaussian, ridge

_KMEANS_ROUNDS, _REFITS = 3, 3


@dataclass(frozen=True)
class Mixture:
    parts: list[Gaussian]
    shares: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, whole: Gaussian, size: int) -> Self:
        """By expectation and maximisation, from k-means on the rows as `whole` completes them."""
        gaps = Gaps(rows)
        start = whole.complete(rows, gaps, np.ones(len(rows)))
        weights = _memberships(start.rows, size)
        doubts = [start.doubt * share for share in weights.mean(axis=1)]
        found = cls._of([start.rows] * len(weights), weights, doubts)
        for _ in range(_REFITS):
            completions = [
                part.complete(rows, gaps, own)
                for part, own in zip(found.parts, weights, strict=True)
            ]
            weights = found._posterior([completion.likelihoods for completion in completions])
            found = cls._of([c.rows for c in completions], weights, [c.doubt for c in completions])
        return found

    @classmethod
    def _of(cls, rows: list[np.ndarray], weights: np.ndarray, doubts: list[np.ndarray]) -> Self:
        counts, (n, width) = weights.sum(axis=1) + 1e-9, rows[0].shape
        means, scatters = [], []
        for own_rows, own, count, doubt in zip(rows, weights, counts, doubts, strict=True):
            means.append(own @ own_rows / count)
            centred = own_rows - means[-1]
            scatters.append((centred.T * own) @ centred + doubt)
        # A small part's covariance leans on the one that all share, as if it had these rows more.
        shared, lent = sum(scatters) / n + ridge(n, width) * np.eye(width), width + 3
        parts = [
            Gaussian(mean, (scatter + lent * shared) / (count + lent))
            for mean, scatter, count in zip(means, scatters, counts, strict=True)
        ]
        return cls(parts, counts / n)

    def _posterior(self, likelihoods: list[np.ndarray]) -> np.ndarray:
        """(parts, rows)."""
        logs = np.array(likelihoods) + np.log(self.shares)[:, None]
        weights = np.exp(logs - logs.max(axis=0))
        return np.asarray(weights / weights.sum(axis=0))

    def complete(self, rows: np.ndarray, gaps: Gaps) -> np.ndarray:
        completions = [part.complete(rows, gaps) for part in self.parts]
        weights = self._posterior([completion.likelihoods for completion in completions])
        return np.asarray(
            sum(own[:, None] * c.rows for own, c in zip(weights, completions, strict=True))
        )


def _memberships(rows: np.ndarray, size: int) -> np.ndarray:
    """(groups, rows), 1 where a row is in a group. The rows are in random order."""
    centres = rows[:size]
    for _ in range(_KMEANS_ROUNDS):
        labels = ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        members = (np.unique(labels)[:, None] == labels).astype(float)
        centres = members @ rows / members.sum(axis=1, keepdims=True)
    return members
