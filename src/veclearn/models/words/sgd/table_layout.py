"""The rows of a word2vec or fastText network, and how often training visits each."""

import math

import numpy as np

from veclearn.kernels.huffman import huffman_paths
from veclearn.kernels.skipgram import SPAN, pair_weights
from veclearn.kernels.word2vec import KernelParams
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.subsampling import keep_probability

NOISE_POWER = 0.75  # word2vec's: negatives are drawn by their count to this power
# Skip-gram draws one noise row where a word's predictions would draw this many, and weights it to
# match. Fewer rows are faster, but measurably harm the vectors.
NEGATIVES_PER_ROW = 3
CBOW_NEGATIVES_PER_ROW = 1.25  # likewise, where a block has no adjacent words
TOP_PERIOD = 7  # the top of a tree is trained in one of this many steps
FULL_DEPTH = 5.5  # nodes of the mean path below the top; with fewer, a short text learns less
FEWEST_TOP_VISITS = 1000  # that an epoch still pays to a node of the top


class TableLayout:
    """Rows are in this order: words, subwords, position weights, outputs."""

    def __init__(self, counts: np.ndarray, settings: Settings, subwords: Subwords | None) -> None:
        self.settings = settings
        self.n_words = len(counts)
        self.n_inputs = self.n_words + (subwords.n_rows if subwords else 0)
        self.n_positions = 2 * settings.window + 1 if settings.architecture == "positional" else 0
        self.first_output = self.n_inputs + self.n_positions
        self.n_rows = self.first_output + self.n_words

        self.keep = keep_probability(counts, settings.sample)
        self.kept_counts = counts * self.keep
        self.noise_shares = counts**NOISE_POWER / np.sum(counts**NOISE_POWER)
        # A skip-gram word's radius is from 1 to `window`, so it has window + 1 pairs on average.
        self.predictions_per_word = 1
        if settings.architecture == "skipgram":
            self.predictions_per_word = settings.window + 1

        self.params = self._kernel_params(subwords)
        words, rows = self._trained_rows()
        # The rows that word w trains are word_rows[word_starts[w]:word_starts[w + 1]].
        self.word_rows = rows[np.argsort(words, kind="stable")].astype(np.int32)
        self.word_starts = np.concatenate([[0], np.cumsum(np.bincount(words))])
        self.visits = self._visits(words, rows)

    def _kernel_params(self, subwords: Subwords | None) -> KernelParams:
        settings = self.settings
        if settings.negatives:  # a word's path is its own output row alone
            path_starts = np.arange(self.n_words + 1)
            paths = 2 * np.arange(self.n_words, dtype=np.int32)
        else:
            path_starts, paths = huffman_paths(self.kept_counts)
        if subwords:
            subword_starts = subwords.starts
            subword_rows = subwords.rows + np.int32(self.n_words)
        else:
            subword_starts = np.empty(0, np.int64)
            subword_rows = np.empty(0, np.int32)
        margins, weights = pair_weights(int(settings.window))
        return KernelParams(
            window=int(settings.window),
            margins=margins,
            pair_weights=weights,
            negatives=int(settings.negatives),
            drawn=self.noise_rows_per_block(adjacent=settings.architecture == "skipgram"),
            first_position=self.n_inputs if self.n_positions else 0,
            first_output=self.first_output,
            subword_starts=subword_starts,
            subwords=subword_rows,
            rate_scales=np.ones(self.n_inputs, np.float32),
            path_starts=path_starts,
            paths=paths,
            top_depth=self._top_depth(np.diff(path_starts)),
            top_period=TOP_PERIOD,
        )

    def _top_depth(self, path_lengths: np.ndarray) -> int:
        by_length = np.average(path_lengths, weights=self.kept_counts) - FULL_DEPTH
        by_visits = math.log2(self.kept_counts.sum() / TOP_PERIOD / FEWEST_TOP_VISITS)
        return int(max(min(by_length, by_visits), 0))

    def noise_rows_per_block(self, adjacent: bool) -> int:
        """For a block of adjacent words, or of words that stand apart."""
        negatives = self.settings.negatives
        if not adjacent:
            return 2 * math.ceil(negatives / CBOW_NEGATIVES_PER_ROW / 2)
        wanted = negatives * min(self.predictions_per_word, SPAN)
        even = 2 * round(wanted / (2 * NEGATIVES_PER_ROW))  # the kernel scores rows two at a time
        return int(max(negatives, even))

    def _trained_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a word and a row that it trains: its own, its subwords' and its path's."""
        params = self.params
        words = np.arange(self.n_words, dtype=np.int32)
        owners, rows = [words], [words]
        if len(params.subwords):
            owners.append(words.repeat(np.diff(params.subword_starts)))
            rows.append(params.subwords)
        owners.append(words.repeat(np.diff(params.path_starts)))
        rows.append(self.first_output + (params.paths >> 1))
        return np.concatenate(owners), np.concatenate(rows)

    def _visits(self, words: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """How often an epoch comes to each row."""
        n_kept = self.kept_counts.sum()
        counts = self.kept_counts[words]
        on_paths, starts = counts[-len(self.params.paths) :], self.params.path_starts
        for depth in range(self.params.top_depth):
            places = starts[:-1] + depth
            on_paths[places[places < starts[1:] - 1]] /= TOP_PERIOD
        visits = np.bincount(rows, counts, self.n_rows)
        visits[self.n_inputs : self.first_output] = n_kept
        visits[self.first_output :] += self.settings.negatives * n_kept * self.noise_shares
        return visits

    def noise_rows(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Output rows in random order, each as often as it should be a negative."""
        repeats = np.diff(np.rint(np.cumsum(self.noise_shares) * size), prepend=0).astype(int)
        rows = np.arange(self.first_output, self.n_rows, dtype=np.int32).repeat(repeats)
        rng.shuffle(rows)
        return rows
