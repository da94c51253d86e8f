"""The one nearest-neighbour search, and the k-means and graphs that go with it.

A few queries are answered by one scan in NumPy, which needs no copy of the points. Many are
answered by matrix products with tiles of points, and very many by a kernel. A large graph looks
only in the k-means cells near each point (an inverted file). Faiss does the same no faster, and
brings an OpenMP runtime that crashes on macOS beside PyTorch's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from veclearn.machine import Threads, thread_count

if TYPE_CHECKING:
    from scipy import sparse

Metric = Literal["cosine", "euclidean"]
Found = tuple[np.ndarray, np.ndarray]  # (queries, k) squared distances and rows, nearest first

EXACT_PAIRS = 4e8  # past this many distances a graph is approximate
PROBED_CELLS = 16
# Past this many distances the kernel repays loading Numba, unless the points are so long that the
# products take all the time, or the neighbours so many that keeping them in order does.
KERNEL_PAIRS, _KERNEL_WIDTH = 2e8, 64
_SETTLED = 300  # k-means has settled when fewer than one point in this many moves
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


def lloyd(points: np.ndarray, centres: np.ndarray, rounds: int) -> np.ndarray:
    """The centres, once they have moved to their points' means, round after round."""
    labels = nearest_centres(points, centres)
    for _ in range(rounds):
        centres = centres_of(points, labels)
        before, labels = labels, nearest_centres(points, centres)
        if np.count_nonzero(labels != before) <= len(points) // _SETTLED:
            break
    return centres


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    halves, found = np.einsum("ij,ij->i", centres, centres) / 2, []
    step = max(_CACHED_SCORES // 2 // len(centres), 256)
    for start in range(0, len(points), step):
        scores = points[start : start + step] @ centres.T
        scores -= halves
        found.append(scores.argmax(axis=1))
    return np.concatenate(found)


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each label's points, for the labels that occur."""
    from scipy import sparse

    n, sizes = len(labels), np.bincount(labels)
    groups = sparse.csc_array((np.ones(n, np.float32), labels, np.arange(n + 1)), (len(sizes), n))
    return (groups @ points)[sizes > 0] / sizes[sizes > 0, None].astype(points.dtype)


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The places of each label, from 0 to the highest."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


class _Tile(NamedTuple):
    """Some points, laid out so that one matrix product gives squared distances to them."""

    rows: np.ndarray
    centre: np.ndarray  # which is subtracted, since the product loses digits far from the origin
    terms: np.ndarray  # (dim + 2, points): -2 p, its squared length, and 1

    @classmethod
    def of(cls, points: np.ndarray, rows: np.ndarray) -> Self:
        centre = _middle(points, rows)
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


def _middle(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """About the median of these points."""
    sample = np.sort(points[rows[:: 1 + len(rows) // 32]], axis=0)
    return sample[len(sample) // 2]


def _in_tiles(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _TILE] for start in range(0, len(rows), _TILE)]


class _Nearest:
    """Each query's k nearest points so far. Few of the later points come nearer than those."""

    def __init__(self, queries: np.ndarray, k: int) -> None:
        self.queries = queries
        self.k = k
        self.distances = np.full((len(queries), k), np.inf, np.float32)
        self.rows = np.full((len(queries), k), -1)
        self._candidates: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._waiting = 0

    def visit(self, tile: _Tile) -> None:
        width, k = len(tile.rows), self.k
        step = max(_CACHED_SCORES // width, len(tile.centre))  # long points need tall blocks
        for start in range(0, len(self.queries), step):
            own = slice(start, start + step)
            block = tile.distances(self.queries[own])
            nearer = block < self.distances[own, -1:]
            if np.count_nonzero(nearer) > 2 * k * len(block):
                best = block.argmin(axis=1)[:, None] if k == 1 else block.argpartition(k - 1)[:, :k]
                places = (best + width * np.arange(len(block))[:, None]).ravel()
            else:
                places = np.flatnonzero(nearer)
            query, point = np.divmod(places, width)
            self._candidates.append((start + query, block.take(places), tile.rows[point]))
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
        nearest.visit(tile)
    nearest.merge()
    return nearest.rows


class _Cells:
    """Groups of points, for the kernel. A query need look in only some of them."""

    def __init__(self, points: np.ndarray, members: list[np.ndarray]) -> None:
        from veclearn.kernels.nearest import Tiles

        parts = ((cell, rows) for cell, own in enumerate(members) for rows in _in_tiles(own))
        self.tiles = Tiles.of(points, ((cell, own, _middle(points, own)) for cell, own in parts))

    def nearest(self, queries: np.ndarray, k: int, probes: np.ndarray | None = None) -> np.ndarray:
        """As `_nearest_in`, in each query's own `probes`, or else in the first cell.

        The nearest row is repeated where those hold fewer than k.
        """
        probes = np.zeros((len(queries), 1), int) if probes is None else probes
        rows = self.tiles.nearest(queries, k, probes)
        return np.where(rows < 0, rows[:, :1], rows)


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


def _by_inverted_file(points: np.ndarray, k: int) -> np.ndarray:
    """The rows of each point's k nearest, among those in the k-means cells nearest to it."""
    n = len(points)
    count = min(int(2 * n**0.5), n)
    sample = points[np.random.default_rng(0).permutation(n)[: _POINTS_PER_CENTRE * count]]
    centres = lloyd(sample, np.unique(sample[:count], axis=0), _KMEANS_ROUNDS)
    among_centres = _Cells(centres, [np.arange(len(centres))])
    probed = min(PROBED_CELLS, len(centres))
    probes = _in_parts(lambda part: among_centres.nearest(points[part], probed), n, 2**12)
    cells = _Cells(points, rows_by_label(probes[:, 0]))
    return _in_parts(lambda part: cells.nearest(points[part], k, probes[part]), n, 2**14)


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
        n, dim = len(self.points), moved.shape[1]
        nearest: Callable[[np.ndarray, int], np.ndarray]
        if n * len(moved) > KERNEL_PAIRS and max(dim, k) <= _KERNEL_WIDTH:
            nearest = self._cells.nearest
        else:
            nearest = partial(_nearest_in, self._tiles)
        step = int(np.clip(2e10 / self.points.size, 128, 1024))  # short enough for Ctrl-C
        rows = _in_parts(lambda part: nearest(moved[part], k), len(moved), step)
        return self._measured(moved, rows)

    def own_neighbours(self, k: int) -> Found:
        """As `search`, from each point to the others."""
        n, k = len(self.points), min(k, len(self.points) - 1)
        if n**2 > EXACT_PAIRS:
            points = self._moved_points
            distances, rows = self._measured(points, _by_inverted_file(points, k + 1))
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
        moved = np.empty(self.points.shape, np.float32)
        step = 1 + _CACHED_SCORES // 4 // self.points.shape[1]  # as they pass through float64
        for start in range(0, len(moved), step):
            moved[start : start + step] = self._moved(self.points[start : start + step])
        return moved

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
        tiles = _in_tiles(np.arange(len(self.points)))
        return [_Tile.of(self._moved_points, rows) for rows in tiles]

    @cached_property
    def _cells(self) -> _Cells:
        return _Cells(self._moved_points, [np.arange(len(self.points))])

    def _measured(self, moved: np.ndarray, rows: np.ndarray) -> Found:
        """Distances from differences, which keep the digits that a product loses."""
        points = self._moved_points

        def measure(part: slice) -> np.ndarray:
            differences = points.take(rows[part], axis=0)
            differences -= moved[part, None]
            return np.einsum("ijk,ijk->ij", differences, differences)

        step = 1 + _CACHED_SCORES // (rows.shape[1] * points.shape[1])
        distances = _in_parts(measure, len(rows), step)
        # Of equally near ones the first comes first. Most are in order already.
        mixed = np.flatnonzero((distances[:, 1:] <= distances[:, :-1]).any(axis=1))
        order = mixed[:, None], np.lexsort([rows[mixed], distances[mixed]])
        distances[mixed], rows[mixed] = distances[order], rows[order]
        return distances.astype(float) * self._size**2, rows


def closeness(distances: np.ndarray) -> np.ndarray:
    """Gaussian weights whose width follows each row's farthest neighbour."""
    return np.exp(-4 * distances / np.maximum(distances[:, -1:], 1e-300))
