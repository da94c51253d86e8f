"""Threaded stochastic gradient descent for word2vec and fastText, in rounds.

In a round each worker trains on its own job: shuffled pieces of the corpus. It works on private
copies of the frequent rows, which are merged when the round ends, and on the rare rows in place.
With a seed it copies every row that it touches, so no result depends on timing.
Several machines each train so on their share of the text, and an `Exchange` keeps them together.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from veclearn.data.text.corpus import PIECE, Corpus
from veclearn.kernels import cbow, skipgram
from veclearn.kernels.replicas import mark_rows
from veclearn.kernels.row_type import BLOCK, width_of
from veclearn.kernels.simd import padded
from veclearn.kernels.subsample import subsample_room
from veclearn.kernels.word2vec import FEWEST_NOISE_STEPS, Job, locate
from veclearn.machine import Threads
from veclearn.models.words.sgd.curvature import Curvature
from veclearn.models.words.sgd.exchange import Exchange, periods
from veclearn.models.words.sgd.replicas import Replicas
from veclearn.models.words.sgd.settings import Settings, Subwords
from veclearn.models.words.sgd.trainer import JOB_STREAM, Trainer
from veclearn.run import Run, State

MOST_PIECES = 256  # in a job, and with a seed in all the jobs that one worker cannot see
FEWEST_PIECES = 4
JOB_WORK = 6e9  # multiplications; bounds the wait for Ctrl-C when windows or vectors are huge
FEWEST_NOISE_ROWS, MOST_NOISE_ROWS = 2**11, 2**18  # for one job
SEEDED_NOISE_REUSE = 4  # a seeded job must copy its noise rows, so it uses fewer, this many times
FREQUENT = 1 / 2048  # rows visited more often than this for each word of a job are copied
FREQUENT_IN_A_TREE = 1 / 8192  # where a word writes to many rows, which cores would contend for
# Of a worker between two exchanges, about a sixth of a second: time enough for one to arrive.
EXCHANGE_WORK = 3.6e10
FEWEST_EXCHANGES = 100  # in a fit that has as many rounds
# A checkpoint needs the machines' tables to be the same, and they wait while all rows are sent.
# A worker does this many multiplications for each number in the table between two such stops,
# which then take about a thirtieth of the time at 1 Gbit/s.
WORK_PER_NUMBER_SENT = 8e4
FEWEST_BETWEEN_STOPS = 4  # exchanges
FEWEST_STOPS = 2  # in a fit
NUMBERS_SENT_ANYWAY = 1e8  # in a fit's stops: under a second, so that a small table has more
# The safety margins of `Curvature` are for this many other replicas or more. Fewer machines cannot
# overshoot as far, and with the whole margin two learn CBOW measurably worse than one.
MACHINES_FOR_FULL_MARGIN = 6


class CpuTrainer(Trainer):
    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        subwords: Subwords | None,
        run: Run,
        n_threads: int,
        seed: int | None,
    ) -> None:
        super().__init__(corpus, settings, subwords, run, seed)
        self.seeded = seed is not None
        self.kernels: ModuleType = skipgram if settings.architecture == "skipgram" else cbow
        self.curvature = Curvature(self.layout)
        n_ids = sum(self.team.gather(len(corpus.ids)))
        rate = FREQUENT if settings.negatives else FREQUENT_IN_A_TREE
        self.frequent = np.flatnonzero(self.layout.visits >= rate * n_ids)
        self.workers, job_pieces = self.team.first(self._share_out(n_threads))
        self.rounds = math.ceil(self.most_pieces / (job_pieces * self.workers))  # in an epoch
        self.jobs = self.rounds * self.workers * self.team.size
        self.job_work = job_pieces * self._piece_work()
        self.noise_size = self._noise_size(job_pieces * PIECE)
        self._allocate(_most_job_words(job_pieces))
        self._initialise(self.replicas.shared)
        self.exchange: Exchange | None = None
        self._kept: np.ndarray | None = None

    def _share_out(self, n_threads: int) -> tuple[int, int]:
        """The number of workers, and of pieces in a job. Short jobs keep the copies close."""
        per_round = self._most_round_pieces()
        workers = max(1, min(n_threads, per_round // FEWEST_PIECES))
        if self.seeded and workers > 2:
            most = MOST_PIECES // (workers - 1)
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

    def _noise_size(self, job_words: int) -> int:
        """How many noise rows a job takes in turn."""
        drawn = self.layout.params.drawn
        wanted = job_words * drawn // BLOCK
        if self.seeded:
            wanted //= SEEDED_NOISE_REUSE
        return max(min(wanted, MOST_NOISE_ROWS), FEWEST_NOISE_ROWS, FEWEST_NOISE_STEPS * drawn)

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
        tables = 3 if self.team.size > 1 else 1  # with the agreed one, and a checkpoint's
        self._require_memory(
            layout.n_rows * tables + layout.n_inputs + self.workers * copies, stride
        )
        self.replicas = Replicas(layout.n_rows, stride, self.workers, copies)
        self.scratch = [
            self.kernels.make_scratch(layout.params, stride) for _ in range(self.workers)
        ]
        self.words = np.empty((self.workers, job_words), np.int32)
        self.word_slots = np.empty((self.workers, 2, job_words), np.int32)
        self.noise_slots = np.empty((self.workers, self.noise_size), np.int32)

    def _job(
        self, worker: int, pieces: np.ndarray, seeds: np.ndarray, rate: float
    ) -> tuple[float, float]:
        """Returns the summed loss and its terms."""
        layout = self.layout
        subsample_seed, noise_seed, phase = seeds
        words = self._subsample(pieces, subsample_seed, self.words[worker])
        size = min(self._noise_size(len(words)), self.noise_size)
        start = noise_seed % max(len(self.noise) - size, 1)
        noise = self.noise[start : start + size]
        if self.workers > 1 and self.seeded:
            marks = np.zeros(layout.n_rows, np.uint8)
            mark_rows(words, layout.word_starts, layout.word_rows, noise, marks)
            marks[self.frequent] = 1
            self.replicas.borrow(worker, np.flatnonzero(marks.view(bool)))
        job = self._located(worker, words, noise, rate)
        return self.kernels.train(job, self.scratch[worker], phase)

    def _located(self, worker: int, words: np.ndarray, noise: np.ndarray, rate: float) -> Job:
        table, slots = self.replicas.table, self.replicas.slots[worker]
        inputs, outputs = self.word_slots[worker]
        noise_slots = self.noise_slots[worker, : len(noise)]
        locate(words, 0, self.replicas.slots_below(worker, self.layout.n_words), inputs)
        if self.settings.negatives:
            output_slots = self.replicas.slots_below(worker, self.layout.n_rows)
            locate(words, self.layout.first_output, output_slots, outputs)
            locate(noise, 0, output_slots, noise_slots)
        width = width_of(table.shape[1])
        return Job(table, width, self.params, rate, words, slots, inputs, outputs, noise_slots)

    def _round(self, threads: Threads, pieces: np.ndarray, rate: float) -> np.ndarray:
        """Without a seed, jobs are cut finer and go to whichever worker is free."""
        one_job_each = self.seeded or self.workers == 1
        jobs = (np.array_split if one_job_each else _shrinking_jobs)(pieces, self.workers)
        rng = self._rng(JOB_STREAM, self.done, self.team.rank)
        seeds = rng.integers(2**63, size=(len(jobs), 3))
        queue = iter(range(len(jobs)))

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

    def _schedule(self) -> dict[str, Any]:
        return {"device": "cpu", "threads": self.workers}

    def _scale_rows(self, factors: np.ndarray) -> None:
        self.table *= factors[:, None]
        if self.exchange:
            self.exchange.agreed *= factors[:, None]

    def _train_rounds(self) -> None:
        self.noise = self._noise_table(self.noise_size)
        self.params = self.layout.params
        if np.all(self.rate_scales == 1):  # looking them up takes time
            self.params = self.params._replace(rate_scales=self.rate_scales[:0])
        with Threads(self.workers) as threads:
            if self.team.size > 1:
                self._train_with_others(threads)
                return
            for _, pieces in self._rounds_left():
                rate = self._rate()
                sums = self._round(threads, pieces, rate)
                self.done += 1
                self._record(sums, rate)
                self._reached(self._state(lambda: self.table))

    def _intervals(self) -> tuple[int, int]:
        """The rounds from one exchange to the next, and from one of all rows to the next."""
        some = max(1, min(round(EXCHANGE_WORK / self.job_work), self.total // FEWEST_EXCHANGES))
        numbers = self.layout.n_rows * self.settings.dim
        affordable = max(self.total * self.job_work / WORK_PER_NUMBER_SENT, NUMBERS_SENT_ANYWAY)
        stops = max(FEWEST_STOPS, round(affordable / numbers))
        return some, max(math.ceil(self.total / stops), FEWEST_BETWEEN_STOPS * some)

    def _train_with_others(self, threads: Threads) -> None:
        """A fit that is stopped goes back to when the tables were last the same."""
        team, layout = self.team, self.layout
        some_every, all_every = team.first(self._intervals())
        visits = layout.visits * self.settings.epochs
        turns = team.first(periods(visits, self.total / some_every, all_every / some_every))
        margin = min((team.size - 1) / MACHINES_FOR_FULL_MARGIN, 1)
        round_share = self.workers / self.jobs  # of an epoch, on one machine
        state: Callable[[], State] | None = None
        sent_at, own_sums = self.done, np.zeros(2)
        with Exchange(
            team, self.table, self.settings.dim, self.curvature.visits, turns
        ) as exchange:
            self.exchange = exchange
            for _, pieces in self._rounds_left():
                rate = self._rate()
                own_sums += self._round(threads, pieces, rate)
                self.done += 1
                sends_all = self.done % all_every == 0 or self.done == self.total
                waits = sends_all or self.done % self.rounds == 0
                if not waits and self.done - sent_at < some_every:
                    continue
                damping = self.curvature.damping(exchange.agreed, margin * rate, round_share)
                sums = exchange.receive(damping)
                exchange.send(self.done - sent_at, own_sums)
                sent_at, own_sums = self.done, np.zeros(2)
                if waits:
                    sums = sums + exchange.receive(damping)
                if sends_all:
                    exchange.send_all(damping)
                self._record(sums, rate)
                if sends_all:
                    state = self._state(self._table_as_now())
                if state:
                    self._reached(state)
        self.traffic = {"exchanges": exchange.count, "bytes_summed": exchange.bytes_summed}
        self.exchange = self._kept = None

    def _table_as_now(self) -> Callable[[], np.ndarray]:
        """A copy, where it may be saved after training has gone on."""
        if self.team.rank > 0 or self.run.path is None or self.done == self.total:
            return lambda: self.table
        kept = self._kept = np.empty_like(self.table) if self._kept is None else self._kept
        kept[:] = self.table
        return lambda: kept


def _shrinking_jobs(pieces: np.ndarray, workers: int) -> list[np.ndarray]:
    """Each is half a worker's share of what is left, so that none waits long for the last."""
    cuts = [0]
    while (left := len(pieces) - cuts[-1]) > FEWEST_PIECES:
        cuts.append(cuts[-1] + max(left // (2 * workers), FEWEST_PIECES))
    return np.split(pieces, cuts[1:])


def _most_job_words(job_pieces: int) -> int:
    """`Corpus.pieces` moves each cut forward by less than PIECE, so a piece is shorter than two."""
    return subsample_room(job_pieces * 2 * PIECE, job_pieces)
