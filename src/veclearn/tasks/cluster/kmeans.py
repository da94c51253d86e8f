"""k-means. scikit-learn's takes longer to import than this takes to run on most inputs."""

from dataclasses import dataclass

import numpy as np

from veclearn.neighbours import centres_of, lloyd, nearest_centres
from veclearn.tasks.cluster.partitions import (
    by_distance,
    largest_first,
    squared_distances,
    squared_lengths,
    without_gaps,
)

STARTS, LITTLE_WORK = 4, 1e6  # the best of several is taken, under so many points times groups
MOST_ROUNDS = 100
SEEDING_POINTS = 8192  # or three to a group, among which the first centres are chosen


@dataclass(frozen=True)
class Groups:
    labels: np.ndarray  # from 0, the largest group first
    typical: list[np.ndarray]  # each group's rows, from its centre outwards


def group(points: np.ndarray, count: int) -> Groups:
    """Duplicate points can make fewer groups."""
    points = points - points.mean(axis=0, dtype=float)
    points = (points / (np.abs(points).max() or 1)).astype(np.float32)
    rng, tried = np.random.default_rng(0), []
    for _ in range(STARTS if len(points) * count < LITTLE_WORK else 1):
        centres = lloyd(points, _seeds(points, count, rng), MOST_ROUNDS)
        labels = without_gaps(nearest_centres(points, centres))
        tried.append((labels, squared_lengths(points - centres_of(points, labels)[labels])))
    labels, distances = min(tried, key=lambda found: found[1].sum())
    labels = largest_first(labels)
    return Groups(labels, by_distance(labels, distances))


def _seeds(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: each is the best of a few points, drawn by their distances to the rest."""
    points = points[rng.permutation(len(points))[: max(SEEDING_POINTS, 3 * count)]]
    chosen, draws = [0], 2 + int(np.log(count))
    distances, lengths = squared_distances(points[:1], points)[0], squared_lengths(points)
    for _ in range(count - 1):
        sums = np.cumsum(distances, dtype=float)
        drawn = np.searchsorted(sums, rng.random(draws) * sums[-1])
        after = -2 * points[drawn] @ points.T + lengths + lengths[drawn, None]
        np.clip(after, 0, distances, out=after)
        best = after.sum(axis=1).argmin()
        chosen.append(drawn[best])
        distances = after[best]
    return points[chosen]
