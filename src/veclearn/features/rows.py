"""Training data as the models see it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from veclearn.data.arrays import dense, densified
from veclearn.data.source import Source
from veclearn.data.spill import Spill
from veclearn.features.base import Features
from veclearn.machine import require_scratch
from veclearn.progress import Callback, Progress, silent

IN_MEMORY = 2**29  # bytes
_NEAR = 2.5  # standard deviations from the origin, where squares are 7 times their variance


@dataclass
class Rows:
    """`n` rows of `width` numbers, with NaN for missing cells, that can be read many times."""

    source: Source
    features: Features
    n: int  # 0 where it is not known, for a single pass
    n_threads: int
    report: Callback = silent
    _kept: list[Any] | None = None
    _passes: int = 0

    @property
    def width(self) -> int:
        return self.features.width

    def chunks(self, *, keep_sparse: bool = False) -> Iterator[Any]:
        for values in self._kept or self._read():
            yield from [values] if keep_sparse else densified(values)

    def _read(self) -> Iterator[Any]:
        # Decoding files is slow, so their rows are kept if they fit.
        keep = self.source.is_decoded and 0 < self.n * self.width * 8 < IN_MEMORY // 2
        self._passes += 1
        stage = "reading" if self._passes == 1 else f"pass {self._passes}"
        kept, done = [], 0
        for chunk in self.features.chunks(self.source, self.n_threads):
            if keep:
                kept.append(chunk.values)
            yield chunk.values
            done += chunk.values.shape[0]
            self.report(Progress(stage, done, self.n, "rows"))
        self._kept = kept or None

    def matrix(self, dtype: type, shift: np.ndarray | float = 0.0) -> np.ndarray:
        """All the rows less `shift`, mapped from a temporary file if they are many."""
        size = self.n * self.width * np.dtype(dtype).itemsize
        if size <= IN_MEMORY:
            out: np.ndarray = np.empty((self.n, self.width), dtype)
            done = 0
            for values in self.chunks():
                out[done : done + len(values)] = values - shift
                done += len(values)
            return out
        require_scratch(size, f"Holding {self.n:,} rows of {self.width:,} numbers")
        spill = Spill()
        for values in self.chunks():
            spill.append((values - shift).astype(dtype))
        return spill.mapped(dtype).reshape(self.n, self.width)


class Sample:
    """Picks random rows from the chunks of one pass."""

    def __init__(self, n: int, size: int, rng: np.random.Generator) -> None:
        self.places = rng.choice(n, min(size, n), replace=False)
        self.sorted, self.done = np.sort(self.places), 0
        self.parts: list[np.ndarray] = []

    def offer(self, values: Any) -> None:
        first, last = np.searchsorted(self.sorted, [self.done, self.done + values.shape[0]])
        picked = dense(values[self.sorted[first:last] - self.done])
        self.parts.append(picked if picked.dtype.kind == "f" else picked.astype(float))
        self.done += values.shape[0]

    def rows(self) -> np.ndarray:
        return np.concatenate(self.parts)[np.searchsorted(self.sorted, self.places)]


def rows_in_cache(width: int) -> int:
    """How many to take at a time, so that a changed copy of them stays in a core's cache."""
    return max(2**16 // width, 256)  # fewer would make a slow matrix product


def needed_shift(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean, or zeros if the rows are so near the origin that centring would save no digit."""
    return np.zeros_like(mean) if (mean**2 <= _NEAR**2 * variance).all() else mean


def shifted_by(shift: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rows less `shift`, which are the rows themselves where BLAS can take them as they are."""
    is_ready = values.dtype == shift.dtype and values.flags.c_contiguous
    return values if is_ready and not shift.any() else values - shift


def filled(values: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Rows less their mean, with 0 for missing cells. Precise even in float32 far from zero."""
    rounded = mean.astype(values.dtype)
    centred = values - rounded
    if values.dtype != mean.dtype:
        centred -= (mean - rounded).astype(values.dtype)
    if np.isnan(centred.sum()):
        centred[np.isnan(centred)] = 0
    return centred
