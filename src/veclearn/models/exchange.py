"""Keeping several machines' word tables together."""

from dataclasses import replace

import numpy as np

from veclearn.checkpoint import Team
from veclearn.machine import Threads
from veclearn.models.copies import Copies, Damping


class Exchange:
    """`agreed` is the table as all the machines last had it."""

    def __init__(self, team: Team, table: np.ndarray) -> None:
        self.team, self.table, self.agreed = team, table, table.copy()
        self.count = self.bytes_sent = 0

    def __call__(self, threads: Threads, damping: Damping) -> None:
        """Send the rows that changed, and merge everyone's as if they were threads' copies."""
        own = np.flatnonzero((self.table != self.agreed).any(axis=1)).astype(np.int32)
        sent = self.team.gather((own, self.table[own]))
        self.count += 1
        self.bytes_sent += len(own) * (own.itemsize + self.table[0].nbytes)
        changed = np.zeros(len(self.table), bool)
        for listed, _ in sent:
            changed[listed] = True
        rows, places = np.flatnonzero(changed), np.cumsum(changed, dtype=np.int32) - 1
        room = max(len(listed) for listed, _ in sent)
        copies = Copies(len(rows), self.table.shape[1], len(sent), room)
        copies.shared[:] = self.agreed[rows]
        for machine, (listed, values) in enumerate(sent):
            copies.borrow(machine, places[listed])
            copies.table[copies.slots[machine, places[listed]]] = values
        first_output = int(np.searchsorted(rows, damping.first_output))
        copies.merge(
            threads, replace(damping, visits=damping.visits[rows], first_output=first_output)
        )
        self.table[rows] = self.agreed[rows] = copies.shared
