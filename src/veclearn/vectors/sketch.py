"""Vectors in five bits a number, which rule out nearly every word as a query's neighbour.

A scan of millions of vectors waits on memory, and these are a sixth of the size. Each row keeps
how far its rounding moved it. That bounds the error of its cosine with any query, so the rows that
are left always include the true neighbours.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from veclearn.kernels.levels import LEVEL_BITS, LEVELS_AT_ONCE, LEVELS_IN_ONE
from veclearn.machine import Threads, thread_count
from veclearn.neighbours import unit

# With four bits, a hundredth of 2 million random vectors are left, and take longer than the scan.
_TOP = 2**LEVEL_BITS - 1
_STEP = 0.188  # standard deviations between levels, the best for a normal variable
_LARGEST_FACTOR = (2**15 - 1) // (_TOP * LEVELS_IN_ONE)  # so that the kernel's sums fit in int16
_SAMPLE = 4096  # rows that the levels are placed by
_ROUNDING = 1e-4  # more than float32 loses in a cosine or in its bound
_CACHED_NUMBERS = 2**17  # of a block that stays in a core's cache while it is rounded
_BLOCKS_AT_ONCE = 64
_ROWS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Sketch:
    """A vector's direction is within `errors` of `lowest + steps * levels`."""

    levels: np.ndarray  # (words and a few more for the kernel to read into, dim / 3)
    errors: np.ndarray  # (words,)
    lowest: np.ndarray  # (dim,)
    steps: np.ndarray  # (dim,)

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        """A row that is not all numbers gets the error NaN."""
        n, dim = vectors.shape
        with np.errstate(all="ignore"):
            sample = np.nan_to_num(unit(vectors[:: 1 + n // _SAMPLE]))
        steps = np.maximum(_STEP * sample.std(axis=0), 1e-6)
        lowest = sample.mean(axis=0) - steps * _TOP / 2
        width = -(-dim // LEVELS_IN_ONE)
        levels = np.zeros((n + 1 + LEVELS_AT_ONCE // width, width), np.uint16)
        sketch = cls(levels, np.empty(n, np.float32), lowest, steps)
        count = 1 + _CACHED_NUMBERS // dim

        def fill(start: int) -> None:
            for first in range(start, min(start + _BLOCKS_AT_ONCE * count, n), count):
                sketch._fill(slice(first, min(first + count, n)), vectors)

        with Threads(thread_count(None)) as threads:
            list(threads.map(fill, range(0, n, _BLOCKS_AT_ONCE * count)))
        levels.flags.writeable = sketch.errors.flags.writeable = False  # as they are in a file
        return sketch

    @np.errstate(all="ignore")
    def _fill(self, rows: slice, vectors: np.ndarray) -> None:
        block = vectors[rows]
        norms = np.sqrt(np.vecdot(block, block))
        exact = block * np.where(norms == 0, 0, 1 / norms)[:, None]
        exact -= self.lowest
        exact *= 1 / self.steps
        levels = np.rint(exact)
        levels.clip(0, _TOP, out=levels)
        exact -= levels
        exact *= self.steps
        self.errors[rows] = np.sqrt(np.vecdot(exact, exact))
        whole, width = levels.astype(np.uint16), self.levels.shape[1]
        for i in range(LEVELS_IN_ONE):
            third = whole[:, i * width : (i + 1) * width]
            self.levels[rows, : third.shape[1]] |= third << i * LEVEL_BITS

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def ceilings(self, query: np.ndarray) -> np.ndarray:
        """For each row, a number that its cosine with a query of length 1 does not exceed."""
        from veclearn.kernels.sketch import scan_levels

        scaled = (query * self.steps).astype(float)
        size = np.abs(scaled).max() / _LARGEST_FACTOR or 1.0
        rounded = np.rint(scaled / size)
        # The query as it was rounded is off by this much, and a sketched row is 1 + error long.
        slip = float(np.linalg.norm((scaled - size * rounded) / self.steps))
        base = float((size * rounded / self.steps) @ self.lowest) + slip + _ROUNDING
        factors, ceilings = self._laid_out(rounded), np.empty(len(self.errors), np.float32)

        def scan(start: int) -> None:
            rows = slice(start, start + _ROWS_AT_ONCE)
            bound = self.errors[rows], 1 + slip, base
            scan_levels(self.levels[start:], factors, float(size), *bound, ceilings[rows])

        with Threads(thread_count(None)) as threads:
            list(threads.map(scan, range(0, len(ceilings), _ROWS_AT_ONCE)))
        return ceilings

    def _laid_out(self, factors: np.ndarray) -> np.ndarray:
        """A number for each dimension, in the order in which the kernel meets the levels."""
        width = self.levels.shape[1]
        thirds = np.pad(factors, (0, LEVELS_IN_ONE * width - len(factors))).reshape(-1, width)
        lines = np.pad(thirds, [(0, 0), (0, -width % LEVELS_AT_ONCE)])
        lines = lines.reshape(LEVELS_IN_ONE, -1, LEVELS_AT_ONCE).swapaxes(0, 1)
        return np.ascontiguousarray(lines, np.int16)
