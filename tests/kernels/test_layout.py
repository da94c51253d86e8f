"""The graph layout kernel against plain NumPy."""

import numpy as np

from veclearn.kernels import layout


def test_layout_steps_match_numpy():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(9, 2))
    heads, tails = np.array([[0, 3, 5], [1, 0, 8]])
    negatives = rng.integers(9, size=8)
    twin = places.copy()
    for edge, (i, j) in enumerate(zip(heads, tails, strict=True)):
        pull = 0.1 * (twin[i] - twin[j]) / (1 + np.sum((twin[i] - twin[j]) ** 2))
        moved, twin[j] = twin[i] - pull, twin[j] + pull
        for other in negatives[edge : edge + layout.PUSHES]:
            square = np.sum((moved - twin[other]) ** 2)
            push = 3 * 0.1 / ((layout.SOFTENING + square) * (1 + square))
            moved = moved + push * (moved - twin[other])
        twin[i] = moved
    layout.relax(places, heads, tails, negatives, 0.1, 3.0)
    np.testing.assert_allclose(places, twin)
