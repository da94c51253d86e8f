"""Exact word counts in bounded memory.

Each block of text is numbered on its own and goes to disk with its dictionary, sorted into hash
buckets. The dictionaries are then added up a few buckets at a time, so rare words never pile up.
Several processes add up their totals in the same way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from veclearn import store
from veclearn.data.spill import Spill, Spilled
from veclearn.kernels.hashing import LINE_END
from veclearn.kernels.marks import HOLE, RARE
from veclearn.kernels.tokens import (
    COUNT,
    ENTRY_SIZE,
    KEY,
    LENGTH,
    SLACK,
    fill_holes,
    gather_tokens,
    number_tokens,
    renumber,
)
from veclearn.machine import Threads
from veclearn.team import ALONE, Team

BUCKETS = 1021  # a prime, so that all of a key decides its bucket
TOKENS_AT_ONCE = 2**21  # dictionary entries in memory, over all threads


@dataclass(frozen=True)
class NumberedBlock:
    ids: Spilled  # in the block's own numbering, counted from HOLE in as few bytes as will do
    order: Spilled  # the number of each dictionary entry
    tokens: Spilled
    values: Spilled  # each entry's count; after `count_words`, its place among the kept words or -1
    entry_bounds: np.ndarray  # (BUCKETS + 1,)
    byte_bounds: np.ndarray  # (BUCKETS + 1,)
    n_tokens: int  # with those of the fillings
    fillings: "NumberedBlock | None" = None  # a line for each HOLE in `ids`


def number_buffer(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A token buffer's ids, and the entries of its distinct tokens."""
    most = int(np.count_nonzero(tokens >= LINE_END))  # every token is ended by such a byte
    fewest_slots = most * 4 // 3 + 1  # so that the hash table is at most three quarters full
    slots = np.zeros(2 ** fewest_slots.bit_length(), np.int32)
    entries = np.empty((most, ENTRY_SIZE), np.int64)
    ids = np.empty(2 * most, np.int32)  # a line end can follow every token
    tokens.flags.writeable = False  # one compiled signature serves every caller
    n, distinct = number_tokens(tokens, slots, entries, ids)
    return ids[:n], entries[:distinct]


def gathered(tokens: np.ndarray, entries: np.ndarray) -> np.ndarray:
    out = np.empty(int(entries[:, LENGTH].sum()) + len(entries) + SLACK, np.uint8)
    return out[: gather_tokens(tokens, entries, out)]


def number_block(tokens: np.ndarray, spill: Spill) -> NumberedBlock:
    ids, entries = number_buffer(tokens)
    buckets = (entries[:, KEY] % BUCKETS).astype(np.uint16)
    order = np.argsort(buckets, kind="stable").astype(np.int32)
    entries = entries.take(order, axis=0)
    entry_bounds = np.searchsorted(buckets[order], np.arange(BUCKETS + 1)).astype(np.int32)
    byte_ends = np.concatenate([[0], np.cumsum(entries[:, LENGTH] + 1)]).astype(np.int32)
    return NumberedBlock(
        ids=spill.append((ids - HOLE).astype(np.min_scalar_type(len(entries) - HOLE))),
        order=spill.append(order),
        tokens=spill.append(gathered(tokens, entries)),
        values=spill.append(entries[:, COUNT].astype(np.int32)),
        entry_bounds=entry_bounds,
        byte_bounds=byte_ends[entry_bounds],
        n_tokens=int(entries[:, COUNT].sum()),
    )


@dataclass(frozen=True)
class _Tally:
    """The distinct tokens of a token buffer whose entries have counts."""

    buffer: np.ndarray
    entries: np.ndarray
    totals: np.ndarray
    ids: np.ndarray  # each entry's place in those

    @classmethod
    def of(cls, buffers: Iterable[np.ndarray], counts: Iterable[np.ndarray]) -> Self:
        buffer = np.concatenate([np.empty(0, np.uint8), *buffers])
        ids, entries = number_buffer(buffer)
        weights = np.concatenate([np.empty(0), *counts])  # float64 is exact up to 2**53
        return cls(buffer, entries, np.bincount(ids, weights).astype(np.int64), ids)

    def with_others(self, team: Team) -> Self:
        """The tokens and totals of all the processes, with the ids of this one's entries."""
        if team.size == 1:
            return self
        buffers, totals = zip(
            *team.gather((gathered(self.buffer, self.entries), self.totals)), strict=True
        )
        whole = self.of(buffers, totals)
        first = sum(map(len, totals[: team.rank]))
        return replace(whole, ids=whole.ids[first + self.ids])


def count_words(
    blocks: list[NumberedBlock], min_count: int, threads: Threads, team: Team = ALONE
) -> tuple[list[str], np.ndarray]:
    """The words seen at least `min_count` times, in no useful order, and their counts."""
    blocks = blocks + [block.fillings for block in blocks if block.fillings]
    n_entries = sum(team.gather(sum(block.order.length for block in blocks)))
    groups = team.first(min(BUCKETS, threads.count * (1 + n_entries // TOKENS_AT_ONCE)))
    edges = np.linspace(0, BUCKETS, groups + 1).astype(int)

    def add_up(group: int) -> _Tally:
        span = edges[group : group + 2]
        buffers = (block.tokens.read(*block.byte_bounds[span]) for block in blocks)
        return _Tally.of(buffers, (b.values.read(*b.entry_bounds[span]) for b in blocks))

    words: list[str] = []
    all_counts = []
    for group, own in enumerate(threads.map(add_up, range(groups))):
        tally = own.with_others(team)
        kept = tally.totals >= min_count
        places = np.where(kept, len(words) + np.cumsum(kept) - 1, -1)[tally.ids]
        for block in blocks:
            start, stop = block.entry_bounds[edges[group : group + 2]]
            block.values.write(start, places[: stop - start])
            places = places[stop - start :]
        words += store.unpack_strings(gathered(tally.buffer, tally.entries[kept]))
        all_counts.append(tally.totals[kept])
    return words, np.concatenate(all_counts)


def final_ids(block: NumberedBlock, numbers: np.ndarray, keep_rare: bool) -> np.ndarray:
    """A counted block's ids, where the kept word at place p has the number `numbers[p]`."""
    mapping = np.empty(block.order.length, np.int32)
    places = block.values.read()
    mapping[block.order.read()] = np.where(places < 0, RARE, numbers[places])
    ids = np.add(block.ids.read(), HOLE, dtype=np.int32, casting="unsafe")
    ids = ids[: renumber(ids, mapping, keep_rare)]
    if block.fillings is None:
        return ids
    fillings = final_ids(block.fillings, numbers, keep_rare)
    out = np.empty(len(ids) + len(fillings), np.int32)
    return out[: fill_holes(ids, fillings, out)]
