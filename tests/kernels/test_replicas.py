"""The merging of threads' and machines' changes against plain NumPy."""

import numpy as np
import pytest
from teams import in_a_team

from veclearn.kernels.replicas import INPUTS, OUTPUTS, Damping
from veclearn.kernels.simd import aligned_zeros
from veclearn.machine import Threads
from veclearn.models.words.sgd.exchange import Exchange
from veclearn.models.words.sgd.replicas import Replicas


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


def example():
    """A table, three replicas' changes to some of its rows, and a damping."""
    rng = np.random.default_rng(0)
    table = aligned_zeros(7, 16)
    table[:] = rng.normal(size=(7, 16))
    changes = [
        (np.array(rows, np.int32), rng.normal(size=(len(rows), 16)).astype(np.float32))
        for rows in ([0, 1, 5], [0, 5, 6], [0, 3])
    ]
    directions = np.linalg.qr(rng.normal(size=(16, 2)))[0].T.astype(np.float32, order="C")
    visits = np.array([1e9, 1, 1, 1, 1, 0.2, 1])
    return table, changes, Damping(visits, 5, directions, np.array([[1, 0.1], [0.5, 0.05]]))


@pytest.mark.parametrize("at_once", [2, 64])
def test_threads_merge_their_changes_as_numpy_does(at_once, monkeypatch):
    monkeypatch.setattr("veclearn.models.words.sgd.replicas.ROWS_AT_ONCE", at_once)
    before, changes, damping = example()
    replicas = Replicas(7, 16, workers=3, room=6)
    replicas.shared[:] = before
    for worker, (rows, change) in enumerate(changes):
        replicas.borrow(worker, rows)
        replicas.table[replicas.slots[worker, rows]] += change
    with Threads(3) as threads:
        replicas.merge(threads, damping)
    expected = merged_in_numpy(before, changes, damping)
    np.testing.assert_allclose(replicas.shared, expected, atol=1e-5)
    moved = replicas.shared - before
    np.testing.assert_allclose(moved[0], np.mean([c[0] for _, c in changes], axis=0), atol=1e-5)
    np.testing.assert_allclose(moved[1], changes[0][1][1], atol=1e-5)


@pytest.mark.parametrize(("most_for_a_byte", "error"), [(8, 0.06), (2, 3e-4)])
def test_machines_merge_as_threads_do_and_keep_what_is_unsent(most_for_a_byte, error, monkeypatch):
    monkeypatch.setattr("veclearn.models.words.sgd.exchange.MOST_FOR_A_BYTE", most_for_a_byte)
    before, changes, damping = example()
    expected = merged_in_numpy(before, changes, damping)

    def machine(team):
        table, (rows, change) = example()[0], changes[team.rank]
        turns = np.array([1, 1, 1, 2, 1, 1, 1])  # row 3 waits for the second turn
        with Exchange(team, table, 16, damping.visits, turns) as exchange:
            table[rows] += change
            exchange.send(1, np.array([2.0, 1]))
            table[2] += team.rank  # training goes on
            assert exchange.receive(damping).tolist() == [6, 3]
            assert exchange.bytes_summed == 6 * 4 + 4 * 20 * (1 if most_for_a_byte > 2 else 2)
            sent = [0, 1, 5, 6]
            np.testing.assert_allclose(exchange.agreed[sent], expected[sent], atol=error)
            np.testing.assert_allclose(table[2], before[2] + team.rank, atol=1e-6)
            if team.rank == 0:  # which alone changed row 1, and still has what was rounded off
                np.testing.assert_allclose(table[1], before[1] + change[1], atol=1e-6)
            exchange.send_all(damping)
        return table

    first, *others = in_a_team(3, machine)
    np.testing.assert_equal(others, [first, first])
    np.testing.assert_allclose(first[[1, 3]], expected[[1, 3]], atol=error)
