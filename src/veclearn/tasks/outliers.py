"""How odd each row or image is.

Two signs count: that the model restores the item badly, and that it is far from the
restorations of the training sample that the model keeps. The first misses extremes that lie along
the model's own directions, and the second misses broken relations between columns.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veclearn.errors import InputError
from veclearn.features.rows import densified
from veclearn.models.rows.base import RowModel

NEAR_SHARE = 0.1  # of the reference; a smaller group of odd items cannot vouch for itself
FENCE = 4.5  # interquartile ranges above the upper quartile
USUAL_ERRORS = 8.0  # times the median; a smaller error says nothing that the distance does not
BLAMED = 3  # columns at most
EXPLAINED = 1.25  # a lower score is ordinary, and has nothing to blame


class _Scorer:
    def __init__(self, model: RowModel) -> None:
        self.model, self.units = model, model.reference_units_
        restored = model.decode_rows(np.asarray(model.reference_codes_))
        self.centre = restored.mean(axis=0)
        self.reference = ((restored - self.centre) / self.units).astype(np.float32)
        self.squares = np.einsum("ij,ij->i", self.reference, self.reference)
        self.k = max(1, min(len(restored) - 1, 3 + int(NEAR_SHARE * len(restored))))
        errors = model.reference_errors_
        far = self._far(self.reference, self.k + 1) * (self.k + 1) / self.k + errors
        self.usual_far = float(np.median(far) or far.mean() or 1e-12)
        self.usual_error = max(float(np.median(errors)), 0.1 * self.usual_far)
        low, self.middle, high = np.quantile(self._combined(far, errors), [0.25, 0.5, 0.75])
        self.middle = self.middle or 1.0
        # Tukey's fence, but never so close that a tight bulk makes every variation an outlier.
        self.threshold = max((high + FENCE * (high - low)) / self.middle, 2.0)

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        distances = np.clip(rows, -1e15, 1e15).astype(np.float32) @ (-2 * self.reference.T)
        distances += self.squares
        return distances

    def _far(self, rows: np.ndarray, k: int) -> np.ndarray:
        """The mean squared distance to the k nearest of the reference."""
        distances = self._distances(rows)
        distances.partition(k - 1, axis=1)
        return np.maximum(distances[:, :k].mean(axis=1) + np.einsum("ij,ij->i", rows, rows), 0)

    def _combined(self, far: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.sqrt(
            far / self.usual_far + np.maximum(errors / self.usual_error - USUAL_ERRORS, 0)
        )

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, the rows to explain, and each feature's part in their scores."""
        restored = self.model.decode_rows(self.model.encode_rows(values))
        known = ~np.isnan(values)
        rows = (np.where(known, values, restored) - self.centre) / self.units
        errors = (rows - (restored - self.centre) / self.units) ** 2
        scores = self._combined(self._far(rows, self.k), errors.sum(axis=1)) / self.middle
        odd = np.flatnonzero(scores > EXPLAINED)
        distances = self._distances(rows[odd])
        near = distances <= np.partition(distances, self.k - 1, axis=1)[:, [self.k - 1]]
        usual = near.astype(np.float32) @ self.reference / near.sum(axis=1, keepdims=True)
        parts = (rows[odd] - usual) ** 2 / self.usual_far + errors[odd] / self.usual_error
        return scores, odd, parts * known[odd]


def outlier_chunks(model: Any, data: Any) -> Iterator[pl.DataFrame]:
    """As `find_outliers`, some rows at a time."""
    if not isinstance(model, RowModel):
        raise InputError(
            "Outliers need a model with a way back to its input. "
            "Fit pca, kernel-pca or autoencoder."
        )
    scorer, done = _Scorer(model), 0
    names = np.array(model.features_.column_names())
    starts = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]]))
    for chunk in model.features_.chunks(model.open(data)):
        first = done
        for dense in densified(chunk.values):
            for values in np.array_split(dense, 1 + len(dense) // 2048):
                scores, odd, parts = scorer(values)
                n = len(values)
                items = (
                    np.arange(done, done + n)
                    if chunk.items is None
                    else chunk.items.slice(done - first, n)
                )
                frame = pl.DataFrame(
                    {"item": items, "score": scores, "outlier": scores > scorer.threshold}
                )
                if model.features_.kind != "images":
                    blamed = pl.repeat(None, n, dtype=pl.String, eager=True)
                    causes = _causes(np.add.reduceat(parts, starts, axis=1), names[starts])
                    frame = frame.with_columns(columns=blamed.scatter(odd, causes))
                yield frame
                done += n


def _causes(parts: np.ndarray, names: np.ndarray) -> pl.Series:
    order = np.argsort(-parts, axis=1)[:, :BLAMED]
    sizes = np.take_along_axis(parts, order, axis=1)
    notable = sizes >= sizes[:, :1] / 4
    return pl.Series(
        [", ".join(names[top[keep]]) for top, keep in zip(order, notable, strict=True)],
        dtype=pl.String,
    )


def find_outliers(model: Any, data: Any) -> pl.DataFrame:
    """`item`, `score` (1 is usual, higher is odder), `outlier`, and the `columns` to blame."""
    return pl.concat(outlier_chunks(model, data))
