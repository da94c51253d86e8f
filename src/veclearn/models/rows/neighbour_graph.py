"""Which rows an autoencoder should keep near each other."""

import numpy as np

from veclearn.models.rows.pca import PCA
from veclearn.neighbours import Neighbours

NEIGHBOURS = 10
DIM = 48  # principal components that rows are compared by; later ones are mostly noise


def principal_points(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Short vectors for centred rows, along the axes of a sample of them."""
    reduce, step = PCA(min(DIM, *sample.shape)).fit(sample), 1 + 2**18 // values.shape[1]
    blocks = (np.nan_to_num(values[i : i + step]) for i in range(0, len(values), step))
    return np.concatenate([block @ reduce.components_.T for block in blocks])


def nearest_trained(points: np.ndarray, trained: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Each row's nearest rows among those that are trained on."""
    k = min(NEIGHBOURS, len(trained) - 1, 2 + len(trained) // 20)
    found = np.empty((len(points), k), np.int64)
    index = Neighbours(points[trained])
    found[trained] = trained[index.own_neighbours(k)[1]]
    if len(held_out):
        found[held_out] = trained[index.search(points[held_out], k)[1]]
    return found
