"""The word2vec kernels against plain NumPy."""

import heapq

import numpy as np
import pytest

from veclearn.kernels import word2vec as kernels
from veclearn.kernels.huffman import huffman_paths
from veclearn.kernels.row_type import BLOCK, width_of
from veclearn.kernels.simd import aligned_zeros, padded
from veclearn.models.words.sgd.table_layout import Settings, Subwords, TableLayout

COUNTS = np.array([50, 30, 20, 12, 9, 7, 5, 3, 2])
WORDS = np.array([0, 3, 1, -1, 5, -1, 2, 8, 0, 0, 7, 4, 6, 1, -1, -1], np.int32)


def twin(table, network, noise, architecture):
    """The loss, its terms and its negative gradient, pair by pair. CBOW's window must be 1."""
    net, gradient, loss, terms = network.kernel, np.zeros_like(table), 0.0, 0.0
    lines = np.cumsum(WORDS < 0)

    def rows_of(word):
        starts = net.subword_starts
        return [word, *(net.subwords[starts[word] : starts[word + 1]] if len(starts) else [])]

    def predict(hidden, word, weight, block):
        nonlocal loss, terms
        path = net.paths[net.path_starts[word] : net.path_starts[word + 1]]
        cases = [(net.first_output + (s >> 1), 1 if net.negatives else s & 1, weight) for s in path]
        drawn = noise[block * net.drawn : (block + 1) * net.drawn]
        cases += [(row, 0, weight * net.negatives / net.drawn) for row in drawn]
        error, terms = 0, terms + weight
        for row, label, count in cases:
            score = hidden @ table[row]
            loss += count * (np.logaddexp(0, score) - label * score)
            slope = count * (label - 1 / (1 + np.exp(-score)))
            gradient[row] += slope * hidden
            error = error + slope * table[row]
        return error

    for p in np.flatnonzero(WORDS >= 0):
        near = [
            q
            for q in np.flatnonzero((WORDS >= 0) & (lines == lines[p]))
            if 0 < abs(q - p) <= net.window
        ]
        if architecture == "skipgram":
            for q in (q for q in near if q // BLOCK == p // BLOCK):
                weight = (net.window + 1 - abs(q - p)) / net.window * BLOCK / (BLOCK - abs(q - p))
                error = predict(table[rows_of(WORDS[p])].mean(axis=0), WORDS[q], weight, p // BLOCK)
                np.add.at(gradient, rows_of(WORDS[p]), error)
        elif near:
            vectors = [table[rows_of(WORDS[q])].mean(axis=0) for q in near]
            places = [net.first_position + 1 + q - p for q in near]
            scales = table[places] if net.first_position else np.ones((len(near), 1))
            error = predict(np.mean(vectors * scales, axis=0), WORDS[p], 1, p // BLOCK)
            for q, vector, place, scale in zip(near, vectors, places, scales, strict=True):
                np.add.at(gradient, rows_of(WORDS[q]), error * scale)
                gradient[place] += (
                    bool(net.first_position) * kernels.POSITION_RATE / 2 * vector * error
                )
    return loss, terms, gradient


@pytest.mark.parametrize("architecture", ["skipgram", "cbow", "positional"])
@pytest.mark.parametrize(
    ("negatives", "dim", "pieces"),
    [(5, 16, False), (0, 16, False), (1, 100, True), (19, 100, False)],
)
def test_a_pass_descends_the_twins_gradient(architecture, negatives, dim, pieces):
    rng, rate = np.random.default_rng(0), 2e-4
    subwords = (
        Subwords(np.arange(10) * 2, rng.integers(6, size=18).astype(np.int32), 6)
        if pieces
        else None
    )
    settings = Settings(
        dim, architecture, 4 if architecture == "skipgram" else 1, negatives, 0, 1, rate, 0
    )
    network = TableLayout(COUNTS, settings, subwords)
    table = aligned_zeros(network.n_rows, padded(dim))
    table[:, :dim] = rng.normal(0, 1.2 / dim**0.25, (network.n_rows, dim))
    before, noise = table.astype(float), network.noise_rows(64, rng)
    train = kernels.skipgram if architecture == "skipgram" else kernels.cbow
    slots = np.arange(len(table), dtype=np.int32)
    scratch = kernels.make_scratch(network.kernel, table.shape[1])
    loss, terms = train(
        table, width_of(table.shape[1]), slots, network.kernel, WORDS, noise, scratch, rate, 1
    )
    wanted_loss, wanted_terms, gradient = twin(before, network, noise, architecture)
    assert terms == pytest.approx(wanted_terms, rel=1e-5)
    assert loss == pytest.approx(wanted_loss, rel=0.02)
    np.testing.assert_allclose(
        (table - before) / rate, gradient, atol=0.03 * np.abs(gradient).max()
    )


@pytest.mark.parametrize("window", [1, 5, 6, 13, 40])
def test_pair_weights_give_word2vecs_triangle_on_average(window):
    margins, weights = kernels.pair_weights(window)
    for distance in range(1, window + 2):
        met = [
            lane + distance < BLOCK + margin for lane in range(BLOCK) for margin in range(margins)
        ]
        wanted = (window + 1 - distance) / window
        assert np.mean(met) * weights[len(weights) // 2 + distance] == pytest.approx(
            wanted, abs=1e-6
        )


def test_subsampling_keeps_each_word_at_its_rate_and_every_line_end():
    ids = np.tile(np.array([0, 1, 2, -1], np.int32), 5000)
    ids.flags.writeable, out = False, np.empty(21_000, np.int32)
    keep = (np.array([0.1, 0.5, 1.0]) * (2**32 - 1)).astype(np.uint32)
    kept = out[: kernels.subsample(ids, np.array([[0, 8000], [8000, 20_000]]), keep, 7, out)]
    np.testing.assert_allclose(np.bincount(kept[kept >= 0]) / 5000, [0.1, 0.5, 1], atol=0.02)
    assert (kept[np.flatnonzero(kept == 2) + 1] == -1).all()
    assert len(kept) % BLOCK == 0


def test_huffman_paths_are_an_optimal_prefix_code():
    starts, paths = huffman_paths(COUNTS)
    codes = [
        "".join(str(step & 1) for step in paths[a:b])
        for a, b in zip(starts, starts[1:], strict=False)
    ]
    assert not any(a != b and b.startswith(a) for a in codes for b in codes)
    heap, best = sorted(COUNTS), 0
    while len(heap) > 1:
        best += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert np.diff(starts) @ COUNTS == best
