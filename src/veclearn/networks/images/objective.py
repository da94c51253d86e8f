"""The loss of the network for images."""

import numpy as np
import torch
from torch import Tensor

from veclearn.networks.autoencoder import Aims, Examples, RestoringObjective, neighbour_loss
from veclearn.networks.devices import tensor
from veclearn.networks.images import likeness
from veclearn.networks.images.moves import Moves, moved
from veclearn.networks.images.network import ImageNetwork
from veclearn.networks.objective import Batch

PAIRS = 256  # of neighbours in a step
# The length of the noise on a likeness, whose own is 1. Without it, the dense layers learn by
# heart which few images are each one's neighbours.
BLUR = 0.3
# Convolutions learn as well from a photo upside down. Aligned objects have more to teach in place.
FREE_MOVES = Moves(1 / 8, mirrored=0.5, upturned=0.5, gain=0.3)
ALIGNED_MOVES = Moves(1 / 16, gain=0.3)
# More images than this are seen too seldom to be learned by heart, so fewer of them are moved.
ENOUGH_IMAGES = 5000


class ImageObjective(RestoringObjective):
    """Neighbours are kept together by their descriptions alone, so many pairs cost little."""

    network: ImageNetwork

    def __init__(
        self,
        network: ImageNetwork,
        examples: Examples,
        batch_size: int,
        aims: Aims,
        descriptions: np.ndarray,
    ) -> None:
        super().__init__(network, examples, batch_size, aims)
        self.descriptions = tensor(descriptions, network)
        self.moves = ALIGNED_MOVES if network.likeness.is_aligned else FREE_MOVES

    def _batch(self, rows: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> Batch:
        batch = self._fetch(rows)
        if self.examples.neighbours is not None:
            n = min(PAIRS, len(self.examples.trained))
            batch["pairs"] = self._with_partners(rng.choice(pool, n, replace=len(pool) < n), rng)
        return batch

    def draw(self, rng: np.random.Generator) -> Batch:
        batch = super().draw(rng)
        if not self.network.is_map:  # whose code says nothing of a move
            share = ENOUGH_IMAGES / len(self.examples.trained)
            batch |= self.moves.draw(self.network.layout.shape, self.batch_size, share, rng)
        if "pairs" in batch:
            noise = rng.standard_normal((len(batch["pairs"]), likeness.DIM), np.float32)
            batch["blur"] = noise * np.float32(BLUR / likeness.DIM**0.5)
        return batch

    def _losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        network, targets = self.network, self._targets(batch)
        if "lines" in batch:
            targets = network.layout.rows(moved(network.layout.images(targets), batch))
            if self.limits is not None:
                targets = targets.clamp(self.limits[0], self.limits[1])
        codes = network.detail(self._inputs(targets, batch))
        if network.main:
            main = network.place(self.descriptions[batch["rows"]])
            # Where there are other numbers to restore from, the main ones serve likeness alone.
            codes = main if network.is_map else torch.cat([main.detach(), codes], 1)
        error = self._error(network.decode(codes), targets)
        loss = self.aims.error_weight * error
        if "pairs" in batch:
            loss = loss + self.aims.neighbour_weight * self._contrast(batch)
        return error, loss

    def _contrast(self, batch: dict[str, Tensor]) -> Tensor:
        descriptions = self.descriptions[batch["pairs"]]
        if "blur" in batch:
            descriptions[:, : likeness.DIM] += batch["blur"]
        codes, partners = self.network.place(descriptions).chunk(2)
        return neighbour_loss(codes, partners, has_detail=not self.network.is_map)
