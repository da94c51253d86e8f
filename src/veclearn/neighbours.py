"""Nearest-neighbour search and graphs."""

from typing import Any

import numpy as np
from scipy import sparse

EXACT_PAIRS = 4e8  # past this many distances the search is approximate
PROBED_CELLS = 16


def nearest(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and rows of each query's k nearest points, nearest first."""
    return _search(points, queries, k, approximate=False)


def _search(
    points: np.ndarray, queries: np.ndarray, k: int, approximate: bool
) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    # Distances are taken in float32, so the points are first brought to the origin and to unit
    # size.
    sample = points[:: 1 + len(points) // 4096]
    centre = sample.mean(axis=0, dtype=float)
    size = float(np.abs(sample - centre).max()) or 1.0

    def prepared(rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.clip((rows - centre) / size, -1e15, 1e15), np.float32)

    dim, k = points.shape[1], min(k, len(points))
    index: Any = faiss.IndexFlatL2(dim)
    if approximate:
        cells = int(2 * len(points) ** 0.5)
        index = faiss.IndexIVFFlat(index, dim, cells)
        index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 8, 1, PROBED_CELLS
        index.train(
            prepared(points[np.random.default_rng(0).permutation(len(points))[: 40 * cells]])
        )
    for start in range(0, len(points), 2**16):
        index.add(prepared(points[start : start + 2**16]))
    step = 2**12 if approximate else max(64, int(2e10 / points.size))  # short enough for Ctrl-C
    found = [index.search(prepared(queries[i : i + step]), k) for i in range(0, len(queries), step)]
    distances, rows = map(np.concatenate, zip(*found, strict=True))
    lacking = rows < 0  # the probed cells held fewer than k points
    distances = np.where(lacking, distances[:, :1], distances)
    rows = np.where(lacking, rows[:, :1], rows)
    return np.maximum(distances, 0).astype(float) * size**2, rows


def own_neighbours(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest`, from each point to the others."""
    k = min(k, len(points) - 1)
    distances, rows = _search(points, points, k + 1, len(points) ** 2 > EXACT_PAIRS)
    own = rows == np.arange(len(points))[:, None]
    others = np.ones_like(own)
    others[np.arange(len(points)), np.where(own.any(axis=1), own.argmax(axis=1), k)] = False
    return distances[others].reshape(len(points), k), rows[others].reshape(len(points), k)


def closeness(distances: np.ndarray) -> np.ndarray:
    """Gaussian weights whose width follows each row's farthest neighbour."""
    return np.exp(-4 * distances / np.maximum(distances[:, -1:], 1e-300))


def graph(points: np.ndarray, k: int) -> sparse.csr_array:
    """A symmetric matrix of `closeness` between each point and its k nearest."""
    distances, rows = own_neighbours(points, k)
    n, k = rows.shape
    weights = sparse.csr_array(
        (closeness(distances).ravel(), rows.ravel(), np.arange(n + 1) * k), (n, n)
    )
    return sparse.csr_array((weights + weights.T) / 2)
