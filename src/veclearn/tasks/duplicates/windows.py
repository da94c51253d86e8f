"""Coarse descriptions of an image's parts, by which a crop finds its original."""

from functools import cache
from itertools import product

import numpy as np

SIDE = 96  # pixels of the grey square that stands for an image
MOST_CUT = 0.5  # of a side


class Windows:
    """Crops on a grid, from the whole image to the least likely. Each is described by its lowest
    cosine terms, as a perceptual hash describes a whole image."""

    def __init__(
        self, step: float, terms: int, most_cut: float, most_skew: float, most: int | None
    ) -> None:
        cuts = np.arange(0, most_cut + step / 2, step)
        spans = np.array(
            [(a, 1 - b) for a, b in product(cuts, cuts) if a + b < most_cut + step / 2]
        )
        sizes, offsets = spans[:, 1] - spans[:, 0], np.abs(spans.sum(axis=1) - 1)
        down, across = np.divmod(np.arange(len(spans) ** 2), len(spans))
        skews = np.abs(sizes[down] - sizes[across])
        is_likely = (skews < most_skew + step / 2) | (np.maximum(sizes[down], sizes[across]) == 1)
        oddness = 2 - sizes[down] - sizes[across] + 2 * (skews + offsets[down] + offsets[across])
        order = np.flatnonzero(is_likely)[np.argsort(oddness[is_likely], kind="stable")][:most]
        down, across = down[order], across[order]
        self.boxes = np.hstack([spans[down], spans[across]])  # top, bottom, left, right

        used, places = np.unique([down, across], return_inverse=True)
        down, across = places.reshape(2, -1, 1)
        # Where each window's lines of terms lie, among those of every pair of spans.
        self._lines = ((down * terms + np.arange(terms)) * len(used) + across).ravel()

        edges = np.arange(SIDE + 1) / SIDE
        inside = np.clip((edges - spans[used, :1]) / sizes[used, None], 0, 1)[:, None]
        frequencies = np.arange(terms)[:, None]
        # Of each cosine, up to each pixel's edge.
        integrals = inside * np.sinc(frequencies * inside)
        self._terms, self._cosines = terms, np.diff(integrals).astype(np.float32).reshape(-1, SIDE)
        # Photos' terms fall with their frequency, and the lowest few would drown the others.
        self.weights = np.hypot(frequencies, frequencies.T).ravel().astype(np.float32)

    def describe(self, square: np.ndarray) -> np.ndarray:
        """(windows, terms squared), each of length 1."""
        # Every pair of spans in one product is quicker than a small product for each window.
        every = self._cosines @ (square - np.float32(square.mean())) @ self._cosines.T
        found = every.reshape(-1, self._terms).take(self._lines, axis=0)
        found = found.reshape(len(self.boxes), -1)
        found *= self.weights
        found *= 1 / np.sqrt(np.vecdot(found, found) + 1e-30)[:, None]
        return found


def coarse(most: int | None = None) -> Windows:
    """For finding candidates among all the images."""
    return Windows(0.1, 7, 0.4, 0.1, most)


@cache
def fine(most: int | None = None) -> Windows:
    """For the first guess at where one image lies in another."""
    return Windows(0.0625, 8, MOST_CUT, 0.125, most)
