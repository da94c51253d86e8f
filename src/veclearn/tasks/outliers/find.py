"""Each item's score, by the scorer that suits its model."""

from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.arrays import densified
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Chunk, Source
from veclearn.errors import InputError
from veclearn.machine import side_by_side, thread_count
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, Embedder, can, model_of
from veclearn.progress import Callback, Progress, Shown, remark, reporting
from veclearn.tasks.embed import with_names
from veclearn.tasks.outliers.restoration import RestorationScorer
from veclearn.tasks.outliers.tables import TableScorer
from veclearn.tasks.outliers.verdict import Verdict

BLAMED = 3  # columns at most
MOST_THREADS = 4  # more would wait for the GIL, each with its distances to the whole reference


def _scorer(model: Decodes) -> Callable[[np.ndarray], Verdict]:
    sample = model.reference_.rows
    return RestorationScorer(model) if sample is None else TableScorer(model.features_, sample)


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
        from veclearn.tasks.isolation import isolation_frame
        from veclearn.tasks.items import Items

        yield isolation_frame(Items.of(embedder, source, report), report)
        return
    scorer, done = _scorer(model), 0
    names = np.array(model.features_.column_names())
    starts = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]]))

    def frame_of(chunk: Chunk) -> pl.DataFrame:
        scores, is_outlier, explained, blame = scorer(chunk.values)
        if np.isnan(scores).any():
            raise InputError("Some scores are not numbers, so the model is damaged. Fit it again.")
        columns = {"item": chunk.items, "score": scores, "outlier": is_outlier}
        if model.features_.image_shape is None:
            causes = _causes(np.maximum.reduceat(blame, starts, axis=1), names[starts])
            nothing = pl.repeat(None, len(scores), dtype=pl.String, eager=True)
            columns["columns"] = nothing.scatter(explained, causes)
        return pl.DataFrame(columns)

    chunks = with_names(_small_chunks(model, source.original()), source)
    most = MOST_THREADS if isinstance(scorer, TableScorer) else 1  # a network has its own threads
    with side_by_side(frame_of, chunks, thread_count(None), most) as frames:
        for frame in frames:
            yield frame
            done += len(frame)
            report(Progress("scoring", done, unit="items"))
    remark(report, *source.remarks)


def _causes(blame: np.ndarray, names: np.ndarray) -> pl.Series:
    order = np.argsort(-blame, axis=1)[:, :BLAMED]
    notable = np.take_along_axis(blame, order, axis=1) > 0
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
