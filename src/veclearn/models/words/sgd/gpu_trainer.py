"""word2vec on a GPU. Threads subsample the coming rounds' text, so the card never holds it all."""

import math
from typing import Any

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.kernels.row_type import BLOCK as CPU_BLOCK
from veclearn.kernels.simd import padded
from veclearn.machine import Threads, within_gpu_memory
from veclearn.models.words.sgd.settings import Settings
from veclearn.models.words.sgd.trainer import JOB_STREAM, Trainer, room_for
from veclearn.networks import word2vec as gpu
from veclearn.run import Run

MOST_ROUND_PIECES = 2048
# The words of a step do not see each other's changes, so a short text needs smaller steps.
MOST_STEP_WORDS = 8192
FEWEST_STEPS = 4000  # in a whole fit
MOST_THREADS = 4  # enough to keep a card fed
JOB_NOISE_ROWS = 2**16


class GpuTrainer(Trainer):
    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        run: Run,
        n_threads: int,
        seed: int | None,
        device: str,
    ) -> None:
        super().__init__(corpus, settings, None, run, seed)
        self.device = gpu.usable_card(device)
        self.n_threads = min(n_threads, MOST_THREADS)
        round_pieces = max(1, min(self._most_round_pieces(), MOST_ROUND_PIECES))
        self.rounds = math.ceil(len(self.pieces) / round_pieces)
        stride = padded(settings.dim)
        self._require_memory(self.layout.n_rows + self.layout.n_inputs, stride)
        self._initialise(np.zeros((self.layout.n_rows, stride), np.float32))

    def _schedule(self) -> dict[str, Any]:
        return {"device": "cuda"}

    def _scale_rows(self, factors: np.ndarray) -> None:
        self.on_device.scale_rows(factors)

    def _trained_table(self) -> np.ndarray:
        self.on_device.copy_to(self.table)
        return self.table

    def _plan(self) -> gpu.Plan:
        layout, settings = self.layout, self.settings
        epoch_words = self.kept_counts.sum()
        step_words = min(settings.epochs * epoch_words / FEWEST_STEPS, MOST_STEP_WORDS)
        step_words = max(step_words, gpu.BLOCK)
        # The busiest row's visits in a step, with room for whole blocks of one word.
        visits = layout.visits.max() * step_words / epoch_words + gpu.BLOCK
        return gpu.Plan(
            architecture=settings.architecture,
            window=int(settings.window),
            negatives=int(settings.negatives),
            drawn=layout.noise_rows_per_block(adjacent=True) * gpu.BLOCK // CPU_BLOCK,
            first_output=layout.first_output,
            steps=math.ceil(epoch_words / self.rounds / step_words),
            most_cases=float(visits * (settings.window + 1) * (settings.negatives + 1)),
        )

    def _text(self, numbered: tuple[int, np.ndarray]) -> tuple[np.ndarray, int]:
        """A round's words, and the seed of its negatives and windows."""
        number, pieces = numbered
        subsample_seed, seed = self._rng(JOB_STREAM, number).integers(2**62, size=2)
        words = self._subsample(pieces, subsample_seed, np.empty(room_for(pieces), np.int32))
        return words, int(seed)

    def _train_rounds(self) -> None:
        plan = self._plan()
        noise = self._noise_table(max(JOB_NOISE_ROWS, plan.drawn))
        with within_gpu_memory(), Threads(self.n_threads) as threads:
            self.on_device = gpu.DeviceTable(self.table, self.rate_scales, noise, plan, self.device)
            for words, seed in threads.map(self._text, self._rounds_left()):
                rate = self._rate()
                sums = self.on_device.train(words, rate, seed)
                self.done += 1
                self._record(sums, rate)
                self._reached(self._state(self._trained_table))
            self.on_device.copy_to(self.table)
