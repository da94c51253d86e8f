"""Which rows an autoencoder should keep near each other."""

from collections.abc import Sequence

import numpy as np

from veclearn.models.rows.edges import edge_features
from veclearn.models.rows.pca import PCA
from veclearn.neighbours import Neighbours

NEIGHBOURS = 10
DIM = 48
# Deviations from black to white, roughly. Edges have unit length,
# so colours then weigh as much.
CONTRAST = 4


def likeness_points(
    values: np.ndarray,
    sample: np.ndarray,
    mean: np.ndarray,
    unit: float,
    shape: Sequence[int] | None,
) -> np.ndarray:
    """Short vectors that are near where rows are alike. Images are judged by their edges.

    `values` are rows less `mean`, and `sample` is some of them in units of `unit`.
    """
    offset, step = (mean / unit).astype(np.float32), 1 + 2**18 // values.shape[1]

    def described(centred: np.ndarray) -> np.ndarray:
        if shape is None or min(shape[:2]) < 16:
            return centred
        return edge_features((centred + offset).reshape(-1, *shape).astype(np.float32) / CONTRAST)

    starts = range(0, min(len(sample), 4000), step)
    sample = np.concatenate([described(sample[i : i + step]) for i in starts])
    reduce = PCA(min(DIM, *sample.shape)).fit(sample)
    blocks = (np.nan_to_num(values[i : i + step]) for i in range(0, len(values), step))
    return np.concatenate([reduce.encode_rows(described(b / np.float32(unit))) for b in blocks])


def nearest_trained(points: np.ndarray, trained: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Each row's nearest rows among those that are trained on."""
    k = min(NEIGHBOURS, len(trained) - 1, 2 + len(trained) // 20)
    found = np.empty((len(points), k), np.int64)
    index = Neighbours(points[trained])
    found[trained] = trained[index.own_neighbours(k)[1]]
    if len(held_out):
        found[held_out] = trained[index.search(points[held_out], k)[1]]
    return found
