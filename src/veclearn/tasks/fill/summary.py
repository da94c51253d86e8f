"""What was filled, and how good such guesses were."""

import polars as pl

from veclearn.data.source import match_column
from veclearn.features.base import Features
from veclearn.features.columns import Category, Column, Quantity, Vector
from veclearn.features.table import TableFeatures
from veclearn.tasks.fill.survey import Survey
from veclearn.tasks.fill.target import Target

_SCHEMA = {
    "column": pl.String,
    "empty": pl.Int64,
    "filled": pl.Int64,
    "hidden": pl.Int64,
    "measure": pl.String,
    "error": pl.Float64,
    "plain_error": pl.Float64,
    "note": pl.String,
}
_UNITS = {"date": " in days", "datetime": " in days", "time": " in seconds"}


def summary(
    features: Features, columns: list[Column], survey: Survey, targets: dict[str, Target]
) -> pl.DataFrame:
    """A row for each column that has empty cells."""
    by_name, rows = {column.name: column for column in columns}, []
    for name, empty in survey.empty.items():
        if not empty:
            continue
        if name in targets:
            rows.append({"column": name, "empty": empty, "filled": empty} | _figures(targets[name]))
        else:
            note = f"not filled: {_hindrance(name, by_name.get(name), features)}"
            rows.append({"column": name, "empty": empty, "filled": 0, "note": note})
    return pl.DataFrame(rows, _SCHEMA)


def _figures(target: Target) -> dict[str, object]:
    column, accuracy = target.column, target.accuracy
    if accuracy is None:
        return {"note": "too few known cells to try the guesses on"}
    is_category = isinstance(column, Category)
    plain, note = "the commonest value" if is_category else "the median", None
    if accuracy.is_plain:
        note = f"cannot be guessed from the rest, so it gets {plain}"
    elif accuracy.is_poor:
        note = f"little or no better than {plain}"
    return {
        "hidden": accuracy.hidden,
        "measure": "share wrong" if is_category else f"mean error{_UNITS.get(column.kind, '')}",
        "error": accuracy.error,
        "plain_error": accuracy.plain_error,
        "note": note,
    }


def _hindrance(name: str, column: Column | None, features: Features) -> str:
    if isinstance(column, Vector):
        return "its cells are lists"
    if isinstance(column, Quantity | Category):
        return "it is part of a nested column, or no value of it is known"
    left_out = features.left_out if isinstance(features, TableFeatures) else {}
    reason = left_out.get(match_column(name, list(left_out)) or "")
    if reason is None:
        return "the model was fitted without it"
    remedy = "; name it in `fit --columns`" if reason in ("mostly empty", "not asked for") else ""
    return f"the model left it out ({reason}){remedy}"
