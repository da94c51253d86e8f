"""A graph of nearest neighbours, and its communities by the Louvain method."""

from functools import cached_property

import numpy as np
from scipy import sparse

from veclearn.machine import Threads, thread_count
from veclearn.neighbours import Neighbours, closeness_matrix
from veclearn.tasks.cluster.partitions import count_of, members, without_gaps

NEIGHBOURS = 15
FINEST, COARSEST = 32.0, 1e-3  # resolutions; plain modularity has 1
STRAY = 5  # times as far from its neighbours as they are from theirs
MOST_PASSES = 20
SETTLED = 500  # nodes have settled when fewer than one in this many move


class Graph:
    def __init__(self, points: np.ndarray, step: float = 2**0.5) -> None:
        """Of two points or more. `step` is the ratio of one level's resolution to the next's."""
        self.step = step
        # Among few points, a small group would have most of its neighbours outside it.
        k = int(np.clip(len(points) ** 0.5 + 1, 2, NEIGHBOURS))
        squares, rows = Neighbours(points).own_neighbours(k)
        weights = closeness_matrix(squares, rows)
        self.weights = sparse.csr_array(weights + weights.T)
        self.points = _with_strays_moved(points, squares[:, -1], rows)
        self.degrees = self.weights.sum(axis=1)

    def communities(self, resolution: float) -> np.ndarray:
        """A higher resolution gives more and smaller ones."""
        price = resolution / self.degrees.sum()
        return _louvain(self.weights, self.degrees, price, np.random.default_rng(0))

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """Communities from fine to coarse, until no edge is left between them."""
        resolutions, levels = [FINEST], []
        while resolutions[-1] > COARSEST:
            resolutions.append(resolutions[-1] / self.step)
        with Threads(thread_count(None)) as threads:
            for labels in threads.map(self.communities, resolutions):
                levels.append(labels)
                if not self.cut(labels):
                    break
        return levels

    def cut(self, labels: np.ndarray) -> float:
        """The share of the edges' weight that lies between groups."""
        heads, tails = self._edges.coords
        return float(self._edges.data[labels[heads] != labels[tails]].sum() / self.degrees.sum())

    def chance_cut(self, labels: np.ndarray) -> float:
        """The `cut` of random groups of these sizes."""
        masses = np.bincount(labels, self.degrees)
        return float(1 - np.sum((masses / masses.sum()) ** 2))

    @cached_property
    def _edges(self) -> sparse.coo_array:
        return self.weights.tocoo()


def _with_strays_moved(points: np.ndarray, reaches: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One wild value would set its group's centre and spread, so it joins its neighbours.

    `reaches` are the squared distances to the farthest of the neighbours, which are `rows`.
    """
    strays = reaches > STRAY**2 * np.median(reaches[rows], axis=1)
    moved = points.copy()
    moved[strays] = np.median(points[rows[strays]], axis=1)
    return moved


def _between_groups(weights: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """The graph whose nodes are the groups."""
    groups = members(labels)
    return sparse.csr_array(groups @ weights @ groups.T)


def _louvain(
    weights: sparse.csr_array, masses: np.ndarray, price: float, rng: np.random.Generator
) -> np.ndarray:
    """Nodes gather in groups, those gather in turn, and then the nodes may move once more."""
    labels = _settled(weights, masses, price, np.arange(len(masses)), rng)
    if count_of(labels) == len(labels):
        return labels
    gathered = _louvain(_between_groups(weights, labels), np.bincount(labels, masses), price, rng)
    return _settled(weights, masses, price, gathered[labels], rng)


def _settled(
    weights: sparse.csr_array,
    masses: np.ndarray,
    price: float,
    labels: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    from veclearn.kernels.communities import move_nodes

    n = len(labels)
    edges = weights.indptr.astype(np.int64), weights.indices.astype(np.int64), weights.data
    order, totals, scratch = rng.permutation(n), np.bincount(labels, masses, n), np.zeros(n)
    for _ in range(MOST_PASSES):
        if move_nodes(*edges, masses, price, order, labels, totals, scratch) <= n // SETTLED:
            break
    return without_gaps(labels)
