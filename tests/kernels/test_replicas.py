"""The merging of threads' and machines' changes against plain NumPy."""

import numpy as np
import pytest

from veclearn.kernels.replicas import INPUTS, OUTPUTS, Damping
from veclearn.kernels.simd import aligned_zeros
from veclearn.machine import Threads
from veclearn.models.words.sgd.exchange import Exchange
from veclearn.models.words.sgd.replicas import Replicas
from veclearn.team import Team


def merged_in_numpy(table, changes, damping):
    merged = table.astype(float)
    for row in range(len(table)):
        own = [change[list(rows).index(row)] for rows, change in changes if row in rows]
        if own:
            side = OUTPUTS if row >= damping.first_output else INPUTS
            summed = np.sum(own, axis=0)
            decays = damping.step_fractions[side] * damping.visits[row]
            along, across = np.expm1(-len(own) * decays) / (len(own) * np.expm1(-decays))
            steep = damping.directions[side] * (summed @ damping.directions[side])
            merged[row] += along * steep + across * (summed - steep)
    return merged


@pytest.mark.parametrize("at_once", [2, 64])
def test_threads_and_machines_merge_their_changes_as_numpy_does(at_once, monkeypatch):
    monkeypatch.setattr("veclearn.models.words.sgd.replicas.ROWS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    replicas = Replicas(7, 16, workers=3, room=6)
    replicas.shared[:] = rng.normal(size=(7, 16))
    before = replicas.shared.copy()
    changes = []
    for worker, rows in enumerate([[0, 1, 5], [0, 5, 6], [0, 3]]):
        replicas.borrow(worker, np.array(rows, np.int32))
        changes.append((np.array(rows), rng.normal(size=(len(rows), 16)).astype(np.float32)))
        replicas.table[replicas.slots[worker, rows]] += changes[-1][1]
    directions = np.linalg.qr(rng.normal(size=(16, 2)))[0].T.astype(np.float32, order="C")
    visits = np.array([1e9, 1, 1, 1, 1, 0.2, 1])
    damping = Damping(visits, 5, directions, np.array([[1, 0.1], [0.5, 0.05]]))

    class Others(Team):
        def add_up(self, array):
            for rows, change in changes[1:]:
                if array.ndim == 1:
                    array[rows] += 1
                else:
                    array[np.searchsorted([0, 1, 3, 5, 6], rows)] += change

    exchanged = aligned_zeros(7, 16)
    exchanged[:] = before
    exchange = Exchange(Others(), exchanged)
    exchanged[changes[0][0]] += changes[0][1]
    exchange(damping)
    with Threads(3) as threads:
        replicas.merge(threads, damping)
    for table in (replicas.shared, exchanged):
        np.testing.assert_allclose(table, merged_in_numpy(before, changes, damping), atol=1e-5)
    moved = exchanged - before
    np.testing.assert_allclose(moved[0], np.mean([c[0] for _, c in changes], axis=0), atol=1e-5)
    np.testing.assert_allclose(moved[1], changes[0][1][1], atol=1e-5)
