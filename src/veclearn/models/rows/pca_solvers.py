"""Three ways to the principal axes. Each returns them as rows, after their variances."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import linalg, sparse

from veclearn.features.moments import Moments

Axes = tuple[np.ndarray, np.ndarray]


def exact(centred: np.ndarray) -> Axes:
    """By the singular value decomposition, which loses no precision."""
    n, width = centred.shape
    _, singular, axes = np.linalg.svd(
        np.linalg.qr(centred, "r") if n > 2 * width else centred, False
    )
    return singular**2 / (n - 1), axes


def from_moments(moments: Moments, count: int | None) -> Axes:
    width = len(moments.mean)
    top = (width - count, width - 1) if count and 4 * count < width else None
    variances, axes = linalg.eigh(moments.scatter / max(moments.n - 1, 1), subset_by_index=top)
    return np.maximum(variances[::-1], 0), axes.T[::-1]


def randomised(
    chunks: Callable[[], Iterable[Any]],
    mean: np.ndarray,
    n: int,
    count: int,
    rng: np.random.Generator,
) -> Axes:
    """Subspace iteration, a pass over the rows at a time, until the variance stops growing."""
    basis = rng.standard_normal((len(mean), min(len(mean), count + max(20, count // 2))))
    captured = 0.0
    for _ in range(50):
        basis = linalg.qr(basis, mode="economic")[0]
        product = np.zeros_like(basis)
        for values in chunks():
            if sparse.issparse(values):
                scores = values @ basis - mean @ basis
                product += values.T @ scores - np.outer(mean, scores.sum(axis=0))
            else:
                centred = values - mean
                product += centred.T @ (centred @ basis)
        variances, turn = linalg.eigh(basis.T @ product / (n - 1))
        variances, axes = np.maximum(variances[::-1], 0), (basis @ turn).T[::-1]
        if variances[:count].sum() <= captured * (1 + 5e-5):
            break
        # A shift below the unwanted variances speeds up flat spectra.
        captured = variances[:count].sum()
        basis = product - basis * (variances[-1] * (n - 1) / 2)
    return variances[:count], axes[:count]
