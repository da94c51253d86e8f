"""The last step of the text methods: centring the vectors, and evening out their directions."""

from dataclasses import dataclass

import numpy as np

STRENGTH = 0.2  # 0.5 would whiten fully, which gives noisy directions as much weight as any
LEAST_VARIANCE = 0.1  # of the mean one; bounds how far a nearly empty direction is stretched
_ROWS_AT_ONCE = 2**14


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
        shares = (weights / weights.sum()).astype(np.float32)
        mean = shares @ vectors
        moments = np.zeros((len(mean), len(mean)))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            scaled = (vectors[rows] - mean) * np.sqrt(shares[rows, None])
            moments += scaled.T @ scaled
        variances, axes = np.linalg.eigh(moments)
        relative = variances / (variances.mean() + 1e-30)
        scales = np.maximum(relative, LEAST_VARIANCE) ** -strength
        return cls(mean, ((axes * scales) @ axes.T).astype(np.float32))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """Map the rows in place."""
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = vectors[start : start + _ROWS_AT_ONCE]
            rows[:] = (rows - self.mean) @ self.matrix
        return vectors
