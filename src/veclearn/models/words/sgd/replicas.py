"""Threads' private copies of the rows of a table."""

import numpy as np

from veclearn.kernels import replicas as kernels
from veclearn.kernels.simd import aligned_zeros
from veclearn.machine import Threads

ROWS_AT_ONCE = 64


class Replicas:
    """A table of `n_rows` shared rows, followed by `room` rows for each worker's copies."""

    def __init__(self, n_rows: int, stride: int, workers: int, room: int) -> None:
        self.table = aligned_zeros(n_rows + workers * room, stride)
        self.shared = self.table[:n_rows]
        self.slots = np.tile(np.arange(n_rows, dtype=np.int32), (workers, 1))
        self._room = room
        self._firsts = n_rows + room * np.arange(workers)  # where each worker's copies start
        self._origins = np.empty(len(self.table), np.int32)  # of each copy
        self._borrowed = [self._origins[:0]] * workers

    def borrow(self, worker: int, rows: np.ndarray) -> None:
        """Give up a worker's copies, and take fresh ones of these rows, which must rise."""
        slots = self.slots[worker]
        old = self._borrowed[worker]
        slots[old] = old
        first = self._firsts[worker]
        room = self._origins[first : first + self._room]
        borrowed = room[: len(rows)]
        borrowed[:] = rows  # raises if there are too many, which the kernel would not
        self._borrowed[worker] = borrowed
        kernels.borrow(self.table, borrowed, slots, first)

    def slots_below(self, worker: int, stop: int) -> np.ndarray:
        """A worker's slots until just past its last copy of a row below `stop`: few, as a rule."""
        borrowed = self._borrowed[worker]
        n = borrowed.searchsorted(stop)
        return self.slots[worker, : borrowed[n - 1] + 2 if n else 1]

    def merge(self, threads: Threads, damping: kernels.Damping) -> None:
        """Add the workers' changes to the shared rows, in an order that timing cannot change."""
        workers = len(self.slots)
        typical = self._borrowed[0]
        if not len(typical):
            typical = np.zeros(1, np.int32)
        # Each thread merges one range of rows, with about as many copies as the others.
        inner = typical[len(typical) * np.arange(1, workers) // workers]
        edges = np.array([0, *inner, len(self.shared)], np.int32)
        cuts = self._firsts + np.array([rows.searchsorted(edges) for rows in self._borrowed]).T

        def merge_range(i: int) -> None:
            sums = aligned_zeros(ROWS_AT_ONCE, self.table.shape[1])
            counts = np.zeros(ROWS_AT_ONCE, int)
            starts, stops = cuts[i].copy(), cuts[i + 1].copy()
            kernels.merge(self.table, self._origins, starts, stops, damping, sums, counts)

        threads.each(merge_range, workers)
