"""Coarse descriptions of an image's parts, by which a crop finds its original."""

from functools import cache
from itertools import product

import numpy as np

from veclearn.neighbours import unit

SIDE = 96  # pixels of the grey square that stands for an image
MOST_CUT = 0.5  # of a side


class Windows:
    """Crops on a grid, from the whole image to the least likely. Each is described by its lowest
    cosine terms, as a perceptual hash describes a whole image."""

    def __init__(self, step: float, terms: int, most_cut: float, most_skew: float) -> None:
        cuts = np.arange(0, most_cut + step / 2, step)
        spans = np.array(
            [(a, 1 - b) for a, b in product(cuts, cuts) if a + b < most_cut + step / 2]
        )
        sizes, offsets = spans[:, 1] - spans[:, 0], np.abs(spans.sum(axis=1) - 1)
        down, across = np.divmod(np.arange(len(spans) ** 2), len(spans))
        skews = np.abs(sizes[down] - sizes[across])
        is_likely = (skews < most_skew + step / 2) | (np.maximum(sizes[down], sizes[across]) == 1)
        oddness = 2 - sizes[down] - sizes[across] + 2 * (skews + offsets[down] + offsets[across])
        order = np.flatnonzero(is_likely)[np.argsort(oddness[is_likely], kind="stable")]
        self.down, self.across = down[order], across[order]
        self.boxes = np.hstack([spans[self.down], spans[self.across]])  # top, bottom, left, right

        edges = np.arange(SIDE + 1) / SIDE
        inside = np.clip((edges - spans[:, :1]) / sizes[:, None], 0, 1)[:, None]
        frequencies = np.arange(terms)[:, None]
        # Of each cosine, up to each pixel's edge.
        integrals = inside * np.sinc(frequencies * inside)
        self.cosines = np.diff(integrals).astype(np.float32)  # (spans, terms, SIDE)
        # Photos' terms fall with their frequency, and the lowest few would drown the others.
        self.weights = np.hypot(frequencies, frequencies.T).ravel().astype(np.float32)

    def describe(self, square: np.ndarray, count: int | None = None) -> np.ndarray:
        """(windows, terms squared), each of length 1, for the first `count` windows."""
        spans, places = np.unique([self.down[:count], self.across[:count]], return_inverse=True)
        cosines = self.cosines[spans].reshape(-1, SIDE)
        # Every pair of spans in one product is quicker than a small product for each window.
        every = cosines @ (square - np.float32(square.mean())) @ cosines.T
        down, across = places.reshape(2, -1)
        found = every.reshape(len(spans), -1, len(spans), self.cosines.shape[1])[down, :, across]
        return unit(found.reshape(len(found), -1) * self.weights)


@cache
def coarse() -> Windows:
    """For finding candidates among all the images."""
    return Windows(0.1, 7, 0.4, 0.1)


@cache
def fine() -> Windows:
    """For the first guess at where one image lies in another."""
    return Windows(0.0625, 8, MOST_CUT, 0.125)
