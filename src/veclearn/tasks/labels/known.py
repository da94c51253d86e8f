"""Known labels, from a column of the input or from a table of items and labels."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.open import open_data
from veclearn.data.source import find_column
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.errors import InputError
from veclearn.tasks.items import Items

_GAPS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "?"])


def known_labels(items: Items, labels: Any) -> pl.Series:
    """Each item's label as text, or null. `labels` is a column's name, a table or a dict."""
    if isinstance(labels, Mapping):
        labels = pl.DataFrame(
            {"item": list(map(str, labels)), "label": list(map(str, labels.values()))}
        )
    if isinstance(labels, str) and not os.path.isfile(labels):
        return _from_column(items, labels)
    table = open_data(labels, header=True)
    if not isinstance(table, Table):
        raise InputError(
            f"{table.name} is {table.noun}. Labels are a table with the columns item and label."
        )
    return _from_table(items, table)


def _one_spelling(text: pl.Series) -> pl.Series:
    """Labels that differ only in case or spacing take their first spelling; A and a stay apart."""
    frame = text.to_frame("text").with_columns(key=text.str.normalize("NFC").str.to_lowercase())
    return frame.select(
        pl.when(pl.col("text").str.len_chars() > 1)
        .then(pl.first("text").over("key"))
        .otherwise("text")
    ).to_series()


def _from_column(items: Items, name: str) -> pl.Series:
    try:
        column = items.source.column(name)
    except InputError as error:
        raise InputError(f"There is no file {name}, and {error}") from None
    if items.was_trained_on(name):
        raise InputError(
            f"The model was trained on {name}, so its codes already hold the answers and any "
            f"accuracy would be false. Fit it again with --drop {shlex.quote(name)}."
        )
    return _one_spelling(_typed(values.as_text(column)))


def _typed(text: pl.Series) -> pl.Series:
    """NA marks a gap where nothing else does. Beside empty cells it is a label."""
    trimmed = values.present(text, frozenset([""]))
    return trimmed if trimmed.null_count() > len(trimmed) / 2 else values.present(text, _GAPS)


def _from_table(items: Items, table: Table) -> pl.Series:
    item, label = (find_column(name, table.names, table.name) for name in ("item", "label"))
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(values.as_text(items.names).str.normalize("NFC").fill_null("")):
        rows.setdefault(name.strip(), []).append(row)
    names = np.concatenate(
        [
            values.as_text(cells[item]).str.normalize("NFC").fill_null("").to_numpy()
            for cells in table
        ]
    )
    places = np.concatenate([cells.places for cells in table])
    found: dict[int, tuple[str, int]] = {}
    given = _one_spelling(values.present(table.column(label), frozenset([""])))
    for name, text, place in zip(names, given, places, strict=True):
        where = f"{table.name}, {table.first.origin.unit} {place}"
        if text is None:
            continue
        matches = rows.get(name.strip()) or _loosely(name.strip(), rows)
        if len(matches) != 1:
            cause = f"fits {len(matches)} items" if matches else "is not an item"
            raise InputError(
                f"{where}: {name!r} {cause} of {items.source.name}, whose first is "
                f"{items.names[0]!r}. An item is a value of the --id column, a file's path in its "
                "folder, or a row's number from 0."
            )
        before, first_place = found.setdefault(matches[0], (text, place))
        if before != text:
            raise InputError(
                f"{where}: {name!r} is labelled {text!r}, but {before!r} at {first_place}. "
                "Keep one."
            )
    return pl.Series(
        [found[row][0] if row in found else None for row in range(len(items))], dtype=pl.String
    )


def _loosely(name: str, rows: dict[str, list[int]]) -> list[int]:
    """A number that a spreadsheet respelled, a Windows path, or a file name without folders."""
    path = name.replace("\\", "/").removeprefix("./")
    if same := rows.get(path) or rows.get(name.removesuffix(".0")):
        return same
    return [row for key, found in rows.items() if key.endswith(f"/{path}") for row in found]


def has_other_labels(path: str, items: Items, known: pl.Series) -> bool:
    """Whether a file has filled-in labels that are not among the known ones."""
    try:
        table = open_data(path, header=True)
        if not values.present(table.column("label"), frozenset([""])).count():
            return False
    except InputError:
        return False
    try:
        theirs = known_labels(items, path)
    except InputError:
        return True
    return bool((theirs.is_not_null() & theirs.ne_missing(known)).any())
