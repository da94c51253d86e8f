"""Two-dimensional places for codes of any length."""

import numpy as np

from veclearn.models.rows.pca import principal_scores
from veclearn.neighbours import Neighbours

NEIGHBOURS = 12
FEWEST = 30  # items that have a neighbourhood to speak of


def places(points: np.ndarray) -> np.ndarray:
    """Codes of two numbers are their own places. Longer ones are laid out by their neighbours."""
    n, dim = points.shape
    if dim <= 2 or n < 3:
        return np.column_stack([points, np.zeros(n)])[:, :2]
    axes = principal_scores(points, min(50, n, dim))
    if n < FEWEST:
        return axes[:, :2]
    from veclearn.kernels.layout import PUSHES, relax

    _, near = Neighbours(points if dim <= 128 else axes).own_neighbours(min(NEIGHBOURS, n // 4))
    rng = np.random.default_rng(0)
    found = axes[:, :2] * (4 / (axes[:, 0].std() or 1)) + rng.normal(0, 0.01, (n, 2))
    passes = int(np.clip(1e8 / near.size, 60, 300))
    for done in range(passes):
        # Each pass takes a fresh order, and a random half of the edges.
        edges = rng.integers(near.size, size=near.size // 2)
        negatives = rng.integers(n, size=len(edges) + PUSHES)
        relax(found, edges // near.shape[1], near.ravel()[edges], negatives, 1 - done / passes)
    return found
