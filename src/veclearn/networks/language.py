"""The n-gram language model's network and its loss (Bengio et al. 2003)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.networks.devices import tensor
from veclearn.networks.training import Objective

SAMPLED = 1024  # words that stand in for the whole vocabulary in a training step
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
        return self.outer(drop(self.inner(drop(embedded.flatten(1) * 4)).relu()))  # (n, dim)

    def forward(self, contexts: Tensor) -> Tensor:  # (n, context) -> (n, tokens)
        return F.linear(
            self.predicted(F.embedding(contexts, self.embeddings)), self.embeddings, self.bias
        )


@torch.no_grad()
def log_probabilities(network: LanguageNetwork, contexts: np.ndarray) -> np.ndarray:
    return network(tensor(contexts, network)).log_softmax(1).cpu().numpy()


@torch.no_grad()
def losses(network: LanguageNetwork, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Each example's cross-entropy, and the likeliest token."""
    step, found, best = max(16, 2**22 // len(network.bias)), [], []
    for contexts, targets in zip(
        *(tensor(part, network).split(step) for part in examples), strict=True
    ):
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
        self.batch, self.examples, self.dropout = batch, held_out, dropout
        shares = (counts + 1.0) ** 0.6 / np.sum((counts + 1.0) ** 0.6)
        self.cumulative = np.cumsum(shares)
        self.log_expected = np.log(SAMPLED * shares)

    def forward(self, rng: np.random.Generator) -> Tensor:
        network, (contexts, targets) = self.network, self.batch(rng)

        def drop(x: Tensor) -> Tensor:
            if not self.dropout:
                return x
            # A few masks serve the whole batch, as drawing one for each example would be slow.
            masks = tensor(
                (rng.random((64, x.shape[1])) >= self.dropout) / (1 - self.dropout), self
            )
            return x * masks.to(x.dtype).repeat(-(-len(x) // 64), 1)[: len(x)]

        if len(network.bias) <= 2 * SAMPLED:
            predicted = network.predicted(
                F.embedding(tensor(contexts, self), network.embeddings), drop
            )
            return F.cross_entropy(
                F.linear(predicted, network.embeddings, network.bias), tensor(targets, self)
            )
        # Sampled softmax (Jean et al. 2015), with evenly spread draws and one lookup for all rows.
        drawn = np.searchsorted(self.cumulative[:-1], (np.arange(SAMPLED) + rng.random()) / SAMPLED)
        rows = tensor(np.concatenate([contexts.ravel(), targets, drawn]), self)
        sizes = [contexts.size, len(targets), SAMPLED]
        embedded, right, others = F.embedding(rows, network.embeddings).split(sizes)
        _, right_ids, other_ids = rows.split(sizes)
        predicted = network.predicted(embedded.reshape(len(targets), -1), drop)
        own = (predicted * right).sum(1) + network.bias.gather(0, right_ids)
        rivals = F.linear(
            predicted,
            others,
            network.bias.gather(0, other_ids) - tensor(self.log_expected[drawn], self),
        )
        rivals = rivals.masked_fill_(right_ids[:, None] == other_ids, -1e4).float()
        return F.softplus(rivals.logsumexp(1) - own).mean()

    def held_out(self) -> dict[str, float]:
        return (
            {"held_out_loss": float(losses(self.network, self.examples)[0].mean())}
            if self.examples
            else {}
        )
