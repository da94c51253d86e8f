"""How odd each row or image is.

Two signs count: that the model restores the item badly, and that it is far from the
restorations of the training sample that the model keeps. The first misses extremes that lie along
the model's own directions, and the second misses broken relations between columns. A model
with no way back is left to `isolation`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.arrays import densified
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Chunk, Source
from veclearn.errors import InputError
from veclearn.machine import thread_count
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, Embedder, can, model_of
from veclearn.neighbours import Neighbours
from veclearn.progress import Callback, Progress, Shown, remark, reporting
from veclearn.tasks.embed import with_names
from veclearn.tasks.isolation import isolation_frame
from veclearn.tasks.items import Items

NEAR_SHARE = 0.1  # of the reference; a smaller group of odd items cannot vouch for itself
FENCE = 4.5  # interquartile ranges above the upper quartile
USUAL_ERRORS = 8.0  # times the median; a smaller error says nothing that the distance does not
BLAMED = 3  # columns at most
BLAME_FROM = 1.25  # a lower score is ordinary, and has nothing to blame


class _Scorer:
    def __init__(self, model: Decodes) -> None:
        self.model, self.units = model, model.reference_.units
        restored = model.decode_rows(np.asarray(model.reference_.codes)) / self.units
        self.index = Neighbours(restored)
        self.k = max(1, min(len(restored) - 1, 3 + int(NEAR_SHARE * len(restored))))
        errors = model.reference_.errors
        # A reference row is its own nearest, at distance 0.
        far = self.index.surroundings(restored, self.k + 1) * (self.k + 1) / self.k + errors
        self.usual_far = float(np.median(far) or far.mean() or 1e-12)
        self.usual_error = max(float(np.median(errors)), 0.1 * self.usual_far)
        low, self.middle, high = np.quantile(self._combined(far, errors), [0.25, 0.5, 0.75])
        self.middle = self.middle or 1.0
        # Tukey's fence, but never so close that a tight bulk makes every variation an outlier.
        self.threshold = max((high + FENCE * (high - low)) / self.middle, 2.0)

    def _combined(self, far: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.sqrt(
            far / self.usual_far + np.maximum(errors / self.usual_error - USUAL_ERRORS, 0)
        )

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, the rows to explain, and each feature's part in their scores."""
        restored = self.model.decode_rows(self.model.encode_rows(values))
        known = ~np.isnan(values)
        rows = np.where(known, values, restored) / self.units
        errors = (rows - restored / self.units) ** 2
        far = self.index.surroundings(rows, self.k)
        scores = self._combined(far, errors.sum(axis=1)) / self.middle
        if np.isnan(scores).any():
            raise InputError("Some scores are not numbers, so the model is damaged. Fit it again.")
        odd = np.flatnonzero(scores > BLAME_FROM)
        usual = self.index.centres(rows[odd], self.k)
        parts = (rows[odd] - usual) ** 2 / self.usual_far + errors[odd] / self.usual_error
        return scores, odd, parts * known[odd]


def _small_chunks(model: Decodes, source: Source) -> Iterator[Chunk]:
    """Few enough rows for their distances to the whole reference."""
    for chunk in model.features_.chunks(source, thread_count(None)):
        done = 0
        for dense in densified(chunk.values):
            for values in np.array_split(dense, 1 + len(dense) // 2048):
                yield Chunk(
                    values, None if chunk.items is None else chunk.items.slice(done, len(values))
                )
                done += len(values)


def outlier_frames(embedder: Embedder, source: Source, report: Callback) -> Iterator[pl.DataFrame]:
    """As `find_outliers`, some rows at a time."""
    if not can(model := model_of(embedder), Decodes):
        yield isolation_frame(Items.of(embedder, source, report))
        return
    scorer, done = _Scorer(model), 0
    names = np.array(model.features_.column_names())
    starts = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]]))
    for chunk in with_names(_small_chunks(model, source.original()), source):
        scores, odd, parts = scorer(chunk.values)
        columns = {"item": chunk.items, "score": scores, "outlier": scores > scorer.threshold}
        if model.features_.image_shape is None:
            causes = _causes(np.add.reduceat(parts, starts, axis=1), names[starts])
            nothing = pl.repeat(None, len(scores), dtype=pl.String, eager=True)
            columns["columns"] = nothing.scatter(odd, causes)
        yield pl.DataFrame(columns)
        done += len(scores)
        report(Progress("scoring", done, unit="items"))
    remark(report, *source.remarks)


@dataclass
class Tally:
    """The oddest items among frames that pass by, and the counts."""

    n: int
    oddest: pl.DataFrame = field(default_factory=pl.DataFrame)
    seen: int = 0
    flagged: int = 0

    def add(self, frame: pl.DataFrame) -> pl.DataFrame:
        both = pl.concat([self.oddest, frame]) if self.seen else frame
        self.oddest = both.sort(
            "score", descending=True, nulls_last=True, maintain_order=True
        ).head(self.n)
        self.seen += len(frame)
        self.flagged += int(frame["outlier"].sum())
        return frame


def _causes(parts: np.ndarray, names: np.ndarray) -> pl.Series:
    order = np.argsort(-parts, axis=1)[:, :BLAMED]
    sizes = np.take_along_axis(parts, order, axis=1)
    notable = sizes >= sizes[:, :1] / 4
    return pl.Series(
        [", ".join(names[top[keep]]) for top, keep in zip(order, notable, strict=True)],
        dtype=pl.String,
    )


def find_outliers(
    model: ModelLike,
    data: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, `score` (1 is usual, higher is odder), `outlier`, and the `columns` to blame."""
    embedder = as_embedder(model)
    source = embedder.open(data, Reading(id=id, text_column=text_column, **reading))
    with reporting(progress) as report:
        return pl.concat(outlier_frames(embedder, source, report))
