"""Counts of word pairs, in cells that threads can train on without sharing a row."""

import math
from collections.abc import Callable, Iterator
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
    n_words: int
    groups: int
    cells: dict[tuple[int, int], np.ndarray | Spilled]  # shuffled records, for groups a <= b

    def totals(self) -> np.ndarray:
        """The sum of each word's counts. It is less than its frequency implies on short lines."""
        counts = np.exp(level_logs())
        totals = np.zeros(self.n_words)
        for words, numbers, _, _, levels in self._both_ways():
            totals[words] += np.bincount(numbers, counts[levels], len(totals[words]))
        return totals

    def sums_over_met(self, values: np.ndarray) -> np.ndarray:
        """For each word, the sum of `values` over the words that it has a count with."""
        sums = np.zeros(self.n_words)
        for words, numbers, others, other_numbers, _ in self._both_ways():
            sums[words] += np.bincount(numbers, values[others][other_numbers], len(sums[words]))
        return sums

    def _both_ways(self) -> Iterator[tuple[slice, np.ndarray, slice, np.ndarray, np.ndarray]]:
        """Every ordered pair, by cell: a group and numbers in it, another such, and the levels."""
        for (a, b), cell in self.cells.items():
            records = take(cell)
            lower, upper = slice(a, None, self.groups), slice(b, None, self.groups)
            first, second, levels, _ = records.T
            yield lower, first, upper, second, levels
            if a == b:
                first, second, levels, _ = records[first != second].T
            yield upper, second, lower, first, levels


def level_logs() -> np.ndarray:
    """The logarithm of the count that each level of a record stands for."""
    return np.arange(kernels.LEVELS) / kernels.LEVELS_PER_UNIT + kernels.LOWEST_LOG


def count_pairs(
    corpus: Corpus,
    window: int,
    budget: float,
    threads: Threads,
    rng: Callable[[int], np.random.Generator],
    report: Callback,
) -> Cooccurrences:
    """Two words at distance d on a line add 1 / d to their count.

    `rng` gives the generator that shuffles a cell, from its number.
    """
    n_pairs = len(corpus.ids) * window
    groups = _group_count(len(corpus.words), n_pairs)
    if 4 * n_pairs > budget:
        require_scratch(4 * n_pairs, "Counting word pairs")
    runs = _count_stretches(corpus, window, groups, SpillingStore(budget / 2), threads, report)

    def add_up(cell: tuple[int, int]) -> np.ndarray:
        a, b = cell
        number = a * groups + b
        parts = [take(run, bounds[number], bounds[number + 1]) for run, bounds in runs]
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
    return Cooccurrences(len(corpus.words), groups, cells)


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
