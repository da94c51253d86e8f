"""Codes that were written to a file, by us or by another tool."""

import re
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.arrays import Array, dense
from veclearn.data.open import open_data
from veclearn.data.source import match_column
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.errors import InputError


def read_codes(data: Any) -> tuple[np.ndarray, pl.Series | None, str]:
    """The codes, their items if the file has an `item` column, and a name for messages."""
    source, items = open_data(data), None
    if isinstance(source, Table):
        item = match_column("item", source.names)
        numbered = {
            int(m[1]): name
            for name in source.names
            if (m := re.fullmatch(r"(?i)\s*code[_ ](\d+)", name))
        }
        names = [numbered[i] for i in sorted(numbered)] or [
            name for name in source.names if name != item
        ]
        if not names:
            raise InputError(
                f"{source.name} has no columns of codes. Make some with `veclearn embed`."
            )
        codes = np.concatenate(
            [np.column_stack([cells.numbers(name) for name in names]) for cells in source]
        )
        items = values.as_text(source.column(item)) if item else None
    elif isinstance(source, Array) and source.values.ndim == 2:
        codes = dense(source.values)
    else:
        raise InputError(
            f"{source.name} is {source.noun}, not codes. Make codes with `veclearn embed`."
        )
    if not (finite := np.isfinite(codes).all(axis=1)).all():
        raise InputError(
            f"{source.name}, row {int(finite.argmin())}: a code is missing or infinite. "
            "Remove the row."
        )
    return codes if codes.dtype.kind == "f" else codes.astype(float), items, source.name
