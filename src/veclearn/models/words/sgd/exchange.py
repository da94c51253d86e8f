"""Keeping several machines' word tables together, while they train.

Each exchange takes the rows whose turn it is: frequent rows every time, and rare ones seldom. Those
that any machine changed are rounded to a byte for each number, summed on another thread, and merged
at the next exchange. What was rounded off stays in the table, and goes with the row's next change.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.kernels import replicas as kernels
from veclearn.kernels.simd import aligned_zeros
from veclearn.team import Team

# A row that a fit visits v times is sent sqrt(v / VISITS_SENT_ONCE) times. The square root gives
# the least mean delay for the traffic. Sending twice as much gains 0.01 of the scores at most.
VISITS_SENT_ONCE = 64
# A sum must fit in a byte too, so each machine has fewer levels as they grow in number. Above this
# many, which have 31 each, they send two bytes.
MOST_FOR_A_BYTE = 8
ROWS_AT_ONCE = 2**15  # when all are sent
_SMALLEST_CHANGE = 1e-30  # whose step still has an inverse in float32


def periods(visits: np.ndarray, exchanges: float, between_stops: float) -> np.ndarray:
    """Each row's exchanges from one turn to the next: a power of 2, or 0 to wait for `send_all`.

    `visits` and `exchanges` are those of the whole fit.
    """
    wanted = exchanges / np.sqrt(np.maximum(visits, 1) / VISITS_SENT_ONCE)
    rounded = 2 ** np.maximum(np.rint(np.log2(wanted)), 0).astype(np.int32)
    return np.where(rounded < between_stops, rounded, 0)


@dataclass(frozen=True)
class _Summed:
    """The rows that some machine changed, and the changes in units of each row's step."""

    rows: np.ndarray
    steps: np.ndarray
    own: np.ndarray
    summed: np.ndarray


class Exchange:
    """`agreed` is the same on all machines, and the table differs from it by what is unsent.

    `visits` are each row's in an epoch, and `turns` its `periods`.
    """

    def __init__(
        self, team: Team, table: np.ndarray, dim: int, visits: np.ndarray, turns: np.ndarray
    ) -> None:
        self.team = team
        self.table = table
        self.agreed = aligned_zeros(*table.shape)
        self.agreed[:] = table
        self.count = self.bytes_summed = 0

        self._dtype = np.dtype("u1" if team.size <= MOST_FOR_A_BYTE else "u2")
        self._levels = (256**self._dtype.itemsize - 1) // team.size // 2  # on each side of zero
        self._width = (dim + 4) // 4 * 4  # with a count of machines, in whole int32s
        self._tiers = {int(n): np.flatnonzero(turns == n) for n in np.unique(turns) if n}
        self._visits = visits
        self._unmerged_visits = np.zeros(len(table))  # behind the changes that are on their way
        self._sent_at = np.zeros(len(table), np.int32)  # in rounds
        self._rounds = self._turn = 0  # since all rows were sent
        self._thread = ThreadPoolExecutor(1)
        self._coming: list[Future[_Summed]] = []
        self._losses: Future[np.ndarray] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def send(self, rounds: int, losses: np.ndarray) -> None:
        """After so many more rounds, start on the rows whose turn it is. `receive` comes first."""
        self._rounds += rounds
        due = [np.empty(0, int)]
        for period, rows in self._tiers.items():
            part = self._turn % period
            due.append(rows[len(rows) * part // period : len(rows) * (part + 1) // period])
        self._start(np.concatenate(due))
        self._losses = self._thread.submit(self._total, losses)
        self._turn += 1
        self.count += 1

    def receive(self, damping: kernels.Damping) -> np.ndarray:
        """Merge what was last sent, and return the sum of the losses that went with it.

        `damping` is for replicas that each trained for one round.
        """
        while self._coming:
            self._merge_oldest(damping)
        losses, self._losses = self._losses, None
        return losses.result() if losses else np.zeros(2)

    def send_all(self, damping: kernels.Damping) -> None:
        """Make the machines' tables the same. `receive` comes first."""
        for rows in np.array_split(np.arange(len(self.table)), 1 + len(self.table) // ROWS_AT_ONCE):
            self._start(rows)
            if len(self._coming) > 2:  # so that the link is not idle while one is merged
                self._merge_oldest(damping)
        self.receive(damping)
        self.table[:] = self.agreed
        self._sent_at[:] = self._rounds = self._turn = 0

    def _start(self, rows: np.ndarray) -> None:
        changes = np.empty((len(rows), self.table.shape[1]), np.float32)
        largest = np.empty(len(rows), np.int32)
        kernels.list_changes(self.table, self.agreed, rows, changes, largest)
        self._unmerged_visits[rows] = self._visits[rows] * (self._rounds - self._sent_at[rows])
        self._sent_at[rows] = self._rounds
        self._coming.append(self._thread.submit(self._sum, rows, changes, largest))

    def _total(self, losses: np.ndarray) -> np.ndarray:
        self.team.add_up(losses)
        return losses

    def _sum(self, rows: np.ndarray, changes: np.ndarray, largest: np.ndarray) -> _Summed:
        """The machines round a row with one step, so their sum is exact, in whatever order."""
        if len(rows):
            self.team.keep_largest(largest)
        places = np.flatnonzero(~(largest.view(np.float32) < _SMALLEST_CHANGE))
        steps = largest.view(np.float32)[places] / np.float32(self._levels)
        own = np.zeros((len(places), self._width), self._dtype)
        kernels.round_changes(changes, places, steps, self._levels, own)
        summed = own.copy()
        if len(places):
            self.team.add_up(summed.view(np.int32))  # no sum overflows into its neighbour
        self.bytes_summed += largest.nbytes + summed.nbytes
        return _Summed(rows[places], steps, own, summed)

    def _merge_oldest(self, damping: kernels.Damping) -> None:
        came = self._coming.pop(0).result()
        kernels.absorb(
            self.table,
            self.agreed,
            came.rows,
            came.steps,
            came.own,
            came.summed,
            (self._levels, self._levels * self.team.size),
            damping._replace(visits=self._unmerged_visits),
            aligned_zeros(2, self.table.shape[1]),
        )
