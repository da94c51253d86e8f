"""A word2vec table on a GPU, and the steps that train it on a round's words."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from subprocess import CalledProcessError

import numpy as np
import torch

from veclearn.errors import MissingExtraError, OptionError, option
from veclearn.networks.devices import pick_device
from veclearn.networks.graphs import Replayer

BLOCK = 16  # words that share their negatives; the least that a matrix unit takes
# The most that a step moves a row, in lengths of the vectors that it is paired with. Empirical:
# at 1 skip-gram oscillates if it has many negatives, and at 0.25 frequent words learn too slowly.
LIMIT = 0.5
HEADROOM = 1.05  # of the buffer for a round's words, whose number varies a little
OLDEST_CARD = (8, 0)  # the compute capability that Triton needs


def usable_card(name: str) -> torch.device:
    device = pick_device(name)
    remedy = f"leave out {option('device')}"
    if torch.cuda.get_device_capability(device) < OLDEST_CARD:
        raise OptionError(f"This card is too old for word2vec's kernels, so {remedy}.")
    if find_spec("triton") is None:
        raise MissingExtraError(
            "word2vec on a GPU needs Triton, which comes with PyTorch for CUDA on Linux. "
            f"Install it, or {remedy}."
        )
    from triton.runtime import driver

    try:
        driver.active.get_current_target()  # which builds Triton's bindings to the driver
    except (RuntimeError, CalledProcessError) as error:
        raise MissingExtraError(
            "word2vec on a GPU needs a C compiler and Python's headers, for Triton. "
            f"Install them, or {remedy}."
        ) from error
    return device


@dataclass(frozen=True)
class Plan:
    architecture: str
    window: int
    negatives: int  # for each prediction
    drawn: int  # rows that stand for a block's negatives
    first_output: int  # the row of word 0's output vector
    steps: int  # in a round
    most_cases: float  # that one row can be expected to meet in a step


class DeviceTable:
    def __init__(
        self,
        table: np.ndarray,
        rate_scales: np.ndarray,
        noise: np.ndarray,
        plan: Plan,
        device: torch.device,
    ) -> None:
        self.plan = plan
        self.device = device
        self.table = torch.tensor(table, device=device)
        self.rate_scales = torch.tensor(rate_scales, device=device)
        self.noise = torch.tensor(noise, device=device)
        self.sums = self._integers(*table.shape)
        self.masses = self._integers(len(table))
        self.owners = self._integers(len(table))
        # What 1.0 is in the sums. A case adds less than 1 to a mass, and about as much to a sum.
        self.unit = 2.0**30 / plan.most_cases
        # These change from round to round, so the kernels read them from memory.
        self.rate = torch.zeros(1, dtype=torch.float32, device=device)
        self.seed = torch.zeros(1, dtype=torch.int64, device=device)
        self.words = self._integers(0)

        stride = table.shape[1]
        self.width = 2 ** math.ceil(math.log2(stride))
        self.tile = 32 if self.width <= 256 else 16  # rows, which must fit in shared memory
        self.span = self.tile * math.ceil((BLOCK + 2 * plan.window) / self.tile)
        self.noise_span = self.tile * math.ceil(plan.drawn / self.tile)
        self.warps = max(4, self.width // 32)

    def _integers(self, *shape: int) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch.int32, device=self.device)

    def _make_room(self, n_words: int) -> None:
        plan = self.plan
        self.programs = math.ceil(HEADROOM * n_words / (plan.steps * BLOCK))
        self.words = self._integers(self.programs * plan.steps * BLOCK)
        self.lines = torch.zeros_like(self.words)
        self.listed = self._integers(self.programs * (BLOCK + self.span + self.noise_span))
        self.losses = torch.zeros(self.programs, 2, dtype=torch.float32, device=self.device)
        # On the CPU, where Triton's interpreter can run the kernels, there are no graphs.
        self.replay = Replayer(self.device, warm_ups=1) if self.device.type == "cuda" else None

    def _launch_steps(self) -> None:
        from veclearn.networks import word2vec_kernels as kernels

        plan = self.plan
        ledger = self.table, self.sums, self.masses, self.listed, self.owners
        sizes = {"BLOCK": BLOCK, "STRIDE": self.table.shape[1], "WIDTH": self.width}
        for step in range(plan.steps):
            kernels.add_gradients[(self.programs,)](
                *ledger,
                self.losses,
                self.words,
                self.lines,
                self.noise,
                self.seed,
                step=step,
                steps=plan.steps,
                length=len(self.words),
                n_noise=len(self.noise),
                window=plan.window,
                drawn=plan.drawn,
                first_output=plan.first_output,
                negatives=float(plan.negatives),
                unit=self.unit,
                SKIPGRAM=plan.architecture == "skipgram",
                SPAN=self.span,
                NOISE_SPAN=self.noise_span,
                TILE=self.tile,
                **sizes,
                num_warps=self.warps,
                num_stages=1,
            )
            kernels.apply_sums[(len(self.listed) // BLOCK,)](
                *ledger,
                self.rate,
                self.rate_scales,
                plan.first_output,
                LIMIT,
                self.unit,
                **sizes,
                num_warps=self.warps,
            )

    def train(self, words: np.ndarray, rate: float, seed: int) -> np.ndarray:
        """One round, on words with -1 for line ends. Returns the summed loss and its terms."""
        if len(words) > len(self.words):
            self._make_room(len(words))
        self.words[: len(words)] = torch.from_numpy(words)
        self.words[len(words) :] = -1
        torch.cumsum(self.words < 0, 0, dtype=torch.int32, out=self.lines)
        self.rate.fill_(rate)
        self.seed.fill_(seed)
        self.losses.zero_()
        if self.replay:
            self.replay(self._launch_steps)
        else:
            self._launch_steps()
        # Summed exactly, so that the buffer's length, which a resumed fit lacks, changes nothing.
        return np.array([math.fsum(column) for column in self.losses.T.tolist()])

    def scale_rows(self, factors: np.ndarray) -> None:
        self.table *= torch.tensor(factors, device=self.device)[:, None]

    def copy_to(self, table: np.ndarray) -> None:
        torch.from_numpy(table).copy_(self.table)
