"""The rows of a word2vec or fastText network, and how often training visits each."""

from dataclasses import dataclass

import numpy as np

from veclearn.kernels.huffman import huffman_paths
from veclearn.kernels.replicas import Damping
from veclearn.kernels.word2vec import SPAN, Network, pair_weights

NOISE_POWER = 0.75
_PROBES = 128


@dataclass(frozen=True)
class Settings:
    """Options with every default filled in."""

    dim: int
    architecture: str
    window: int
    negatives: int  # 0 for hierarchical softmax
    sample: float
    epochs: int
    learning_rate: float
    weight_decay: float


@dataclass(frozen=True)
class Subwords:
    """Word w's n-grams are `rows[starts[w]:starts[w + 1]]`, numbered from 0 to `count`."""

    starts: np.ndarray
    rows: np.ndarray
    count: int


def keep_probability(counts: np.ndarray, sample: float) -> np.ndarray:
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))


class TableLayout:
    """Rows are in this order: words, subwords, position weights, outputs."""

    def __init__(self, counts: np.ndarray, settings: Settings, subwords: Subwords | None) -> None:
        self.settings, self.n_words = settings, len(counts)
        self.n_inputs = self.n_words + (subwords.count if subwords else 0)
        positional = settings.architecture == "positional"
        self.first_output = self.n_inputs + positional * (2 * settings.window + 1)
        self.n_rows = self.first_output + self.n_words
        self.keep = keep_probability(counts, settings.sample)
        kept = counts * self.keep
        words = np.arange(self.n_words, dtype=np.int32)
        self.noise_shares = counts**NOISE_POWER / np.sum(counts**NOISE_POWER)

        # A skip-gram word makes window + 1 predictions on average. Each drawn row stands for
        # three of their negatives; fewer rows measurably harm the vectors.
        self.pairs = settings.window + 1 if settings.architecture == "skipgram" else 1
        drawn = max(settings.negatives, 2 * round(settings.negatives * min(self.pairs, SPAN) / 6))
        starts, paths = (
            (np.arange(self.n_words + 1), 2 * words) if settings.negatives else huffman_paths(kept)
        )
        self.kernel = Network(
            int(settings.window),
            *pair_weights(int(settings.window)),
            int(settings.negatives),
            int(drawn),
            self.n_inputs if positional else 0,
            self.first_output,
            subwords.starts if subwords else np.empty(0, np.int64),
            subwords.rows + np.int32(self.n_words) if subwords else words[:0],
            np.ones(self.n_inputs, np.float32),
            starts,
            paths,
        )

        owners = np.concatenate(
            [
                words,
                words.repeat(np.diff(self.kernel.subword_starts)) if subwords else words[:0],
                words.repeat(np.diff(starts)),
            ]
        )
        rows = np.concatenate([words, self.kernel.subwords, self.first_output + (paths >> 1)])
        # The rows that word w trains are word_rows[word_starts[w]:word_starts[w + 1]].
        self.word_rows = rows[np.argsort(owners, kind="stable")].astype(np.int32)
        self.word_starts = np.concatenate([[0], np.cumsum(np.bincount(owners))])
        self.visits = np.bincount(rows, kept[owners], self.n_rows)  # in an epoch
        self.visits[self.n_inputs : self.first_output] = kept.sum()
        self.visits[self.first_output :] += settings.negatives * kept.sum() * self.noise_shares
        # Typical rows of the side that each side is multiplied with: outputs, then inputs.
        self._probes = [
            self.first_output + _quantiles(self.visits[self.first_output :]),
            _quantiles(kept),
        ]

    def noise_rows(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Output rows in random order, each as often as it should be a negative."""
        repeats = np.diff(np.rint(np.cumsum(self.noise_shares) * size), prepend=0).astype(int)
        rows = np.arange(self.first_output, self.n_rows, dtype=np.int32).repeat(repeats)
        rng.shuffle(rows)
        return rows

    def damping(self, table: np.ndarray, rate: float, epoch_share: float) -> Damping:
        """How to merge copies that each trained on this share of an epoch.

        An update's pull on a row is the rate times the loss's curvature: the sigmoids' slope times
        the second moment of the other side's vectors, most of which lies along one direction.
        """
        settings = self.settings
        slopes = (0.7, 0.12) if settings.negatives else (2.4, 0.22)  # summed over a prediction
        # The margins allow for uneven moments, and for the other side moving at the same time. In
        # CBOW a window's inputs all take one step, so together they move their mean further.
        together = settings.window + 1
        cbow = ((3 * together, 5 * together), (3, 5))
        margins = ((3, 10), (3, 10)) if settings.architecture == "skipgram" else cbow
        directions = np.zeros((2, table.shape[1]), np.float32)
        pulls = np.zeros((2, 2))
        for side, probe in enumerate(self._probes):
            vectors = table[probe]
            with np.errstate(all="ignore"):  # a fit that diverges is stopped by its loss
                top = np.einsum(
                    "ij,i->j", vectors, np.einsum("ij,j->i", vectors, vectors.mean(axis=0))
                )
                directions[side] = top / (np.sqrt(np.sum(top**2)) + 1e-30)
                along = np.mean(np.einsum("ij,j->i", vectors, directions[side]) ** 2)
                across = max(np.sum(vectors**2) / _PROBES - along, 0) / settings.dim
            pulls[side] = slopes[side] * np.multiply(margins[side], (along, across)) + (0.1, 0)
        return Damping(
            self.visits, self.first_output, directions, pulls * rate * epoch_share * self.pairs
        )


def _quantiles(weights: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.cumsum(weights), (np.arange(_PROBES) + 0.5) / _PROBES * weights.sum())
