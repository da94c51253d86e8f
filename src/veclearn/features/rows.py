"""Training data as the models see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from veclearn.data.arrays import dense
from veclearn.data.source import CELLS_AT_ONCE, Features, Source
from veclearn.data.spill import Spill
from veclearn.machine import require_scratch
from veclearn.progress import Callback, Progress, silent

IN_MEMORY = 2**29  # bytes


@dataclass
class Rows:
    """`n` rows of `width` numbers, with NaN for missing cells, that can be read many times."""

    source: Source
    encoder: Features
    n: int  # 0 where it is not known, for a single pass
    report: Callback = silent
    _kept: list[Any] | None = None
    _passes: int = 0

    @property
    def width(self) -> int:
        return self.encoder.width

    def chunks(self, *, keep_sparse: bool = False) -> Iterator[Any]:
        for values in self._kept or self._read():
            yield from [values] if keep_sparse else densified(values)

    def _read(self) -> Iterator[Any]:
        # Decoding files is slow, so their rows are kept if they fit.
        keep = not hasattr(self.source, "values") and 0 < self.n * self.width * 8 < IN_MEMORY // 2
        kept, done, self._passes = [], 0, self._passes + 1
        stage = "reading" if self._passes == 1 else f"pass {self._passes}"
        for chunk in self.encoder.chunks(self.source):
            kept += [chunk.values] * keep
            yield chunk.values
            self.report(Progress(stage, done := done + chunk.values.shape[0], self.n, "rows"))
        self._kept = kept or None

    def matrix(self, dtype: type, shift: np.ndarray | float = 0.0) -> np.ndarray:
        """All the rows less `shift`, mapped from a temporary file if they are many."""
        size = self.n * self.width * np.dtype(dtype).itemsize
        if size <= IN_MEMORY:
            out: np.ndarray = np.empty((self.n, self.width), dtype)
            done = 0
            for values in self.chunks():
                out[done : (done := done + len(values))] = values - shift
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
        self.parts.append(dense(values[self.sorted[first:last] - self.done]))
        self.done += values.shape[0]

    def rows(self) -> np.ndarray:
        return np.concatenate(self.parts)[np.searchsorted(self.sorted, self.places)]


def densified(values: Any) -> Iterator[np.ndarray]:
    """A chunk as dense arrays of the usual size."""
    if not sparse.issparse(values):
        yield values
        return
    step = 1 + CELLS_AT_ONCE // values.shape[1]
    for start in range(0, values.shape[0], step):
        yield values[start : start + step].toarray()
