"""Threads' private copies of the rows of a table."""

from dataclasses import dataclass

import numpy as np

from veclearn.kernels import copies as kernels
from veclearn.kernels.simd import aligned_zeros
from veclearn.machine import Threads


@dataclass(frozen=True)
class Damping:
    """How far summed changes are scaled down; see `kernels.copies.merge`."""

    visits: np.ndarray
    first_output: int
    directions: np.ndarray
    pulls: np.ndarray


class Copies:
    """A table of `n_rows` shared rows, followed by `room` rows for each worker's copies."""

    def __init__(self, n_rows: int, stride: int, workers: int, room: int) -> None:
        self.table = aligned_zeros(n_rows + workers * room, stride)
        self.shared = self.table[:n_rows]
        self.slots = np.tile(np.arange(n_rows, dtype=np.int32), (workers, 1))
        self._borrowed = np.empty((workers, room), np.int32)
        self._counts = [0] * workers

    def borrow(self, worker: int, *row_lists: np.ndarray) -> None:
        """Give up a worker's copies, and take fresh ones of these rows."""
        slots, borrowed = self.slots[worker], self._borrowed[worker]
        old = borrowed[: self._counts[worker]]
        slots[old] = old
        first, count = len(self.shared) + worker * len(borrowed), 0
        for rows in row_lists:
            count = kernels.borrow(self.table, rows, slots, first, borrowed, count)
        self._counts[worker] = count

    def merge(self, threads: Threads, damping: Damping) -> None:
        """Add the workers' changes to the shared rows, in an order that timing cannot change."""
        workers = len(self.slots)

        def merge_share(worker: int) -> None:
            kernels.merge(
                self.table,
                self.slots,
                worker,
                self._borrowed[worker, : self._counts[worker]],
                damping.visits,
                damping.first_output,
                damping.directions,
                damping.pulls,
                np.empty(workers + 16, np.int64),
                aligned_zeros(1, self.table.shape[1]),
            )

        threads.each(merge_share, workers)
