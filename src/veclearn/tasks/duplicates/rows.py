"""Copies among a table's rows: cells agree by more than chance (Fellegi and Sunter, 1969)."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.tables.cells import Cells
from veclearn.data.tables.table import Table
from veclearn.data.tables.values import MISSING_NUMBER, as_text, present
from veclearn.errors import InputError
from veclearn.features.guess import is_index_name
from veclearn.progress import Callback, Progress, remark
from veclearn.tasks.duplicates.candidates import ORDERS, pairs_by_sorting
from veclearn.tasks.duplicates.cells import Column, Match, NumberCells, TextCells
from veclearn.tasks.duplicates.collection import EMPTY, distinct, first_of_equals

MARGIN = 2.0  # of evidence, beyond that which one pair in the table has by chance
COSTS = np.array([0, 0.3, 1.0, 2.0, 0])  # in evidence, by `Match`
LIKENESS = np.array([1, 0.9, 0.5, 0.5, 0])
CELLS_PER_GAP, TEXTS_PER_SLIP = 4, 5  # one of each is allowed in any row
MOST_TWINS = 0.25  # of the rows, equal to another by chance; with more, a copy must keep its id
CROWD = 10  # twins of one row
RESENT = 3  # the largest crowds do not count, as each may be one form that was sent again and again
MOST_SKETCHED = 32  # columns
_SAMPLED_PAIRS, _FIRST_CELLS = 2**16, 200
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|no|nr|num|number|serial|ref|row)\.?$|^id[\W_])|[a-z](Id|ID)$"
)


class RowCollection:
    def __init__(self, columns: Sequence[Column], ids: Sequence[Column], report: Callback) -> None:
        self.columns, self.report = columns, report
        self.filled = np.sum([column.present for column in columns], axis=0)
        count = len(self.filled)
        self.needed = np.log(max(count * (count - 1) / 2, 1)) + MARGIN
        self.is_exact = np.zeros(len(columns), bool)  # whether a column is forgiven nothing
        self.firsts = _first_of_equal_rows(columns)
        if ids:
            self._tell_twins_apart([*columns, *ids])
        self.firsts[self.filled == 0] = EMPTY

    def _tell_twins_apart(self, with_ids: list[Column]) -> None:
        """Under two ids, equal rows may be two things that the columns cannot tell apart."""
        by_id = _first_of_equal_rows(with_ids)
        twins = np.flatnonzero(self.firsts != by_id)
        pairs = np.column_stack([self.firsts[twins], twins])
        evidence = np.sum([column.compare(pairs)[1] for column in self.columns], axis=0)
        is_chance = evidence < self.needed
        # Columns that depend on each other overstate the evidence, which a crowd of twins shows.
        is_crowded = np.bincount(pairs[:, 0])[pairs[:, 0]] >= CROWD
        crowds = np.sort(np.bincount(pairs[is_chance | is_crowded, 0]))
        if crowds[:-RESENT].sum() > MOST_TWINS * len(by_id):
            remark(self.report, "Many rows differ only in their ids, so a copy must keep its id.")
            self.is_exact = np.arange(len(with_ids)) >= len(self.columns)
            self.columns, self.firsts = with_ids, by_id
        else:
            self.firsts[twins[is_chance]] = by_id[twins[is_chance]]

    @classmethod
    def of_table(cls, table: Table, report: Callback) -> Self:
        columns = _read_columns(table, report)
        ids = [n for n, column in columns.items() if n == table.id_column or _is_id(n, column)]
        ids = ids if len(ids) < len(columns) else []
        if unnamed := [name for name in ids if name != table.id_column]:
            remark(report, f"Copies may differ in {', '.join(unnamed)}, taken for the rows' ids.")
        others = [column for name, column in columns.items() if name not in ids]
        return cls(others, [columns[name] for name in ids], report)

    @classmethod
    def of_array(cls, values: np.ndarray, report: Callback) -> Self:
        return cls([NumberCells(_as_written(column)) for column in values.T], [], report)

    def candidates(self) -> np.ndarray:
        rows = distinct(self.firsts)
        telling = sorted(self.columns, key=lambda column: -len(column.counts))[:MOST_SKETCHED]
        places = np.column_stack([_quantiles(column)[rows] for column in telling])
        keys = _keys(places, [len(column.counts) for column in telling])
        sketches = (places >> 8).astype(np.uint8)
        pairs = rows[pairs_by_sorting(keys, sketches, _closeness, 0.5, self.report)]
        self.is_exact |= self._varying_columns(pairs[:: 1 + len(pairs) // _SAMPLED_PAIRS])
        return pairs

    def _varying_columns(self, pairs: np.ndarray) -> np.ndarray:
        """Those in which rows that are otherwise equal tend to differ, as one buyer's orders do.

        A small difference there is one more of the same kind, and no slip.
        """
        matches, _, _ = self._compare(pairs)
        matches = matches[(matches != Match.SAME).sum(axis=1) == 1]
        different = (matches == Match.DIFFERENT).sum(axis=0)
        return different > 1 + (matches == Match.MISTYPED).sum(axis=0) / 2

    def _compare(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matches, evidence and places of the pairs that do not differ in too many cells."""
        most = 1 + sum(isinstance(column, TextCells) for column in self.columns) // TEXTS_PER_SLIP
        matches = np.zeros((len(pairs), len(self.columns)), np.int8)
        evidence, differing = np.zeros(len(pairs)), np.zeros(len(pairs), int)
        left = np.arange(len(pairs))
        for number, column in enumerate(self.columns):
            found, weights = column.compare(pairs[left])
            matches[left, number] = found
            evidence[left] += weights
            differing[left] += found == Match.DIFFERENT
            left = left[differing[left] <= most]
        for number, column in enumerate(self.columns):
            if len(odd := left[matches[left, number] == Match.DIFFERENT]):
                matches[odd[column.mistyped(pairs[odd])], number] = Match.MISTYPED
        return matches[left], evidence[left], left

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        matches, evidence, places = self._compare(pairs)
        gaps = (matches == Match.MISSING).sum(axis=1)
        are_numbers = [isinstance(column, NumberCells) for column in self.columns]
        are_copies = (
            (matches != Match.DIFFERENT).all(axis=1)
            & (matches[:, self.is_exact] == Match.SAME).all(axis=1)
            & ((matches[:, are_numbers] == Match.MISTYPED).sum(axis=1) <= 1)
            & (gaps <= 1 + len(self.columns) // CELLS_PER_GAP)
            & (evidence - COSTS[matches].sum(axis=1) >= self.needed)
        )
        found = np.zeros(len(pairs))
        found[places[are_copies]] = LIKENESS[matches[are_copies]].mean(axis=1)
        return found

    def merits(self, rows: np.ndarray) -> list[np.ndarray]:
        return [self.filled[rows], np.sum([c.detail(rows) for c in self.columns], axis=0)]


def _read_columns(table: Table, report: Callback) -> dict[str, Column]:
    """In one pass, unless a column that starts with numbers turns out to hold others."""
    numbers: dict[str, list[np.ndarray]] = {name: [] for name in table.names}
    texts: dict[str, list[pl.Series]] = {}
    done = 0
    for cells in table:
        for name in list(numbers):
            if (found := _numbers(cells, name)) is not None:
                numbers[name].append(found)
            elif not numbers.pop(name):
                texts[name] = []
        for name, parts in texts.items():
            parts.append(as_text(cells[name]))
        done += len(cells.frame)
        report(Progress("reading", done, None, "rows"))
    late = [name for name in table.names if name not in numbers and name not in texts]
    for cells in table if late else ():
        for name in late:
            texts.setdefault(name, []).append(as_text(cells[name]))
    return {
        name: TextCells(pl.concat(texts.pop(name)))
        if name in texts
        else NumberCells(np.concatenate(numbers.pop(name)))
        for name in table.names
    }


def _numbers(cells: Cells, name: str) -> np.ndarray | None:
    if cells[name].dtype == pl.String:  # trying every spelling on a column of words is slow
        first = present(cells[name].head(_FIRST_CELLS), MISSING_NUMBER)
        if first.str.contains(r"^[\p{L} ]+$").any():
            return None
    try:
        found = cells.numbers(name)
    except InputError:
        return None
    return None if (np.abs(found) >= 2**53).any() else found  # where two long ids would be equal


def _as_written(values: np.ndarray) -> np.ndarray:
    """In float64, where a float32's 0.1 is still 0.1."""
    if values.dtype == np.float32:
        return pl.Series(values).cast(pl.String).cast(pl.Float64).to_numpy()
    return values.astype(float)


def _is_id(name: str, column: Column) -> bool:
    """Most rows have their own value, and the name says so or the values count the rows."""
    count = len(column.present)
    if len(column.counts) < count / 2:
        return False
    if is_index_name(name) or _ID_NAME.search(name):
        return True
    steps = np.diff(column.ordered) if isinstance(column, NumberCells) else np.zeros(1)
    return count > 20 and np.mean(steps == 1) > 0.9


def _first_of_equal_rows(columns: Sequence[Column]) -> np.ndarray:
    cells = pl.DataFrame(
        [np.where(column.present, column.ranks, -1) for column in columns], orient="col"
    )
    return first_of_equals(cells.hash_rows())


def _quantiles(column: Column) -> np.ndarray:
    """Each cell's place in its column's order, in 16 bits. Rounding a number moves it little."""
    middles = (np.cumsum(column.counts) - column.counts / 2) / max(column.counts.sum(), 1)
    return np.where(column.present, middles[column.ranks] * 65535, 0).astype(np.uint16)


def _keys(places: np.ndarray, kinds: list[int]) -> Iterator[np.ndarray]:
    """Orders by the columns' leading bits, each with other columns first and other bin edges."""
    rng = np.random.default_rng(0)
    count, width = places.shape
    for _ in range(ORDERS):
        # From a few columns to most of them are needed to tell the rows apart.
        leading = rng.uniform(1, max(1, 0.75 * width))
        wanted = int(np.clip(np.ceil(np.log2(count + 1) / leading), 2, 16))
        key, free = np.zeros(count, np.uint64), 64
        for column in rng.permutation(width):
            bits = min(wanted, kinds[column].bit_length() + 1, free)
            shifted = places[:, column] + rng.integers(2**16, dtype=np.uint16)
            key = key << np.uint64(bits) | shifted >> (16 - bits)
            if not (free := free - bits):
                break
        yield key


def _closeness(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    gaps = np.minimum(np.maximum(ones, others) - np.minimum(ones, others), 32)
    return 1 - gaps.sum(axis=1, dtype=np.uint16) / (32 * ones.shape[1])
