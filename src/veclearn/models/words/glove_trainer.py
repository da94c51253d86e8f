"""GloVe's AdaGrad, in rounds, in each of which every group of words meets another of contexts.

No two threads share a row, so the result does not depend on their timing or number.

Published GloVe fits only the pairs that met. Nothing then says that two words which never met are
unrelated, and in a short text or on short lines that is nearly every pair. Here each such pair adds
u[word] * u[context] * (word . context)^2 to the loss. Summed over the contexts, that needs only
their matrix of second moments (Hu, Koren and Volinsky 2008), so no such pair is ever listed.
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
from veclearn.models.words.cooccurrence import Cooccurrences, count_pairs, level_logs, take
from veclearn.models.words.subsampling import keep_probability
from veclearn.progress import Progress
from veclearn.run import Run, State

# A pair that never met weighs this many times what its count by chance would, as word2vec draws
# several negatives for a pair. From 4 to 10 the vectors are about as good.
ABSENT_WEIGHT = 4.0
DECAY = 1.0  # the weight of a vector's squared length in the loss; it matters only to rare words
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

    def __init__(
        self, counts: Cooccurrences, settings: GloVeSettings, rng: np.random.Generator
    ) -> None:
        dim, groups = settings.dim, counts.groups
        words = np.arange(counts.n_words)
        self.places = words % groups, words // groups
        shape = (2, groups, math.ceil(len(words) / groups))
        self.vectors = aligned_zeros(math.prod(shape), padded(dim)).reshape(*shape, -1)
        self.vectors[..., :dim] = (rng.random((*shape, dim), np.float32) - 0.5) / dim
        # Two words' factors multiply to their count by chance. A word that is alone on each of its
        # lines has none.
        totals = counts.totals()
        chance = np.maximum(totals / np.sqrt(totals.sum()), np.finfo(np.float32).tiny)
        # Learned biases would take up a rare word's high ratios to chance, which are its meaning.
        self.state = np.ones((*shape, kernels.STATE_SIZE), np.float32)
        self.state[:, *self.places, kernels.BIAS] = np.log(chance)
        self.absence = np.zeros(shape[1:], np.float32)  # u, which is the same for both sides
        self.absence[self.places] = _absence_factors(counts, chance, settings)


def _absence_factors(
    counts: Cooccurrences, chance: np.ndarray, settings: GloVeSettings
) -> np.ndarray:
    """Each word's factor in the weight of a pair that never met.

    The sum takes in the pairs that met too, so a word counts only by the share of the contexts that
    it missed. Where every pair met, this leaves GloVe's own loss.
    """
    factors = np.minimum(chance / np.sqrt(settings.x_max), 1) ** settings.alpha
    missed = np.maximum(1 - counts.sums_over_met(factors) / factors.sum(), 0)
    return np.sqrt(ABSENT_WEIGHT) * factors * missed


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
        # Naming the biases refuses a checkpoint of a version that learned them.
        checkpoint = run.restore(input=corpus.checksum, biases="fixed")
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
        self.weights = _Weights(self.counts, settings, self._rng(WEIGHTS_STREAM))
        self.level_weights = _level_weights(settings.x_max, settings.alpha)

    def _rng(self, *key: int) -> np.random.Generator:
        return random_stream(self.record.entropy, *key)

    def _count(self, corpus: Corpus) -> Cooccurrences:
        with Threads(self.n_threads) as threads:
            counts = count_pairs(
                corpus,
                window=self.settings.window,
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
                if record.done and turn in (0, groups // 2):
                    self._shrink(threads, epoch_share=1 / min(groups, 2))
                loss = self._round(threads, epoch, turn)
                record.done += 1
                if turn == groups - 1:
                    record.history.append({"epoch": epoch + 1, "loss": loss})
                    record.sums = [0, 0]
                self.run.report(Progress("training", record.done, total, "rounds", loss))
                self.run.reached(self._state, last=record.done == total)
        return record.history

    def _rate(self) -> float:
        """Falls to zero in the second half. AdaGrad alone would leave the vectors jittering."""
        left = 1 - self.record.done / (self.settings.epochs * self.counts.groups)
        return self.settings.learning_rate * min(1, 2 * left)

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
                self._rate(),
            )
            return np.array(sums)

        # A pair has one record for both of its orders, with the lower group's word first.
        if word_group < context_group:
            return sweep(kernels.FIRST)
        if word_group > context_group:
            return sweep(kernels.SECOND)
        return sweep(kernels.FIRST) + sweep(kernels.SECOND, skip_equal=True)

    def _shrink(self, threads: Threads, epoch_share: float) -> None:
        """Step on the pairs that never met, and on the vectors' lengths."""
        groups = range(self.counts.groups)
        rate = self._rate() * epoch_share
        # Both sides are measured before either moves, or the first would do all the shrinking.
        moments = {
            side: sum(threads.map(partial(self._moments, other), groups))
            for side, other in ((WORDS, CONTEXTS), (CONTEXTS, WORDS))
        }
        for side, matrix in moments.items():
            variances, axes = np.linalg.eigh(matrix)
            shrink = partial(self._shrink_group, side, rate, np.maximum(variances, 0), axes)
            list(threads.map(shrink, groups))

    def _moments(self, side: int, group: int) -> np.ndarray:
        vectors = self.weights.vectors[side, group, :, : self.settings.dim]
        scaled = vectors * np.sqrt(self.weights.absence[group, :, None])
        return scaled.T @ scaled

    def _shrink_group(
        self, side: int, rate: float, variances: np.ndarray, axes: np.ndarray, group: int
    ) -> None:
        """An implicit step along each axis of the other side, which cannot overshoot zero."""
        vectors = self.weights.vectors[side, group, :, : self.settings.dim]
        state = self.weights.state[side, group]
        rates = rate * state[:, kernels.RATE_SCALE] / np.sqrt(state[:, kernels.SQUARES])
        steps = np.outer(rates * self.weights.absence[group], variances)
        steps += (rates * DECAY)[:, None]
        # Subtracting the change leaves a vector with no rate exactly as it is.
        vectors -= (vectors @ axes * (steps / (1 + steps))) @ axes.T

    def _state(self) -> State:
        return asdict(self.record), {"vectors": self.weights.vectors, "state": self.weights.state}


def _level_weights(x_max: float, alpha: float) -> np.ndarray:
    """min(count / x_max, 1) ** alpha, for each level that a record's count can have."""
    return np.exp(alpha * np.minimum(level_logs() - np.log(x_max), 0)).astype(np.float32)
