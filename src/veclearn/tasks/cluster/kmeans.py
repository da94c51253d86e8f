"""k-means."""

import warnings
from dataclasses import dataclass

import numpy as np

from veclearn.tasks.cluster.partitions import by_distance, largest_first


@dataclass(frozen=True)
class Groups:
    labels: np.ndarray  # from 0, the largest group first
    typical: list[np.ndarray]  # each group's rows, from its centre outwards


def group(points: np.ndarray, count: int) -> Groups:
    """Duplicate points can make fewer groups."""
    from sklearn.cluster import KMeans, MiniBatchKMeans
    from sklearn.exceptions import ConvergenceWarning

    work = len(points) * count
    method = (
        KMeans(count, n_init=4 if work < 1e6 else 1, random_state=0)
        if work < 2e7
        else MiniBatchKMeans(count, batch_size=4096, random_state=0)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of duplicate rows
        found = method.fit_predict(points)
    labels = largest_first(found)
    distances = np.linalg.norm(points - method.cluster_centers_[found], axis=1)
    return Groups(labels, by_distance(labels, distances))
