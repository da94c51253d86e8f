"""Rows of numbers as a source."""

from __future__ import annotations

import mmap
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from veclearn.data.reading import Reading
from veclearn.data.source import CELLS_AT_ONCE, Source
from veclearn.errors import InputError

if TYPE_CHECKING:
    import polars as pl  # which an array's codes do without


class Array(Source):
    """A matrix, dense or sparse. `beside` holds its file's arrays with a value for each row."""

    is_decoded = False

    def __init__(
        self, values: Any, name: str, reading: Reading, beside: dict[str, np.ndarray] | None = None
    ) -> None:
        super().__init__(name, reading)
        self.values, self.beside = values, beside or {}
        self.noun = f"an array of shape {values.shape}"

    def count(self) -> int:
        return int(self.values.shape[0])

    def details(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.beside)

    def native(self) -> Any:
        return self.values


def is_sparse(values: Any) -> bool:
    """Without importing SciPy, which whoever made a sparse matrix has done."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def checked_array(values: Any, name: str) -> Any:
    """Numbers with two to four axes, as an array or a sparse matrix. Masked cells are gaps."""
    if hasattr(values, "filled"):
        values = (
            values.astype(np.result_type(values, np.float32)).filled(np.nan)
            if values.mask.any()
            else values.data
        )
    numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    if numeric and values.size and 2 <= values.ndim <= 4:
        return values
    from sklearn.utils import check_array

    try:
        values = check_array(values, "csr", ensure_all_finite=False, allow_nd=True)
    except ValueError as error:
        cause, shown, _ = str(error).partition(":\narray=")
        remedy = ". Reshape your data to a row for each item." if shown else ""
        raise InputError(f"{name}: {cause}{remedy}") from error
    if values.ndim > 4 or 0 in values.shape:
        raise InputError(
            f"{name} has shape {values.shape}. Give rows, or images along the first axis."
        )
    return values


def blocks(values: Any, name: str) -> Iterator[Any]:
    """An array's rows a few at a time, checked for infinities."""
    rows = values.shape[0]
    step = max(1, CELLS_AT_ONCE * rows // max(values.size, 1))
    mapping = getattr(values, "_mmap", None) if getattr(values, "mode", "") == "r" else None
    for start in range(0, rows, step):
        block = values[start : start + step]
        cells = block.data if is_sparse(block) else block
        if cells.dtype.kind == "f" and not np.isfinite(cells).all():
            _refuse_infinity(block, start, name)
        yield block if is_sparse(block) else np.asarray(block)
        if mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)  # or the whole file would count as our memory


def _refuse_infinity(block: Any, start: int, name: str) -> None:
    if is_sparse(block):
        cells = block.tocoo()
        bad, what = cells.row[~np.isfinite(cells.data)], "inf or NaN"
    else:
        bad, what = np.argwhere(np.isinf(block))[:, 0], "inf"
    if len(bad):
        raise InputError(f"{name}, row {start + bad[0]} contains {what}. Correct or remove it.")


def dense(values: Any) -> np.ndarray:
    return values.toarray() if is_sparse(values) else np.asarray(values)


def densified(values: Any) -> Iterator[np.ndarray]:
    """A block as dense arrays of the usual size. A sparse one is sized by its non-zeros."""
    if not is_sparse(values):
        yield values
        return
    step = 1 + CELLS_AT_ONCE // values.shape[1]
    for start in range(0, values.shape[0], step):
        yield values[start : start + step].toarray()
