"""The language model's loss, by a sampled softmax (Jean et al. 2015)."""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from veclearn.networks.language import LanguageNetwork, losses
from veclearn.networks.objective import Batch, StaticObjective, StepGenerator

SAMPLED = 767  # tokens that stand in for the whole vocabulary in a step; with a spare slot, 3 x 256
# They are drawn by their count to this power. At 1 rare words would hardly ever be negatives, and
# at 0 the frequent ones, which hold most of the probability, would be missed. It is word2vec's.
SAMPLING_POWER = 0.75
DROPOUT_MASKS = 64  # serve a whole batch, as drawing one for each example would be slow
EXCLUDED = -1e4  # a logit that adds nothing to a softmax

# A step's windows, (n, context + places), and the weight of each predicted place, (n, places).
Windows = Callable[[StepGenerator], tuple[np.ndarray, np.ndarray]]


def inclusion_chances(counts: np.ndarray, size: int) -> np.ndarray:
    """Each token's chance to be among `size` different ones. The commonest are there always."""
    weights = (counts + 1.0) ** SAMPLING_POWER
    falling = np.sort(weights)[::-1]
    # With the first k certain, the others share what is left in proportion to their weights.
    scales = (size - np.arange(size)) / np.cumsum(falling[::-1])[::-1][:size]
    return np.minimum(1, weights * scales.max())


class LanguageObjective(StaticObjective):
    def __init__(
        self,
        network: LanguageNetwork,
        windows: Windows,
        held_out: np.ndarray,
        counts: np.ndarray,
        dropout: float,
    ) -> None:
        super().__init__()
        self.network: LanguageNetwork = network
        self.windows = windows
        self.examples = held_out
        self.dropout = dropout
        self.size = min(SAMPLED, len(counts))
        self.chances = inclusion_chances(counts, self.size)
        self.cumulative = np.cumsum(self.chances)

    def draw(self, rng: np.random.Generator) -> Batch:
        windows, weights = self.windows(cast(StepGenerator, rng))
        targets = windows[:, self.network.context :].ravel()
        # Evenly spread draws, so no token comes twice.
        drawn = np.searchsorted(self.cumulative[:-1], np.arange(self.size) + rng.random(), "right")
        # A target takes its own slot if it was drawn, and otherwise the spare one at the end.
        slots = np.full(len(self.chances), self.size)
        slots[drawn] = np.arange(self.size)
        batch = {
            "windows": windows,
            "weights": weights / weights.sum(),
            "drawn": np.append(drawn, 0),
            "corrections": np.append(-np.log(self.chances[drawn]), EXCLUDED),
            "slots": slots[targets][:, None],
        }
        if self.dropout:
            for name, width in self.network.dropout_widths().items():
                kept = rng.random((DROPOUT_MASKS, width), np.float32) >= self.dropout
                batch[name] = kept / np.float32(1 - self.dropout)
        return batch

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        network = self.network
        windows, drawn, slots = batch["windows"], batch["drawn"], batch["slots"]
        tokens, targets = windows[:, :-1], windows[:, network.context :]
        # One lookup for all the rows, as each makes a gradient of the whole table's size.
        rows = _rows(network.embeddings, torch.cat([windows.flatten(), drawn]))
        if torch.is_autocast_enabled(rows.device.type):
            rows = rows.bfloat16()
        embedded, negatives = rows.split([windows.numel(), len(drawn)])
        embedded = embedded.view(*windows.shape, -1)
        biases = _rows(network.bias[:, None], torch.cat([targets.flatten(), drawn]))
        target_biases, negative_biases = biases.split([targets.numel(), len(drawn)])

        predicted, odds = network.predicted(tokens, embedded[:, :-1], batch)
        products = (predicted * embedded[:, network.context :]).sum(2).view(-1, 1)
        corrected = negative_biases[:, 0] + batch["corrections"]
        logits = F.linear(predicted.flatten(0, 1), negatives, corrected)
        logits.scatter_(1, slots, (products + target_biases).to(logits.dtype))
        by_softmax = logits.log_softmax(1).gather(1, slots).float().view_as(targets)

        by_copying = (odds * (targets[..., None] == tokens[:, None])).sum(2)
        log_copying = by_copying.clamp(min=torch.finfo(by_copying.dtype).tiny).log()
        cross_entropies = odds.sum(2).log1p() - torch.logaddexp(by_softmax, log_copying)
        return (cross_entropies * batch["weights"]).sum()

    def held_out(self) -> dict[str, float]:
        if not len(self.examples):
            return {}
        cross_entropies, _ = losses(self.network, self.examples)
        return {"held_out_loss": float(cross_entropies.mean())}


def _rows(table: Tensor, ids: Tensor) -> Tensor:
    """`index_select` has the faster gradient, but a GPU sums it in any order, despite a seed."""
    return table.index_select(0, ids) if table.is_cpu else F.embedding(ids, table)
