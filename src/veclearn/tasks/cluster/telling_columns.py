"""The columns and values that tell a group of rows from the others, as the table spells them."""

import re
from collections.abc import Callable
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
from veclearn.tasks.cluster.partitions import NO_GROUP
from veclearn.tasks.items import Items

CONSIDERED = 6  # columns of each group
FAINT = 0.2  # a score runs from 0 to 1, for a column that alone tells the group from all others
MIDDLE_WEIGHT = 0.8  # "high" and "low" are easier to grasp than a range in the middle
FEW_VALUES = 2  # a column of so few numbers is read as categories
Said = tuple[np.ndarray, Callable[[int], str]]  # a score for each group, and the words for one


def _shortened(cell: str) -> str:
    """A computed number has some 16 digits, which no one typed or wants to read."""
    if not re.fullmatch(r"-?\d+\.\d{7,}(e[-+]?\d+)?", cell):
        return cell
    return f"{float(cell):.4g}" if abs(float(cell)) < 1000 else f"{float(cell):.0f}"


@dataclass(frozen=True)
class _Amounts:
    name: str
    cells: pl.Series
    rows: np.ndarray  # those that are not empty, from the lowest value to the highest
    ranks: np.ndarray  # theirs, from 0 to 1
    ends: tuple[str, str]

    def about(self, labels: np.ndarray, count: int) -> Said:
        """The middle half of a group's values. Its score is how far they lie from the others."""
        own = labels[self.rows]
        places = np.flatnonzero(own != NO_GROUP)
        places = places[np.argsort(own[places].astype(np.min_scalar_type(count)), kind="stable")]
        if not len(places):
            return np.zeros(count), str
        own, ranks = own[places], self.ranks[places]  # by group, and within each by value
        sizes = np.bincount(own, minlength=count)
        stops, others = np.cumsum(sizes), len(self.rows) - sizes

        def inner(share: int) -> np.ndarray:
            """Each group's first and last place, without such a part of it at either end."""
            ends = [stops - sizes + sizes // share, stops - 1 - sizes // share]
            return np.clip(ends, 0, len(places) - 1)

        with np.errstate(divide="ignore", invalid="ignore"):
            # The area under the ROC curve, from -1 to 1.
            leads = 2 * (np.bincount(own, ranks, count) / sizes - 0.5) * len(self.rows) / others
            # A group in the middle leads nowhere, but few of the others may lie among its values.
            first, last = ranks[inner(10)]
            among = np.searchsorted(self.ranks, last, "right") - np.searchsorted(self.ranks, first)
            inside = np.bincount(own, (ranks >= first[own]) & (ranks <= last[own]), count)
            middles = MIDDLE_WEIGHT * (inside / sizes - (among - inside) / others)
        quartiles = self.rows[places[inner(4)]].T.tolist()

        def phrase(group: int) -> str:
            low, high = (_shortened(self.cells[row]) for row in quartiles[group])
            span = low if low == high else f"{low} to {high}"
            if abs(leads[group]) < middles[group]:
                return f"{self.name} {span}"
            return f"{self.ends[int(leads[group] > 0)]} {self.name} ({span})"

        return np.where((sizes > 0) & (others > 0), np.maximum(abs(leads), middles), 0), phrase


@dataclass(frozen=True)
class _Categories:
    name: str
    cells: pl.Series
    levels: np.ndarray

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> Self:
        keys = values.category_keys(cells).fill_null("")
        return cls(name, cells, keys.rank("dense").to_numpy().astype(int))

    def about(self, labels: np.ndarray, count: int) -> Said:
        """A value that most of a group has. Its score is by how much fewer of the others do."""
        rows, everywhere = np.flatnonzero(labels != NO_GROUP), np.bincount(self.levels)
        pairs = labels[rows] * len(everywhere) + self.levels[rows]
        _, firsts, tallies = np.unique(pairs, return_index=True, return_counts=True)
        firsts = rows[firsts]  # a row for each value of each group
        sizes = np.bincount(labels[rows])[labels[firsts]]
        elsewhere = everywhere[self.levels[firsts]] - tallies
        leads = tallies / sizes - elsewhere / np.maximum(len(labels) - sizes, 1)
        is_most = 2 * tallies > sizes
        groups, scores, shown = labels[firsts[is_most]], np.zeros(count), np.zeros(count, int)
        scores[groups], shown[groups] = leads[is_most], firsts[is_most]
        return scores, lambda group: f"{self.name}: {self.cells[int(shown[group])] or 'empty'}"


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
        said = [column.about(labels, count) for column in self._columns]
        parts = []
        for group, scores in enumerate(np.reshape([own for own, _ in said], (-1, count)).T):
            best = np.argsort(-scores, kind="stable")[:CONSIDERED]
            parts.append([said[column][1](group) for column in best[scores[best] > FAINT]])
        return parts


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
    amounts = np.concatenate(numbers)
    rows = np.flatnonzero(~np.isnan(amounts))
    _, places, counts = np.unique(amounts[rows], return_inverse=True, return_counts=True)
    if len(counts) <= FEW_VALUES:
        return _Categories.of(name, cells.set(pl.Series(np.isnan(amounts)), None))
    rows = rows[np.argsort(places.astype(np.min_scalar_type(len(counts))), kind="stable")]
    ranks = (np.cumsum(counts) - counts / 2).repeat(counts) / len(rows)
    ends = ("low", "high") if column.is_number else ("early", "late")
    return _Amounts(name, cells, rows, ranks, ends)
