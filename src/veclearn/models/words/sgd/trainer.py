"""Threaded stochastic gradient descent for word2vec and fastText, in rounds.

In a round each worker trains on its own job: shuffled pieces of the corpus. It works on private
copies of the frequent rows, which are merged when the round ends, and on the rare rows in place.
With a seed it copies every row that it touches, so no result depends on timing.
"""

import math

import numpy as np

from veclearn.data.text.corpus import PIECE, Corpus
from veclearn.errors import InputError, option, require_finite_loss
from veclearn.kernels import word2vec as kernels
from veclearn.kernels.replicas import mark_rows
from veclearn.kernels.row_type import BLOCK, width_of
from veclearn.kernels.simd import padded
from veclearn.machine import Threads, require_memory
from veclearn.models.base import random_stream
from veclearn.models.words.sgd.curvature import Curvature
from veclearn.models.words.sgd.exchange import Exchange
from veclearn.models.words.sgd.replicas import Replicas
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.sgd.table_layout import TableLayout
from veclearn.progress import Progress
from veclearn.run import Run

MOST_PIECES = 256  # in a job, and with a seed in all the jobs that one worker cannot see
FEWEST_PIECES = 4
FEWEST_ROUNDS = 100
UNSEEDED_JOB = 32  # pieces; so few that no worker waits long for the last job of a round
MOST_EXCHANGES = 1000  # between machines, in a whole fit
JOB_WORK = 6e9  # multiplications; bounds the wait for Ctrl-C when windows or vectors are huge
FEWEST_NOISE_ROWS, MOST_NOISE_ROWS = 2**11, 2**18  # for one job
SEEDED_NOISE_REUSE = 4  # a seeded job must copy its noise rows, so it uses fewer, this many times
NOISE_ROWS_PER_WORD = 32  # on average, in the table that jobs take theirs from
FREQUENT = 1 / 2048  # rows visited more often than this for each word of a job are copied
DIVERGED = 20  # times the untrained loss
_ROWS_AT_ONCE = 2**14

# The keys of the random streams. Changing one changes every seeded result.
WEIGHTS_STREAM, NOISE_STREAM, ORDER_STREAM, JOB_STREAM = range(4)


class Trainer:
    """`inputs` (words' rows, then subwords') and `outputs` are the weights.

    They can be set before `train`, as can `rate_scales`, a factor on each input's learning rate.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        subwords: Subwords | None,
        run: Run,
        n_threads: int,
        seed: int | None,
    ) -> None:
        self.corpus = corpus
        self.settings = settings
        self.subwords = subwords
        self.run = run
        self.team = run.team
        self.seeded = seed is not None
        self.entropy = self.team.first(np.random.SeedSequence(seed).entropy)
        self.layout = layout = TableLayout(corpus.counts, settings, subwords)
        self.curvature = Curvature(layout)
        self.kept_counts = layout.kept_counts  # how often an epoch trains each word
        self.keep = (layout.keep * (2**32 - 1)).astype(np.uint32)
        self.frequent = np.flatnonzero(layout.visits >= FREQUENT * len(corpus.ids))

        self.pieces = corpus.pieces()
        self.workers, job_pieces = self.team.first(self._share_out(n_threads))
        all_workers = self.workers * self.team.size
        self.rounds = math.ceil(len(self.pieces) / (job_pieces * all_workers))  # in an epoch
        self.jobs = self.rounds * all_workers
        self.noise_size = self._noise_size(job_pieces)
        self._allocate(_most_job_words(job_pieces))

        weights = self.replicas.shared[:, : settings.dim]
        self.inputs = weights[: layout.n_inputs]
        self.outputs = weights[layout.first_output :]
        self.rate_scales = layout.params.rate_scales
        weights[layout.n_inputs : layout.first_output] = 1  # position weights
        rng = self._rng(WEIGHTS_STREAM)
        for rows in np.array_split(self.inputs, 1 + len(self.inputs) // _ROWS_AT_ONCE):
            rows[:] = (rng.random(rows.shape, np.float32) * 2 - 1) / settings.dim

        self.done = 0  # rounds
        self.sums = np.zeros(2)  # of this epoch's loss, and its terms
        self.history: list[dict[str, float]] = []
        self.traffic: dict[str, int] = {}  # between machines

    def _share_out(self, n_threads: int) -> tuple[int, int]:
        """The number of workers, and of pieces in a job. Short jobs keep the copies close."""
        pieces = len(self.pieces) // self.team.size
        per_round = min(pieces, pieces * self.settings.epochs // FEWEST_ROUNDS)
        workers = max(1, min(n_threads, per_round // FEWEST_PIECES))
        unseen_jobs = workers * (self.team.size - 1)
        if self.seeded:
            unseen_jobs += workers - 1
        if unseen_jobs > 1:
            most = MOST_PIECES // unseen_jobs
        elif workers > 2:
            most = MOST_PIECES // 4
        else:
            most = MOST_PIECES
        most = min(most, int(JOB_WORK / self._piece_work()), per_round // workers)
        return workers, max(most, FEWEST_PIECES)

    def _piece_work(self) -> float:
        """Roughly the multiplications in a piece. A row is scored, stepped and steps the word."""
        layout = self.layout
        neighbours = 2 * self.settings.window
        block_rows = BLOCK + layout.params.drawn
        own_rows = len(layout.word_rows) / layout.n_words * layout.predictions_per_word
        return 3 * PIECE * (neighbours + block_rows + own_rows) * self.settings.dim

    def _noise_size(self, job_pieces: int) -> int:
        """How many noise rows a job takes in turn: a power of 2, as the kernels need."""
        wanted = job_pieces * PIECE * self.layout.params.drawn // BLOCK
        if self.seeded:
            wanted //= SEEDED_NOISE_REUSE
        return min(max(2 ** wanted.bit_length(), FEWEST_NOISE_ROWS), MOST_NOISE_ROWS)

    def _most_copies(self, job_words: int) -> int:
        """How many rows one worker may have to copy."""
        layout = self.layout
        if self.workers == 1:
            return 0
        if not self.seeded:
            return len(self.frequent)
        rows_per_word = int(np.diff(layout.word_starts).max())
        word_rows = min(len(layout.word_rows), job_words * rows_per_word)
        return min(layout.n_rows, word_rows + self.noise_size + len(self.frequent))

    def _allocate(self, job_words: int) -> None:
        layout = self.layout
        stride = padded(self.settings.dim)
        copies = self._most_copies(job_words)
        tables = 3 if self.team.size > 1 else 1  # an Exchange holds two more
        require_memory(
            4 * stride * (layout.n_rows * tables + layout.n_inputs + self.workers * copies),
            f"Training {layout.n_words:,} words in {self.settings.dim} dimensions",
            f"Lower {option('n_components')} or raise {option('min_count')}.",
        )
        self.replicas = Replicas(layout.n_rows, stride, self.workers, copies)
        self.scratch = [kernels.make_scratch(layout.params, stride) for _ in range(self.workers)]
        self.words = np.empty((self.workers, job_words), np.int32)

    def _rng(self, *key: int) -> np.random.Generator:
        return random_stream(self.entropy, *key)

    def _subsample(self, worker: int, pieces: np.ndarray, seed: int) -> np.ndarray:
        buffer = self.words[worker]
        n_ids = int((pieces[:, 1] - pieces[:, 0]).sum())
        assert kernels.subsample_room(n_ids, len(pieces)) <= len(buffer), "a job is too long"
        length = kernels.subsample(self.corpus.ids, pieces, self.keep, seed, buffer)
        return buffer[:length]

    def _job(
        self, worker: int, pieces: np.ndarray, seeds: np.ndarray, rate: float
    ) -> tuple[float, float]:
        """Returns the summed loss and its terms."""
        layout = self.layout
        subsample_seed, noise_seed, window_seed = seeds
        words = self._subsample(worker, pieces, subsample_seed)
        start = noise_seed % max(len(self.noise) - self.noise_size, 1)
        noise = self.noise[start : start + self.noise_size]
        if self.workers > 1 and self.seeded:
            marks = np.zeros(layout.n_rows, np.uint8)
            mark_rows(words, layout.word_starts, layout.word_rows, noise, marks)
            marks[self.frequent] = 1
            self.replicas.borrow(worker, np.flatnonzero(marks.view(bool)))
        train = kernels.skipgram if self.settings.architecture == "skipgram" else kernels.cbow
        table = self.replicas.table
        width = width_of(table.shape[1])
        slots = self.replicas.slots[worker]
        scratch = self.scratch[worker]
        return train(table, width, slots, layout.params, words, noise, scratch, rate, window_seed)

    def _round(self, threads: Threads, pieces: np.ndarray, rate: float) -> np.ndarray:
        """Without a seed, jobs are cut finer and go to whichever worker is free."""
        one_job_each = self.seeded or self.workers == 1
        n_jobs = self.workers if one_job_each else max(self.workers, len(pieces) // UNSEEDED_JOB)
        jobs = np.array_split(pieces, n_jobs)
        seeds = self._rng(JOB_STREAM, self.done, self.team.rank).integers(2**63, size=(n_jobs, 3))
        queue = iter(range(n_jobs))

        def work(worker: int) -> list[tuple[float, float]]:
            if one_job_each:
                return [self._job(worker, jobs[worker], seeds[worker], rate)]
            self.replicas.borrow(worker, self.frequent)
            return [self._job(worker, jobs[i], seeds[i], rate) for i in queue]

        results = [result for some in threads.each(work, self.workers) for result in some]
        if self.workers > 1:
            damping = self.curvature.damping(self.replicas.shared, rate, 1 / self.jobs)
            self.replicas.merge(threads, damping)
        return np.sum(results, axis=0)

    def _decay(self, table: np.ndarray, rate: float) -> None:
        """One epoch's pull towards zero, which matters to rows with few updates: they overfit."""
        shrink = np.float32(-self.settings.weight_decay * rate)
        table[: self.layout.n_inputs] *= np.exp(shrink * self.rate_scales)[:, None]
        table[self.layout.first_output :] *= np.exp(shrink)

    def _restore(self) -> None:
        state = self.run.restore(input=self.corpus.checksum, threads=self.workers)
        if state is None:
            return
        meta, arrays = state
        self.replicas.shared[:] = arrays["table"]
        self.done = meta["done"]
        self.sums = np.array(meta["sums"])
        self.history = meta["history"]
        self.entropy = meta["entropy"]

    def _reached(self, table: np.ndarray, last: bool) -> None:
        meta = {
            "done": self.done,
            "sums": self.sums.copy(),
            "history": list(self.history),
            "entropy": self.entropy,
        }
        self.run.reached(lambda: (meta, {"table": table}), last=last)

    def _noise_table(self) -> np.ndarray:
        """Shuffled noise rows: enough for several jobs, and for rare words to be among them."""
        size = 0
        if self.settings.negatives:
            size = max(NOISE_ROWS_PER_WORD * self.layout.n_words, 4 * self.noise_size)
        return self.layout.noise_rows(size, self._rng(NOISE_STREAM))

    def _pieces_by_round(self, epoch: int) -> list[np.ndarray]:
        """This machine's pieces for each round of an epoch."""
        order = self._rng(ORDER_STREAM, epoch).permutation(len(self.pieces))
        return np.array_split(self.pieces[order[self.team.rank :: self.team.size]], self.rounds)

    def train(self) -> list[dict[str, float]]:
        """Returns each epoch's mean loss for one prediction."""
        settings, run = self.settings, self.run
        self._restore()
        self.noise = self._noise_table()
        words = settings.epochs * self.corpus.n_tokens
        total = settings.epochs * self.rounds
        table = self.replicas.shared
        exchange = Exchange(self.team, table) if self.team.size > 1 else None
        exchange_every = math.ceil(total / MOST_EXCHANGES) if exchange else 1  # rounds
        own_sums = np.zeros(2)  # this machine's, since the last exchange
        pieces = self._pieces_by_round(self.done // self.rounds)
        run.report(Progress("training", words * self.done / total, words, "words"))
        with Threads(self.workers) as threads:
            while self.done < total:
                rate = settings.learning_rate * (1 - self.done / total)
                own_sums += self._round(threads, pieces[self.done % self.rounds], rate)
                self.done += 1
                epoch, turn = divmod(self.done, self.rounds)
                if turn % exchange_every != 0:
                    continue
                self.sums = self.sums + sum(self.team.gather(own_sums))
                own_sums = np.zeros(2)
                if exchange:
                    epoch_share = exchange_every * self.workers / self.jobs
                    exchange(self.curvature.damping(exchange.agreed, rate, epoch_share))
                loss = self._checked_loss()
                if turn == 0:
                    self.history.append({"epoch": epoch, "loss": loss})
                    self.sums = np.zeros(2)
                if turn == 0 and self.done < total:
                    pieces = self._pieces_by_round(epoch)
                    self._decay(table, rate)
                    if exchange:
                        self._decay(exchange.agreed, rate)
                run.report(Progress("training", words * (self.done / total), words, "words", loss))
                self._reached(exchange.agreed if exchange else table, last=self.done == total)
        if exchange:
            self.traffic = {"exchanges": exchange.count, "bytes_summed": exchange.bytes_summed}
        if not any(entry["loss"] for entry in self.history):
            raise InputError(
                "No two words were left side by side on a line, so there is nothing to learn. "
                f"Put a sentence or more on each line, or lower {option('min_count')} "
                f"or set {option('sample')} to 0."
            )
        return self.history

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


def _most_job_words(job_pieces: int) -> int:
    """The room that any job's words need.

    `_round` cuts a round into one job for each worker, of `job_pieces` at most, or into
    len(pieces) // UNSEEDED_JOB jobs, which rounding leaves under twice that size. `Corpus.pieces`
    moves each cut forward by less than PIECE, so a piece is shorter than two.
    """
    pieces = max(job_pieces, 2 * UNSEEDED_JOB)
    return kernels.subsample_room(pieces * 2 * PIECE, pieces)
