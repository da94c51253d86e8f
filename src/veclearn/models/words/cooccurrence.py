"""Counts of word pairs, in cells that threads can train on without sharing a row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veclearn.data.spill import Spill, Spilled
from veclearn.data.text.corpus import Corpus
from veclearn.kernels import glove as kernels
from veclearn.machine import Threads, require_scratch
from veclearn.progress import Callback, Progress

MAX_WINDOW = 2**kernels.DISTANCE_BITS - 1
PAIRS_AT_ONCE = 2**22
USUAL_GROUPS, MOST_GROUPS = 32, 1024
GROUP_WORDS = 64  # a small vocabulary has a group for about this many words
CELL_PAIRS = 2**23  # a long text has a cell for about this many pairs, so that one fits in memory
LEAST_EXPECTED = 0.5  # the count by chance from which a pair's absence tells something


class SpillingStore:
    """Keeps arrays in memory up to a budget in bytes, and the rest on disk."""

    def __init__(self, budget: float) -> None:
        self.room = budget
        self.spill = Spill()

    def put(self, array: np.ndarray) -> np.ndarray | Spilled:
        self.room -= array.nbytes
        return array.copy() if self.room >= 0 else self.spill.append(array)


def take(kept: np.ndarray | Spilled, start: int = 0, stop: int | None = None) -> np.ndarray:
    return kept[start:stop] if isinstance(kept, np.ndarray) else kept.read(start, stop)


@dataclass(frozen=True)
class Cooccurrences:
    groups: int
    cells: dict[tuple[int, int], np.ndarray | Spilled]  # shuffled records, for groups a <= b


def pair_totals(corpus: Corpus, window: int) -> np.ndarray:
    """What each word's counts would add up to, if lines were long."""
    return 2 * np.sum(1 / np.arange(1, window + 1)) * corpus.counts


def count_pairs(
    corpus: Corpus,
    window: int,
    pseudo_count: float,
    budget: float,
    threads: Threads,
    rng: Callable[[int], np.random.Generator],
    report: Callback,
) -> Cooccurrences:
    """Two words at distance d on a line add 1 / d to their count.

    Pairs that chance alone should have brought together get `pseudo_count` more. Without a record
    for them, nothing would say that words which never meet are unrelated. `rng` gives the generator
    that shuffles a cell, from its number.
    """
    n_pairs = len(corpus.ids) * window
    groups = _group_count(len(corpus.words), n_pairs)
    if 4 * n_pairs > budget:
        require_scratch(4 * n_pairs, "Counting word pairs")
    runs = _count_stretches(corpus, window, groups, SpillingStore(budget / 2), threads, report)
    totals = pair_totals(corpus, window)
    least_product = LEAST_EXPECTED * totals.sum()

    def add_up(cell: tuple[int, int]) -> np.ndarray:
        a, b = cell
        number = a * groups + b
        parts = [take(run, bounds[number], bounds[number + 1]) for run, bounds in runs]
        if pseudo_count and any(len(part) for part in parts):
            i, j = _pairs_above(totals[a::groups], totals[b::groups], least_product)
            if a == b:
                in_order = i <= j
                i, j = i[in_order], j[in_order]
            parts.append(_entries(i, j, pseudo_count))
        entries = np.concatenate(parts)
        entries.sort()
        records = np.zeros((len(entries), kernels.RECORD_SIZE), np.uint16)
        n_records = kernels.add_counts(entries.view(np.uint32), a == b, records)
        records = records[:n_records]
        rng(number).shuffle(records.view(np.uint64).ravel())
        return records

    store = SpillingStore(budget / 2)
    cells = {}
    order = [(a, b) for a in range(groups) for b in range(a, groups)]
    for cell, records in zip(order, threads.map(add_up, order), strict=True):
        cells[cell] = store.put(records)
        report(Progress("adding up pairs", len(cells), len(order)))
    return Cooccurrences(groups, cells)


def _group_count(n_words: int, n_pairs: int) -> int:
    for_threads = min(USUAL_GROUPS, 1 + n_words // GROUP_WORDS)
    for_numbers = math.ceil(n_words / 2**16)  # a word's number in its group has 16 bits
    for_memory = min(MOST_GROUPS, int((n_pairs / CELL_PAIRS) ** 0.5))
    return max(for_threads, for_numbers, for_memory)


def _count_stretches(
    corpus: Corpus,
    window: int,
    groups: int,
    store: SpillingStore,
    threads: Threads,
    report: Callback,
) -> list[tuple[np.ndarray | Spilled, np.ndarray]]:
    """For each stretch of the text, its sorted entries and where each cell's start."""
    words = np.arange(len(corpus.words))
    places = (words % groups) << 16 | words // groups
    step = max(PAIRS_AT_ONCE // window, 1)

    def count(start: int) -> tuple[np.ndarray, np.ndarray]:
        before = min(start, window)
        ids = corpus.ids[start - before : start + step]
        pairs = np.empty(len(ids) * window, np.int64)
        n_pairs = kernels.list_pairs(ids, before, window, places, groups, pairs)
        pairs = pairs[:n_pairs]
        pairs.sort()
        entries = np.empty(n_pairs, np.uint64)
        cell_sizes = np.zeros(groups**2, np.int64)
        n_entries = kernels.add_distances(pairs, entries.view(np.uint32), cell_sizes)
        bounds = np.concatenate([[0], np.cumsum(cell_sizes)]).astype(np.int32)
        return entries[:n_entries], bounds

    runs = []
    for entries, bounds in threads.map(count, range(0, len(corpus.ids), step)):
        runs.append((store.put(entries), bounds))
        done = min(len(runs) * step, len(corpus.ids))
        report(Progress("counting pairs", done, len(corpus.ids), "words"))
    return runs


def _pairs_above(
    rows: np.ndarray, columns: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Every i and j with rows[i] * columns[j] >= least. `columns` must fall."""
    lengths = np.searchsorted(-columns, -least / rows, "right")
    starts = np.cumsum(lengths) - lengths
    i = np.arange(len(rows)).repeat(lengths)
    j = np.arange(len(i)) - starts.repeat(lengths)
    return i, j


def _entries(i: np.ndarray, j: np.ndarray, count: float) -> np.ndarray:
    """Pairs as `add_distances` packs them: two 16-bit numbers above a float32 count."""
    count_bits = int(np.float32(count).view(np.uint32))
    return ((i << 16 | j) << 32 | count_bits).astype(np.uint64)
