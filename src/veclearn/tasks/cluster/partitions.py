"""Small sums over a partition: an array with each item's group, numbered from 0."""

import numpy as np
from scipy import sparse

from veclearn.neighbours import centres_of

NO_GROUP = -1
MOST_MERGED = 1000  # groups, since merging takes the cube of their number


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


def merged(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Ward's method: join the two groups whose union adds least to the sum of squares."""
    sizes, centres = np.bincount(labels).astype(float), centres_of(points, labels).astype(float)
    costs = squared_distances(centres, centres) / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    homes = np.arange(len(sizes))
    for _ in range(len(sizes) - count):
        kept, gone = divmod(int(costs.argmin()), len(sizes))
        # The update of Lance and Williams, which leaves infinite costs infinite.
        joined = (sizes[kept] + sizes) * costs[kept] + (sizes[gone] + sizes) * costs[gone]
        joined = (joined - sizes * costs[kept, gone]) / (sizes[kept] + sizes[gone] + sizes)
        costs[kept], costs[:, kept] = joined, joined
        costs[gone], costs[:, gone] = np.inf, np.inf
        sizes[kept] += sizes[gone]
        homes[homes == gone] = kept
    return without_gaps(homes[labels])
