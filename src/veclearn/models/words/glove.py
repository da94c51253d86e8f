"""GloVe (Pennington et al. 2014): vectors whose products are the logarithms of pair counts."""

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.errors import InputError, option, require_count, require_finite_loss, require_number
from veclearn.kernels import glove as kernels
from veclearn.kernels.row_type import width_of
from veclearn.kernels.simd import aligned_zeros, padded
from veclearn.machine import Threads, require_memory
from veclearn.models.base import random_stream
from veclearn.models.words import defaults
from veclearn.models.words.base import MAX_DIM, TextModel, vectors_of
from veclearn.models.words.cooccurrence import Cooccurrences, count_pairs, pairs_of_each, take
from veclearn.models.words.postprocess import Whitening
from veclearn.models.words.sgd.table_layout import keep_probability
from veclearn.models.words.warm_start import Continuation
from veclearn.progress import Progress
from veclearn.run import Run
from veclearn.vectors.word_vectors import WordVectors

SMOOTHING = 0.2
DECAY = 2.0  # each epoch, times the learning rate; it matters only to rare words


@dataclass
class _Record:
    """How far training has come."""

    entropy: Any
    done: int = 0  # rounds
    sums: Any = (0, 0)  # of this epoch's loss, and its terms
    history: list[dict[str, float]] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class GloVe(TextModel):
    """Word vectors from counts of which words occur near each other.

    window: the farthest neighbour.
    sample: words above this frequency are thinned out before counting; 0 keeps them all.
    x_max, alpha: a pair counts (count / x_max) ** alpha, and at most 1.
    memory: megabytes of pair counts to keep in memory; the rest go to temporary files.

    The other options are `TextModel`'s. A word's vector is the sum of its two.
    """

    kind = "glove"

    n_components: int = 100
    window: int | None = None
    sample: float | None = None
    x_max: float = 10.0
    alpha: float = 0.75
    memory: float = 600

    def _check_options(self) -> None:
        require_count(1, MAX_DIM, n_components=self.n_components)
        require_count(1, 2**kernels.DISTANCE_BITS - 1, window=self.window)
        require_number(x_max=self.x_max, alpha=self.alpha, memory=self.memory)
        require_number(zero=True, sample=self.sample)

    def _learn(
        self, corpus: Corpus, base: WordVectors | None, run: Run, n_threads: int, seed: int | None
    ) -> WordVectors:
        dim = base.dim if base else self.n_components
        window = self.window or defaults.default_window(corpus, 10)
        sample = defaults.default_sample(corpus) if self.sample is None else self.sample
        epochs = self.epochs or 2 * defaults.default_epochs(corpus.n_tokens)
        require_memory(
            16 * padded(dim) * len(corpus.words),
            f"Training {len(corpus.words):,} words",
            f"Lower {option('n_components')}.",
        )
        state = run.restore(input=corpus.checksum)
        record = _Record(**state[0]) if state else _Record(np.random.SeedSequence(seed).entropy)
        rng = partial(random_stream, record.entropy)
        text = corpus.thinned(keep_probability(corpus.counts, sample), rng(3)) if sample else corpus
        with Threads(n_threads) as threads:
            counts = count_pairs(
                text, window, SMOOTHING, self.memory * 1e6, threads, partial(rng, 0), run.report
            )
            if not any(len(take(cell)) for cell in counts.cells.values()):
                raise InputError(
                    "No two words share a line, so there is nothing to learn. "
                    "Put a sentence or more on each line."
                )
            weights = _Weights(pairs_of_each(text, window), dim, counts.groups, rng(1))
            if base:
                more = Continuation(base, corpus)
                weights.vectors[0, *weights.places, :dim] = more.start
                weights.state[0, *weights.places, 3] = more.freedom
            if state:
                weights.vectors[:], weights.state[:] = state[1]["vectors"], state[1]["state"]
            self._train(weights, counts, record, epochs, threads, run)
        self.history_ = record.history
        self.settings_ = {
            "dim": dim,
            "window": window,
            "sample": sample,
            "x_max": self.x_max,
            "epochs": epochs,
        }
        words, contexts = (side[weights.places][:, :dim] for side in weights.vectors)
        if base:
            return more.merged(words)
        summed, shares = words + contexts, corpus.counts * keep_probability(corpus.counts, 1e-4)
        return vectors_of(corpus, Whitening.of(summed, shares).apply(summed))

    def _train(
        self,
        weights: "_Weights",
        counts: Cooccurrences,
        record: _Record,
        epochs: int,
        threads: Threads,
        run: Run,
    ) -> None:
        """Train in rounds, in each of which every group of words meets another of contexts.

        No two threads share a row, so the result does not depend on their timing or number.
        """
        groups = counts.groups
        rate = float(self.learning_rate or 0.1)
        total = epochs * counts.groups
        logs = np.arange(2**16) / kernels.LEVELS_A_UNIT + kernels.LOWEST_LOG
        by_level = np.exp(self.alpha * np.minimum(logs - np.log(self.x_max), 0)).astype(np.float32)

        def train_cell(cell: tuple[int, int]) -> np.ndarray:
            (a, b), vectors, state = cell, weights.vectors, weights.state
            arrays = (
                vectors[0, a],
                vectors[1, b],
                width_of(vectors.shape[3]),
                state[0, a],
                state[1, b],
            )
            records = take(counts.cells[min(cell), max(cell)])
            swaps = (0, 1) if a == b else (int(a > b),)
            return np.sum(
                [
                    kernels.train(
                        *arrays, records, s, a == b and s == 1, by_level, weights.dim, rate
                    )
                    for s in swaps
                ],
                axis=0,
            )

        while record.done < total:
            epoch, turn = divmod(record.done, groups)
            cells = enumerate(
                np.roll(random_stream(record.entropy, 2, epoch).permutation(groups), turn).tolist()
            )
            record.sums = sum(threads.map(train_cell, cells), np.array(record.sums))
            loss = float(record.sums[0] / max(record.sums[1], 1))
            require_finite_loss(loss, rate, ceiling=1e3)
            record.done += 1
            if turn == groups - 1:
                weights.vectors *= np.exp(
                    -DECAY * rate * (epoch + 1 < epochs) * weights.state[..., 3:]
                )
                record.history.append({"epoch": epoch + 1, "loss": loss})
                record.sums = [0, 0]
            run.report(Progress("training", record.done, total, "rounds", loss))
            run.reached(
                lambda: (asdict(record), {"vectors": weights.vectors, "state": weights.state}),
                last=record.done == total,
            )


class _Weights:
    """Arrays of (words or contexts, group, number in the group, values)."""

    def __init__(self, pairs: np.ndarray, dim: int, groups: int, rng: np.random.Generator) -> None:
        n_words = len(pairs)
        size, self.dim = -(-n_words // groups), dim
        self.places = np.arange(n_words) % groups, np.arange(n_words) // groups
        self.vectors = aligned_zeros(2 * groups * size, padded(dim)).reshape(2, groups, size, -1)
        self.vectors[..., :dim] = (rng.random((2, groups, size, dim), np.float32) - 0.5) / dim
        self.state = np.ones((2, groups, size, 4), np.float32)
        self.state[..., 0] = 0
        # Biases start at what chance alone would give, which leaves the rest to the vectors.
        self.state[:, *self.places, 0] = np.log(pairs) - np.log(pairs.sum()) / 2
