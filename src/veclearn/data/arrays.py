"""Arrays as a source, and as features."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from veclearn.data.source import CELLS_AT_ONCE, Chunk, Features, Reading, Source
from veclearn.data.tables.table import Table
from veclearn.errors import InputError


class Array(Source):
    """Rows of numbers, dense or sparse, or images along the first axis."""

    def __init__(
        self, values: Any, name: str = "X", beside: dict[str, np.ndarray] | None = None
    ) -> None:
        self.name, self.beside = name, beside or {}
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.size
        if not (numeric and 2 <= values.ndim <= 4):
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
        self.values = values

    @property
    def noun(self) -> str:  # type: ignore[override]
        return f"an array of shape {self.values.shape}"

    def count(self) -> int:
        return int(self.values.shape[0])

    def details(self) -> pl.DataFrame:
        return pl.DataFrame(self.beside)

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray] | None:
        from veclearn.data.images.pixels import channels_last, preview

        return (
            None
            if self.values.ndim == 2
            else [preview(x, size) for x in channels_last(self.values)[rows]]
        )

    def as_table(self, reading: Reading) -> Table:
        table = Table.from_frame(pl.DataFrame(dense(self.values), orient="row"), reading)
        table.name = table.first.origin.name = self.name
        table.first.origin.has_header = False
        return table

    def blocks(self) -> Iterator[Any]:
        """The rows a few at a time, checked for infinities."""
        rows = self.values.shape[0]
        step = max(1, CELLS_AT_ONCE * rows // max(self.values.size, 1))
        mapping = (
            getattr(self.values, "_mmap", None) if getattr(self.values, "mode", "") == "r" else None
        )
        for start in range(0, rows, step):
            block = self.values[start : start + step]
            cells = block.data if sparse.issparse(block) else block
            if cells.dtype.kind == "f" and not np.isfinite(cells).all():
                self._refuse_infinity(block, start)
            yield block if sparse.issparse(block) else np.asarray(block)
            if mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
                mapping.madvise(mmap.MADV_DONTNEED)  # or the whole file would count as our memory

    def _refuse_infinity(self, block: Any, start: int) -> None:
        if sparse.issparse(block):
            cells = block.tocoo()
            bad, what = cells.row[~np.isfinite(cells.data)], "inf or NaN"
        else:
            bad, what = np.argwhere(np.isinf(block))[:, 0], "inf"
        if len(bad):
            raise InputError(
                f"{self.name}, row {start + bad[0]} contains {what}. Correct or remove it."
            )


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


@dataclass
class ArrayFeatures(Features):
    """Columns by their places, and standardised if `centres` and `scales` are set."""

    kind = "array"

    width: int
    owner: str
    centres: list[float] | None = None
    scales: list[float] | None = None

    @classmethod
    def fit(cls, array: Array, scale: bool | None, owner: str) -> Self:
        encoder = cls(array.values.shape[1], owner)
        if scale:
            from sklearn.preprocessing import StandardScaler

            scaler = StandardScaler(with_mean=False)
            for block in array.blocks():
                scaler.partial_fit(block.astype(float))
            encoder.centres = np.nan_to_num(scaler.mean_).tolist()
            encoder.scales = np.nan_to_num(scaler.scale_, nan=1).tolist()
        return encoder

    def chunks(self, source: Source) -> Iterator[Chunk]:
        for block in self._blocks(source):
            if block.shape[1] != self.width:
                raise InputError(
                    f"{source.name} has {block.shape[1]} features, but {self.owner} is expecting "
                    f"{self.width} features as input."
                )
            block = block if block.dtype == np.float32 else block.astype(float, copy=False)
            yield Chunk(
                block
                if self.scales is None
                else ((dense(block) - np.array(self.centres)) / self.scales).astype(block.dtype)
            )

    def _blocks(self, source: Source) -> Iterator[Any]:
        if isinstance(source, Array):
            return (b if b.ndim == 2 else b.reshape(len(b), -1) for b in source.blocks())
        if isinstance(source, Table):
            return (
                np.column_stack([cells.numbers(name) for name in source.names]) for cells in source
            )
        raise InputError(
            f"{source.name} is {source.noun}, but the model was fitted on rows of {self.width} "
            "numbers. Give an array."
        )

    def decode(self, values: np.ndarray) -> np.ndarray:
        return values if self.scales is None else values * self.scales + np.array(self.centres)

    def to_meta(self) -> dict[str, Any]:
        return dict(vars(self))
