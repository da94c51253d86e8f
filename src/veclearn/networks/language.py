"""The n-gram language model's network and its loss (Bengio et al. 2003)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import tensor
from veclearn.networks.objective import Batch, StaticObjective

SAMPLED = 1024  # words that stand in for the whole vocabulary in a training step
# They are drawn by their count to this power. At 1 rare words would hardly ever be negatives, and
# at 0 the frequent ones, which hold most of the probability, would be missed. Empirical.
SAMPLING_POWER = 0.6
# The embeddings are also the output weights, so they start small, to keep the first scores near
# zero. This brings them nearer to unit size as inputs. Empirical, and saved models depend on it.
INPUT_SCALE = 4
DROPOUT_MASKS = 64  # serve a whole batch, as drawing one for each example would be slow
LOGITS_AT_ONCE = 2**22
EXCLUDED = -1e4  # a logit that adds nothing to a softmax

Examples = tuple[np.ndarray, np.ndarray]  # contexts (n, context) and next words (n,)


def _dropped(x: Tensor, masks: Tensor | None) -> Tensor:
    if masks is None:
        return x
    return x * masks.to(x.dtype).repeat(math.ceil(len(x) / len(masks)), 1)[: len(x)]


class LanguageNetwork(nn.Module):
    """The context's embeddings predict a vector that is scored against the same embeddings."""

    def __init__(self, tokens: int, dim: int, context: int, hidden: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.1 * torch.randn(tokens, dim))
        self.bias = nn.Parameter(torch.zeros(tokens))
        self.inner = nn.Linear(context * dim, hidden)
        self.outer = nn.Linear(hidden, dim)

    def predicted(
        self,
        embedded: Tensor,
        input_masks: Tensor | None = None,
        hidden_masks: Tensor | None = None,
    ) -> Tensor:
        inputs = embedded.flatten(1) * INPUT_SCALE
        hidden = self.inner(_dropped(inputs, input_masks)).relu()
        return self.outer(_dropped(hidden, hidden_masks))  # (n, dim)

    def forward(self, contexts: Tensor) -> Tensor:  # (n, context) -> (n, tokens)
        predicted = self.predicted(F.embedding(contexts, self.embeddings))
        return F.linear(predicted, self.embeddings, self.bias)


@torch.no_grad()
@within_gpu_memory()
def log_probabilities(network: LanguageNetwork, contexts: np.ndarray) -> np.ndarray:
    return network(tensor(contexts, network)).log_softmax(1).cpu().numpy()


@torch.no_grad()
@within_gpu_memory()
def losses(network: LanguageNetwork, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Each example's cross-entropy, and the likeliest token."""
    step = max(16, LOGITS_AT_ONCE // len(network.bias))
    all_contexts, all_targets = (tensor(part, network) for part in examples)
    found, best = [], []
    for contexts, targets in zip(all_contexts.split(step), all_targets.split(step), strict=True):
        logits = network(contexts)
        found.append(F.cross_entropy(logits, targets, reduction="none"))
        best.append(logits.max(1).indices)
    return torch.cat(found).cpu().numpy(), torch.cat(best).cpu().numpy()


class LanguageObjective(StaticObjective):
    def __init__(
        self,
        network: LanguageNetwork,
        batch: Callable[[np.random.Generator], Examples],
        held_out: Examples | None,
        counts: np.ndarray,
        dropout: float,
    ) -> None:
        super().__init__()
        self.network: LanguageNetwork = network
        self.batch = batch
        self.examples = held_out
        self.dropout = dropout
        weights = (counts + 1.0) ** SAMPLING_POWER
        shares = weights / weights.sum()
        self.cumulative = np.cumsum(shares)
        self.log_expected = np.log(SAMPLED * shares)
        self.is_sampled = len(counts) > 2 * SAMPLED

    def draw(self, rng: np.random.Generator) -> Batch:
        contexts, targets = self.batch(rng)
        batch = {"contexts": contexts, "targets": targets}
        if self.is_sampled:  # with evenly spread draws
            points = (np.arange(SAMPLED) + rng.random()) / SAMPLED
            drawn = np.searchsorted(self.cumulative[:-1], points)
            batch |= {"drawn": drawn, "log_expected": self.log_expected[drawn]}
        if self.dropout:
            inner = self.network.inner
            widths = {"input_masks": inner.in_features, "hidden_masks": inner.out_features}
            for name, width in widths.items():
                kept = rng.random((DROPOUT_MASKS, width), np.float32) >= self.dropout
                batch[name] = kept / np.float32(1 - self.dropout)
        return batch

    def _predicted(self, embedded: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return self.network.predicted(embedded, batch.get("input_masks"), batch.get("hidden_masks"))

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        return self._sampled_loss(batch) if self.is_sampled else self._full_loss(batch)

    def _full_loss(self, batch: dict[str, Tensor]) -> Tensor:
        network = self.network
        predicted = self._predicted(F.embedding(batch["contexts"], network.embeddings), batch)
        logits = F.linear(predicted, network.embeddings, network.bias)
        return F.cross_entropy(logits, batch["targets"])

    def _sampled_loss(self, batch: dict[str, Tensor]) -> Tensor:
        """Sampled softmax (Jean et al. 2015)."""
        network = self.network
        contexts, positive_ids, negative_ids = batch["contexts"], batch["targets"], batch["drawn"]
        # One lookup for all the rows, as each makes a gradient of the whole table's size.
        ids = torch.cat([contexts.flatten(), positive_ids, negative_ids])
        sizes = [contexts.numel(), len(positive_ids), SAMPLED]
        embedded, positives, negatives = F.embedding(ids, network.embeddings).split(sizes)
        # `gather` would sum its gradient in any order on a GPU, and a seeded run not repeat.
        biases = F.embedding(ids[sizes[0] :], network.bias[:, None]).flatten()
        positive_biases, negative_biases = biases.split(sizes[1:])
        predicted = self._predicted(embedded.reshape(len(positive_ids), -1), batch)
        positive_logits = (predicted * positives).sum(1) + positive_biases
        biases = negative_biases - batch["log_expected"]
        negative_logits = F.linear(predicted, negatives, biases)
        is_target = positive_ids[:, None] == negative_ids
        negative_logits = negative_logits.masked_fill_(is_target, EXCLUDED).float()
        return F.softplus(negative_logits.logsumexp(1) - positive_logits).mean()

    def held_out(self) -> dict[str, float]:
        if self.examples is None:
            return {}
        cross_entropies, _ = losses(self.network, self.examples)
        return {"held_out_loss": float(cross_entropies.mean())}
