"""GloVe's counting and training kernels against plain Python and NumPy."""

from collections import Counter

import numpy as np
import pytest
from samples import read_corpus

from veclearn.kernels import glove
from veclearn.kernels.glove import BIAS, RATE_SCALE, SQUARES
from veclearn.kernels.row_type import width_of
from veclearn.machine import Threads
from veclearn.models.words import cooccurrence
from veclearn.progress import silent

WINDOW = 3


def log_count(level):
    return level / glove.LEVELS_PER_UNIT + glove.LOWEST_LOG


def counted_in_a_loop(lines):
    counts = Counter()
    for line in lines:
        for p, word in enumerate(line):
            for q in range(max(p - WINDOW, 0), p):
                counts[word, line[q]] += 1 / (p - q)
                counts[line[q], word] += 1 / (p - q)
    return counts


@pytest.mark.parametrize("budget", [1e9, 100])
def test_pair_counts_match_a_plain_loop_in_memory_and_on_disk(budget, monkeypatch):
    monkeypatch.setattr(cooccurrence, "PAIRS_AT_ONCE", 999)
    rng = np.random.default_rng(0)
    lines = [[f"w{n}" for n in rng.zipf(1.3, rng.integers(30)) % 200] for _ in range(300)]
    wanted = counted_in_a_loop(lines)

    corpus = read_corpus(lines, min_count=1)
    with Threads(2) as threads:
        counts = cooccurrence.count_pairs(
            corpus, WINDOW, budget, threads, np.random.default_rng, silent
        )
    found = {}
    for (a, b), cell in counts.cells.items():
        for i, j, level, _ in cooccurrence.take(cell).tolist():
            first = corpus.words[i * counts.groups + a]
            second = corpus.words[j * counts.groups + b]
            found[first, second] = found[second, first] = np.exp(log_count(level))
    assert counts.groups > 1
    assert found == pytest.approx(dict(wanted), rel=1e-3)

    matrix = np.array([[wanted[a, b] for b in corpus.words] for a in corpus.words])
    values = rng.random(len(matrix))
    np.testing.assert_allclose(counts.totals(), matrix.sum(axis=1), rtol=1e-3)
    np.testing.assert_allclose(counts.sums_over_met(values), (matrix > 0) @ values)


def test_glove_steps_match_numpy():
    rng = np.random.default_rng(0)
    rate = 0.05
    vectors = rng.normal(0, 0.9, (2, 4, 16)).astype(np.float32)
    state = np.ones((2, 4, glove.STATE_SIZE), np.float32)
    state[0, :, RATE_SCALE] = [1, 0.5, 0.1, 0]
    records = np.zeros((30, glove.RECORD_SIZE), np.uint16)
    records[:, [glove.FIRST, glove.SECOND]] = rng.integers(4, size=(30, 2))
    records[:, glove.LEVEL] = rng.integers(14_000, 22_000, 30)
    weights = np.linspace(0, 2, glove.LEVELS, dtype=np.float32)

    twin, twin_state = vectors.astype(float), state.astype(float)
    wanted_loss = 0
    shortened = 0
    for i, j, level, _ in records:
        word, context = twin[0, i].copy(), twin[1, j].copy()
        error = word @ context + twin_state[0, i, BIAS] + twin_state[1, j, BIAS] - log_count(level)
        slope = weights[level] * error
        wanted_loss += slope * error / 2
        curvature = weights[level] * (word @ word + context @ context)
        if curvature > glove.MOST_CURVATURE:
            slope *= glove.MOST_CURVATURE / curvature
            shortened += 1
        for at, other in (((0, i), context), ((1, j), word)):
            own = twin_state[at]
            step = rate * slope * other
            twin[at] -= own[RATE_SCALE] * step / np.sqrt(own[SQUARES])
            own[SQUARES] += np.mean(step**2)
    assert 0 < shortened < len(records)

    width = width_of(16)
    loss, n = glove.train(*vectors, width, *state, records, glove.FIRST, False, weights, 16, rate)
    assert (loss, n) == (pytest.approx(wanted_loss, rel=1e-4), 30)
    np.testing.assert_allclose(vectors, twin, atol=1e-4)
    np.testing.assert_allclose(state, twin_state, rtol=1e-4, atol=1e-4)
