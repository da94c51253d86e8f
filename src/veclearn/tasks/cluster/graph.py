"""A graph of nearest neighbours, and its communities from fine to coarse."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
from scipy import sparse

from veclearn.machine import Threads, thread_count
from veclearn.neighbours import Neighbours, closeness, closeness_matrix
from veclearn.tasks.cluster.partitions import count_of

NEIGHBOURS = 15
FINEST, COARSEST = 32.0, 1e-3  # resolutions; plain modularity has 1
STRAY = 5  # times as far from its neighbours as they are from theirs


class Graph:
    def __init__(self, points: np.ndarray, step: float = 2**0.5) -> None:
        """Of two points or more. `step` is the ratio of one level's resolution to the next's."""
        # Among few points, a small group would have most of its neighbours outside it.
        k = int(np.clip(len(points) ** 0.5 + 1, 2, NEIGHBOURS))
        squares, rows = Neighbours(points).own_neighbours(k)
        weights = closeness_matrix(squares, rows)
        self.weights = sparse.csr_array(weights + weights.T)
        self._near, self._closeness = rows, closeness(squares)
        self.points = _with_strays_moved(points, squares[:, -1], rows)
        self.degrees = self.weights.sum(axis=1)
        self._resolutions = [FINEST]
        while self._resolutions[-1] > COARSEST:
            self._resolutions.append(self._resolutions[-1] / step)
        self._levels: dict[int, np.ndarray] = {}

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """Communities from fine to coarse, until no edge is left between them."""
        levels = []
        with Threads(thread_count(None)) as threads:
            for labels in threads.map(self._level, range(len(self._resolutions))):
                levels.append(labels)
                if not self.cut(labels):
                    break
        return levels

    def levels_with(self, count: int, most: int) -> list[np.ndarray]:
        """The coarsest few of the `levels` that have at least `count` groups."""

        def is_too_coarse(number: int) -> bool:
            labels = self._level(number)
            return count_of(labels) < count or not self.cut(labels)

        last = bisect_left(range(len(self._resolutions) - 1), True, key=is_too_coarse)
        with Threads(thread_count(None)) as threads:
            levels = list(threads.map(self._level, range(max(last - most, 0), last + 1)))
        return [labels for labels in levels if count_of(labels) >= count][-most:]

    def _level(self, number: int) -> np.ndarray:
        from veclearn.tasks.cluster.louvain import Edges, louvain  # which loads Numba

        if number not in self._levels:
            price = self._resolutions[number] / self.degrees.sum()
            self._levels[number] = louvain(
                Edges.of(self.weights), self.degrees, price, np.random.default_rng(0)
            )
        return self._levels[number]

    def cut(self, labels: np.ndarray) -> float:
        """The share of the edges' weight that lies between groups."""
        labels = labels.astype(np.min_scalar_type(labels.max()))  # which stay in cache
        crosses = labels[:, None] != labels.take(self._near)
        return float(2 * np.einsum("ij,ij", self._closeness, crosses) / self.degrees.sum())

    def chance_cut(self, labels: np.ndarray) -> float:
        """The `cut` of random groups of these sizes."""
        masses = np.bincount(labels, self.degrees)
        return float(1 - np.sum((masses / masses.sum()) ** 2))


def _with_strays_moved(points: np.ndarray, reaches: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One wild value would set its group's centre and spread, so it joins its neighbours.

    `reaches` are the squared distances to the farthest of the neighbours, which are `rows`.
    """
    strays = reaches > STRAY**2 * np.median(reaches[rows], axis=1)
    moved = points.copy()
    moved[strays] = np.median(points[rows[strays]], axis=1)
    return moved
