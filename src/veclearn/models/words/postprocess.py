"""The last steps of the text methods: aligning a word's two vectors, centring and whitening."""

from dataclasses import dataclass

import numpy as np

STRENGTH = 0.2  # 0.5 would whiten fully, which gives noisy directions as much weight as any
LEAST_VARIANCE = 0.1  # of the mean one; bounds how far a nearly empty direction is stretched
_ROWS_AT_ONCE = 2**10  # so that they stay in the cache


def alignment(contexts: np.ndarray, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The orthogonal matrix that turns context vectors onto word vectors (Procrustes).

    The two agree in the directions of topic. In those of grammar they are opposed, since a word's
    neighbours are of other kinds than itself, so a plain sum cancels them.
    """
    left, _, right = np.linalg.svd(_covariance(contexts, words, weights))
    return np.asarray(left @ right, np.float32)


def _mean(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray((weights / weights.sum()).astype(np.float32) @ vectors)


def _covariance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = (weights / weights.sum()).astype(np.float32)
    covariance = -np.outer(_mean(first, weights), _mean(second, weights)).astype(float)
    for start in range(0, len(first), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        covariance += (first[rows] * shares[rows, None]).T @ second[rows]
    return covariance


@dataclass(frozen=True)
class Whitening:
    """An affine map, so it can be applied to subword rows and their means alike.

    A few directions, such as the mean and word frequency, dominate raw vectors and blur cosines.
    Words count by how often they were trained, so the many rare ones do not set the axes.
    """

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(
        cls, vectors: np.ndarray, weights: np.ndarray, strength: float = STRENGTH
    ) -> "Whitening":
        variances, axes = np.linalg.eigh(_covariance(vectors, vectors, weights))
        relative = variances / (variances.mean() + 1e-30)
        scales = np.maximum(relative, LEAST_VARIANCE) ** -strength
        return cls(_mean(vectors, weights), ((axes * scales) @ axes.T).astype(np.float32))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """Map the rows in place."""
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = vectors[start : start + _ROWS_AT_ONCE]
            rows[:] = (rows - self.mean) @ self.matrix
        return vectors
