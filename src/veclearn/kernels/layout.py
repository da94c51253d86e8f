"""Laying out a neighbour graph in two dimensions."""

import numpy as np

from veclearn.kernels.compile import kernel

PUSHES = 5  # random points that repel a point for each pull
SOFTENING = 0.2  # added to a squared distance, so that the push between near points is bounded


@kernel
def relax(
    places: np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    negatives: np.ndarray,
    rate: float,
    repulsion: float,
) -> None:
    """One pass of UMAP's loss with a Cauchy kernel: each edge pulls, and random points push."""
    for edge in range(len(heads)):
        i, j = heads[edge], tails[edge]
        dx, dy = places[i, 0] - places[j, 0], places[i, 1] - places[j, 1]
        pull = rate / (1 + dx * dx + dy * dy)
        x, y = places[i, 0] - pull * dx, places[i, 1] - pull * dy
        places[j, 0] += pull * dx
        places[j, 1] += pull * dy
        for k in range(edge, edge + PUSHES):
            dx, dy = x - places[negatives[k], 0], y - places[negatives[k], 1]
            square = dx * dx + dy * dy
            push = repulsion * rate / ((SOFTENING + square) * (1 + square))
            x, y = x + push * dx, y + push * dy
        places[i, 0], places[i, 1] = x, y
