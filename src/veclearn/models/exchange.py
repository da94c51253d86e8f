"""Keeping several machines' word tables together."""

import numpy as np

from veclearn.checkpoint import Team
from veclearn.models.copies import Damping


class Exchange:
    """`agreed` is the table as all the machines last had it."""

    def __init__(self, team: Team, table: np.ndarray) -> None:
        self.team, self.table, self.agreed = team, table, table.copy()
        self.count = self.bytes_sent = 0

    def __call__(self, damping: Damping) -> None:
        """Send the rows that changed, and merge everyone's as `kernels.copies.merge` would."""
        own = np.flatnonzero((self.table != self.agreed).any(axis=1))
        changes = self.team.gather((own.astype(np.int32), self.table[own] - self.agreed[own]))
        self.count = self.count + 1
        self.bytes_sent = self.bytes_sent + len(own) * (4 + self.table[0].nbytes)
        rows, copies = np.unique(
            np.concatenate([listed for listed, _ in changes]), return_counts=True
        )
        summed = np.zeros((len(rows), self.table.shape[1]), np.float32)
        for listed, change in changes:
            summed[np.searchsorted(rows, listed)] += change
        sides = (rows >= damping.first_output).astype(int)
        ways = damping.pulls[sides].T * damping.visits[rows] + 1e-9
        along, across = (np.expm1(-copies * ways) / (copies * np.expm1(-ways))).astype(np.float32)
        directions = damping.directions[sides]
        excess = (across - along) * np.einsum("ij,ij->i", summed, directions)
        self.agreed[rows] += summed * across[:, None] - directions * excess[:, None]
        self.table[rows] = self.agreed[rows]
