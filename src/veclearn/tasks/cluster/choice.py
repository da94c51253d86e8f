"""Which of a graph's partitions to take, and whether it has groups at all."""

from collections.abc import Iterator

import numpy as np

from veclearn.algebra import principal_axes
from veclearn.neighbours import centres_of
from veclearn.tasks.cluster.graph import Graph
from veclearn.tasks.cluster.partitions import (
    MOST_MERGED,
    count_of,
    members,
    merged,
    squared_distances,
    squared_lengths,
    without_gaps,
)

JUDGED = 5000  # points, whose mean silhouette is that of all within about 0.002
COMPARED = 2000  # points, with a cloud that has no groups
CLEARER = 0.65  # groups have at most this share of the edges between them that the cloud's have
SLACK = 0.5  # of one point's edges, is added to both, since among few points one edge is luck
FLAT_SPLIT = 0.75  # of an even spread's variance lies between its halves, and less of one peak's
THRIFT = 0.125  # twice as many groups must be 2 ** THRIFT times as good
SMALL_GROUP = 20  # points; groups of this mean size must be twice as good as large ones
NEARLY, HARDLY_MORE = 0.9, 1.15
LARGE_PART = 0.2  # of the points
MANY_GROUPS = 100  # beyond which they compete with their unions into these few
BROAD_COUNTS = (24, 16, 12, 8, 6, 5, 4, 3, 2)


def natural_groups(graph: Graph, is_cosine: bool) -> np.ndarray:
    """The best of the graph's levels, or one group if none stand apart."""
    levels = [labels for labels in graph.levels if count_of(labels) > 1]
    if not levels or (graph.cut(levels[-1]) > 0 and not has_groups(graph.points)):
        return np.zeros(len(graph.points), int)
    best = _best_level(graph, levels)
    if MANY_GROUPS < count_of(best) <= MOST_MERGED and not is_cosine:  # texts have so many topics
        best = _best_level(graph, [best, *_broader(graph.points, best)])
    return _with_clouds_whole(graph.points, best, levels[-1])


def _broader(points: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Categories break a table's graph into islands, and its levels cannot see which lie close."""
    for count in BROAD_COUNTS:
        labels = merged(points, labels, count)
        yield labels


def _best_level(graph: Graph, levels: list[np.ndarray]) -> np.ndarray:
    """By quality, with a handicap for many groups and for small ones."""
    qualities = np.array([quality(graph, labels) for labels in levels])
    counts = np.array([count_of(labels) for labels in levels])
    scores = qualities / counts**THRIFT / (1 + SMALL_GROUP * counts / len(graph.points))
    best = int(scores.argmax())
    # Two topics in one group are a worse mistake than one topic in two. So a finer level that
    # scores nearly as well is taken, if only the handicap holds it back or it cuts hardly more.
    chosen = levels[best]
    for finer in np.flatnonzero(scores[:best] >= NEARLY * scores[best])[::-1].tolist():
        is_as_clean = graph.cut(levels[finer]) <= HARDLY_MORE * graph.cut(chosen)
        if is_as_clean or qualities[finer] >= qualities[best]:
            chosen = levels[finer]
    return chosen


def _with_clouds_whole(points: np.ndarray, labels: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Modularity would sooner cut up a large part without groups than have it dominate."""
    homes = (members(labels) @ members(parts).T).argmax(axis=1)
    for part in np.flatnonzero(np.bincount(parts) >= LARGE_PART * len(parts)):
        pieces = np.flatnonzero(homes == part)
        inside = np.isin(labels, pieces)
        if len(pieces) > 1 and not has_groups(points[inside]):
            labels = np.where(inside, pieces[0], labels)
    return without_gaps(labels)


def has_groups(points: np.ndarray) -> bool:
    """Whether they part more cleanly than a Gaussian cloud of the same shape does.

    The points must be in no telling order, as only the first are looked at.
    """
    some = points[:COMPARED]
    variances, axes = principal_axes(some - some.mean(axis=0))
    if _has_two_peaks(some @ axes[:, 0]):
        return True
    cloud = np.random.default_rng(0).normal(size=some.shape) * np.sqrt(variances)
    chances, cuts = _cuts(Graph(some, step=2))
    cloud_chances, cloud_cuts = _cuts(Graph(cloud, step=2))
    if not len(cloud_cuts):
        return len(cuts) > 0
    expected = chances * np.interp(chances, cloud_chances, cloud_cuts / cloud_chances)
    slack = SLACK / len(some)
    return bool(np.any(cuts + slack < CLEARER * (expected + slack)))


def _has_two_peaks(places: np.ndarray) -> bool:
    """In one or two dimensions any cut crosses few edges, so a shallow valley hardly shows."""
    n, places = len(places), np.sort(places.astype(float) - places.mean())
    left = np.arange(1, n)
    between = np.cumsum(places)[:-1] ** 2 * n / (left * (n - left))
    luck = 0.6 / n**0.5  # about three standard errors
    return bool(between.max() > (FLAT_SPLIT + luck) * np.sum(places**2))


def _cuts(graph: Graph) -> np.ndarray:
    """The `chance_cut` and the `cut` of each level that has several groups, coarsest first."""
    pairs = [(graph.chance_cut(own), graph.cut(own)) for own in graph.levels if count_of(own) > 1]
    return np.reshape(sorted(pairs), (-1, 2)).T


def quality(graph: Graph, labels: np.ndarray) -> float:
    """Silhouette times modularity.

    The first asks for compact groups that lie apart, but is content with two halves. The second
    asks for many groups with few edges between them, but cuts up any large one.
    """
    modularity = graph.chance_cut(labels) - graph.cut(labels)
    return max(modularity, 0) * silhouette(graph.points, labels)


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """With root mean square distances to a group's members, which its centre and spread give."""
    if count_of(labels) == 1:
        return 0.0
    sizes, centres = np.bincount(labels), centres_of(points, labels)
    spreads = np.bincount(labels, squared_lengths(points - centres[labels])) / sizes
    step = 1 + len(points) // JUDGED
    squares = squared_distances(points[::step].astype(float), centres.astype(float)) + spreads
    rows, own = np.arange(len(squares)), labels[::step]
    inside = np.sqrt(squares[rows, own] * sizes[own] / np.maximum(sizes[own] - 1, 1))
    squares[rows, own] = np.inf
    outside = np.sqrt(squares.min(axis=1))
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-30)
    return float(np.mean(scores * (sizes[own] > 1)))
