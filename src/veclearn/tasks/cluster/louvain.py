"""A graph's communities, by the Louvain method."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from veclearn.kernels.communities import join_groups, move_nodes
from veclearn.tasks.cluster.partitions import count_of, without_gaps

MOST_PASSES = 20
SETTLED = 500  # nodes have settled when fewer than one in this many move
NODE = np.uint32  # without a sign, which Numba would test at each use as an index


class Edges(NamedTuple):
    """A symmetric graph without loops, as the kernels take it."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls(matrix.indptr.astype(NODE), matrix.indices.astype(NODE), matrix.data)

    def between(self, labels: np.ndarray) -> "Edges":
        """The graph whose nodes are the groups."""
        starts = np.zeros(count_of(labels) + 1, NODE)
        ends, weights = np.empty_like(self.ends), np.empty_like(self.weights)
        by_group = np.argsort(labels, kind="stable")
        join_groups(*self, labels.astype(NODE), by_group, *self.scratch(), starts, ends, weights)
        return Edges(starts, ends[: starts[-1]], weights[: starts[-1]])

    def scratch(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(self.starts)), np.empty(len(self.starts), NODE)


def louvain(edges: Edges, masses: np.ndarray, price: float, rng: np.random.Generator) -> np.ndarray:
    """Nodes gather in groups, those gather in turn, and then the nodes may move once more."""
    labels = _settled(edges, masses, price, np.arange(len(masses)), rng)
    if count_of(labels) == len(labels):
        return labels
    gathered = louvain(edges.between(labels), np.bincount(labels, masses), price, rng)
    return _settled(edges, masses, price, gathered[labels], rng)


def _settled(
    edges: Edges, masses: np.ndarray, price: float, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    n, labels, scratch = len(labels), labels.astype(NODE), edges.scratch()
    order, totals = rng.permutation(n).astype(NODE), np.bincount(labels, masses, n)
    for _ in range(MOST_PASSES):
        if move_nodes(*edges, masses, price, order, labels, totals, *scratch) <= n // SETTLED:
            break
    return without_gaps(labels)
