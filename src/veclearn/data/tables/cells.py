"""Some rows of a table, and their reading as numbers or dates."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from veclearn.data.source import Reading
from veclearn.data.tables import values
from veclearn.errors import InputError


@dataclass
class Origin:
    """One file or frame, with what its cells have shown about its spelling."""

    name: str
    reading: Reading = field(default_factory=Reading)
    unit: str = "row"  # what `Cells.places` counts
    separator: str = ""
    has_header: bool = True
    settled: dict[tuple[str, str], str] = field(default_factory=dict)  # (question, column): answer


_PARSERS: dict[str, tuple[Callable[[pl.Series, str], pl.Series], str, str]] = {
    "decimal": (values.numbers, ".", ","),
    "dates": (values.days, "dmy", "mdy"),
}


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    places: np.ndarray  # each row's line or row number, for messages
    origin: Origin

    def __post_init__(self) -> None:
        # Polars takes these names for patterns.
        self.frame.columns = [re.sub(r"^(\*|\^.*\$)$", r"\1_", n) for n in self.frame.columns]

    def __getitem__(self, name: str) -> pl.Series:
        """A column; JSON Lines can leave one out of a stretch of rows."""
        return (
            self.frame.get_column(name, default=None)
            if name in self.frame
            else pl.Series(name, [None] * len(self.frame), pl.String)
        )

    def error(self, name: str, row: int, problem: str) -> InputError:
        where = f"{self.origin.name}, {self.origin.unit} {self.places[row]}, column {name!r}"
        return InputError(f"{where}: {self[name][row]!r:.80} {problem}")

    def numbers(self, name: str) -> np.ndarray:
        cells = self[name]
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            found = cells.cast(pl.Float64)
        elif cells.dtype == pl.Duration:
            found = cells.dt.total_microseconds() / 1e6
        else:
            found = values.as_text(cells).cast(pl.Float64, strict=False)
            plain = found.null_count() == cells.null_count()
            if not plain or self.origin.separator not in ("", ",") or self.origin.reading.decimal:
                found = self._parsed(name, "decimal", "a number")
        result = found.to_numpy()
        if np.isinf(result).any():
            raise self.error(
                name, int(np.isinf(result).argmax()), "is infinite. Correct or empty the cell."
            )
        return result

    def days(self, name: str) -> np.ndarray:
        cells = self[name]
        if cells.dtype in (pl.Date, pl.Datetime):
            return (cells.dt.epoch("us") / values.MICROSECONDS_A_DAY).to_numpy()
        return self._parsed(name, "dates", "a date").to_numpy()

    def _parsed(self, name: str, question: str, noun: str) -> pl.Series:
        text = values.present(values.as_text(self[name]), values.MISSING_NUMBER)
        stated = getattr(self.origin.reading, question)
        found = _PARSERS[question][0](text, stated or self._answer(name, text, question))
        if question == "decimal" and not stated and found.null_count() > text.null_count():
            found = _with_either_mark(text, found)
        if (bad := found.is_null() & text.is_not_null()).any():
            flag = shlex.quote(name)
            raise self.error(
                name,
                bad.arg_true()[0],
                f"is not {noun}. Correct the cell, or fit with --drop {flag} or --categories "
                f"{flag}.",
            )
        return found

    def _answer(self, name: str, text: pl.Series, question: str) -> str:
        """The spelling that this column shows, or else the one that the other columns agree on."""
        settled, (parse, *answers) = self.origin.settled, _PARSERS[question]
        if answer := settled.get((question, name)) or _evidence(text, question):
            return settled.setdefault((question, name), answer)
        differ = (parse(text, answers[0]) != parse(text, answers[1])).fill_null(False)
        if not differ.any():
            return answers[0]
        others = {answer for (asked, _), answer in settled.items() if asked == question} or {
            _evidence(
                values.present(column.head(2000), values.MISSING_NUMBER), question, clean=True
            )
            for column in self.frame
            if column.dtype == pl.String
        } - {""}
        row = differ.arg_true()[0]
        if len(others) == 1:
            answer = others.pop()
        elif question == "dates" and "." in text[row][:6]:
            answer = "dmy"
        elif question == "dates":
            raise self.error(
                name,
                row,
                "could have the day or the month first. Say which with --dates dmy or --dates mdy.",
            )
        elif "," not in text[row]:
            answer = "."
        elif self.origin.separator == ";":
            answer = ","
        else:
            raise self.error(
                name,
                row,
                "could have a decimal or a thousands comma. "
                "Name the decimal mark with --decimal , or --decimal .",
            )
        return settled.setdefault((question, name), answer)


def _with_either_mark(text: pl.Series, found: pl.Series) -> pl.Series:
    """A column typed with both decimal marks, if no cell such as 1,234 can be read both ways."""
    point, comma = values.numbers(text, "."), values.numbers(text, ",")
    doubtful = (point != comma) & (text.str.contains(",") | (found != point))
    return found if doubtful.any() else point.fill_null(comma)


def _evidence(text: pl.Series, question: str, clean: bool = False) -> str:
    """The spelling under which more cells can be read, if any; with `clean`, all of them."""
    parse, *answers = _PARSERS[question]
    if question == "dates" and not text.head(200).str.contains(values.DATELIKE).any() and clean:
        return ""
    first, second = (parse(text, answer).null_count() for answer in answers)
    if first == second or (clean and min(first, second) > text.null_count()):
        return ""
    return answers[second < first]
