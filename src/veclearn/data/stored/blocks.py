"""A table as compressed blocks of bytes, so that a few rows can be read without the others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from veclearn import store

BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class Blocks:
    data: np.ndarray  # each block in Arrow's IPC format
    starts: np.ndarray  # (blocks + 1, 2): each block's first byte and first row

    @classmethod
    def of(cls, frames: Iterable[pl.DataFrame]) -> Self:
        parts, sizes = [], [(0, 0)]
        for frame in frames:
            rows = max(1, BLOCK_BYTES * len(frame) // max(1, int(frame.estimated_size())))
            for block in frame.iter_slices(rows):
                parts.append(block.write_ipc(None, compression="zstd").getvalue())
                sizes.append((len(parts[-1]), len(block)))
        return cls(np.frombuffer(b"".join(parts), np.uint8), np.cumsum(sizes, axis=0))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self._block, range(len(self.starts) - 1))

    def _block(self, number: int) -> pl.DataFrame:
        first, stop = self.starts[number : number + 2, 0]
        return pl.read_ipc(self.data[first:stop].tobytes())

    def whole(self) -> pl.DataFrame:
        return pl.concat(self, how="diagonal_relaxed") if len(self.data) else pl.DataFrame()

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        if not len(self.data):
            return pl.DataFrame()
        wanted, first_rows = np.unique(rows), self.starts[:, 1]
        by_block = np.split(wanted, np.searchsorted(wanted, first_rows[1:-1]))
        parts = [
            self._block(number)[own - first_rows[number]]
            for number, own in enumerate(by_block)
            if len(own) or not number  # the first block gives the order of the columns
        ]
        return pl.concat(parts, how="diagonal_relaxed")[np.searchsorted(wanted, rows)]

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return store.prefixed(name, {"data": self.data, "starts": self.starts})

    @classmethod
    def from_arrays(cls, name: str, arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays[f"{name}.data"], arrays[f"{name}.starts"])
