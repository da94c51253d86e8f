"""Vectors for many texts, by kernels on every core. Importing this loads Numba."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from veclearn.data.source import CELLS_AT_ONCE, Chunk
from veclearn.data.text.source import Block, Lines
from veclearn.kernels.marks import RARE
from veclearn.kernels.pooling import pool_rows
from veclearn.machine import Threads, thread_count
from veclearn.vectors.finder import WordFinder, read_only
from veclearn.vectors.pooling import STRETCH, Pooling, text_chunk
from veclearn.vectors.table import WordTable

if TYPE_CHECKING:
    import polars as pl

# Reading holds the GIL for about a third of the work, so more threads would only take memory.
_MOST_THREADS = 8


class _Bags(NamedTuple):
    rows: np.ndarray  # of the table, and after those of `guessed`
    edges: np.ndarray  # of the texts among the rows
    guessed: np.ndarray
    items: "pl.Series | None"


def pooled_chunks(table: WordTable, pooling: Pooling, blocks: Iterable[Block]) -> Iterator[Chunk]:
    """Bit for bit what `Pooling.apply` gives."""
    finder, vectors = WordFinder(table), read_only(table.vectors)
    most = 1 + CELLS_AT_ONCE // table.dim

    def find(block: Block) -> list[_Bags] | list[Chunk]:
        texts, items = block
        if not isinstance(texts, Lines) and list in map(type, texts):
            return [text_chunk(pooling.apply(table, texts), items)]
        rows, ends, others = finder.find(texts)  # type: ignore[arg-type]
        guessed = finder.guess(others)
        if len(empty := np.flatnonzero(~guessed.any(axis=1))):
            rows[np.isin(rows, len(table) + empty)] = RARE
        edges = np.concatenate([[0], ends])
        # The codes of short texts are far larger than they, so a block is pooled in parts.
        return [
            _Bags(rows, edges[i : i + most + 1], guessed, _slice(items, i, most))
            for i in range(0, len(ends), most)
        ]

    def pool(bags: _Bags | Chunk) -> Chunk:
        if isinstance(bags, Chunk):
            return bags
        codes = np.empty((len(bags.edges) - 1, table.dim), np.float32)
        words = vectors, pooling.weights, read_only(bags.guessed), pooling.common
        scratch = np.zeros(table.dim, np.float32), np.zeros(table.dim)
        pool_rows(*words, bags.rows, bags.edges, STRETCH, *scratch, codes)
        return text_chunk(codes, bags.items)

    with Threads(min(thread_count(None), _MOST_THREADS)) as threads:
        yield from threads.map(
            pool, (bags for found in threads.map(find, blocks) for bags in found)
        )


def _slice(items: "pl.Series | None", first: int, count: int) -> "pl.Series | None":
    return None if items is None else items.slice(first, count)
