"""A partition into exactly so many groups."""

import numpy as np

from veclearn.machine import side_by_side, thread_count
from veclearn.neighbours import centres_of
from veclearn.tasks.cluster.choice import quality
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.cluster.kmeans import group
from veclearn.tasks.cluster.partitions import MOST_MERGED, count_of, merged, squared_lengths

LEVELS_TRIED = 4
SMALL_CUT = 0.01  # of a random partition's, below which a cleaner cut is hardly better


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
    return [merged(graph.points, own, count) for own in levels if count_of(own) <= MOST_MERGED]


def _by_kmeans(graph: Graph, count: int) -> list[np.ndarray]:
    return [_completed(graph.points, group(graph.points, count).labels, count)]


def _score(graph: Graph, labels: np.ndarray) -> float:
    """k-means aims at what the silhouette measures, and gets it by cutting through dense places."""
    return quality(graph, labels) / (graph.cut(labels) / graph.chance_cut(labels) + SMALL_CUT)


def _completed(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Where k-means left groups empty, the points farthest from their centres fill them."""
    distances = squared_lengths(points - centres_of(points, labels)[labels])
    distances[np.unique(labels, return_index=True)[1]] = -1  # one member of each group stays
    new = np.arange(count_of(labels), count)
    labels = labels.copy()
    labels[np.argsort(-distances, kind="stable")[: len(new)]] = new
    return labels
