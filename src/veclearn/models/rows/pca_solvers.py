"""Three ways to the principal axes. Each returns them as rows, after their variances."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from veclearn.data.arrays import is_sparse
from veclearn.features.moments import IN_FLIGHT, Moments, Survey
from veclearn.machine import library_threads, side_by_side

Axes = tuple[np.ndarray, np.ndarray]

OVERSAMPLING = 20  # extra axes at least; the wanted ones converge faster among more
MOST_PASSES = 50
WIDEST_SOLVED_WHOLE = 512  # features, whose every axis is found sooner than SciPy is imported
WIDEST_ON_ONE_THREAD = 1024  # features, up to which more threads gain little
TOLERANCE = 5e-5  # relative growth of the captured variance in a pass


def by_svd(centred: np.ndarray) -> Axes:
    """By the singular value decomposition, which loses no precision."""
    n, width = centred.shape
    # A tall matrix's R factor has the same singular values and axes, and is far smaller.
    reduced = np.linalg.qr(centred, mode="r") if n > 2 * width else centred
    _, singular, axes = np.linalg.svd(reduced, full_matrices=False)
    return singular**2 / (n - 1), axes


def from_moments(moments: Moments, count: int | None) -> Axes:
    """Constant features are left out, as the work grows with the cube of the others."""
    varies = moments.variance() > 0
    if not count or count > varies.sum() or varies.all():
        squares, axes = top_axes(moments.scatter, count)
    else:
        squares, found = top_axes(moments.scatter[varies].compress(varies, axis=1), count)
        axes = np.zeros((len(found), len(varies)))
        axes[:, varies] = found
    return squares / max(moments.n - 1, 1), axes


def top_axes(products: np.ndarray, count: int | None) -> Axes:
    """A symmetric matrix's largest eigenvalues, `count` of them at least, and their vectors."""
    width = len(products)
    if count and width > max(4 * count, WIDEST_SOLVED_WHOLE):
        from scipy import linalg

        # SciPy has a BLAS of its own, whose threads spin on after their work.
        with library_threads(1 if width <= WIDEST_ON_ONE_THREAD else None, "blas"):
            variances, axes = linalg.eigh(products, subset_by_index=(width - count, width - 1))
    else:
        variances, axes = np.linalg.eigh(products)
    return np.maximum(variances[::-1], 0), axes.T[::-1]


def randomised(
    chunks: Callable[[], Iterable[Any]],
    found: Survey,
    count: int,
    rng: np.random.Generator,
    n_threads: int,
) -> Axes:
    """Subspace iteration, a pass over the rows at a time, until the variance stops growing."""
    width = len(found.mean)
    n_axes = min(width, count + max(OVERSAMPLING, count // 2))
    product = rng.standard_normal((width, n_axes))
    captured = 0.0
    for _ in range(MOST_PASSES):
        basis = np.linalg.qr(product)[0]
        work, most = partial(_scatter_times, basis, found.mean), 1 + IN_FLIGHT // basis.nbytes
        product = np.zeros_like(basis)
        with side_by_side(work, chunks(), n_threads, most) as parts:
            for part in parts:
                product += part
        variances, rotation = top_axes(basis.T @ product / (found.n - 1), None)
        if variances[:count].sum() <= captured * (1 + TOLERANCE):
            break
        captured = variances[:count].sum()
        # A shift below the unwanted variances speeds up flat spectra.
        product -= basis * (variances[-1] * (found.n - 1) / 2)
    return variances[:count], rotation[:count] @ basis.T


def _scatter_times(basis: np.ndarray, mean: np.ndarray, values: Any) -> np.ndarray:
    """Some centred rows' X'X times the basis. Sparse ones stay sparse."""
    if is_sparse(values):
        scores = values @ basis - mean @ basis
        return values.T @ scores - np.outer(mean, scores.sum(axis=0))
    centred = values - mean
    return centred.T @ (centred @ basis)
