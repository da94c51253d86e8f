"""Codes for an input's items, some at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from more_itertools import consume

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Chunk, Source
from veclearn.data.write import write_array, write_table
from veclearn.errors import InputError
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Embedder
from veclearn.paths import PathLike, suffix
from veclearn.progress import Callback, Progress, Shown, remark, reporting
from veclearn.team import ALONE, Team

if TYPE_CHECKING:
    import polars as pl  # which an array of texts' codes does without


def team_for(distributed: bool) -> Team:
    if not distributed:
        return ALONE
    from veclearn.networks.team import TorchTeam

    return TorchTeam()


def checked_chunks(
    embedder: Embedder, source: Source, report: Callback, team: Team = ALONE
) -> Iterator[Chunk]:
    """The embedder's chunks. At their end, whatever was skipped or has no code is reported."""
    done = unusable = 0
    if team.size == 1:
        chunks = embedder.code_chunks(source)
    else:
        from veclearn.tasks.sharing import shared_chunks

        chunks = shared_chunks(embedder, source, team)
    for chunk in chunks:
        if not (chunk.is_checked or np.isfinite(chunk.values).all()):
            raise InputError(
                f"Some codes of {source.name} are not numbers, so {embedder.noun} is damaged or "
                "cannot take this input. Fit it again."
            )
        yield chunk
        done += len(chunk.values)
        unusable += 0 if chunk.usable is None else int(np.sum(~chunk.usable))
        report(Progress("embedding", done, chunk.total, "items"))
    if not done:
        raise InputError(f"{source.name} has no lines. Give a text on each line.")
    remark(report, *source.remarks)
    if unusable:
        remark(
            report,
            f"{unusable:,} of {done:,} items have {lack_of(embedder)}, and so no usable code.",
        )


def lack_of(embedder: Embedder) -> str:
    """Why an item has no usable code."""
    return "no known word" if embedder.reads == "texts" else "no values"


def with_names(chunks: Iterator[Chunk], source: Source) -> Iterator[Chunk]:
    """Chunks that all have items: their own, the source's, or else their numbers from 0."""
    import polars as pl

    names, done = cache(source.items), 0
    for chunk in chunks:
        count, items = chunk.values.shape[0], chunk.items
        if items is None and (all_names := names()) is not None:
            items = all_names.slice(done, count)
        elif items is None:
            items = pl.Series("", np.arange(done, done + count))
        yield replace(chunk, items=items)
        done += count


def code_frames(chunks: Iterator[Chunk], source: Source) -> Iterator[pl.DataFrame]:
    import polars as pl

    for chunk in with_names(chunks, source):
        names = [f"code_{i}" for i in range(chunk.values.shape[1])]
        frame = pl.DataFrame(chunk.values, names, orient="row")
        yield frame.insert_column(0, pl.Series("item", chunk.items))


def write_codes(
    embedder: Embedder, source: Source, path: PathLike, report: Callback, team: Team = ALONE
) -> None:
    """Of a team, only rank 0 writes."""
    chunks = checked_chunks(embedder, source, report, team)
    if team.rank > 0:
        consume(chunks)
    elif suffix(path) == ".npy":
        write_array(path, (chunk.values for chunk in chunks))
    else:
        write_table(path, code_frames(chunks, source))


def embed(
    model: ModelLike,
    data: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    distributed: bool = False,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item` and `code_0`, `code_1`, ... for every item of `data`, in order.

    With `distributed`, the processes that torchrun started share the work; each gets the result.
    """
    import polars as pl

    embedder = as_embedder(model)
    source = embedder.open(data, Reading(id=id, text_column=text_column, **reading))
    team = team_for(distributed)
    with reporting(progress if team.rank == 0 else None) as report:
        return pl.concat(code_frames(checked_chunks(embedder, source, report, team), source))
