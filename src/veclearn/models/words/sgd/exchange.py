"""Keeping several machines' word tables together."""

import numpy as np

from veclearn.kernels import replicas as kernels
from veclearn.kernels.simd import aligned_zeros
from veclearn.team import Team


class Exchange:
    """`agreed` is the table as all the machines last had it."""

    def __init__(self, team: Team, table: np.ndarray) -> None:
        self.team = team
        self.table = table
        self.agreed = aligned_zeros(*table.shape)
        self.agreed[:] = table
        self._changes = aligned_zeros(*table.shape)
        self.count = self.bytes_summed = 0

    def __call__(self, damping: kernels.Damping) -> None:
        """Sum the changes to the rows that any machine changed, and merge them as threads do."""
        counts = np.empty(len(self.table), np.int32)
        kernels.mark_changed(self.table, self.agreed, counts)
        self.team.add_up(counts)
        rows = np.flatnonzero(counts)
        changes = self._changes[: len(rows)]
        kernels.list_changes(self.table, self.agreed, rows, changes)
        self.team.add_up(changes)
        kernels.absorb(self.table, self.agreed, rows, changes, counts, damping)
        self.count += 1
        self.bytes_summed += counts.nbytes + changes.nbytes
