"""Counts of word pairs, in cells that threads can train on without sharing a row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veclearn.data.spill import Spill, Spilled
from veclearn.data.text.corpus import Corpus
from veclearn.kernels import glove as kernels
from veclearn.machine import Threads, require_scratch
from veclearn.progress import Callback, Progress

PAIRS_AT_ONCE = 2**22
GROUPS = 32
EXPECTED = 0.5  # the count by chance from which a pair's absence tells something


class Shelf:
    """Keeps arrays in memory up to a budget in bytes, and the rest on disk."""

    def __init__(self, budget: float) -> None:
        self.room, self.spill = budget, Spill()

    def put(self, array: np.ndarray) -> np.ndarray | Spilled:
        self.room -= array.nbytes
        return array.copy() if self.room >= 0 else self.spill.append(array)


def take(kept: np.ndarray | Spilled, start: int = 0, stop: int | None = None) -> np.ndarray:
    return kept[start:stop] if isinstance(kept, np.ndarray) else kept.read(start, stop)


@dataclass(frozen=True)
class Cooccurrences:
    groups: int
    cells: dict[tuple[int, int], np.ndarray | Spilled]  # shuffled records, for groups a <= b


def pairs_of_each(corpus: Corpus, window: int) -> np.ndarray:
    """What each word's counts would add up to, if lines were long."""
    return 2 * np.sum(1 / np.arange(1, window + 1)) * corpus.counts


def count_pairs(
    corpus: Corpus,
    window: int,
    extra: float,
    budget: float,
    threads: Threads,
    rng: Callable[[int], np.random.Generator],
    report: Callback,
) -> Cooccurrences:
    """Two words at distance d on a line add 1 / d to their count.

    Pairs that chance alone should have brought together get `extra` more. Without a record for
    them, nothing would say that words which never meet are unrelated.
    """
    n_words, n_pairs = len(corpus.words), len(corpus.ids) * window
    # A word's number in its group has 16 bits, and a cell must fit in memory.
    groups = max(
        min(GROUPS, 1 + n_words // 64),
        -(-n_words // 2**16),
        min(1024, int((n_pairs / 2**23) ** 0.5)),
    )
    if 4 * n_pairs > budget:
        require_scratch(4 * n_pairs, "Counting word pairs")
    places = np.arange(n_words) % groups << 16 | np.arange(n_words) // groups
    step = max(PAIRS_AT_ONCE // window, 1)

    def count_stretch(start: int) -> tuple[np.ndarray, np.ndarray]:
        before = min(start, window)
        ids = corpus.ids[start - before : start + step]
        pairs = np.empty(len(ids) * window, np.int64)
        sizes = np.zeros(groups**2, np.int64)
        pairs = pairs[: kernels.list_pairs(ids, before, window, places, groups, pairs)]
        pairs.sort()
        entries = np.empty(2 * len(pairs), np.uint32)
        n = kernels.add_distances(pairs, entries, sizes)
        return entries[: 2 * n].view(np.uint64), np.concatenate([[0], np.cumsum(sizes)]).astype(
            np.int32
        )

    shelf, runs = Shelf(budget / 2), []
    for entries, bounds in threads.map(count_stretch, range(0, len(corpus.ids), step)):
        runs.append((shelf.put(entries), bounds))
        report(
            Progress(
                "counting pairs", min(len(runs) * step, len(corpus.ids)), len(corpus.ids), "words"
            )
        )

    totals = pairs_of_each(corpus, window)
    least = EXPECTED * totals.sum()

    def smoothing(a: int, b: int) -> np.ndarray:
        rows, columns = totals[a::groups], totals[b::groups]
        reach = np.searchsorted(-columns, -least / rows, "right")
        i = np.arange(len(rows)).repeat(reach)
        j = np.arange(len(i)) - (np.cumsum(reach) - reach).repeat(reach)
        keys = (i << 16 | j)[i <= j if a == b else slice(None)]
        return (keys << 32 | int(np.float32(extra).view(np.uint32))).astype(np.uint64)

    def add_up(cell: tuple[int, int]) -> np.ndarray:
        number = cell[0] * groups + cell[1]
        entries = np.concatenate([take(run, *bounds[number : number + 2]) for run, bounds in runs])
        if extra and len(entries):
            entries = np.concatenate([entries, smoothing(*cell)])
        entries.sort()
        records = np.zeros((len(entries), 4), np.uint16)
        records = records[
            : kernels.add_counts(entries.view(np.uint32), cell[0] == cell[1], records)
        ]
        rng(number).shuffle(records.view(np.uint64).ravel())
        return records

    shelf, cells = Shelf(budget / 2), {}
    order = [(a, b) for a in range(groups) for b in range(a, groups)]
    for cell, records in zip(order, threads.map(add_up, order), strict=True):
        cells[cell] = shelf.put(records)
        report(Progress("adding up pairs", len(cells), len(order)))
    return Cooccurrences(groups, cells)
