"""A partition into exactly so many groups."""

import numpy as np

from veclearn.machine import side_by_side, thread_count
from veclearn.neighbours import centres_of
from veclearn.tasks.cluster.choice import quality
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.cluster.kmeans import group
from veclearn.tasks.cluster.partitions import (
    count_of,
    squared_distances,
    squared_lengths,
    without_gaps,
)

LEVELS_TRIED = 4
SMALL_CUT = 0.01  # of a random partition's, below which a cleaner cut is hardly better
MOST_MERGED = 1000  # groups, since merging takes the cube of their number


def counted_groups(graph: Graph, count: int) -> np.ndarray:
    """The best of k-means and of the levels that are just fine enough, merged down to the count."""
    ways = [_merged_levels, _by_kmeans] if count <= MOST_MERGED else [_by_kmeans]
    # Side by side, since the search for levels tries one after another.
    with side_by_side(lambda way: way(graph, count), ways, thread_count(None)) as found:
        candidates = [labels for own in found for labels in own]
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda labels: _score(graph, labels))


def _merged_levels(graph: Graph, count: int) -> list[np.ndarray]:
    levels = graph.levels_with(count, LEVELS_TRIED)
    return [_merged(graph.points, own, count) for own in levels if count_of(own) <= MOST_MERGED]


def _by_kmeans(graph: Graph, count: int) -> list[np.ndarray]:
    return [_completed(graph.points, group(graph.points, count).labels, count)]


def _score(graph: Graph, labels: np.ndarray) -> float:
    """k-means aims at what the silhouette measures, and gets it by cutting through dense places."""
    return quality(graph, labels) / (graph.cut(labels) / graph.chance_cut(labels) + SMALL_CUT)


def _merged(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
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


def _completed(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Where k-means left groups empty, the points farthest from their centres fill them."""
    distances = squared_lengths(points - centres_of(points, labels)[labels])
    distances[np.unique(labels, return_index=True)[1]] = -1  # one member of each group stays
    new = np.arange(count_of(labels), count)
    labels = labels.copy()
    labels[np.argsort(-distances, kind="stable")[: len(new)]] = new
    return labels
