"""Small sums over a partition: an array with each item's group, numbered from 0."""

import numpy as np
from scipy import sparse

NO_GROUP = -1


def count_of(labels: np.ndarray) -> int:
    return int(labels.max()) + 1


def without_gaps(labels: np.ndarray) -> np.ndarray:
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


def largest_first(labels: np.ndarray) -> np.ndarray:
    """Of equally large groups, the one that occurs first leads."""
    _, firsts, places, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((firsts, -sizes)))[places]


def members(labels: np.ndarray, count: int | None = None) -> sparse.csr_array:
    """(groups, items), with a 1 for each member. An item with `NO_GROUP` has none."""
    rows = np.flatnonzero(labels != NO_GROUP)
    shape = count or count_of(labels), len(labels)
    return sparse.csr_array((np.ones(len(rows), np.float32), (labels[rows], rows)), shape)


def by_distance(labels: np.ndarray, distances: np.ndarray) -> list[np.ndarray]:
    """Each group's rows, nearest first."""
    return np.split(np.lexsort((distances, labels)), np.cumsum(np.bincount(labels))[:-1])


def squared_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * others.T)
    distances += squared_lengths(others)
    distances += squared_lengths(points)[:, None]
    return np.maximum(distances, 0, out=distances)
