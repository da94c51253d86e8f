"""A text as the network reads it: windows of tokens, in batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from veclearn.kernels.marks import END_OF_LINE

if TYPE_CHECKING:
    from veclearn.networks.objective import StepGenerator

SHORT = 5000  # tokens; a shorter text has too few to hold any out
STRETCH = 128  # tokens that are held out together, so that their n-grams are too
MOST_HELD_OUT = 8192  # tokens, which tell the loss of two epochs apart and are soon scored
HELD_OUT_EVERY = 25  # stretches, at the most
MOST_PLACES = 32  # predicted in a window; more would share little more, and be more alike
LEAST_WINDOWS = 32  # in a batch
_PLACES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Stream:
    """`ids` are a corpus's. As tokens, its two negative marks follow the words."""

    ids: np.ndarray
    tokens: int
    context: int

    def __len__(self) -> int:
        return len(self.ids)

    def windows(self, starts: np.ndarray, places: int) -> np.ndarray:
        """So many tokens from each start, after their context. Line ends surround the text."""
        at = starts[:, None] + np.arange(-self.context, places)
        is_inside = (at >= 0) & (at < len(self))
        return np.where(is_inside, self.ids.take(at, mode="clip"), END_OF_LINE) % self.tokens

    def examples(self, places: np.ndarray) -> np.ndarray:
        """Each place's context and then its token."""
        return self.windows(places, 1)

    def places_to_hold_out(self) -> np.ndarray:
        if len(self) < SHORT:
            return np.empty(0, int)
        period = STRETCH * max(HELD_OUT_EVERY, len(self) // MOST_HELD_OUT)
        return (np.arange(0, len(self) - STRETCH, period)[:, None] + np.arange(STRETCH)).ravel()


class Passes:
    """Goes through a stream again and again, each time in another order, `size` tokens a step.

    Drawing windows at random instead would miss some, and end 5% higher in perplexity.
    """

    def __init__(
        self, stream: Stream, held_out: np.ndarray, size: int, places: int, processes: int
    ) -> None:
        self.stream, self.places, self.processes = stream, places, processes
        is_trained = np.ones(-(-len(stream) // places), bool)
        is_trained[held_out // places] = False
        self.starts = np.flatnonzero(is_trained) * places
        self.count = -(-size // (places * processes))
        self._order = lru_cache(maxsize=2)(self._shuffled)

    def _shuffled(self, seed: int, epoch: int) -> np.ndarray:
        return np.random.default_rng([seed, epoch]).permutation(self.starts)

    def __call__(self, rng: StepGenerator) -> tuple[np.ndarray, np.ndarray]:
        first = (rng.step * self.processes + rng.rank) * self.count
        epochs, turns = np.divmod(first + np.arange(self.count), len(self.starts))
        starts = np.concatenate(
            [self._order(rng.seed, epoch)[turns[epochs == epoch]] for epoch in np.unique(epochs)]
        )
        is_inside = starts[:, None] + np.arange(self.places) < len(self.stream)
        return self.stream.windows(starts, self.places), is_inside


def in_parts(places: np.ndarray) -> list[np.ndarray]:
    """Few enough at a time that their examples take little memory."""
    return np.split(places, range(_PLACES_AT_ONCE, len(places), _PLACES_AT_ONCE))


def places_in_window(batch: int) -> int:
    """A power of two, so that a window lies wholly inside or outside a held-out stretch."""
    return min(MOST_PLACES, 2 ** (max(1, batch // LEAST_WINDOWS).bit_length() - 1))


def joined(texts: Sequence[Passes], rng: StepGenerator) -> tuple[np.ndarray, np.ndarray]:
    """One batch, with a part from each text."""
    windows, weights = zip(*(text(rng) for text in texts), strict=True)
    return np.concatenate(windows), np.concatenate(weights)
