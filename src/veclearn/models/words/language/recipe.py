"""How long, how fast and how guardedly to train, from the size of the text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from veclearn.models.words.language.stream import SHORT

RATE, RATE_BY_HEART = 3e-3, 1e-2  # the first is as good from 2e-3 to 4e-3
STEPS_BY_HEART = 400
EPOCH_STEPS = 200  # where batches allow; Muon's cost for each step outweighs what more would gain
# Weights shrink by e to this power in an epoch, so the network forgets what comes only once in it.
DECAY = 0.7
MOST_EPOCHS = 12  # unless more are asked for, which mostly overfit
MOST_REHEARSED = 2**21  # tokens; writing one takes as long as training on three


@dataclass(frozen=True)
class Recipe:
    by_heart: bool  # a short text is learned as it is, since there is too little to generalise from
    batch: int  # tokens of the text in a step
    epochs: int
    steps: int  # or the most, of a timed fit
    minutes: float | None
    learning_rate: float
    weight_decay: float
    dropout: float
    rehearsed_batch: int  # tokens in a step that an earlier model wrote
    rehearsed_tokens: int  # how many it writes

    @classmethod
    def of(cls, tokens: int, earlier_tokens: int, options: Mapping[str, Any]) -> Self:
        """`earlier_tokens` are those that the model has learned from already."""
        total = tokens + earlier_tokens
        by_heart, new_share = total < SHORT, tokens / total
        batch = options["batch_size"] or _batch(tokens)
        epochs = options["epochs"] or _epochs(total)
        if options["minutes"]:
            epochs = MOST_EPOCHS
        if by_heart and not options["epochs"]:
            epochs = max(20, STEPS_BY_HEART * batch // tokens)
        steps = -(-epochs * tokens // batch)
        # The old text weighs as it would in one fit on both, but no more than the new one. A short
        # text's batch is too small to stand for it.
        rehearsed_batch = int(np.ceil(min(max(batch, 256), batch * earlier_tokens / tokens)))
        rate = options["learning_rate"] or (RATE_BY_HEART if by_heart else RATE * new_share**0.5)
        epoch_steps = max(total / batch, EPOCH_STEPS)
        weight_decay = 0 if by_heart else new_share * DECAY / (max(rate, RATE) * epoch_steps)
        return cls(
            by_heart,
            batch,
            epochs,
            steps,
            options["minutes"],
            rate,
            weight_decay if options["weight_decay"] is None else options["weight_decay"],
            0 if by_heart else _dropout(total),
            rehearsed_batch,
            min(steps * rehearsed_batch, MOST_REHEARSED),
        )


def _batch(tokens: int) -> int:
    return tokens if tokens < 1024 else int(np.clip(tokens // EPOCH_STEPS, 256, 4096))


def _epochs(tokens: int) -> int:
    """8 for a million tokens and 2 for ten million, which two cores finish in ten minutes."""
    return int(np.clip(8 * (1e6 / tokens) ** 0.6, 1, MOST_EPOCHS))


def _dropout(tokens: int) -> float:
    """Less for a long text, which is passed over less often."""
    return float(np.interp(np.log10(tokens), [6, 7], [0.25, 0.1]))
