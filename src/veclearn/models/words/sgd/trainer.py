"""What training word2vec and fastText is on any device: rounds of shuffled pieces of the corpus.

The learning rate falls from round to round, and a checkpoint can be saved between any two.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.errors import InputError, option, require_finite_loss
from veclearn.kernels.subsample import subsample, subsample_room
from veclearn.machine import require_memory
from veclearn.models.base import random_stream
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.sgd.table_layout import TableLayout
from veclearn.progress import Progress
from veclearn.run import Run, State

FEWEST_ROUNDS = 100
NOISE_ROWS_PER_WORD = 32  # on average, in the table that jobs take theirs from
DIVERGED = 20  # times the untrained loss
_ROWS_AT_ONCE = 2**14

# The keys of the random streams. Changing one changes every seeded result.
WEIGHTS_STREAM, NOISE_STREAM, ORDER_STREAM, JOB_STREAM = range(4)


class Trainer:
    """`inputs` (words' rows, then subwords') and `outputs` are the weights.

    They can be set before `train`, as can `rate_scales`, a factor on each input's learning rate.
    """

    rounds: int  # in an epoch

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        subwords: Subwords | None,
        run: Run,
        seed: int | None,
    ) -> None:
        self.corpus = corpus
        self.settings = settings
        self.subwords = subwords
        self.run = run
        self.team = run.team
        self.entropy = self.team.first(np.random.SeedSequence(seed).entropy)
        self.layout = layout = TableLayout(corpus.counts, settings, subwords)
        self.kept_counts = layout.kept_counts  # how often an epoch trains each word
        thinned = np.trim_zeros(layout.keep - 1, "b") + 1  # few words, so they stay in the cache
        self.keep = (np.append(thinned, 1) * (2**32 - 1)).astype(np.uint32)
        self.rate_scales = layout.params.rate_scales
        self.pieces = corpus.pieces()  # this machine's
        self.most_pieces = max(self.team.gather(len(self.pieces)))  # that any machine has

        self.done = 0  # rounds
        self.sums = np.zeros(2)  # of this epoch's loss, and its terms
        self.history: list[dict[str, float]] = []
        self.traffic: dict[str, int] = {}  # between machines

    def _schedule(self) -> dict[str, Any]:
        """What decides the rounds, besides the options. A checkpoint must have been made alike."""
        raise NotImplementedError

    def _train_rounds(self) -> None:
        """Train the rounds that are left into `table`, counting them in `done`."""
        raise NotImplementedError

    def _scale_rows(self, factors: np.ndarray) -> None:
        raise NotImplementedError

    def _require_memory(self, rows: int, stride: int) -> None:
        require_memory(
            4 * stride * rows,
            f"Training {self.layout.n_words:,} words in {self.settings.dim} dimensions",
            f"Lower {option('n_components')} or raise {option('min_count')}.",
        )

    def _initialise(self, table: np.ndarray) -> None:
        """Put the first weights into a table of zeros."""
        layout, dim = self.layout, self.settings.dim
        self.table = table
        weights = table[:, :dim]
        self.inputs = weights[: layout.n_inputs]
        self.outputs = weights[layout.first_output :]
        weights[layout.n_inputs : layout.first_output] = 1  # position weights
        rng = self._rng(WEIGHTS_STREAM)
        for rows in np.array_split(self.inputs, 1 + len(self.inputs) // _ROWS_AT_ONCE):
            rows[:] = (rng.random(rows.shape, np.float32) * 2 - 1) / dim

    def _rng(self, *key: int) -> np.random.Generator:
        return random_stream(self.entropy, *key)

    def _most_round_pieces(self) -> int:
        """Of this machine's, so that the learning rate falls in small steps."""
        return min(self.most_pieces, self.most_pieces * self.settings.epochs // FEWEST_ROUNDS)

    def _rounds_left(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each round's number, and this machine's pieces for it."""
        first_epoch, first_turn = divmod(self.done, self.rounds)
        for epoch in range(first_epoch, self.settings.epochs):
            order = self._rng(ORDER_STREAM, epoch).permutation(len(self.pieces))
            by_round = np.array_split(self.pieces[order], self.rounds)
            for turn in range(first_turn if epoch == first_epoch else 0, self.rounds):
                yield epoch * self.rounds + turn, by_round[turn]

    def _subsample(self, pieces: np.ndarray, seed: int, buffer: np.ndarray) -> np.ndarray:
        assert room_for(pieces) <= len(buffer), "a job is too long"
        length = subsample(self.corpus.ids, pieces, self.keep, seed, buffer)
        return buffer[:length]

    def _noise_table(self, job_rows: int) -> np.ndarray:
        """Shuffled noise rows: enough for several jobs, and for rare words to be among them."""
        size = 0
        if self.settings.negatives:
            size = max(NOISE_ROWS_PER_WORD * self.layout.n_words, 4 * job_rows)
        return self.layout.noise_rows(size, self._rng(NOISE_STREAM))

    @property
    def total(self) -> int:
        """The rounds of the whole fit."""
        return self.settings.epochs * self.rounds

    def _rate(self) -> float:
        return self.settings.learning_rate * (1 - self.done / self.total)

    def train(self) -> list[dict[str, float]]:
        """Returns each epoch's mean loss for one prediction."""
        self._restore()
        self._report(None)
        self._train_rounds()
        if not any(entry["loss"] for entry in self.history):
            raise InputError(
                "No two words were left side by side on a line, so there is nothing to learn. "
                f"Put a sentence or more on each line, or lower {option('min_count')} "
                f"or set {option('sample')} to 0."
            )
        return self.history

    def _restore(self) -> None:
        state = self.run.restore(input=self.corpus.checksum, **self._schedule())
        if state is None:
            return
        meta, arrays = state
        self.table[:] = arrays["table"]
        self.done = meta["done"]
        self.sums = np.array(meta["sums"])
        self.history = meta["history"]
        self.entropy = meta["entropy"]

    def _report(self, loss: float | None) -> None:
        words = self.settings.epochs * self.corpus.n_tokens
        self.run.report(
            Progress("training", words * (self.done / self.total), words, "words", loss)
        )

    def _record(self, sums: np.ndarray, rate: float) -> None:
        """Take in the summed loss and terms of the rounds since the last call."""
        self.sums = self.sums + sums
        loss = self._checked_loss()
        epoch, turn = divmod(self.done, self.rounds)
        if turn == 0:
            self.history.append({"epoch": epoch, "loss": loss})
            self.sums = np.zeros(2)
            if self.done < self.total:
                self._decay(rate)
        self._report(loss)

    def _state(self, table: Callable[[], np.ndarray]) -> Callable[[], State]:
        """For a checkpoint. `table` must give the rows as they are now."""
        meta = {
            "done": self.done,
            "sums": self.sums.copy(),
            "history": list(self.history),
            "entropy": self.entropy,
        }
        return lambda: (meta, {"table": table()})

    def _reached(self, state: Callable[[], State]) -> None:
        self.run.reached(state, last=self.done == self.total)

    def _decay(self, rate: float) -> None:
        """One epoch's pull towards zero, which matters to rows with few updates: they overfit."""
        shrink = np.float32(-self.settings.weight_decay * rate)
        factors = np.ones(self.layout.n_rows, np.float32)
        factors[: self.layout.n_inputs] = np.exp(shrink * self.rate_scales)
        factors[self.layout.first_output :] = np.exp(shrink)
        self._scale_rows(factors)

    def _checked_loss(self) -> float:
        summed, terms = self.sums
        loss = float(summed / max(terms, 1))
        # Each of a prediction's yes-or-no decisions costs log 2 before training.
        if self.settings.negatives:
            decisions = 1.0 + self.settings.negatives
        else:
            decisions = 1 + math.log2(self.layout.n_words)
        untrained = math.log(2) * decisions
        require_finite_loss(loss, self.settings.learning_rate, ceiling=DIVERGED * untrained)
        return loss


def room_for(pieces: np.ndarray) -> int:
    """The length of a buffer that the pieces can be subsampled into."""
    return subsample_room(int((pieces[:, 1] - pieces[:, 0]).sum()), len(pieces))
