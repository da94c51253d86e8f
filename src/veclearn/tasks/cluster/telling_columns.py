"""The columns and values that tell a group of rows from the others, as the table spells them."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.source import match_column
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.errors import InputError
from veclearn.features.columns import Column, Quantity, Vector
from veclearn.features.table import ColumnChoice, TableFeatures
from veclearn.models.protocols import model_of
from veclearn.models.rows.base import RowModel
from veclearn.tasks.items import Items

CONSIDERED = 6  # columns of each group
FAINT = 0.2  # a score runs from 0 to 1, for a column that alone tells the group from all others
MIDDLE_WEIGHT = 0.8  # "high" and "low" are easier to grasp than a range in the middle
FEW_VALUES = 2  # a column of so few numbers is read as categories
Said = tuple[float, str]  # with its score


def _shortened(cell: str) -> str:
    """A computed number has some 16 digits, which no one typed or wants to read."""
    if not re.fullmatch(r"-?\d+\.\d{7,}(e[-+]?\d+)?", cell):
        return cell
    return f"{float(cell):.4g}" if abs(float(cell)) < 1000 else f"{float(cell):.0f}"


@dataclass(frozen=True)
class _Amounts:
    name: str
    cells: pl.Series
    ranks: np.ndarray  # from 0 to 1, or NaN for an empty cell
    ends: tuple[str, str]

    def about(self, rows: np.ndarray) -> Said:
        """The middle half of the values. Its score is how far they lie from the others."""
        rows = rows[~np.isnan(self.ranks[rows])]
        others = self.cells.count() - len(rows)
        if not len(rows) or others <= 0:
            return 0, ""
        rows = rows[np.argsort(self.ranks[rows], kind="stable")]
        # The area under the ROC curve, from -1 to 1.
        lead = 2 * (self.ranks[rows].mean() - 0.5) * (len(rows) + others) / others
        quarter = len(rows) // 4
        low, high = (_shortened(self.cells[int(rows[at])]) for at in (quarter, -1 - quarter))
        span = low if low == high else f"{low} to {high}"
        # A group in the middle leads nowhere, but few of the others may lie among its values.
        first, last = self.ranks[rows[[len(rows) // 10, -1 - len(rows) // 10]]]
        among = (self.ranks >= first) & (self.ranks <= last)
        narrowness = among[rows].mean() - (among.sum() - among[rows].sum()) / others
        if abs(lead) < MIDDLE_WEIGHT * narrowness:
            return MIDDLE_WEIGHT * narrowness, f"{self.name} {span}"
        return abs(lead), f"{self.ends[int(lead > 0)]} {self.name} ({span})"


@dataclass(frozen=True)
class _Categories:
    name: str
    cells: pl.Series
    levels: np.ndarray

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> Self:
        keys = values.category_keys(cells).fill_null("")
        return cls(name, cells, keys.rank("dense").to_numpy().astype(int))

    def about(self, rows: np.ndarray) -> Said:
        """A value that most of the group has. Its score is by how much fewer of the others do."""
        everywhere = np.bincount(self.levels)
        own = np.bincount(self.levels[rows], minlength=len(everywhere))
        level = int(own.argmax())
        inside = own[level] / len(rows)
        outside = (everywhere[level] - own[level]) / max(len(self.levels) - len(rows), 1)
        spelled = self.cells[int(rows[np.argmax(self.levels[rows] == level)])]
        return inside - outside if inside > 0.5 else 0, f"{self.name}: {spelled or 'empty'}"


class TellingColumns:
    usual_parts, joint = 2, "; "  # a comma can be the decimal mark

    def __init__(self, items: Items, table: Table, rows: np.ndarray) -> None:
        named = ((match_column(c.name, table.names), c) for c in _columns(items, table))
        columns = {name: c for name, c in named if name and not isinstance(c, Vector)}
        texts: dict[str, list[pl.Series]] = {name: [] for name in columns}
        numbers: dict[str, list[np.ndarray]] = {name: [] for name in columns}
        start = 0
        for whole in table if columns else ():
            cells = whole.filter(np.isin(np.arange(start, start + len(whole.frame)), rows))
            start += len(whole.frame)
            for name, column in columns.items():
                texts[name].append(values.as_text(cells[name]).str.strip_chars())
                if isinstance(column, Quantity):
                    numbers[name].append(column.read(cells, name))
        self._columns = [
            _summary(name, column, pl.concat(texts[name]), numbers[name])
            for name, column in columns.items()
        ]

    def parts(self, labels: np.ndarray, count: int) -> list[list[str]]:
        """For each group, what its rows have in common, the most telling first."""
        return [self._of_group(np.flatnonzero(labels == number)) for number in range(count)]

    def _of_group(self, rows: np.ndarray) -> list[str]:
        said = [column.about(rows) for column in self._columns] if len(rows) else []
        said.sort(key=lambda one: -one[0])
        return [text for score, text in said[:CONSIDERED] if score > FAINT]


def _columns(items: Items, table: Table) -> list[Column]:
    """Those that the model read. For codes that were made elsewhere, all that it may have."""
    model, roles = model_of(items.embedder), items.embedder.roles()
    if isinstance(model, RowModel) and isinstance(model.features_, TableFeatures):
        return model.features_.columns
    dropped = [name for name in table.names if match_column(name, roles.dropped)]
    try:
        columns = TableFeatures.fit(table, ColumnChoice(drop=dropped), scale=False)[0].columns
    except InputError:  # no column can be read, so a group is named after its typical row
        return []
    return [column for column in columns if items.was_trained_on(column.name)] or columns


def _summary(
    name: str, column: Column, cells: pl.Series, numbers: list[np.ndarray]
) -> _Amounts | _Categories:
    if not isinstance(column, Quantity):
        return _Categories.of(name, cells)
    amounts = pl.Series(np.concatenate(numbers)).fill_nan(None)
    cells = cells.set(amounts.is_null(), None)
    if amounts.drop_nulls().n_unique() <= FEW_VALUES:
        return _Categories.of(name, cells)
    ranks = (amounts.rank().to_numpy() - 0.5) / amounts.count()
    return _Amounts(name, cells, ranks, ("low", "high") if column.is_number else ("early", "late"))
