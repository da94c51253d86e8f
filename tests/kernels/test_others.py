"""The merging, GloVe and layout kernels against plain NumPy. "
"The token kernels' twin is in data/."""

from collections import Counter

import numpy as np
import pytest

from veclearn.data.text.corpus import read_corpus
from veclearn.kernels import glove, layout
from veclearn.kernels.replicas import Damping
from veclearn.kernels.row_type import width_of
from veclearn.kernels.simd import aligned_zeros
from veclearn.machine import Threads
from veclearn.models.words import cooccurrence
from veclearn.models.words.sgd.exchange import Exchange
from veclearn.models.words.sgd.replicas import Copies
from veclearn.progress import silent
from veclearn.team import Team


def merged_in_numpy(table, changes, damping):
    merged = table.astype(float)
    for row in range(len(table)):
        own = [change[list(rows).index(row)] for rows, change in changes if row in rows]
        if own:
            side, summed = int(row >= damping.first_output), np.sum(own, axis=0)
            ways = damping.pulls[side] * damping.visits[row]
            along, across = np.expm1(-len(own) * ways) / (len(own) * np.expm1(-ways))
            steep = damping.directions[side] * (summed @ damping.directions[side])
            merged[row] += along * steep + across * (summed - steep)
    return merged


@pytest.mark.parametrize("at_once", [2, 64])
def test_threads_and_machines_merge_their_changes_as_numpy_does(at_once, monkeypatch):
    monkeypatch.setattr("veclearn.models.words.sgd.replicas.ROWS_AT_ONCE", at_once)
    rng, copies = np.random.default_rng(0), Copies(7, 16, 3, 6)
    copies.shared[:] = rng.normal(size=(7, 16))
    before, changes = copies.shared.copy(), []
    for worker, rows in enumerate([[0, 1, 5], [0, 5, 6], [0, 3]]):
        copies.borrow(worker, np.array(rows, np.int32))
        changes.append((np.array(rows), rng.normal(size=(len(rows), 16)).astype(np.float32)))
        copies.table[copies.slots[worker, rows]] += changes[-1][1]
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
        copies.merge(threads, damping)
    for table in (copies.shared, exchanged):
        np.testing.assert_allclose(table, merged_in_numpy(before, changes, damping), atol=1e-5)
    moved = exchanged - before
    np.testing.assert_allclose(moved[0], np.mean([c[0] for _, c in changes], axis=0), atol=1e-5)
    np.testing.assert_allclose(moved[1], changes[0][1][1], atol=1e-5)


@pytest.mark.parametrize("budget", [1e9, 100])
def test_pair_counts_match_a_plain_loop_in_memory_and_on_disk(budget, monkeypatch):
    monkeypatch.setattr(cooccurrence, "PAIRS_AT_ONCE", 999)
    rng = np.random.default_rng(0)
    lines = [[f"w{n}" for n in rng.zipf(1.3, rng.integers(30)) % 200] for _ in range(300)]
    corpus, wanted = read_corpus(lines, min_count=1), Counter()
    for line in lines:
        for p, word in enumerate(line):
            for q in range(max(p - 3, 0), p):
                wanted[word, line[q]] += 1 / (p - q)
                wanted[line[q], word] += 1 / (p - q)
    with Threads(2) as threads:
        counts = cooccurrence.count_pairs(
            corpus, 3, 0, budget, threads, np.random.default_rng, silent
        )
    found = {}
    for (a, b), cell in counts.cells.items():
        for i, j, level, _ in cooccurrence.take(cell).tolist():
            pair = corpus.words[i * counts.groups + a], corpus.words[j * counts.groups + b]
            found[pair] = found[pair[::-1]] = np.exp(level / glove.LEVELS_A_UNIT + glove.LOWEST_LOG)
    assert counts.groups > 1
    assert found == pytest.approx(dict(wanted), rel=1e-3)


def test_glove_steps_match_numpy():
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 0.4, (2, 4, 16)).astype(np.float32)
    state = np.ones((2, 4, 4), np.float32)
    records = np.column_stack(
        [rng.integers(4, size=(30, 2)), rng.integers(14_000, 22_000, (30, 2))]
    ).astype(np.uint16)
    weights = np.linspace(0, 2, 2**16, dtype=np.float32)
    twin, sums, wanted = vectors.astype(float), state.astype(float), 0
    for i, j, level, _ in records:
        word, context = twin[0, i].copy(), twin[1, j].copy()
        error = (
            word @ context
            + sums[0, i, 0]
            + sums[1, j, 0]
            - (level / glove.LEVELS_A_UNIT + glove.LOWEST_LOG)
        )
        slope = weights[level] * error
        wanted += slope * error / 2
        for at, other in (((0, i), context), ((1, j), word)):
            twin[at] -= 0.05 * slope * other / np.sqrt(sums[at][2])
            sums[at] += (
                -0.05 * slope / np.sqrt(sums[at][1]),
                slope**2,
                np.mean((0.05 * slope * other) ** 2),
                0,
            )
    loss, n = glove.train(*vectors, width_of(16), *state, records, 0, False, weights, 16, 0.05)
    assert (loss, n) == (pytest.approx(wanted, rel=1e-4), 30)
    np.testing.assert_allclose(vectors, twin, atol=1e-4)


def test_layout_steps_match_numpy():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(9, 2))
    (heads, tails) = np.array([[0, 3, 5], [1, 0, 8]])
    strangers = rng.integers(9, size=8)
    twin = places.copy()
    for edge, (i, j) in enumerate(zip(heads, tails, strict=True)):
        pull = 0.1 * (twin[i] - twin[j]) / (1 + np.sum((twin[i] - twin[j]) ** 2))
        moved, twin[j] = twin[i] - pull, twin[j] + pull
        for other in strangers[edge : edge + layout.PUSHES]:
            square = np.sum((moved - twin[other]) ** 2)
            moved = moved + 0.1 * (moved - twin[other]) / ((0.05 + square) * (1 + square))
        twin[i] = moved
    layout.relax(places, heads, tails, strangers, 0.1)
    np.testing.assert_allclose(places, twin)
