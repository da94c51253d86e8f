"""Texts that are a column of a table."""

from typing import Any

from veclearn.data import files
from veclearn.data.text.source import paths_in
from veclearn.errors import InputError

_TABLES = (".csv", ".parquet", ".jsonl", ".ndjson", ".xlsx")


def text_table(data: Any, column: str | None, **reading: Any) -> Any:
    """The `Table` that holds the texts, or None if `data` is plain text."""
    if column is None and not any(files.suffix(path) in _TABLES for path in paths_in(data) or []):
        return None
    from veclearn.data.open import open_data
    from veclearn.data.tables.table import Table

    if column and reading.get("header") is None:
        reading["header"] = True
    table = open_data(data, **reading)
    if not isinstance(table, Table):
        raise InputError(
            f"{table.name} is {table.noun}, which has no columns. Leave out --text-column."
        )
    if column is None and len(table.names) > 1:
        raise InputError(
            f"{table.name} is a table, and this is a text model. Name the column of texts with "
            f"--text-column ({', '.join(table.names[:12])}); "
            "for the other columns, fit pca or autoencoder."
        )
    return table


def texts_of(data: Any, column: str | None, encoding: str | None) -> Any:
    """`data` as something that `each_text` reads."""
    is_table = paths_in(data) or hasattr(data, "columns") or hasattr(data, "details")
    table = text_table(data, column, encoding=encoding) if is_table else None
    return data if table is None else table.texts(column)
