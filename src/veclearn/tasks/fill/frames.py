"""Guesses put into data frames and arrays, which keep their types."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.table import Table
from veclearn.tasks.fill.survey import Survey
from veclearn.tasks.fill.wording import Wording

Guesses = dict[str, tuple[np.ndarray, np.ndarray]]  # by column, rows' numbers and their values
_LACKING_TYPES = {".parquet": (), ".jsonl": (pl.Binary,)}


def with_guesses(
    frame: pl.DataFrame, guesses: Guesses, words: Mapping[str, Wording]
) -> pl.DataFrame:
    filled = []
    for name, (rows, found) in guesses.items():
        column = frame[name]
        if column.dtype == pl.Null:
            column = column.cast(pl.Float64 if words[name].is_plain_number else pl.String)
        # Each row is taken from the old cells or, behind them, from the new.
        sources = np.arange(len(column))
        sources[rows] = len(column) + np.arange(len(rows))
        filled.append(pl.concat([column, words[name].typed(found, column.dtype)]).gather(sources))
    return frame.with_columns(filled)


def with_numbers(cells: Cells, words: Mapping[str, Wording], survey: Survey) -> pl.DataFrame:
    """A file's rows with numbers as numbers, for the formats that tell them from text."""
    columns = []
    for name in survey.empty:
        column, wording = cells[name], words.get(name)
        if name in survey.list_types and column.is_null().all():
            column = pl.Series(name, [None] * len(column), survey.list_types[name])
        elif column.dtype == pl.String and wording and wording.is_plain_number:
            column = pl.Series(name, cells.numbers(name), nan_to_null=True)
            column = column.cast(pl.Int64) if wording.is_whole else column
        elif column.dtype == pl.String and name in survey.number_types and not wording:
            column = column.cast(survey.number_types[name], strict=False)
        columns.append(column)
    return pl.DataFrame(columns)


def writable(frame: pl.DataFrame, ending: str) -> pl.DataFrame:
    """With text for the cells that such a file has no type for. A list becomes JSON."""
    lacking = _LACKING_TYPES.get(ending, (pl.Binary, pl.Duration, pl.List, pl.Array, pl.Struct))
    return frame.with_columns(values.as_text(column) for column in frame if column.dtype in lacking)


def joined(parts: Iterable[tuple[Cells, Guesses]]) -> Guesses:
    """The guesses for a whole table, from those for its slices."""
    found: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    done = 0
    for cells, guesses in parts:
        for name, (rows, guessed) in guesses.items():
            found.setdefault(name, []).append((rows + done, guessed))
        done += len(cells.frame)
    return {
        name: (np.concatenate([r for r, _ in pairs]), np.concatenate([v for _, v in pairs]))
        for name, pairs in found.items()
    }


def filled_array(
    array: np.ndarray, table: Table, guesses: Guesses, words: Mapping[str, Wording]
) -> np.ndarray:
    filled = np.array(array)
    for name, (rows, found) in guesses.items():
        filled[rows, table.names.index(name)] = words[name].typed(found, pl.Float64()).to_numpy()
    return filled


def filled_frame(table: Table, guesses: Guesses, words: Mapping[str, Wording]) -> Any:
    """In the library that it came in."""
    import narwhals

    frame = table.frame
    if table.frame_library == "pandas":
        filled = frame.copy()
        for name, (rows, found) in guesses.items():
            j, new = table.names.index(name), words[name].typed(found, table.first[name].dtype)
            filled.isetitem(j, _filled_pandas(frame.iloc[:, j], rows, new))
        return filled
    if isinstance(frame, pl.LazyFrame):
        return with_guesses(frame.collect(), guesses, words).lazy()
    theirs = narwhals.from_native(frame)
    filled = with_guesses(theirs.to_polars(), guesses, words)
    if isinstance(frame, pl.DataFrame):
        return filled
    ours = narwhals.from_arrow(filled, backend=theirs.implementation)
    return theirs.with_columns(ours[name].cast(theirs.schema[name]) for name in guesses).to_native()


def _filled_pandas(column: Any, rows: np.ndarray, new: pl.Series) -> Any:
    import pandas

    dtype, known, cells = column.dtype, column.dropna().head(10_000), new.to_list()
    if new.dtype in (pl.String, pl.Categorical):  # the reader took the column's objects as text
        objects = {str(value): value for value in known}
        if dtype.kind == "b" or any(isinstance(value, bool) for value in objects.values()):
            objects |= {"True": True, "False": False, "true": True, "false": False}
        elif objects and all(isinstance(value, Number) for value in objects.values()):
            objects = (
                dict(zip(cells, pandas.to_numeric(cells, errors="coerce"), strict=True)) | objects
            )
        cells = [objects.get(text, text) for text in cells]
    if isinstance(dtype, pandas.CategoricalDtype):
        unknown = sorted(set(cells) - set(dtype.categories))
        column = column.cat.add_categories(unknown) if unknown else column
    filled = column.array.copy()
    filled[rows] = pandas.array(cells, dtype=column.dtype)
    return pandas.Series(filled, column.index, column.dtype)
