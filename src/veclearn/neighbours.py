"""The one nearest-neighbour search, and graphs from it.

A few queries are answered by one scan in NumPy, which needs no copy of the points. Many are
answered by matrix products with tiles of points, and a large graph looks only in the k-means cells
near each point (an inverted file). Faiss does the same no faster, and brings an OpenMP runtime that
crashes on macOS beside PyTorch's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from veclearn.machine import Threads, thread_count

if TYPE_CHECKING:
    from scipy import sparse

Metric = Literal["cosine", "euclidean"]
Found = tuple[np.ndarray, np.ndarray]  # (queries, k) squared distances and rows, nearest first

EXACT_PAIRS = 4e8  # past this many distances a graph is approximate
PROBED_CELLS = 16
_SCORES_AT_ONCE = 2**23
_TILE = 2048  # points
_CACHED_SCORES = 2**18  # a block of distances that stays in a core's cache
_KMEANS_ROUNDS, _POINTS_PER_CENTRE = 8, 40
_FARTHEST = 1e15  # whose square still fits in float32


def unit(vectors: np.ndarray) -> np.ndarray:
    """Of length 1, or zero where the length is too small to be computed."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(norms == 0, np.inf, norms))


def top(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores, highest first. Of equal ones the first wins."""
    # The nth best of a prefix is a floor that few other scores reach.
    head = scores[: max(n, 16 * int(len(scores) ** 0.5))]
    places = np.flatnonzero(scores >= np.sort(head)[-min(n, len(head))])
    return places[np.argsort(-scores[places], kind="stable")[:n]]


class _Tile(NamedTuple):
    """Some points, laid out so that one matrix product gives squared distances to them."""

    rows: np.ndarray
    centre: np.ndarray  # which is subtracted, since the product loses digits far from the origin
    terms: np.ndarray  # (dim + 2, points): -2 p, its squared length, and 1

    @classmethod
    def of(cls, points: np.ndarray, rows: np.ndarray) -> Self:
        centre = np.median(points[rows[:: 1 + len(rows) // 32]], axis=0)
        moved = points[rows] - centre
        squares = np.einsum("ij,ij->i", moved, moved)
        return cls(rows, centre, np.vstack([-2 * moved.T, squares, np.ones_like(squares)]))

    def distances(self, queries: np.ndarray) -> np.ndarray:
        moved = queries - self.centre
        terms = np.empty((len(queries), len(self.terms)), np.float32)
        terms[:, :-2] = moved
        terms[:, -2] = 1
        terms[:, -1] = np.einsum("ij,ij->i", moved, moved)
        return terms @ self.terms


def _tiles(points: np.ndarray, rows: np.ndarray) -> list[_Tile]:
    return [_Tile.of(points, rows[start : start + _TILE]) for start in range(0, len(rows), _TILE)]


class _Nearest:
    """Each query's k nearest points so far. Few of the later points come nearer than those."""

    def __init__(self, queries: np.ndarray, k: int) -> None:
        self.queries = queries
        self.k = k
        self.distances = np.full((len(queries), k), np.inf, np.float32)
        self.rows = np.full((len(queries), k), -1)
        self._candidates: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._waiting = 0

    def visit(self, tile: _Tile, visitors: np.ndarray) -> None:
        """Compare the queries whose numbers are `visitors` with a tile."""
        width, k = len(tile.rows), self.k
        step = max(_CACHED_SCORES // width, len(tile.centre))  # long points need tall blocks
        for start in range(0, len(visitors), step):
            own = visitors[start : start + step]
            block = tile.distances(self.queries.take(own, axis=0))
            nearer = block < self.distances[own, -1:]
            if np.count_nonzero(nearer) > 2 * k * len(own):
                best = block.argmin(axis=1)[:, None] if k == 1 else block.argpartition(k - 1)[:, :k]
                places = (best + width * np.arange(len(own))[:, None]).ravel()
            else:
                places = np.flatnonzero(nearer)
            query, point = np.divmod(places, width)
            self._candidates.append((own[query], block.take(places), tile.rows[point]))
            self._waiting += len(places)
        if self._waiting >= self.rows.size:
            self.merge()

    def merge(self) -> None:
        if not self._waiting:
            return
        n, k = self.rows.shape
        kept = np.arange(n).repeat(k), self.distances.ravel(), self.rows.ravel()
        query, distances, rows = map(np.concatenate, zip(kept, *self._candidates, strict=True))
        distances = np.abs(distances)  # rounding can take one just below zero
        # Positive floats are in the order of their bits, so one sort of integers does for two.
        order = np.argsort(query << 32 | distances.view(np.uint32))
        counts = np.bincount(query)
        best = order[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
        self.distances, self.rows = distances[best], rows[best]
        self._candidates, self._waiting = [], 0


def _nearest_in(tiles: list[_Tile], queries: np.ndarray, k: int) -> np.ndarray:
    """The rows of each query's k nearest points, nearest first."""
    nearest = _Nearest(queries, k)
    for tile in tiles:
        nearest.visit(tile, np.arange(len(queries)))
    nearest.merge()
    return nearest.rows


def _groups(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The places of each label from 0 to `count`."""
    small = labels.astype(np.min_scalar_type(count))  # which NumPy sorts by radix
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(small, kind="stable"), ends[:-1])


def _in_parts(work: Callable[[slice], np.ndarray], n: int, most: int) -> np.ndarray:
    """The results for n rows. Threads take a part each, as BLAS cannot share out small products."""
    from threadpoolctl import ThreadpoolController

    parts = [slice(start, start + most) for start in range(0, n, most)]
    if len(parts) < 2:
        return work(slice(n))
    blas = ThreadpoolController().select(user_api="blas")
    allowed = [thread_count(None), *(library["num_threads"] for library in blas.info())]
    with blas.limit(limits=1), Threads(min(allowed)) as threads:
        return np.concatenate(list(threads.map(work, parts)))


class _InvertedFile:
    """Points sorted into the cells of k-means. A query looks only in the cells nearest to it."""

    def __init__(self, points: np.ndarray) -> None:
        count = min(int(2 * len(points) ** 0.5), len(points))
        chosen = np.random.default_rng(0).permutation(len(points))[: _POINTS_PER_CENTRE * count]
        sample = points[chosen]
        centres = np.unique(sample[:count], axis=0)
        for _ in range(_KMEANS_ROUNDS):
            members = self._members(centres, sample)
            centres = np.array([sample[rows].mean(axis=0) for rows in members if len(rows)])
        members = self._members(centres, points)
        self.cells = [_tiles(points, rows) for rows in members if len(rows)]
        self.centres = _tiles(
            centres[[len(rows) > 0 for rows in members]], np.arange(len(self.cells))
        )

    @staticmethod
    def _members(centres: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
        tiles = _tiles(centres, np.arange(len(centres)))
        cells = _in_parts(lambda part: _nearest_in(tiles, points[part], 1), len(points), 2**12)
        return _groups(cells[:, 0], len(centres))

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """As `_nearest_in`. The nearest row is repeated where the cells hold fewer than k."""
        probes = _nearest_in(self.centres, queries, min(PROBED_CELLS, len(self.cells)))
        nearest = _Nearest(queries, k)
        # A query's own cell comes first, since what is found there rules out most of the rest.
        for cells in (probes[:, :1], probes[:, 1:]):
            for tiles, places in zip(
                self.cells, _groups(cells.ravel(), len(self.cells)), strict=True
            ):
                for tile in tiles:
                    nearest.visit(tile, places // max(cells.shape[1], 1))
            nearest.merge()
        return np.where(nearest.rows < 0, nearest.rows[:, :1], nearest.rows)


def closeness_matrix(distances: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
    """Each point's `closeness` to its own neighbours, which need not be mutual."""
    from scipy import sparse

    n, k = rows.shape
    parts = closeness(distances).ravel(), rows.ravel(), np.arange(n + 1) * k
    return sparse.csr_array(parts, (n, n))


class Neighbours:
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

    def search(self, queries: np.ndarray, k: int) -> Found:
        """The k nearest points to each of many queries."""
        k = min(k, len(self.points))
        moved = self._moved(queries)
        tiles = self._tiles
        step = int(np.clip(2e10 / self.points.size, 128, 1024))  # short enough for Ctrl-C
        rows = _in_parts(lambda part: _nearest_in(tiles, moved[part], k), len(moved), step)
        return self._measured(moved, rows)

    def own_neighbours(self, k: int) -> Found:
        """As `search`, from each point to the others."""
        n, k = len(self.points), min(k, len(self.points) - 1)
        if n**2 > EXACT_PAIRS:
            points = self._moved_points
            cells = _InvertedFile(points)
            found = _in_parts(lambda part: cells.nearest(points[part], k + 1), n, 2**14)
            distances, rows = self._measured(points, found)
        else:
            distances, rows = self.search(self.points, k + 1)
        own = rows == np.arange(n)[:, None]
        others = np.ones_like(own)
        others[np.arange(n), np.where(own.any(axis=1), own.argmax(axis=1), k)] = False
        return distances[others].reshape(n, k), rows[others].reshape(n, k)

    def graph(self, k: int) -> sparse.csr_array:
        """A symmetric matrix of `closeness` between each point and its k nearest."""
        from scipy import sparse

        weights = closeness_matrix(*self.own_neighbours(k))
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
        return np.median(self._sample, axis=0).astype(float)

    @cached_property
    def _size(self) -> float:
        return float(np.abs(self._sample - self._centre).max()) or 1.0

    @cached_property
    def _moved_points(self) -> np.ndarray:
        starts = range(0, len(self.points), 2**16)
        return np.concatenate([self._moved(self.points[start : start + 2**16]) for start in starts])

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
    def _tiles(self) -> list[_Tile]:
        return _tiles(self._moved_points, np.arange(len(self.points)))

    def _measured(self, moved: np.ndarray, rows: np.ndarray) -> Found:
        """Distances from differences, which keep the digits that a product loses."""
        points = self._moved_points

        def measure(part: slice) -> np.ndarray:
            differences = points.take(rows[part], axis=0)
            differences -= moved[part, None]
            return np.einsum("ijk,ijk->ij", differences, differences)

        step = 1 + _CACHED_SCORES // (rows.shape[1] * points.shape[1])
        distances = _in_parts(measure, len(rows), step)
        order = np.lexsort([rows, distances])  # of equally near ones the first comes first
        distances = np.take_along_axis(distances, order, axis=1).astype(float) * self._size**2
        return distances, np.take_along_axis(rows, order, axis=1)


def closeness(distances: np.ndarray) -> np.ndarray:
    """Gaussian weights whose width follows each row's farthest neighbour."""
    return np.exp(-4 * distances / np.maximum(distances[:, -1:], 1e-300))
