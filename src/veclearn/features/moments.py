"""Means and covariances that are added up a chunk at a time (Chan, Golub and LeVeque 1983)."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from more_itertools import ichunked, spy, takewhile_inclusive

from veclearn.data.arrays import is_sparse
from veclearn.features.rows import Rows, Sample, filled, needed_shift, rows_in_cache, shifted_by
from veclearn.machine import side_by_side
from veclearn.progress import remark

WIDE = 256  # wider float32 rows are multiplied in float32, which is twice as fast
ROUNDING = 8 * np.finfo(float).eps  # of its mean; a column that varies by no more is constant
IN_FLIGHT = 2**28  # bytes of products that threads may hold together
_EXACT_ROWS = 1024  # of bytes within 128 of their shift, whose products float32 adds up exactly
_JOINED = 64  # chunks whose means are kept before they are joined


class _Products(NamedTuple):
    """Of one chunk. Shifting it to near the origin keeps the digits that X'X would lose."""

    n: int
    shift: np.ndarray
    rest: np.ndarray  # the shifted rows' mean
    products: np.ndarray  # and their X'X

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        n, width = values.shape
        some, step = values[:: 1 + n // 64].astype(float), rows_in_cache(width)
        shift = some.mean(axis=0)
        if values.itemsize == 1:
            shift, step = np.rint(shift).astype(np.float32), _EXACT_ROWS
        else:
            shift = needed_shift(shift, some.var(axis=0)).astype(summed_as(values.dtype, width))
            step = max(step, 8 * width)  # only many rows make up for writing out their products
        sums, products = np.zeros(width), np.zeros(0)
        for start in range(0, n, step):
            shifted = shifted_by(shift, values[start : start + step])
            sums += np.ones(len(shifted), shift.dtype) @ shifted
            own = shifted.T @ shifted
            products = np.add(products, own, dtype=float) if start else own
        return cls(n, shift, sums / n, products)

    def is_whole(self) -> bool:
        return not np.isnan(self.rest).any()


def summed_as(dtype: np.dtype, width: int) -> np.dtype:
    return dtype if width > WIDE else np.dtype(float)


@dataclass
class Moments:
    n: int
    mean: np.ndarray
    scatter: np.ndarray  # the centred rows' X'X

    @classmethod
    def of(cls, chunks: Iterable[np.ndarray], n_threads: int = 1) -> Moments:
        """A missing cell ends the reading, and leaves NaN in the mean."""
        (first,), chunks = spy(chunks)
        most = 1 + IN_FLIGHT // (8 * first.shape[1] ** 2)
        with side_by_side(_Products.of, chunks, n_threads, most) as parts:
            batches = ichunked(takewhile_inclusive(_Products.is_whole, parts), _JOINED)
            return functools.reduce(operator.add, map(cls._joined, batches))

    @classmethod
    def _joined(cls, parts: Iterable[_Products]) -> Self:
        """One product moves all the chunks' X'X from their own shifts to the common mean."""
        scatter = np.zeros(0)
        vectors: list[tuple[int, np.ndarray, np.ndarray]] = []
        for n, shift, rest, products in parts:
            if vectors:
                scatter += products
            else:
                scatter = products.astype(float, copy=False)
            vectors.append((n, shift + rest, rest))
        counts, means, rests = map(np.array, zip(*vectors, strict=True))
        mean = means[0] + counts @ (means - means[0]) / counts.sum()
        moves = np.vstack([means - mean, rests])
        scatter += (moves.T * np.concatenate([counts, -counts])) @ moves
        return cls(int(counts.sum()), mean, scatter)

    def variance(self) -> np.ndarray:
        return np.diag(self.scatter) / max(self.n - 1, 1)

    def widened(self, places: np.ndarray, width: int) -> Moments:
        """With these features at `places`, among others that were always zero."""
        mean, scatter = np.zeros(width), np.zeros((width, width))
        mean[places], scatter[np.ix_(places, places)] = self.mean, self.scatter
        return Moments(self.n, mean, scatter)

    def __add__(self, other: Moments) -> Moments:
        n, apart = self.n + other.n, other.mean - self.mean
        scatter = np.outer(apart * (self.n * other.n / n), apart)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(n, self.mean + apart * (other.n / n), scatter)


@dataclass(frozen=True)
class Survey:
    """What one pass shows about each feature, leaving out its missing cells."""

    n: int
    mean: np.ndarray
    variance: np.ndarray
    has_gaps: bool
    sample: np.ndarray

    def with_means(self, values: np.ndarray) -> np.ndarray:
        """In the place of missing cells."""
        return filled(values, self.mean) + self.mean


class ColumnSums:
    """Each feature's mean and variance, leaving out its missing cells."""

    def __init__(self, width: int) -> None:
        # Sums are of the differences from each feature's first value, which keeps their digits.
        self.shift, self.counts, self.sums, self.squares = np.zeros((4, width))

    def add(self, values: Any) -> None:
        if is_sparse(values):
            from scipy import sparse

            values = sparse.csr_array(values, dtype=float)
            self.counts += values.shape[0]
            self.squares += (values * values).sum(axis=0)
        else:
            gaps = np.isnan(values)
            has_gaps = gaps.any()
            first = values[gaps.argmin(axis=0) if has_gaps else 0, np.arange(len(self.shift))]
            self.shift = np.where(self.counts > 0, self.shift, np.nan_to_num(first))
            values = values - self.shift
            self.counts += len(values)
            if has_gaps:
                values[gaps] = 0
                self.counts -= gaps.sum(axis=0)
            self.squares += np.einsum("ij,ij->j", values, values)
        self.sums += values.sum(axis=0)

    def mean(self) -> np.ndarray:
        return self.shift + self.sums / np.maximum(self.counts, 1)

    def variance(self, ddof: int) -> np.ndarray:
        scatter = self.squares - self.sums / np.maximum(self.counts, 1) * self.sums
        return np.maximum(scatter, 0) / np.maximum(self.counts - ddof, 1)


def survey(rows: Rows, sample_size: int, rng: np.random.Generator) -> Survey:
    taken, sums = Sample(rows.n, sample_size, rng), ColumnSums(rows.width)
    for values in rows.chunks(keep_sparse=True):
        taken.offer(values)
        sums.add(values)
    if has_gaps := bool(sums.counts.min() < rows.n):
        # A category is missing in all its features at once, and is one cell.
        by_column = dict(zip(rows.features.column_names(), rows.n - sums.counts, strict=True))
        remark(rows.report, f"Filled in {int(sum(by_column.values())):,} missing cell(s).")
    return Survey(rows.n, sums.mean(), sums.variance(ddof=1), has_gaps, taken.rows())
