"""Two-dimensional places for codes of any length."""

import numpy as np

from veclearn.algebra import principal_axes

NEIGHBOURS = 10
# Weak at first, so that groups can form; then strong, which unfolds each and keeps more neighbours.
EARLY_SHARE, LATE_REPULSION = 0.25, 8.0
WIDEST_SOLVED = 1024  # numbers of a code, up to which its covariance is the quick way to a start
FEWEST = 30  # items that have a neighbourhood to speak of


def main_axes(points: np.ndarray) -> np.ndarray:
    """The places along the two directions of most variance."""
    if points.shape[1] <= 2:
        return np.column_stack([points, np.zeros(len(points))])[:, :2]
    from veclearn.models.rows.pca import principal_scores

    if len(points) < 3:
        return points[:, :2]
    return principal_scores(points, 2)


def by_neighbours(points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Places that keep each point by the rows that are `near` it."""
    if (n := len(points)) < FEWEST:
        return main_axes(points)
    from veclearn.kernels.layout import PUSHES, relax

    near, rng = near[:, : n // 4], np.random.default_rng(0)
    sample = points[:: 1 + n // 10_000]
    if points.shape[1] <= WIDEST_SOLVED:
        axes = (points @ principal_axes(sample - sample.mean(axis=0))[1][:, :2]).astype(float)
    else:
        axes = main_axes(points)
    found = (axes - axes.mean(axis=0)) * (4 / (axes[:, 0].std() or 1)) + rng.normal(0, 0.01, (n, 2))
    passes, tails = int(np.clip(1e8 / near.size, 60, 300)), near.ravel()
    for done in range(passes):
        # Each pass takes a fresh order, and a random half of the edges.
        edges = rng.integers(near.size, size=near.size // 2)
        negatives = rng.integers(n, size=len(edges) + PUSHES)
        repulsion = 1.0 if done < EARLY_SHARE * passes else LATE_REPULSION
        relax(found, edges // near.shape[1], tails[edges], negatives, 1 - done / passes, repulsion)
    return found
