"""Some rows of a table, and their reading as numbers, dates, times or lists."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from veclearn.data.tables import dates, values
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.plain import PlainColumns
from veclearn.data.tables.spelling import DateOrder, DecimalMark, Question, Unanswered
from veclearn.errors import AmbiguousError, InputError

_LARGEST = 1e140  # beyond which a sum of squares can overflow
_WIDE = 100  # columns of text, from which a call for each costs more than reading them all
_MOST_FAULTS = 20  # that one message spells out


class CellError(InputError):
    """A cell stops its column from being read. `remedy` can have {} for the columns' names."""

    def __init__(self, column: str, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy.replace('{}', shlex.quote(column))}")
        self.column, self.cause, self.remedy = column, cause, remedy

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return type(self), (self.column, self.cause, self.remedy)


class AmbiguousCellError(CellError, AmbiguousError):
    pass


def refuse_columns(faults: Sequence[CellError]) -> None:
    """One error for all the columns at fault, if there are any."""
    if not faults:
        return
    if len(faults) == 1:
        raise faults[0]
    columns: dict[str, list[str]] = {}
    for fault in faults:
        columns.setdefault(fault.remedy, []).append(fault.column)
    causes = [fault.cause for fault in faults[:_MOST_FAULTS]]
    if more := len(faults) - len(causes):
        causes.append(f"So with {more:,} more columns.")
    remedies = [
        remedy.replace("{}", shlex.quote(",".join(names[:200])))
        for remedy, names in columns.items()
    ]
    is_open = all(isinstance(fault, AmbiguousError) for fault in faults)
    raise (AmbiguousError if is_open else InputError)(" ".join(causes + remedies))


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    places: np.ndarray  # each row's line or row number, for messages
    origin: Origin
    typed: pl.DataFrame | None = None  # true where the text stands for a cell typed as a number

    def __getitem__(self, name: str) -> pl.Series:
        """A column; JSON can leave one out of a stretch of rows."""
        found = self.frame.get_column(name, default=None)
        return pl.Series(name, [None] * len(self.frame), pl.String) if found is None else found

    def size(self) -> int:
        """In bytes, roughly. Polars leaves out the 16 that locate each text."""
        return int(self.frame.estimated_size()) + 16 * self.frame.width * self.frame.height

    def slice(self, start: int, length: int) -> "Cells":
        if start == 0 and length >= len(self.frame):
            return self
        typed = None if self.typed is None else self.typed.slice(start, length)
        return Cells(
            self.frame.slice(start, length), self.places[start:][:length], self.origin, typed
        )

    def filter(self, kept: np.ndarray) -> "Cells":
        if kept.all():
            return self
        typed = None if self.typed is None else self.typed.filter(kept)
        return Cells(self.frame.filter(kept), self.places[kept], self.origin, typed)

    def renamed(self, names: Mapping[str, str]) -> "Cells":
        """Only these columns, under their new names."""
        frame = pl.DataFrame([self[old].alias(new) for old, new in names.items()])
        typed = [(self._typed(old), new) for old, new in names.items()]
        masks = [mask.alias(new) for mask, new in typed if mask is not None]
        return Cells(frame, self.places, self.origin, pl.DataFrame(masks) if masks else None)

    def emptied(self, marks: Sequence[str]) -> "Cells":
        """Without the values of cells that are one of these marks, as text or as a number."""
        numbers = values.marked_numbers(marks)
        words = [mark.strip().lower() for mark in marks]

        def empty(column: pl.Series) -> pl.Series:
            if column.dtype.is_nested() or column.dtype.is_temporal():
                return column
            text = values.as_text(column).str.strip_chars().str.to_lowercase()
            amounts = text.str.replace(r",(0|00|0000+)$", "").cast(pl.Float64, strict=False)
            is_mark = (text.is_in(words) | amounts.is_in(numbers)).fill_null(False)
            return pl.select(pl.when(~is_mark).then(column)).to_series().alias(column.name)

        return Cells(
            pl.DataFrame(list(map(empty, self.frame))), self.places, self.origin, self.typed
        )

    def where(self, row: int) -> str:
        return f"{self.origin.name}, {self.origin.unit} {self.places[row]}"

    def _about(self, name: str, row: int) -> str:
        cell = values.as_text(self[name].slice(row, 1))[0]
        return f"{self.where(row)}, column {name!r}: {cell!r:.80}"

    def _typed(self, name: str) -> pl.Series | None:
        return None if self.typed is None else self.typed.get_column(name, default=None)

    def untyped(self, name: str) -> pl.Series:
        """A column as text, without the cells that its file holds as numbers."""
        text, typed = values.as_text(self[name]), self._typed(name)
        return text if typed is None else text.set(typed, None)

    def _first_texts(self) -> list[pl.Series]:
        return [self.untyped(c.name).head(2000) for c in self.frame if c.dtype == pl.String]

    # These two ask a copy. With a cycle, a file's chunks would pile up until garbage is collected.
    @cached_property
    def _decimal(self) -> DecimalMark:
        return DecimalMark(self.origin, replace(self)._first_texts)

    @cached_property
    def _order(self) -> DateOrder:
        return DateOrder(self.origin, replace(self)._first_texts)

    @cached_property
    def wide(self) -> tuple[PlainColumns, dict[str, int]] | None:
        """Many columns of text read together, and the places of those that are plain numbers."""
        if self.frame.width < _WIDE or self.typed is not None or not len(self.frame):
            return None
        texts = [column for column in self.frame.get_columns() if column.dtype == pl.String]
        if len(texts) < _WIDE:
            return None
        plain = self._decimal.read_plain(texts)
        is_sound = plain.is_plain & ~(np.abs(plain.numbers) > _LARGEST).any(axis=1)
        return plain, {texts[j].name: j for j in np.flatnonzero(is_sound).tolist()}

    def numbers(self, name: str, unit: str | None = None) -> np.ndarray:
        """Text may have the `unit` behind its number."""
        if self.wide is not None and name in self.wide[1]:
            plain, places = self.wide
            if (found := self._decimal.take_plain(name, plain, places[name])) is not None:
                return found
        cells = self[name]
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            found = cells.cast(pl.Float64).to_numpy()
        elif cells.dtype == pl.Duration:
            found = (cells.dt.total_microseconds() / 1e6).to_numpy()
        else:
            text = self.untyped(name)
            found = self._decimal.take_plain(name, self._decimal.read_plain([text]), 0)
            if found is None:
                found = self._numbers_in_text(name, text, unit).to_numpy()
            if (typed := self._typed(name)) is not None:
                as_typed = cells.cast(pl.Float64, strict=False).to_numpy()
                found = np.where(typed.to_numpy(), as_typed, found)
        return self._finite(name, found)

    def _finite(self, name: str, found: np.ndarray) -> np.ndarray:
        if (beyond := np.abs(found) > _LARGEST).any():
            place = tuple(np.argwhere(beyond)[0])
            what = "infinite" if np.isinf(found[place]) else "too large to compute with"
            cause = f"{self._about(name, int(place[0]))} is {what}."
            raise CellError(name, cause, "Correct or empty the cell, or name it with --missing.")
        return found

    def _numbers_in_text(self, name: str, text: pl.Series, unit: str | None) -> pl.Series:
        text = values.present(text, values.MISSING_NUMBER)
        factors: pl.Series | float = 1.0
        if unit:
            number, units = values.split_units(text)
            known = values.MULTIPLES if unit == values.IN_MULTIPLES else {unit: 1.0}
            text = number.zip_with(units.is_in(list(known)).fill_null(False), text)
            factors = units.replace_strict(known, default=1.0, return_dtype=pl.Float64)
        found = values.numbers(text, self._answer(self._decimal, name, text) or ".")
        if not self._decimal.stated and found.null_count() > text.null_count():
            found = self._decimal.with_either_mark(text, found)
        return self._whole(
            name, text, found * factors, f"a number of {unit}" if unit else "a number"
        )

    def days(self, name: str, last_year: int | None = None) -> np.ndarray:
        """Since 1970. Two digits are a year in the century that ends in `last_year`."""
        cells = self[name]
        if cells.dtype in (pl.Date, pl.Datetime):
            return (cells.dt.epoch("us") / dates.MICROSECONDS_A_DAY).to_numpy()
        text = values.present(values.as_text(cells), values.MISSING_NUMBER)
        found = dates.days(
            text, self._answer(self._order, name, text) or self._any_order(text), last_year
        )
        return self._whole(name, text, found, "a date").to_numpy()

    def _any_order(self, text: pl.Series) -> str:
        return next(iter(self._order.possible(text)))

    def seconds(self, name: str, notation: str) -> np.ndarray:
        if self[name].dtype == pl.Duration:
            return self.numbers(name)
        text = values.present(values.as_text(self[name]), values.MISSING_NUMBER)
        return self._whole(name, text, dates.seconds(text, notation), "a time").to_numpy()

    def lists(self, name: str, length: int) -> np.ndarray:
        """(rows, length), with NaN for an empty cell."""
        cells = self[name]
        cells = (
            values.present(cells, values.MISSING_NUMBER | {"[]"})
            if cells.dtype == pl.String
            else cells
        )
        lists = values.number_lists(cells)
        lengths = lists.list.len()
        is_whole = (lengths == length).fill_null(False)
        self._whole(
            name,
            cells,
            lengths.set(~is_whole & (lengths != 0).fill_null(True), None),
            f"a list of {length} numbers",
        )
        found = np.full((len(cells), length), np.nan)
        if is_whole.any():
            found[is_whole.to_numpy()] = lists.filter(is_whole).list.to_array(length).to_numpy()
        return self._finite(name, found)

    def _answer(self, question: Question, name: str, text: pl.Series) -> str | None:
        try:
            return question.answer(name, text)
        except Unanswered as open_question:
            flags = " or ".join(f"--{question.name} {answer}" for answer in open_question.answers)
            cause = f"{self._about(name, open_question.row)} {question.doubt}"
            remedy = f"{question.request} with {flags.removesuffix('.')}."
            raise AmbiguousCellError(name, cause, remedy) from None

    def _whole(self, name: str, cells: pl.Series, found: pl.Series, noun: str) -> pl.Series:
        """`found`, if it has a value for every cell that is not missing."""
        if found.null_count() > cells.null_count():
            row = (found.is_null() & cells.is_not_null()).arg_true()[0]
            raise CellError(
                name,
                f"{self._about(name, row)} is not {noun}.",
                "Correct the cell, name it with --missing if it means no value, or fit with "
                "--drop {} or --categories {}.",
            )
        return found
