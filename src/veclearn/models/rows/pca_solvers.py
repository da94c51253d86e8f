"""Three ways to the principal axes. Each returns them as rows, after their variances."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from veclearn.data.arrays import is_sparse
from veclearn.features.moments import Moments

Axes = tuple[np.ndarray, np.ndarray]

OVERSAMPLING = 20  # extra axes at least; the wanted ones converge faster among more
MOST_PASSES = 50
WIDEST_SOLVED_WHOLE = 512  # features, whose every axis is found sooner than SciPy is imported
TOLERANCE = 5e-5  # relative growth of the captured variance in a pass


def exact(centred: np.ndarray) -> Axes:
    """By the singular value decomposition, which loses no precision."""
    n, width = centred.shape
    # A tall matrix's R factor has the same singular values and axes, and is far smaller.
    reduced = np.linalg.qr(centred, mode="r") if n > 2 * width else centred
    _, singular, axes = np.linalg.svd(reduced, full_matrices=False)
    return singular**2 / (n - 1), axes


def from_moments(moments: Moments, count: int | None) -> Axes:
    width = len(moments.mean)
    covariance = moments.scatter / max(moments.n - 1, 1)
    if count and width > max(4 * count, WIDEST_SOLVED_WHOLE):
        from scipy import linalg

        variances, axes = linalg.eigh(covariance, subset_by_index=(width - count, width - 1))
    else:
        variances, axes = np.linalg.eigh(covariance)
    return np.maximum(variances[::-1], 0), axes.T[::-1]


def randomised(
    chunks: Callable[[], Iterable[Any]],
    mean: np.ndarray,
    n: int,
    count: int,
    rng: np.random.Generator,
) -> Axes:
    """Subspace iteration, a pass over the rows at a time, until the variance stops growing."""
    width = len(mean)
    n_axes = min(width, count + max(OVERSAMPLING, count // 2))
    basis = rng.standard_normal((width, n_axes))
    captured = 0.0
    for _ in range(MOST_PASSES):
        basis = np.linalg.qr(basis)[0]
        product = np.zeros_like(basis)
        for values in chunks():
            if is_sparse(values):
                scores = values @ basis - mean @ basis
                product += values.T @ scores - np.outer(mean, scores.sum(axis=0))
            else:
                centred = values - mean
                product += centred.T @ (centred @ basis)
        variances, rotation = np.linalg.eigh(basis.T @ product / (n - 1))
        variances = np.maximum(variances[::-1], 0)
        axes = (basis @ rotation).T[::-1]
        if variances[:count].sum() <= captured * (1 + TOLERANCE):
            break
        captured = variances[:count].sum()
        # A shift below the unwanted variances speeds up flat spectra.
        basis = product - basis * (variances[-1] * (n - 1) / 2)
    return variances[:count], axes[:count]
