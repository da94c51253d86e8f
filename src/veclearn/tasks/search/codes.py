"""Codes to search among: by a scan while that is quick, and beyond it by USearch's graph (HNSW)."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from veclearn.machine import thread_count
from veclearn.neighbours import Metric, Neighbours, unit
from veclearn.progress import Callback, Progress

MOST_SCANNED = 2**27  # numbers, which take a tenth of a second
FEW_QUERIES = 4  # that are compared by their differences, which is slow but exact far from zero
# The graph holds rounded codes, so it offers many more than are wanted, to be compared exactly.
CANDIDATES, SEARCH_WIDTH, BUILDING_WIDTH = 100, 512, 96
MOST_GONE = 0.2  # of a graph's items; with more, they crowd out candidates and it is built anew
_ADDED_AT_ONCE = 2**14


@dataclass
class Codes:
    values: np.ndarray
    usable: np.ndarray
    pretrained: np.ndarray | None = None
    keys: np.ndarray | None = None  # a digest of what each was made from
    inverse_norms: np.ndarray | None = None
    graph: np.ndarray | None = None  # in USearch's format
    centre: np.ndarray | None = None  # that the graph's codes are taken from

    def __len__(self) -> int:
        return len(self.values)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}

    def prepared(self, metric: Metric, earlier: "Codes | None", report: Callback) -> Self:
        """With what makes a search quick. An `earlier` graph is extended if it can be."""
        norms = Neighbours(self.values).inverse_norms if metric == "cosine" else None
        if self.values.size <= MOST_SCANNED:
            return replace(self, inverse_norms=norms)
        rows = np.flatnonzero(self.usable)
        keys, firsts = np.unique(self._graph_keys[rows], return_index=True)
        graph = _to_extend(earlier, keys)
        if earlier and graph is not None:
            centre, firsts = earlier.centre, firsts[~graph.contains(keys)]
        else:
            graph = _new_graph(self.values.shape[1])
            centre = np.median(_moved(self.values[rows[:: 1 + len(rows) // 4096]], metric, 0), 0)
        graph.expansion_add, added = BUILDING_WIDTH, rows[np.sort(firsts)]
        for start in range(0, len(added), _ADDED_AT_ONCE):
            report(Progress("linking neighbours", start, len(added), "items"))
            some = added[start : start + _ADDED_AT_ONCE]
            moved = _moved(self.values[some], metric, centre)
            graph.add(self._graph_keys[some], moved, threads=thread_count(None))
        saved = np.frombuffer(graph.save(), np.uint8)
        return replace(self, inverse_norms=norms, graph=saved, centre=centre)

    @cached_property
    def _graph_keys(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.uint64) if self.keys is None else self.keys

    @cached_property
    def _graph(self) -> Any:
        return _restored(self.graph, view=True)

    def scores(self, queries: np.ndarray, metric: Metric, wanted: int) -> Iterator[np.ndarray]:
        """For each query, every code's cosine or its distance below zero.

        Beyond the nearest `wanted`, a code's score may be left at minus infinity.
        """
        if self.graph is None and metric == "cosine":
            neighbours = Neighbours(self.values, metric)
            if self.inverse_norms is not None:
                neighbours.inverse_norms = self.inverse_norms
            for block in neighbours.cosines(queries):
                block[:, ~self.usable] = -np.inf
                yield from block
            return
        for query, rows in zip(queries, self._candidates(queries, metric, wanted), strict=True):
            scores = np.full(len(self), -np.inf, self.values.dtype)
            for part in np.array_split(rows, 1 + len(rows) // 2**14):
                scores[part] = self.compared(query, part, metric)
            yield scores

    def compared(self, query: np.ndarray, rows: np.ndarray, metric: Metric) -> np.ndarray:
        if metric == "cosine":
            return next(Neighbours(self.values[rows], metric).cosines(query[None]))[0]
        return -np.linalg.norm(self.values[rows] - query, axis=1)

    def _candidates(self, queries: np.ndarray, metric: Metric, wanted: int) -> Iterator[np.ndarray]:
        usable = np.flatnonzero(self.usable)
        if self.graph is not None:
            for query in _moved(queries, metric, self.centre):
                found = self._graph.search(query, CANDIDATES + 2 * wanted).keys
                yield self._rows_of(found)
        elif len(queries) > FEW_QUERIES:
            yield from usable[Neighbours(self.values[usable]).search(queries, wanted)[1]]
        else:
            yield from [usable] * len(queries)

    def _rows_of(self, keys: np.ndarray) -> np.ndarray:
        """Copies of an item share a key, and a place in the graph."""
        if self.keys is None:
            return keys.astype(int)
        # A look at the last 16 bits rules out nearly all rows, in a fraction of a sort's time.
        endings = np.zeros(2**16, bool)
        endings[keys.astype(np.uint16)] = True
        likely = np.flatnonzero(endings[self.keys.astype(np.uint16)])
        return likely[np.isin(self.keys[likely], keys)]


def _moved(codes: np.ndarray, metric: Metric, centre: Any) -> np.ndarray:
    """Around the origin, where rounding loses least."""
    return np.asarray((unit(codes) if metric == "cosine" else codes) - centre, np.float32)


def _new_graph(dim: int) -> Any:
    from usearch.index import Index

    return Index(ndim=dim, metric="l2sq", dtype="bf16" if dim > 32 else "f32")


def _to_extend(earlier: Codes | None, keys: np.ndarray) -> Any:
    """The earlier graph, unless too many of its items are gone.

    Those stay in it and lead to no row, since removing them would cut others off.
    """
    if earlier is None or earlier.graph is None or earlier.keys is None:
        return None
    graph = _restored(earlier.graph, view=False)
    return graph if graph.contains(keys).sum() >= (1 - MOST_GONE) * len(graph) else None


def _restored(saved: Any, view: bool) -> Any:
    from usearch.index import Index

    return Index.restore(
        saved.data, view=view, enable_key_lookups=not view, expansion_search=SEARCH_WIDTH
    )
