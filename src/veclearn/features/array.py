"""An array's columns as features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from veclearn.data.arrays import Array, blocks, densified
from veclearn.data.source import Chunk, Source
from veclearn.errors import InputError
from veclearn.features.base import Features
from veclearn.features.moments import ROUNDING, ColumnSums


@dataclass
class ArrayFeatures(Features):
    """Columns by their places, and standardised if `centres` and `scales` are set."""

    kind = "array"

    width: int
    owner: str  # the estimator's name, which scikit-learn expects in a message
    centres: list[float] | None = None
    scales: list[float] | None = None
    whole_type: str | None = None  # the array's, if it held integers or booleans
    rounds: bool = False  # whether `decode` gives that type
    keeps_bytes: bool = False

    @classmethod
    def fit(cls, array: Array, scale: bool | None, owner: str) -> Self:
        features = cls(array.values.shape[1], owner)
        if array.values.dtype.kind in "biu":
            features.whole_type = array.values.dtype.name
        if scale:
            sums = ColumnSums(features.width)
            for block in blocks(array.values, array.name):
                # Sparse sums are not shifted, and could not tell a constant column by its variance.
                for values in densified(block):
                    sums.add(values)
            centres, scales = sums.mean(), np.sqrt(sums.variance(ddof=0))
            scales[scales <= ROUNDING * np.abs(centres)] = 1
            features.centres, features.scales = centres.tolist(), scales.tolist()
        return features

    def chunks(self, source: Source, n_threads: int) -> Iterator[Chunk]:
        for chunk in self._raw(source):
            block = chunk.values
            if block.shape[1] != self.width:
                raise InputError(
                    f"{source.name} has {block.shape[1]} features, but {self.owner} is expecting "
                    f"{self.width} features as input."
                )
            if block.dtype != np.float32 and not (self.keeps_bytes and block.dtype.itemsize == 1):
                block = block.astype(float, copy=False)
            if self.scales is None:
                yield Chunk(block, chunk.items)
                continue
            for values in densified(block):
                scaled = (values - np.array(self.centres)) / self.scales
                yield Chunk(scaled.astype(block.dtype), chunk.items)

    def _raw(self, source: Source) -> Iterator[Chunk]:
        if isinstance(source, Array):
            return map(Chunk, blocks(source.values, source.name))
        from veclearn.data.images.source import Images
        from veclearn.data.tables.table import Table

        if isinstance(source, Table):
            names = [name for name in source.names if name != source.id_column]
            return (
                Chunk(np.column_stack(list(map(cells.numbers, names))), source.items_of(cells))
                for cells in source
            )
        if isinstance(source, Images) and source.array is not None:
            return (Chunk(b.reshape(len(b), -1)) for b in blocks(source.array, source.name))
        raise InputError(
            f"{source.name} is {source.noun}, but the model was fitted on rows of {self.width} "
            "numbers. Give an array."
        )

    def decode(self, values: np.ndarray) -> np.ndarray:
        found = values if self.scales is None else values * self.scales + np.array(self.centres)
        if not (self.rounds and self.whole_type):
            return found
        if self.whole_type == "bool":
            return found > 0.5
        limits = np.iinfo(self.whole_type)
        # As a float, the largest int64 is one too large.
        largest = np.nextafter(limits.max + 1.0, 0)
        return np.rint(found, dtype=float).clip(limits.min, largest).astype(self.whole_type)

    def keeping_whole(self) -> Self:
        return replace(self, rounds=True)

    def keeping_bytes(self) -> Self:
        """These features, giving bytes as they are where floats would only hold the same."""
        return replace(self, keeps_bytes=self.scales is None)

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        return self.decode(values.astype(float))

    def to_meta(self) -> dict[str, Any]:
        return {
            "width": self.width,
            "owner": self.owner,
            "centres": self.centres,
            "scales": self.scales,
            "whole_type": self.whole_type,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(
            meta["width"], meta["owner"], meta["centres"], meta["scales"], meta.get("whole_type")
        )
