"""Normal distributions over rows, and what they expect of a row's missing cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from veclearn.data.source import CELLS_AT_ONCE

_REFITS = 5


def ridge(n: int, width: int) -> float:
    """To add to variances near 1, so that few rows of many features still give an inverse."""
    return 0.1 * width / n


class Gaps:
    """Where rows are NaN. Those with equally many gaps are solved as one batch."""

    def __init__(self, rows: np.ndarray) -> None:
        self.mask = np.isnan(rows)
        self.batches = list(self._batches())

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows' numbers, and the (rows, gaps) features that they lack."""
        counts = self.mask.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike, step = np.flatnonzero(counts == count), 1 + CELLS_AT_ONCE // count**2
            for start in range(0, len(alike), step):
                rows = alike[start : start + step]
                yield rows, np.nonzero(self.mask[rows])[1].reshape(-1, count)


class Completion(NamedTuple):
    rows: np.ndarray
    likelihoods: np.ndarray  # the logarithm, of the known cells, less what all Gaussians share
    doubt: np.ndarray  # the weighted sum of the covariances of the cells that were filled in


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, doubt: np.ndarray | float = 0.0, floor: float = 0.0) -> Self:
        """Of whole rows at about unit scale. `floor` is added to every variance."""
        n, width = rows.shape
        mean = rows.mean(axis=0)
        centred = rows - mean
        added = (ridge(n, width) + floor) * np.eye(width)
        return cls(mean, (centred.T @ centred + doubt) / n + added)

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        """Of rows with gaps, by expectation and maximisation."""
        gaps, found = Gaps(rows), cls.of(np.nan_to_num(rows))
        for _ in range(_REFITS if gaps.batches else 0):
            completion = found.complete(rows, gaps, np.ones(len(rows)))
            found = cls.of(completion.rows, completion.doubt)
        return found

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)

    def squared_distances(self, rows: np.ndarray) -> np.ndarray:
        """Mahalanobis's, of whole rows."""
        centred = rows - self.mean
        return np.maximum(np.einsum("ij,ij->i", centred @ self.precision, centred), 0)

    def complete(
        self, rows: np.ndarray, gaps: Gaps, weights: np.ndarray | None = None
    ) -> Completion:
        """Each gap as expected from the row's other cells. Without `weights` there is no doubt."""
        width = len(self.mean)
        centred = np.where(gaps.mask, 0, rows - self.mean)
        pulls = centred @ self.precision
        volumes, doubt = np.full(len(rows), self._volume), np.zeros(width**2)
        for numbers, features in gaps.batches:
            pairs = features[:, :, None] * width + features[:, None, :]
            covariances, block_volumes = _inverses(self.precision.take(pairs))
            cells = numbers[:, None], features
            centred[cells] = -np.einsum("ijk,ik->ij", covariances, pulls[cells])
            volumes[numbers] -= block_volumes
            if weights is not None:
                weighted = covariances * weights[numbers, None, None]
                doubt += np.bincount(pairs.ravel(), weighted.ravel(), width**2)
        likelihoods = (volumes - np.einsum("ij,ij->i", centred, pulls)) / 2
        return Completion(centred + self.mean, likelihoods, doubt.reshape(width, width))

    @cached_property
    def _volume(self) -> float:
        return float(np.linalg.slogdet(self.precision)[1])


def _inverses(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of positive definite matrices, with the logarithms of their determinants."""
    if blocks.shape[1] == 1:  # the usual case, in which calling LAPACK would be all the cost
        return 1 / blocks, np.log(blocks[:, 0, 0])
    return np.linalg.inv(blocks), np.linalg.slogdet(blocks)[1]
