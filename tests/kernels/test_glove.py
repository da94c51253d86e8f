"""GloVe's counting and training kernels against plain Python and NumPy."""

import itertools
from collections import Counter

import numpy as np
import pytest
from samples import read_corpus

from veclearn.kernels import glove
from veclearn.kernels.glove import BIAS, BIAS_SQUARES, RATE_SCALE, VECTOR_SQUARES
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


def expected_pairs(lines):
    """Each pair of words, once, that chance alone should have brought together."""
    per_occurrence = 2 * sum(1 / distance for distance in range(1, WINDOW + 1))
    occurrences = Counter(itertools.chain(*lines))
    for a, b in itertools.combinations_with_replacement(occurrences, 2):
        by_chance = per_occurrence * occurrences[a] * occurrences[b] / occurrences.total()
        if by_chance >= cooccurrence.LEAST_EXPECTED:
            yield a, b


@pytest.mark.parametrize("pseudo_count", [0, 0.2])
@pytest.mark.parametrize("budget", [1e9, 100])
def test_pair_counts_match_a_plain_loop_in_memory_and_on_disk(budget, pseudo_count, monkeypatch):
    monkeypatch.setattr(cooccurrence, "PAIRS_AT_ONCE", 999)
    rng = np.random.default_rng(0)
    lines = [[f"w{n}" for n in rng.zipf(1.3, rng.integers(30)) % 200] for _ in range(300)]
    wanted = counted_in_a_loop(lines)
    if pseudo_count:
        pairs = list(expected_pairs(lines))
        assert any(pair not in wanted for pair in pairs)
        for a, b in pairs:
            wanted[a, b] += pseudo_count
            wanted[b, a] += pseudo_count

    corpus = read_corpus(lines, min_count=1)
    with Threads(2) as threads:
        counts = cooccurrence.count_pairs(
            corpus, WINDOW, pseudo_count, budget, threads, np.random.default_rng, silent
        )
    found = {}
    for (a, b), cell in counts.cells.items():
        for i, j, level, _ in cooccurrence.take(cell).tolist():
            first = corpus.words[i * counts.groups + a]
            second = corpus.words[j * counts.groups + b]
            found[first, second] = found[second, first] = np.exp(log_count(level))
    assert counts.groups > 1
    assert found == pytest.approx(dict(wanted), rel=1e-3)


def test_glove_steps_match_numpy():
    rng = np.random.default_rng(0)
    rate = 0.05
    vectors = rng.normal(0, 0.4, (2, 4, 16)).astype(np.float32)
    state = np.ones((2, 4, glove.STATE_SIZE), np.float32)
    state[0, :, RATE_SCALE] = [1, 0.5, 0.1, 0]
    records = np.zeros((30, glove.RECORD_SIZE), np.uint16)
    records[:, [glove.FIRST, glove.SECOND]] = rng.integers(4, size=(30, 2))
    records[:, glove.LEVEL] = rng.integers(14_000, 22_000, 30)
    weights = np.linspace(0, 2, glove.LEVELS, dtype=np.float32)

    twin, twin_state = vectors.astype(float), state.astype(float)
    wanted_loss = 0
    for i, j, level, _ in records:
        word, context = twin[0, i].copy(), twin[1, j].copy()
        error = word @ context + twin_state[0, i, BIAS] + twin_state[1, j, BIAS] - log_count(level)
        slope = weights[level] * error
        wanted_loss += slope * error / 2
        for at, other in (((0, i), context), ((1, j), word)):
            own = twin_state[at]
            step = rate * slope * other
            twin[at] -= own[RATE_SCALE] * step / np.sqrt(own[VECTOR_SQUARES])
            own[BIAS] -= rate * slope / np.sqrt(own[BIAS_SQUARES])
            own[BIAS_SQUARES] += slope**2
            own[VECTOR_SQUARES] += np.mean(step**2)

    width = width_of(16)
    loss, n = glove.train(*vectors, width, *state, records, glove.FIRST, False, weights, 16, rate)
    assert (loss, n) == (pytest.approx(wanted_loss, rel=1e-4), 30)
    np.testing.assert_allclose(vectors, twin, atol=1e-4)
    np.testing.assert_allclose(state, twin_state, rtol=1e-4, atol=1e-4)
