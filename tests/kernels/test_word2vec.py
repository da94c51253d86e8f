"""The word2vec kernels against plain NumPy."""

import heapq
from itertools import pairwise

import numba
import numpy as np
import pytest

from veclearn.kernels import cbow, dense_float32, skipgram
from veclearn.kernels.cbow_windows import POSITION_RATE
from veclearn.kernels.huffman import huffman_paths
from veclearn.kernels.marks import END_OF_LINE
from veclearn.kernels.row_type import BLOCK, GROUP, width_of
from veclearn.kernels.simd import LANES, aligned_zeros, padded
from veclearn.kernels.subsample import subsample, subsample_room
from veclearn.kernels.word2vec import Job
from veclearn.kernels.work import make_work
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.sgd.table_layout import TableLayout
from veclearn.vectors.ngrams import Ngrams

COUNTS = np.array([50, 30, 20, 12, 9, 7, 5, 3, 2])
PHASE = 1


def lines_of_words():
    """Lines that are shorter than a block, empty, and longer than any window: eight blocks."""
    rng = np.random.default_rng(0)
    lines = [[*rng.integers(len(COUNTS), size=n), END_OF_LINE] for n in (3, 1, 9, 0, 31, 13, 0)]
    return np.concatenate(lines).astype(np.int32)


WORDS = lines_of_words()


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

    def predict(self, hidden, word, weight, step, block):
        """Returns the hidden vector's negative gradient."""
        params = self.params
        cases = []
        path = params.paths[params.path_starts[word] : params.path_starts[word + 1]]
        skipped = params.top_depth if step % params.top_period else 0
        for turning in [*path[:-1][skipped:], path[-1]]:
            node, branch = divmod(turning, 2)
            label = 1 if params.negatives else branch
            cases.append((params.first_output + node, label, weight))
        for row in self.noise[block * params.drawn : (block + 1) * params.drawn]:
            cases.append((row, 0, weight * params.negatives / params.drawn))
        self.terms += 0 if skipped else weight
        error = 0
        for row, label, count in cases:
            score = hidden @ self.table[row]
            if not skipped:
                self.loss += count * (np.logaddexp(0, score) - label * score)
            slope = count * (label - 1 / (1 + np.exp(-score)))
            self.gradient[row] += slope * hidden
            error = error + slope * self.table[row]
        return error

    def skipgram(self):
        window, n_margins = self.params.window, self.params.margins
        for p in np.flatnonzero(WORDS != END_OF_LINE):
            block = p // BLOCK
            margin = (PHASE + 1 + block) % n_margins
            for q in self.neighbours(p, window):
                if not -margin <= q - block * BLOCK < BLOCK + margin:
                    continue
                distance = abs(q - p)
                weight = (window + 1 - distance) / window / chance_of_meeting(distance, n_margins)
                error = self.predict(self.vector(p), WORDS[q], weight, block, block)
                np.add.at(self.gradient, self.rows_of(WORDS[p]), error)

    def cbow(self):
        params = self.params
        for p in np.flatnonzero(WORDS != END_OF_LINE):
            group = p // GROUP
            reach = 1 + (PHASE + 1 + group) % params.window
            near = self.neighbours(p, reach)
            if not near:
                continue
            vectors = np.array([self.vector(q) for q in near])
            places = [params.first_position + params.window + q - p for q in near]
            scales = self.table[places] if params.first_position else np.ones((len(near), 1))
            block = 2 * group + p % 2
            error = self.predict(np.mean(vectors * scales, axis=0), WORDS[p], 1, group, block)
            for q, scale in zip(near, scales, strict=True):
                np.add.at(self.gradient, self.rows_of(WORDS[q]), error * scale)
            if params.first_position:
                self.gradient[places] += POSITION_RATE / (2 * reach) * vectors * error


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
    noise = layout.noise_rows(1024, rng)
    params = layout.params._replace(top_depth=0 if negatives else 2, top_period=3)
    twin = Twin(table.astype(float), params, noise)
    if architecture == "skipgram":
        twin.skipgram()
        kernels = skipgram
    else:
        twin.cbow()
        kernels = cbow

    width = width_of(table.shape[1])
    slots, inputs = np.arange(len(table), dtype=np.int32), np.maximum(WORDS, 0)
    job = Job(table, width, params, rate, WORDS, slots, inputs, inputs + params.first_output, noise)
    loss, terms = kernels.train(job, kernels.make_scratch(params, table.shape[1]), np.int64(PHASE))
    assert terms == pytest.approx(twin.terms, rel=1e-5)
    assert loss == pytest.approx(twin.loss, rel=0.01)
    steps = (table - twin.table) / rate
    np.testing.assert_allclose(steps, twin.gradient, atol=0.02 * np.abs(twin.gradient).max())


@numba.njit
def step_by_the_scores(table, work, width):
    scores = dense_float32.score_two(table, work.rows[0], work.rows[1], work, 0, width)
    dense_float32.take_steps(work, 0, scores)
    for c in range(0, table.shape[1], LANES):
        dense_float32.step_line(table, work, 0, 0, 2, c, width)


def test_the_products_in_float32_are_numpys():
    """Which the kernels do not use on a processor that is fast at bfloat16."""
    rng, work = np.random.default_rng(0), make_work(48, BLOCK, 2)
    table = rng.standard_normal((2, 48), np.float32)
    work.hidden[:], work.rows[1] = rng.normal(size=(BLOCK, 48)), 48
    scores = table @ work.hidden.T
    stepped, errors = table + scores @ work.hidden, scores.T @ table
    step_by_the_scores(table, work, width_of(48))
    np.testing.assert_allclose(table, stepped, atol=1e-4)
    np.testing.assert_allclose(work.errors, errors, atol=1e-4)


@pytest.mark.parametrize("window", [1, 5, 6, 13, 40])
def test_pair_weights_give_word2vecs_triangle_on_average(window):
    margins, weights = skipgram.pair_weights(window)
    for distance in range(1, window + 2):
        average = chance_of_meeting(distance, margins) * weights[len(weights) // 2 + distance]
        assert average == pytest.approx((window + 1 - distance) / window, abs=1e-6)


def test_visits_count_the_top_of_a_tree_as_seldom_as_it_is_trained():
    counts = np.full(1024, 1000)
    layout = TableLayout(counts, Settings(16, "cbow", 5, 0, 0, 1, 0.05, 0), None)
    nodes = layout.visits[layout.first_output :]
    assert layout.params.top_depth == 4
    assert nodes[0] == pytest.approx(counts.sum() / layout.params.top_period)
    assert nodes[2**4 - 1] == pytest.approx(counts.sum() / 2**4)


def test_a_short_texts_tree_is_trained_whole():
    settings = Settings(16, "cbow", 5, 0, 0, 1, 0.05, 0)
    assert TableLayout(np.full(1024, 5), settings, None).params.top_depth == 0


def test_subsampling_stays_within_its_room():
    ids = np.zeros(6, np.int32)
    ids.flags.writeable = False
    keep_all = np.array([2**32 - 1], np.uint32)
    pieces = np.array([[0, 1], [1, 6]])
    out = np.empty(1000, np.int32)
    longest = max(subsample(ids, pieces, keep_all, seed, out) for seed in range(500))
    assert longest <= subsample_room(len(ids), len(pieces))


def test_subsampling_keeps_each_word_at_its_rate_and_every_line_end():
    ids = np.tile(np.array([0, 1, 2, END_OF_LINE], np.int32), 5000)
    ids.flags.writeable = False
    out = np.empty(subsample_room(len(ids), 2), np.int32)
    keep = (np.array([0.1, 0.5, 1.0]) * (2**32 - 1)).astype(np.uint32)
    kept = out[: subsample(ids, np.array([[0, 8000], [8000, 20_000]]), keep, 7, out)]
    np.testing.assert_allclose(np.bincount(kept[kept >= 0]) / 5000, [0.1, 0.5, 1], atol=0.02)
    assert (kept[np.flatnonzero(kept == 2) + 1] == END_OF_LINE).all()
    assert len(kept) % GROUP == 0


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
