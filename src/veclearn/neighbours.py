"""The one nearest-neighbour search, and graphs from it.

A few queries are answered by one scan in NumPy, which needs no copy of the points and no Faiss.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse

Metric = Literal["cosine", "euclidean"]
Found = tuple[np.ndarray, np.ndarray]  # (queries, k) squared distances and rows, nearest first

EXACT_PAIRS = 4e8  # past this many distances a graph is approximate
PROBED_CELLS = 16
_SCORES_AT_ONCE = 2**23
_FARTHEST = 1e15  # whose square still fits in float32


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def top(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores, highest first. Of equal ones the first wins."""
    # The nth best of a prefix is a floor that few other scores reach.
    head = scores[: max(n, 16 * int(len(scores) ** 0.5))]
    places = np.flatnonzero(scores >= np.sort(head)[-min(n, len(head))])
    return places[np.argsort(-scores[places], kind="stable")[:n]]


class Index:
    """Points to search among."""

    def __init__(self, points: np.ndarray, metric: Metric = "euclidean") -> None:
        self.points, self.metric = points, metric

    def __getstate__(self) -> dict[str, Any]:
        return {"points": self.points, "metric": self.metric}

    def cosines(self, queries: np.ndarray, together: int = 1) -> Iterator[np.ndarray]:
        """Every point's cosine, for a multiple of `together` queries at a time."""
        step = together * max(16, _SCORES_AT_ONCE // len(self.points) // together)
        for start in range(0, len(queries), step):
            cosines = unit(queries[start : start + step]) @ self.points.T
            cosines *= self.inverse_norms
            yield cosines

    def surroundings(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Each query's mean squared distance to its k nearest points, for a large k."""
        moved = self._moved(queries)
        distances = self._partial_distances(moved)
        distances.partition(k - 1, axis=1)
        means = distances[:, :k].mean(axis=1) + np.einsum("ij,ij->i", moved, moved, dtype=float)
        return np.maximum(means, 0) * self._size**2

    def centres(self, queries: np.ndarray, k: int) -> np.ndarray:
        """The mean of each query's k nearest points, for a large k."""
        distances = self._partial_distances(self._moved(queries))
        near = distances <= np.partition(distances, k - 1, axis=1)[:, [k - 1]]
        moved = near.astype(np.float32) @ self._moved_points / near.sum(axis=1, keepdims=True)
        return moved * self._size + self._centre

    def _partial_distances(self, moved: np.ndarray) -> np.ndarray:
        """Squared distances to every point, less the query's own squared length."""
        distances = moved @ (-2 * self._moved_points.T)
        distances += self._squares
        return distances

    def nearest_to(
        self, query: np.ndarray, n: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cosines or distances, and the rows, of the n allowed points nearest to one query."""
        if self.metric == "cosine":
            scores = next(self.cosines(query[None]))[0]
        else:  # differences keep the digits that a product would lose
            scores = -np.linalg.norm(self.points - query, axis=1)
        rows = np.flatnonzero(allowed)
        rows = rows[top(scores[rows], n)] if len(rows) else rows
        return (scores[rows] if self.metric == "cosine" else -scores[rows]), rows

    def search(self, queries: np.ndarray, k: int) -> Found:
        """The k nearest points to each of many queries."""
        step = max(64, int(2e10 / self.points.size))  # short enough for Ctrl-C
        return self._search(self._exact, queries, k, step)

    def own_neighbours(self, k: int) -> Found:
        """As `search`, from each point to the others."""
        n, k = len(self.points), min(k, len(self.points) - 1)
        if n**2 > EXACT_PAIRS:
            distances, rows = self._search(self._approximate(), self.points, k + 1, 2**12)
        else:
            distances, rows = self.search(self.points, k + 1)
        own = rows == np.arange(n)[:, None]
        others = np.ones_like(own)
        others[np.arange(n), np.where(own.any(axis=1), own.argmax(axis=1), k)] = False
        return distances[others].reshape(n, k), rows[others].reshape(n, k)

    def graph(self, k: int) -> sparse.csr_array:
        """A symmetric matrix of `closeness` between each point and its k nearest."""
        from scipy import sparse

        distances, rows = self.own_neighbours(k)
        n, k = rows.shape
        parts = closeness(distances).ravel(), rows.ravel(), np.arange(n + 1) * k
        weights = sparse.csr_array(parts, (n, n))
        return sparse.csr_array((weights + weights.T) / 2)

    @cached_property
    def inverse_norms(self) -> np.ndarray:
        norms = np.sqrt(np.einsum("ij,ij->i", self.points, self.points))
        return np.divide(1, norms, out=np.zeros_like(norms), where=norms != 0)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self._compared(self.points[:: 1 + len(self.points) // 4096])

    @cached_property
    def _centre(self) -> np.ndarray:
        return self._sample.mean(axis=0, dtype=float)

    @cached_property
    def _size(self) -> float:
        return float(np.abs(self._sample - self._centre).max()) or 1.0

    @cached_property
    def _moved_points(self) -> np.ndarray:
        return self._moved(self.points)

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self._moved_points, self._moved_points)

    def _compared(self, rows: np.ndarray) -> np.ndarray:
        return unit(rows) if self.metric == "cosine" else rows

    def _moved(self, rows: np.ndarray) -> np.ndarray:
        """Rows at the origin and at unit size, since distances are taken in float32."""
        moved = (self._compared(rows) - self._centre) / self._size
        return np.ascontiguousarray(np.clip(moved, -_FARTHEST, _FARTHEST), np.float32)

    @cached_property
    def _exact(self) -> Any:
        import faiss

        return self._filled(faiss.IndexFlatL2(self.points.shape[1]))

    def _approximate(self) -> Any:
        import faiss

        n, dim = self.points.shape
        cells = int(2 * n**0.5)
        index = faiss.IndexIVFFlat(faiss.IndexFlatL2(dim), dim, cells)
        index.cp.niter, index.cp.min_points_per_centroid = 8, 1
        index.nprobe = PROBED_CELLS
        sample = np.random.default_rng(0).permutation(n)[: 40 * cells]
        index.train(self._moved(self.points[sample]))
        return self._filled(index)

    def _filled(self, index: Any) -> Any:
        for start in range(0, len(self.points), 2**16):
            index.add(self._moved(self.points[start : start + 2**16]))
        return index

    def _search(self, index: Any, queries: np.ndarray, k: int, step: int) -> Found:
        k = min(k, len(self.points))
        starts = range(0, len(queries), step)
        found = [index.search(self._moved(queries[i : i + step]), k) for i in starts]
        distances, rows = map(np.concatenate, zip(*found, strict=True))
        lacking = rows < 0  # the probed cells held fewer than k points
        distances = np.where(lacking, distances[:, :1], distances)
        rows = np.where(lacking, rows[:, :1], rows)
        return np.maximum(distances, 0).astype(float) * self._size**2, rows


def closeness(distances: np.ndarray) -> np.ndarray:
    """Gaussian weights whose width follows each row's farthest neighbour."""
    return np.exp(-4 * distances / np.maximum(distances[:, -1:], 1e-300))
