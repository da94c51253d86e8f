"""The n-gram language model's network and its loss (Bengio et al. 2003)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import tensor
from veclearn.networks.training import Objective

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


class LanguageNetwork(nn.Module):
    """The context's embeddings predict a vector that is scored against the same embeddings."""

    def __init__(self, tokens: int, dim: int, context: int, hidden: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.1 * torch.randn(tokens, dim))
        self.bias = nn.Parameter(torch.zeros(tokens))
        self.inner = nn.Linear(context * dim, hidden)
        self.outer = nn.Linear(hidden, dim)

    def predicted(self, embedded: Tensor, drop: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
        inputs = embedded.flatten(1) * INPUT_SCALE
        hidden = self.inner(drop(inputs)).relu()
        return self.outer(drop(hidden))  # (n, dim)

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


class LanguageObjective(Objective):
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

    def _drop(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        if not self.dropout:
            return x
        kept = rng.random((DROPOUT_MASKS, x.shape[1])) >= self.dropout
        masks = tensor(kept / (1 - self.dropout), self).to(x.dtype)
        return x * masks.repeat(math.ceil(len(x) / DROPOUT_MASKS), 1)[: len(x)]

    def forward(self, rng: np.random.Generator) -> Tensor:
        contexts, targets = self.batch(rng)
        if len(self.network.bias) <= 2 * SAMPLED:
            return self._full_loss(contexts, targets, rng)
        return self._sampled_loss(contexts, targets, rng)

    def _full_loss(
        self, contexts: np.ndarray, targets: np.ndarray, rng: np.random.Generator
    ) -> Tensor:
        network = self.network
        embedded = F.embedding(tensor(contexts, self), network.embeddings)
        predicted = network.predicted(embedded, lambda x: self._drop(x, rng))
        logits = F.linear(predicted, network.embeddings, network.bias)
        return F.cross_entropy(logits, tensor(targets, self))

    def _sampled_loss(
        self, contexts: np.ndarray, targets: np.ndarray, rng: np.random.Generator
    ) -> Tensor:
        """Sampled softmax (Jean et al. 2015), with evenly spread draws."""
        network = self.network
        drawn = np.searchsorted(self.cumulative[:-1], (np.arange(SAMPLED) + rng.random()) / SAMPLED)
        # One lookup for all the rows, as each makes a gradient of the whole table's size.
        ids = tensor(np.concatenate([contexts.ravel(), targets, drawn]), self)
        sizes = [contexts.size, len(targets), SAMPLED]
        embedded, positives, negatives = F.embedding(ids, network.embeddings).split(sizes)
        _, positive_ids, negative_ids = ids.split(sizes)
        embedded = embedded.reshape(len(targets), -1)
        predicted = network.predicted(embedded, lambda x: self._drop(x, rng))
        positive_logits = (predicted * positives).sum(1) + network.bias.gather(0, positive_ids)
        biases = network.bias.gather(0, negative_ids) - tensor(self.log_expected[drawn], self)
        negative_logits = F.linear(predicted, negatives, biases)
        is_target = positive_ids[:, None] == negative_ids
        negative_logits = negative_logits.masked_fill_(is_target, EXCLUDED).float()
        return F.softplus(negative_logits.logsumexp(1) - positive_logits).mean()

    def held_out(self) -> dict[str, float]:
        if self.examples is None:
            return {}
        cross_entropies, _ = losses(self.network, self.examples)
        return {"held_out_loss": float(cross_entropies.mean())}
