"""Threads that stand in for torchrun's processes, which take seconds to start."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from veclearn.errors import InputError, WorkerError
from veclearn.team import Team


class ThreadTeam(Team):
    def __init__(self, rank, posted, barrier):
        self.rank, self.size = rank, len(posted)
        self.posted, self.barrier = posted, barrier

    def gather(self, value):
        self.posted[self.rank] = pickle.dumps(value)
        try:
            self.barrier.wait()
            values = list(map(pickle.loads, self.posted))
            self.barrier.wait()
        except threading.BrokenBarrierError:
            raise WorkerError("Lost touch with another worker.") from None
        return values

    def first(self, value):
        return self.gather(value if self.rank == 0 else None)[0]

    def add_up(self, array):
        array[:] = np.sum(self.gather(array), axis=0, dtype=array.dtype)

    def keep_largest(self, array):
        array[:] = np.max(self.gather(array), axis=0)


def in_a_team(size, work):
    """What `work(team)` returns or raises in each member."""
    posted, barrier = [None] * size, threading.Barrier(size, timeout=120)

    def member(rank):
        try:
            return work(ThreadTeam(rank, posted, barrier))
        except InputError as error:  # which all must meet
            return error
        except Exception as error:
            barrier.abort()
            return error

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(member, range(size)))


def fit_in(team, model, data, **options):
    model._team = lambda _: team
    return model.fit(data, distributed=True, **options)
