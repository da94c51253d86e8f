"""The word2vec kernels against plain NumPy."""

import heapq
from itertools import pairwise

import numba
import numpy as np
import pytest

from veclearn.kernels import dense_float32
from veclearn.kernels import word2vec as kernels
from veclearn.kernels.huffman import huffman_paths
from veclearn.kernels.marks import END_OF_LINE
from veclearn.kernels.row_type import BLOCK, width_of
from veclearn.kernels.simd import LANES, aligned_zeros, padded
from veclearn.kernels.work import make_work
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.sgd.table_layout import TableLayout
from veclearn.vectors.ngrams import Ngrams

COUNTS = np.array([50, 30, 20, 12, 9, 7, 5, 3, 2])
SEED = 1


def lines_of_words():
    """Lines that are shorter than a block, empty, and longer than any window: eight blocks."""
    rng = np.random.default_rng(0)
    lines = [[*rng.integers(len(COUNTS), size=n), END_OF_LINE] for n in (3, 1, 9, 0, 31, 13, 0)]
    return np.concatenate(lines).astype(np.int32)


WORDS = lines_of_words()


def draws_below(limit):
    """The random number that the kernels draw for each block."""
    state = SEED
    draws = []
    for _ in range(len(WORDS) // BLOCK):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        draws.append((state >> 32) * limit // 2**32)
    assert len(set(draws)) >= min(limit, 3), "the seed should give the blocks different draws"
    return draws


def chance_of_meeting(distance, margins):
    """How often a skip-gram block reaches a word's neighbour, over all lanes and margins."""
    met = [lane + distance < BLOCK + margin for lane in range(BLOCK) for margin in range(margins)]
    return np.mean(met)


class Twin:
    """The loss, its terms and its negative gradient, pair by pair."""

    def __init__(self, table, params, noise):
        self.table = table
        self.params = params
        self.noise = noise
        self.loss = self.terms = 0.0
        self.gradient = np.zeros_like(table)

    def rows_of(self, word):
        starts = self.params.subword_starts
        if len(starts) == 0:
            return [word]
        return [word, *self.params.subwords[starts[word] : starts[word + 1]]]

    def vector(self, p):
        return self.table[self.rows_of(WORDS[p])].mean(axis=0)

    def neighbours(self, p, reach):
        lines = np.cumsum(WORDS == END_OF_LINE)
        on_line = np.flatnonzero((WORDS != END_OF_LINE) & (lines == lines[p]))
        return [q for q in on_line if 0 < abs(q - p) <= reach]

    def predict(self, hidden, word, weight, block):
        """Returns the hidden vector's negative gradient."""
        params = self.params
        cases = []
        for step in params.paths[params.path_starts[word] : params.path_starts[word + 1]]:
            node, branch = divmod(step, 2)
            label = 1 if params.negatives else branch
            cases.append((params.first_output + node, label, weight))
        for row in self.noise[block * params.drawn : (block + 1) * params.drawn]:
            cases.append((row, 0, weight * params.negatives / params.drawn))
        self.terms += weight
        error = 0
        for row, label, count in cases:
            score = hidden @ self.table[row]
            self.loss += count * (np.logaddexp(0, score) - label * score)
            slope = count * (label - 1 / (1 + np.exp(-score)))
            self.gradient[row] += slope * hidden
            error = error + slope * self.table[row]
        return error

    def skipgram(self):
        window, n_margins = self.params.window, self.params.margins
        margins = draws_below(n_margins)
        for p in np.flatnonzero(WORDS != END_OF_LINE):
            block = p // BLOCK
            for q in self.neighbours(p, window):
                if not -margins[block] <= q - block * BLOCK < BLOCK + margins[block]:
                    continue
                distance = abs(q - p)
                weight = (window + 1 - distance) / window / chance_of_meeting(distance, n_margins)
                error = self.predict(self.vector(p), WORDS[q], weight, block)
                np.add.at(self.gradient, self.rows_of(WORDS[p]), error)

    def cbow(self):
        params = self.params
        reaches = [1 + draw for draw in draws_below(params.window)]
        for p in np.flatnonzero(WORDS != END_OF_LINE):
            reach = reaches[p // BLOCK]
            near = self.neighbours(p, reach)
            if not near:
                continue
            vectors = np.array([self.vector(q) for q in near])
            places = [params.first_position + params.window + q - p for q in near]
            scales = self.table[places] if params.first_position else np.ones((len(near), 1))
            error = self.predict(np.mean(vectors * scales, axis=0), WORDS[p], 1, p // BLOCK)
            for q, scale in zip(near, scales, strict=True):
                np.add.at(self.gradient, self.rows_of(WORDS[q]), error * scale)
            if params.first_position:
                self.gradient[places] += kernels.POSITION_RATE / (2 * reach) * vectors * error


@pytest.mark.parametrize(
    ("architecture", "window"),
    [
        ("skipgram", 4),  # the widest without margins
        ("skipgram", 8),
        ("cbow", 1),
        ("cbow", 8),
        ("positional", 1),
        ("positional", 8),
    ],
)
@pytest.mark.parametrize(
    ("negatives", "dim", "has_subwords"),
    [(5, 16, False), (0, 16, False), (1, 100, True), (19, 100, False)],
)
def test_a_pass_descends_the_twins_gradient(architecture, window, negatives, dim, has_subwords):
    rng = np.random.default_rng(0)
    rate = 1e-5  # so small that the order of the steps hardly matters
    subwords = None
    if has_subwords:
        rows = rng.integers(6, size=18).astype(np.int32)
        subwords = Subwords(Ngrams(3, 3, 6), np.arange(6), np.arange(10) * 2, rows)
    settings = Settings(dim, architecture, window, negatives, 0, 1, rate, 0)
    layout = TableLayout(COUNTS, settings, subwords)
    table = aligned_zeros(layout.n_rows, padded(dim))
    table[:, :dim] = rng.normal(0, 1.2 / dim**0.25, (layout.n_rows, dim))
    noise = layout.noise_rows(512, rng)
    twin = Twin(table.astype(float), layout.params, noise)
    if architecture == "skipgram":
        twin.skipgram()
        train = kernels.skipgram
    else:
        twin.cbow()
        train = kernels.cbow

    width = width_of(table.shape[1])
    slots = np.arange(len(table), dtype=np.int32)
    scratch = kernels.make_scratch(layout.params, table.shape[1])
    loss, terms = train(table, width, slots, layout.params, WORDS, noise, scratch, rate, SEED)
    assert terms == pytest.approx(twin.terms, rel=1e-5)
    assert loss == pytest.approx(twin.loss, rel=0.01)
    steps = (table - twin.table) / rate
    np.testing.assert_allclose(steps, twin.gradient, atol=0.02 * np.abs(twin.gradient).max())


@numba.njit
def step_by_the_scores(table, work, width):
    scores = dense_float32.score_two(table, work.rows[0], work.rows[1], work, width)
    dense_float32.take_steps(work, 0, scores)
    for c in range(0, table.shape[1], LANES):
        dense_float32.step_line(table, work, 0, 2, c, width)


def test_the_products_in_float32_are_numpys():
    """Which the kernels do not use on a processor that is fast at bfloat16."""
    rng, work = np.random.default_rng(0), make_work(48, 2)
    table = rng.standard_normal((2, 48), np.float32)
    work.hidden[:], work.rows[1] = rng.normal(size=(BLOCK, 48)), 48
    scores = table @ work.hidden.T
    stepped, errors = table + scores @ work.hidden, scores.T @ table
    step_by_the_scores(table, work, width_of(48))
    np.testing.assert_allclose(table, stepped, atol=1e-4)
    np.testing.assert_allclose(work.errors, errors, atol=1e-4)


@pytest.mark.parametrize("window", [1, 5, 6, 13, 40])
def test_pair_weights_give_word2vecs_triangle_on_average(window):
    margins, weights = kernels.pair_weights(window)
    for distance in range(1, window + 2):
        average = chance_of_meeting(distance, margins) * weights[len(weights) // 2 + distance]
        assert average == pytest.approx((window + 1 - distance) / window, abs=1e-6)


def test_subsampling_stays_within_its_room():
    ids = np.zeros(6, np.int32)
    ids.flags.writeable = False
    keep_all = np.array([2**32 - 1], np.uint32)
    pieces = np.array([[0, 1], [1, 6]])
    out = np.empty(1000, np.int32)
    longest = max(kernels.subsample(ids, pieces, keep_all, seed, out) for seed in range(500))
    assert longest <= kernels.subsample_room(len(ids), len(pieces))


def test_subsampling_keeps_each_word_at_its_rate_and_every_line_end():
    ids = np.tile(np.array([0, 1, 2, END_OF_LINE], np.int32), 5000)
    ids.flags.writeable = False
    out = np.empty(kernels.subsample_room(len(ids), 2), np.int32)
    keep = (np.array([0.1, 0.5, 1.0]) * (2**32 - 1)).astype(np.uint32)
    kept = out[: kernels.subsample(ids, np.array([[0, 8000], [8000, 20_000]]), keep, 7, out)]
    np.testing.assert_allclose(np.bincount(kept[kept >= 0]) / 5000, [0.1, 0.5, 1], atol=0.02)
    assert (kept[np.flatnonzero(kept == 2) + 1] == END_OF_LINE).all()
    assert len(kept) % BLOCK == 0


def test_huffman_paths_are_an_optimal_prefix_code():
    starts, paths = huffman_paths(COUNTS)
    codes = ["".join(str(step & 1) for step in paths[a:b]) for a, b in pairwise(starts)]
    assert not any(a != b and b.startswith(a) for a in codes for b in codes)
    heap = sorted(COUNTS)
    best = 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        best += joined
        heapq.heappush(heap, joined)
    assert np.diff(starts) @ COUNTS == best
