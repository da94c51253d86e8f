"""GloVe's AdaGrad, in rounds, in each of which every group of words meets another of contexts.

No two threads share a row, so the result does not depend on their timing or number.
"""

import math
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.errors import InputError, option, require_finite_loss
from veclearn.kernels import glove as kernels
from veclearn.kernels.row_type import width_of
from veclearn.kernels.simd import aligned_zeros, padded
from veclearn.machine import Threads, require_memory
from veclearn.models.base import random_stream
from veclearn.models.words.cooccurrence import Cooccurrences, count_pairs, pair_totals, take
from veclearn.models.words.subsampling import keep_probability
from veclearn.progress import Progress
from veclearn.run import Run, State

# Added to the count of each pair that chance should have brought together, so that one that never
# met has a logarithm to be trained towards. A larger one gives such pairs more weight in the loss,
# but a target nearer to chance. Empirical.
PSEUDO_COUNT = 0.2
DECAY = 2.0  # each epoch, times the learning rate; it matters only to rare words
DIVERGED = 1e3  # a mean loss

WORDS, CONTEXTS = range(2)
# The keys of the random streams. Changing one changes every seeded result.
SHUFFLE_STREAM, WEIGHTS_STREAM, ORDER_STREAM, SUBSAMPLE_STREAM = range(4)


@dataclass(frozen=True)
class GloVeSettings:
    """Options with every default filled in."""

    dim: int
    window: int
    sample: float
    x_max: float
    alpha: float
    epochs: int
    learning_rate: float
    memory: float  # bytes


@dataclass
class _Record:
    """How far training has come. The fields are saved in checkpoints."""

    entropy: Any
    done: int = 0  # rounds
    sums: Any = (0, 0)  # of this epoch's loss, and its terms
    history: list[dict[str, float]] = field(default_factory=list)


class _Weights:
    """Arrays of (WORDS or CONTEXTS, group, number in the group, values)."""

    def __init__(self, totals: np.ndarray, dim: int, groups: int, rng: np.random.Generator) -> None:
        words = np.arange(len(totals))
        self.places = words % groups, words // groups
        shape = (2, groups, math.ceil(len(words) / groups))
        self.vectors = aligned_zeros(math.prod(shape), padded(dim)).reshape(*shape, -1)
        self.vectors[..., :dim] = (rng.random((*shape, dim), np.float32) - 0.5) / dim
        self.state = np.ones((*shape, kernels.STATE_SIZE), np.float32)
        self.state[..., kernels.BIAS] = 0
        # Biases start at what chance alone would give, which leaves the rest to the vectors.
        self.state[:, *self.places, kernels.BIAS] = np.log(totals) - np.log(totals.sum()) / 2


class GloVeTrainer:
    """Counts the pairs when it is made. `start_words` can come before `train`."""

    def __init__(
        self, corpus: Corpus, settings: GloVeSettings, run: Run, n_threads: int, seed: int | None
    ) -> None:
        self.settings = settings
        self.run = run
        self.n_threads = n_threads
        require_memory(
            16 * padded(settings.dim) * len(corpus.words),
            f"Training {len(corpus.words):,} words",
            f"Lower {option('n_components')}.",
        )
        # A resumed fit must count what the first did, so its entropy is needed before its weights.
        checkpoint = run.restore(input=corpus.checksum)
        if checkpoint is None:
            self.record = _Record(np.random.SeedSequence(seed).entropy)
            self._saved_weights = None
        else:
            meta, self._saved_weights = checkpoint
            self.record = _Record(**meta)
        if settings.sample:
            keep = keep_probability(corpus.counts, settings.sample)
            corpus = corpus.thinned(keep, self._rng(SUBSAMPLE_STREAM))
        self.counts = self._count(corpus)
        totals = pair_totals(corpus, settings.window)
        self.weights = _Weights(totals, settings.dim, self.counts.groups, self._rng(WEIGHTS_STREAM))
        self.level_weights = _level_weights(settings.x_max, settings.alpha)

    def _rng(self, *key: int) -> np.random.Generator:
        return random_stream(self.record.entropy, *key)

    def _count(self, corpus: Corpus) -> Cooccurrences:
        with Threads(self.n_threads) as threads:
            counts = count_pairs(
                corpus,
                window=self.settings.window,
                pseudo_count=PSEUDO_COUNT,
                budget=self.settings.memory,
                threads=threads,
                rng=partial(self._rng, SHUFFLE_STREAM),
                report=self.run.report,
            )
        if not any(len(take(cell)) for cell in counts.cells.values()):
            raise InputError(
                "No two words share a line, so there is nothing to learn. "
                "Put a sentence or more on each line."
            )
        return counts

    def start_words(self, vectors: np.ndarray, rate_scales: np.ndarray) -> None:
        """Set the words' vectors, and a factor on the learning rate of each."""
        weights = self.weights
        weights.vectors[WORDS, *weights.places, : self.settings.dim] = vectors
        weights.state[WORDS, *weights.places, kernels.RATE_SCALE] = rate_scales

    def word_vectors(self) -> np.ndarray:
        return self.weights.vectors[WORDS, *self.weights.places, : self.settings.dim]

    def context_vectors(self) -> np.ndarray:
        return self.weights.vectors[CONTEXTS, *self.weights.places, : self.settings.dim]

    def train(self) -> list[dict[str, float]]:
        """Returns each epoch's mean loss for one pair."""
        record, weights = self.record, self.weights
        if self._saved_weights is not None:
            weights.vectors[:] = self._saved_weights["vectors"]
            weights.state[:] = self._saved_weights["state"]
        groups = self.counts.groups
        total = self.settings.epochs * groups
        with Threads(self.n_threads) as threads:
            while record.done < total:
                epoch, turn = divmod(record.done, groups)
                loss = self._round(threads, epoch, turn)
                record.done += 1
                if turn == groups - 1:
                    record.history.append({"epoch": epoch + 1, "loss": loss})
                    record.sums = [0, 0]
                    if record.done < total:
                        self._decay()
                self.run.report(Progress("training", record.done, total, "rounds", loss))
                self.run.reached(self._state, last=record.done == total)
        return record.history

    def _round(self, threads: Threads, epoch: int, turn: int) -> float:
        """Returns the epoch's mean loss so far."""
        record = self.record
        order = self._rng(ORDER_STREAM, epoch).permutation(self.counts.groups)
        context_groups = np.roll(order, turn).tolist()
        cell_sums = threads.map(self._train_cell, enumerate(context_groups))
        record.sums = sum(cell_sums, np.array(record.sums))
        summed, terms = record.sums
        loss = float(summed / max(terms, 1))
        require_finite_loss(loss, self.settings.learning_rate, ceiling=DIVERGED)
        return loss

    def _train_cell(self, cell: tuple[int, int]) -> np.ndarray:
        """Train a group of words with a group of contexts. Returns the summed loss and terms."""
        word_group, context_group = cell
        vectors, state = self.weights.vectors, self.weights.state
        records = take(self.counts.cells[min(cell), max(cell)])

        def sweep(word_field: int, skip_equal: bool = False) -> np.ndarray:
            sums = kernels.train(
                vectors[WORDS, word_group],
                vectors[CONTEXTS, context_group],
                width_of(vectors.shape[-1]),
                state[WORDS, word_group],
                state[CONTEXTS, context_group],
                records,
                word_field,
                skip_equal,
                self.level_weights,
                self.settings.dim,
                self.settings.learning_rate,
            )
            return np.array(sums)

        # A pair has one record for both of its orders, with the lower group's word first.
        if word_group < context_group:
            return sweep(kernels.FIRST)
        if word_group > context_group:
            return sweep(kernels.SECOND)
        return sweep(kernels.FIRST) + sweep(kernels.SECOND, skip_equal=True)

    def _decay(self) -> None:
        rate_scales = self.weights.state[..., kernels.RATE_SCALE, None]
        self.weights.vectors *= np.exp(-DECAY * self.settings.learning_rate * rate_scales)

    def _state(self) -> State:
        return asdict(self.record), {"vectors": self.weights.vectors, "state": self.weights.state}


def _level_weights(x_max: float, alpha: float) -> np.ndarray:
    """min(count / x_max, 1) ** alpha, for each level that a record's count can have."""
    log_counts = np.arange(kernels.LEVELS) / kernels.LEVELS_PER_UNIT + kernels.LOWEST_LOG
    return np.exp(alpha * np.minimum(log_counts - np.log(x_max), 0)).astype(np.float32)
