"""The sample of its training data that a model keeps, for new rows to be compared with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.features.base import Features

WIDEST_KEPT = 2048  # features; the covariance of wider rows is too slow to invert


@dataclass(frozen=True)
class Reference:
    codes: np.ndarray
    errors: np.ndarray  # each row's summed squared error, in `units`
    units: np.ndarray  # what counts as a usual difference in each feature
    rows: np.ndarray | None = None  # as they were, unless they are pixels or very wide

    @staticmethod
    def size_for(width: int) -> int:
        return int(np.clip(2**20 // width, 128, 2048))

    @classmethod
    def of(
        cls, sample: np.ndarray, codes: np.ndarray, restored: np.ndarray, features: Features
    ) -> Self:
        units = np.ones(sample.shape[1])
        if features.image_shape is None:
            known = np.where(np.isnan(sample), restored, sample)
            units = known.std(axis=0, dtype=float)
            constant = units <= 8 * np.finfo(sample.dtype).eps * np.abs(known[0])
            units[constant] = np.median(units[~constant]) if not constant.all() else 1
            levels = np.not_equal(features.feature_names(), features.column_names())
            units[levels] = 1  # a rare category would otherwise count as far out
        errors = np.nansum(((sample - restored) / units.astype(sample.dtype)) ** 2, axis=1)
        is_kept = features.image_shape is None and features.width <= WIDEST_KEPT
        return cls(codes, errors, units, sample if is_kept else None)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"codes": self.codes, "errors": self.errors, "units": self.units}
        return arrays if self.rows is None else arrays | {"rows": self.rows}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["codes"], arrays["errors"], arrays["units"], arrays.get("rows"))
