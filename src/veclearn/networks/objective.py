"""What the training loop asks of a network and its data."""

import numpy as np
from torch import Tensor, nn

from veclearn.networks.devices import tensor

Batch = dict[str, np.ndarray]


class StepGenerator(np.random.Generator):
    """Each step of each process has its own, so a resumed fit draws what the first would."""

    def __init__(self, seed: int, step: int, rank: int) -> None:
        super().__init__(np.random.PCG64([seed, step, rank]))
        self.seed, self.step, self.rank = seed, step, rank


class Objective(nn.Module):
    """A network with its data. Calling it with a generator gives a batch's loss."""

    network: nn.Module

    def held_out(self) -> dict[str, float]:
        """Scores on data that is not trained on. "held_out_loss" decides when to stop."""
        return {}

    def snapshot(self) -> np.ndarray | None:
        """Something to keep from each epoch."""
        return None


class StaticObjective(Objective):
    """One whose batches all have the same shapes, so that a GPU can replay its step as a graph."""

    draws_slowly = False  # whether `draw` takes longer than a GPU's step

    def draw(self, rng: np.random.Generator) -> Batch:
        """All that is random in a step. Other threads or processes call it, so it is all NumPy."""
        raise NotImplementedError

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        """It must neither copy to the device nor read from it, and draws no random numbers."""
        raise NotImplementedError

    def tensors(self, batch: Batch) -> dict[str, Tensor]:
        return {name: tensor(values, self) for name, values in batch.items()}

    def forward(self, rng: np.random.Generator) -> Tensor:
        return self.loss(self.tensors(self.draw(rng)))
