"""Some rows of a table, and their reading as numbers or dates."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from veclearn.data.reading import Reading
from veclearn.data.source import match_column
from veclearn.data.tables import values
from veclearn.errors import AmbiguousError, InputError


@dataclass
class Origin:
    """One file or frame, with what its cells have shown about its spelling."""

    name: str
    reading: Reading
    unit: str = "row"  # what `Cells.places` counts
    encoding: str | None = None  # unless it is UTF-8
    separator: str = ""
    has_header: bool = True
    # For each question, each column's answer.
    answers: dict[str, dict[str, str]] = field(default_factory=lambda: {"decimal": {}, "dates": {}})


class _Question(NamedTuple):
    """A way in which cells can be spelled, named after the option that answers it."""

    name: str
    parse: Callable[[pl.Series, str], pl.Series]
    answers: tuple[str, str]
    noun: str
    doubt: str


_DECIMAL = _Question(
    "decimal",
    values.numbers,
    (".", ","),
    "a number",
    "could have a decimal or a thousands mark. "
    "Name the decimal mark with --decimal , or --decimal .",
)
_DATES = _Question(
    "dates",
    values.days,
    ("dmy", "mdy"),
    "a date",
    "could have the day or the month first. Say which with --dates dmy or --dates mdy.",
)


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    places: np.ndarray  # each row's line or row number, for messages
    origin: Origin
    typed: pl.DataFrame | None = (
        None  # true where a cell of text stands for a number that was typed
    )

    def __post_init__(self) -> None:
        for frame in (self.frame, self.typed):
            if frame is not None:  # Polars would take names such as * and ^a$ for patterns
                frame.columns = [re.sub(r"^(\*|\^.*\$)$", r"\1_", n) for n in frame.columns]

    def __getitem__(self, name: str) -> pl.Series:
        """A column; JSON Lines can leave one out of a stretch of rows."""
        return (
            self.frame.get_column(name, default=None)
            if name in self.frame
            else pl.Series(name, [None] * len(self.frame), pl.String)
        )

    def slice(self, start: int, length: int) -> "Cells":
        typed = None if self.typed is None else self.typed.slice(start, length)
        return Cells(
            self.frame.slice(start, length), self.places[start:][:length], self.origin, typed
        )

    def filter(self, kept: np.ndarray) -> "Cells":
        typed = None if self.typed is None else self.typed.filter(kept)
        return Cells(self.frame.filter(kept), self.places[kept], self.origin, typed)

    def renamed(self, names: Mapping[str, str]) -> "Cells":
        """Only these columns, under their new names."""
        frame = pl.DataFrame([self[old].alias(new) for old, new in names.items()])
        typed = None if self.typed is None else self.typed.select(list(names)).rename(dict(names))
        return Cells(frame, self.places, self.origin, typed)

    def where(self, row: int) -> str:
        return f"{self.origin.name}, {self.origin.unit} {self.places[row]}"

    def _about(self, name: str, row: int) -> str:
        return f"{self.where(row)}, column {name!r}: {self[name][row]!r:.80}"

    def numbers(self, name: str) -> np.ndarray:
        cells = self[name]
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            found = cells.cast(pl.Float64)
        elif cells.dtype == pl.Duration:
            found = cells.dt.total_microseconds() / 1e6
        else:
            found = self._numbers_in_text(name)
        result = found.to_numpy()
        if np.isinf(result).any():
            cell = self._about(name, int(np.isinf(result).argmax()))
            raise InputError(f"{cell} is infinite. Correct or empty the cell.")
        return result

    def _numbers_in_text(self, name: str) -> pl.Series:
        text = values.as_text(self[name])
        plain = text.cast(pl.Float64, strict=False)
        if self.typed is not None and name in self.typed:
            spelled = self._parsed(name, text.set(self.typed[name], None), _DECIMAL)
            return plain.zip_with(self.typed[name], spelled)
        origin, answers = self.origin, self.origin.answers["decimal"]
        known = origin.reading.decimal or answers.get(name) or self._from_fit(name, _DECIMAL)
        if (
            plain.null_count() > text.null_count()
            or origin.separator not in ("", ",")
            or known == ","
        ):
            return self._parsed(name, text, _DECIMAL)
        if name not in answers and (plain != plain.round()).any():
            answers[name] = "."
        return plain

    def days(self, name: str) -> np.ndarray:
        cells = self[name]
        if cells.dtype in (pl.Date, pl.Datetime):
            return (cells.dt.epoch("us") / values.MICROSECONDS_A_DAY).to_numpy()
        return self._parsed(name, values.as_text(cells), _DATES).to_numpy()

    def _parsed(self, name: str, cells: pl.Series, question: _Question) -> pl.Series:
        text = values.present(cells, values.MISSING_NUMBER)
        stated = getattr(self.origin.reading, question.name)
        answers = self.origin.answers[question.name]
        if answer := stated or answers.get(name) or self._answer(name, text, question):
            answers[name] = answer
        found = question.parse(text, answer or question.answers[0])
        if question is _DECIMAL and not stated and found.null_count() > text.null_count():
            found = _with_either_mark(text, found)
        if (bad := found.is_null() & text.is_not_null()).any():
            flag = shlex.quote(name)
            raise InputError(
                f"{self._about(name, bad.arg_true()[0])} is not {question.noun}. "
                f"Correct the cell, or fit with --drop {flag} or --categories {flag}."
            )
        return found

    def _answer(self, name: str, text: pl.Series, question: _Question) -> str | None:
        """The column's spelling, or None if it makes no difference to these cells."""
        if shown := _evidence(text, question):
            return shown
        first, second = (question.parse(text, answer) for answer in question.answers)
        doubtful = (first != second).fill_null(False)
        if not doubtful.any():
            return None
        row = doubtful.arg_true()[0]
        others = self._other_columns(question)
        agreed = _the_only(others)
        usual = _convention(text[row], question, self.origin.separator)
        if (before := self._from_fit(name, question)) is None:
            answer = agreed or _by_size(first, second, question) or usual
        elif agreed and any(self._from_fit(n, question) != agreed for n in others):
            answer = agreed  # the file proves that it is spelled another way
        elif (
            question is _DECIMAL and self.origin.separator != self.origin.reading.settled.separator
        ):
            answer = before if (agreed or usual) in (before, None) else None  # from another program
        else:
            answer = before
        if answer is None:
            raise AmbiguousError(f"{self._about(name, row)} {question.doubt}")
        return answer

    def _from_fit(self, name: str, question: _Question) -> str | None:
        """The answer that the model's own input gave for this column, or for all the others."""
        answers = getattr(self.origin.reading.settled, question.name)
        if name in answers:
            return str(answers[name])
        return _the_only(answers) or answers.get(match_column(name, list(answers)))

    def _other_columns(self, question: _Question) -> dict[str, str]:
        if answered := self.origin.answers[question.name]:
            return answered
        texts = (c.head(2000) for c in self.frame if c.dtype == pl.String)
        shown = {
            text.name: _evidence(values.present(text, values.MISSING_NUMBER), question, clean=True)
            for text in texts
        }
        return {name: answer for name, answer in shown.items() if answer}


def _the_only(answers: Mapping[str, str]) -> str | None:
    different = set(answers.values())
    return different.pop() if len(different) == 1 else None


def _convention(cell: str, question: _Question, separator: str) -> str | None:
    """What such a cell means nearly everywhere, if that can be said."""
    if question is _DATES:
        return "dmy" if "." in cell[:6] else None
    if "," not in cell:
        return "."
    return "," if separator == ";" else None


def _by_size(first: pl.Series, second: pl.Series, question: _Question) -> str | None:
    """Beside 850 and 990, 1.200 is over a thousand. The two series are the column's readings."""
    certain = first.filter(first == second).abs().to_numpy()
    if question is not _DECIMAL or not len(certain) or np.median(certain) < 100:
        return None
    return question.answers[0] if (first.abs() > second.abs()).any() else question.answers[1]


def _with_either_mark(text: pl.Series, found: pl.Series) -> pl.Series:
    """A column typed with both decimal marks, if no cell such as 1,234 can be read both ways."""
    point, comma = values.numbers(text, "."), values.numbers(text, ",")
    doubtful = (point != comma) & (text.str.contains(",") | (found != point))
    return found if doubtful.any() else point.fill_null(comma)


def _evidence(text: pl.Series, question: _Question, clean: bool = False) -> str | None:
    """The spelling under which more cells can be read, if any; with `clean`, all of them."""
    if clean and question is _DATES and not text.head(200).str.contains(values.DATELIKE).any():
        return None
    first, second = (question.parse(text, answer).null_count() for answer in question.answers)
    if first == second or (clean and min(first, second) > text.null_count()):
        return None
    return question.answers[0] if first < second else question.answers[1]
