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
from veclearn.models.words.sgd.exchange import Exchange
from veclearn.models.words.sgd.replicas import Copies
from veclearn.models.words.sgd.table_layout import TableLayout
from veclearn.progress import Progress
from veclearn.run import Run

MOST_PIECES = 256  # in a job, and with a seed in all the jobs that one worker cannot see
FEWEST_PIECES = 4
FEWEST_ROUNDS = 100
MOST_EXCHANGES = 1000  # between machines, in a whole fit
JOB_WORK = 6e9  # multiplications; bounds the wait for Ctrl-C when windows or vectors are huge
NOISE_ROWS = 2**18  # for one job at most
FREQUENT = 1 / 2048  # rows visited more often than this for each word of a job are copied


class Trainer:
    """`inputs` and `outputs` are the weights, and can be set before `train`."""

    def __init__(
        self, corpus: Corpus, network: TableLayout, run: Run, n_threads: int, seed: int | None
    ) -> None:
        self.corpus, self.network, self.settings = corpus, network, network.settings
        self.exact = seed is not None
        self.run, self.team = run, run.team
        self.entropy = self.team.first(np.random.SeedSequence(seed).entropy)
        self.pieces = corpus.pieces()
        self.keep = (network.keep * (2**32 - 1)).astype(np.uint32)
        stride, dim = padded(self.settings.dim), self.settings.dim

        self.workers, job = self.team.first(self._share_out(n_threads))
        self.rounds = -(-len(self.pieces) // (job * self.workers * self.team.size))  # in an epoch
        self.jobs = self.rounds * self.workers * self.team.size
        job_words = (max(job, 64) + 1) * 2 * (PIECE + BLOCK)
        drawn = job * PIECE * network.kernel.drawn // (BLOCK * (4 if self.exact else 1))
        self.noise_size = min(NOISE_ROWS, 2 ** max(drawn, 2**10).bit_length())
        self.frequent = np.flatnonzero(network.visits >= FREQUENT * len(corpus.ids))
        listed = min(len(network.word_rows), job_words * int(np.diff(network.word_starts).max()))
        room = (
            min(network.n_rows, listed + self.noise_size + len(self.frequent))
            if self.exact
            else len(self.frequent)
        )
        room *= self.workers > 1
        tables = 3 if self.team.size > 1 else 1  # see Exchange
        require_memory(
            4 * stride * (network.n_rows * tables + network.n_inputs + self.workers * room),
            f"Training {network.n_words:,} words in {dim} dimensions",
            f"Lower {option('n_components')} or raise {option('min_count')}.",
        )
        self.copies = Copies(network.n_rows, stride, self.workers, room)
        self.scratch = [kernels.make_scratch(network.kernel, stride) for _ in range(self.workers)]
        self.words = np.empty((self.workers, job_words), np.int32)

        self.weights = self.copies.shared[:, :dim]
        self.inputs = self.weights[: network.n_inputs]
        self.outputs = self.weights[network.first_output :]
        self.weights[network.n_inputs : network.first_output] = 1
        rng = self._rng(0)
        for rows in np.array_split(self.inputs, 1 + len(self.inputs) // 2**14):
            rows[:] = (rng.random(rows.shape, np.float32) * 2 - 1) / dim
        self.done, self.sums = 0, np.zeros(2)
        self.history: list[dict[str, float]] = []

    def _share_out(self, n_threads: int) -> tuple[int, int]:
        """The number of workers, and of pieces in a job. Short jobs keep the copies close."""
        settings, pieces = self.settings, len(self.pieces) // self.team.size
        per_round = min(pieces, pieces * settings.epochs // FEWEST_ROUNDS)
        workers = max(1, min(n_threads, per_round // FEWEST_PIECES))
        most = MOST_PIECES if workers <= 2 else MOST_PIECES // 4
        unseen = workers * (self.team.size - 1) + (workers - 1) * self.exact
        if unseen > 1:
            most = MOST_PIECES // unseen
        rows = (
            2 * settings.window
            + 8 * (1 + self.network.kernel.drawn / 8)
            + len(self.network.word_rows) / len(self.keep) * self.network.pairs
        )
        most = min(most, int(JOB_WORK / (3 * PIECE * rows * settings.dim)))
        return workers, max(min(most, per_round // workers), FEWEST_PIECES)

    def _rng(self, *key: int) -> np.random.Generator:
        return random_stream(self.entropy, *key)

    def _job(
        self, worker: int, pieces: np.ndarray, seeds: np.ndarray, rate: float
    ) -> tuple[float, float]:
        network, table, slots = self.network, self.copies.table, self.copies.slots[worker]
        words = self.words[worker]
        words = words[: kernels.subsample(self.corpus.ids, pieces, self.keep, seeds[0], words)]
        start = seeds[1] % max(len(self.noise) - self.noise_size, 1)
        noise = self.noise[start : start + self.noise_size]
        if self.workers > 1 and self.exact:
            marks = np.zeros(network.n_rows, np.uint8)
            mark_rows(words, network.word_starts, network.word_rows, noise, marks)
            marks[self.frequent] = 1
            self.copies.borrow(worker, np.flatnonzero(marks.view(bool)))
        train = kernels.skipgram if self.settings.architecture == "skipgram" else kernels.cbow
        return train(
            table,
            width_of(table.shape[1]),
            slots,
            network.kernel,
            words,
            noise,
            self.scratch[worker],
            rate,
            seeds[2],
        )

    def _round(self, threads: Threads, pieces: np.ndarray, rate: float) -> np.ndarray:
        """Without a seed, jobs are cut finer and go to whichever worker is free."""
        fixed = self.exact or self.workers == 1
        jobs = np.array_split(
            pieces, self.workers if fixed else max(self.workers, len(pieces) // 32)
        )
        seeds = self._rng(3, self.done, self.team.rank).integers(2**63, size=(len(jobs), 3))
        queue = iter(range(len(jobs)))

        def work(worker: int) -> list[tuple[float, float]]:
            if not fixed:
                self.copies.borrow(worker, self.frequent)
            return [
                self._job(worker, jobs[i], seeds[i], rate) for i in ([worker] if fixed else queue)
            ]

        results = [result for some in threads.each(work, self.workers) for result in some]
        if self.workers > 1:
            self.copies.merge(
                threads, self.network.damping(self.copies.shared, rate, 1 / self.jobs)
            )
        return np.sum(results, axis=0)

    def _decay(self, table: np.ndarray, rate: float) -> None:
        """One epoch's pull towards zero, which matters to rows with few updates: they overfit."""
        shrink = np.float32(-self.settings.weight_decay * rate)
        table[: self.network.n_inputs] *= np.exp(shrink * self.network.kernel.freedom)[:, None]
        table[self.network.first_output :] *= np.exp(shrink)

    def _reached(self, table: np.ndarray, last: bool) -> None:
        meta = {
            "done": self.done,
            "sums": self.sums.copy(),
            "history": list(self.history),
            "entropy": self.entropy,
        }
        self.run.reached(lambda: (meta, {"table": table}), last=last)

    def _shares(self, epoch: int) -> list[np.ndarray]:
        """This machine's pieces for each round of an epoch."""
        order = self._rng(2, epoch).permutation(len(self.pieces))
        return np.array_split(self.pieces[order[self.team.rank :: self.team.size]], self.rounds)

    def train(self) -> list[dict[str, float]]:
        """Returns each epoch's mean loss for one prediction."""
        settings, run, table = self.settings, self.run, self.copies.shared
        if state := run.restore(input=self.corpus.checksum, threads=self.workers):
            meta, table[:] = state[0], state[1]["table"]
            self.done, self.history, self.entropy = meta["done"], meta["history"], meta["entropy"]
            self.sums = np.array(meta["sums"])
        size = max(32 * len(self.keep), 4 * self.noise_size) if settings.negatives else 0
        self.noise = self.network.noise_rows(size, self._rng(1))
        exchange = Exchange(self.team, table) if self.team.size > 1 else None
        words, total = settings.epochs * self.corpus.n_tokens, settings.epochs * self.rounds
        every = -(-total // MOST_EXCHANGES) if exchange else 1
        sums = np.zeros(2)
        shares = self._shares(self.done // self.rounds)
        run.report(Progress("training", words * self.done / total, words, "words"))
        with Threads(self.workers) as threads:
            while self.done < total:
                rate = settings.learning_rate * (1 - self.done / total)
                sums += self._round(threads, shares[self.done % self.rounds], rate)
                self.done += 1
                epoch, turn = divmod(self.done, self.rounds)
                if turn % every:
                    continue
                self.sums, sums = self.sums + sum(self.team.gather(sums)), np.zeros(2)
                if exchange:
                    share = every * self.workers / self.jobs
                    exchange(self.network.damping(exchange.agreed, rate, share))
                loss = self._checked_loss()
                if turn == 0:
                    self.history.append({"epoch": epoch, "loss": loss})
                    self.sums, shares = np.zeros(2), self._shares(epoch)
                    for copy in [table, exchange.agreed] if exchange else [table]:
                        self._decay(copy, rate * (self.done < total))
                run.report(Progress("training", words * (self.done / total), words, "words", loss))
                self._reached(exchange.agreed if exchange else table, self.done == total)
        self.traffic = (
            {"exchanges": exchange.count, "bytes_summed": exchange.bytes_summed} if exchange else {}
        )
        if not any(entry["loss"] for entry in self.history):
            raise InputError(
                "No two words were left side by side on a line, so there is nothing to learn. "
                "Put a "
                f"sentence or more on each line, or lower {option('min_count')} or set "
                f"{option('sample')} to 0."
            )
        return self.history

    def _checked_loss(self) -> float:
        loss = float(self.sums[0] / max(self.sums[1], 1))
        untrained = math.log(2) * (
            1 + self.settings.negatives
            if self.settings.negatives
            else 1 + math.log2(len(self.keep))
        )
        require_finite_loss(loss, self.settings.learning_rate, ceiling=20 * untrained)
        return loss
