"""Cells that can be read in two ways, as 1.200 and 01/02/03 can: the evidence, or a question."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from veclearn.data.source import plain_name
from veclearn.data.tables import dates, values
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.plain import PlainColumns

_THREE_DECIMALS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


class Unanswered(Exception):
    def __init__(self, row: int, answers: list[str]) -> None:
        self.row, self.answers = row, answers


class Question:
    """One way in which the columns of some rows can be spelled."""

    name: ClassVar[str]  # of the option that answers it
    answers: ClassVar[tuple[str, ...]]
    doubt: ClassVar[str]  # about a cell, in a refusal
    request: ClassVar[str]  # which the options follow

    def __init__(self, origin: Origin, texts: Callable[[], list[pl.Series]]) -> None:
        """`texts` gives the start of each column that is text."""
        self.origin, self._texts = origin, texts
        self.stated: str | None = getattr(origin.reading, self.name)
        self.answered = origin.answers[self.name]
        self._at_fit: Mapping[str, str] = getattr(origin.reading.settled, self.name)

    def parse(self, text: pl.Series, answer: str) -> pl.Series:
        raise NotImplementedError

    def possible(self, text: pl.Series) -> dict[str, pl.Series]:
        """The readings under which the most cells can be read."""
        readings = {answer: self.parse(text, answer) for answer in self.answers}
        fewest = min(found.null_count() for found in readings.values())
        return {answer: found for answer, found in readings.items() if found.null_count() == fewest}

    def shown_by(self, text: pl.Series) -> str | None:
        """The only spelling under which all of another column can be read."""
        raise NotImplementedError

    def by_values(self, readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Those that give values which people would have."""
        raise NotImplementedError

    def usual(self, cell: str) -> str | None:
        """What such a cell means nearly everywhere, if that can be said."""
        raise NotImplementedError

    def known(self, name: str) -> str | None:
        return self.stated or self.answered.get(name)

    def answer(self, name: str, text: pl.Series) -> str | None:
        """The column's spelling, or None if it makes no difference to these cells."""
        if found := self.known(name) or self._decide(name, text):
            self.answered[name] = found
        return found

    def _decide(self, name: str, text: pl.Series) -> str | None:
        readings = self.possible(text)
        first, *others = readings.values()
        if not others:
            return next(iter(readings))
        doubtful = np.any([first.ne_missing(other).to_numpy() for other in others], axis=0)
        before = self.at_fit(name)
        if not doubtful.any():
            return before if before in readings and len(readings) < len(self.answers) else None
        row = int(doubtful.argmax())
        agreed = self._agreed if self._agreed in readings else None
        if before not in readings:
            if agreed:
                return agreed
            readings = self.by_values(readings)
            answer = next(iter(readings)) if len(readings) == 1 else self.usual(text[row])
        elif agreed and self._is_respelled:
            answer = agreed
        elif self.origin.separator != self.origin.reading.settled.separator:
            # From another program, so the fit's answer holds only if nothing speaks against it.
            answer = before if (agreed or self.usual(text[row])) in (before, None) else None
        else:
            answer = before
        if answer not in readings:
            raise Unanswered(row, list(readings))
        return answer

    def at_fit(self, name: str) -> str | None:
        """The answer that the model's own input gave for this column, or for all the others."""
        return self._at_fit.get(name) or self._by_plain_name.get(plain_name(name), self._all_at_fit)

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {plain_name(name): answer for name, answer in self._at_fit.items()}

    @cached_property
    def _all_at_fit(self) -> str | None:
        return _the_only(self._at_fit)

    @cached_property
    def _other_columns(self) -> dict[str, str]:
        if self.answered:
            return dict(self.answered)
        present = (values.present(text, values.MISSING_NUMBER) for text in self._texts())
        shown = {text.name: self.shown_by(text.drop_nulls()) for text in present}
        return {name: answer for name, answer in shown.items() if answer}

    @cached_property
    def _agreed(self) -> str | None:
        return _the_only(self._other_columns)

    @cached_property
    def _is_respelled(self) -> bool:
        """Whether other columns prove that this file is not spelled as the model's was."""
        return any(self.at_fit(name) != self._agreed for name in self._other_columns)


def _the_only(answers: Mapping[str, str]) -> str | None:
    different = set(answers.values())
    return different.pop() if len(different) == 1 else None


class DecimalMark(Question):
    name = "decimal"
    answers = (".", ",")
    doubt = "could have a decimal or a thousands mark."
    request = "Name the decimal mark"

    def parse(self, text: pl.Series, answer: str) -> pl.Series:
        return values.numbers(text, answer)

    def possible(self, text: pl.Series) -> dict[str, pl.Series]:
        """Trying both marks on every cell is slow, and the first cells usually settle it."""
        if len(text) > 200 and (mark := self.shown_by(text.head(200).drop_nulls())):
            found = self.parse(text, mark)
            if found.null_count() == text.null_count():
                return {mark: found}
        return super().possible(text)

    def read_plain(self, columns: Sequence[pl.Series]) -> PlainColumns:
        """The quick way, which settles nothing until a column is taken."""
        return PlainColumns(columns, [self.known(column.name) for column in columns])

    def take_plain(self, name: str, plain: PlainColumns, place: int) -> np.ndarray | None:
        """A column's numbers, if the quick way gave them."""
        known, mark = self.known(name), plain.marks[place]
        if not plain.is_plain[place] or (known and mark and known != mark):
            return None
        if mark and not known:
            self.answered[name] = mark
        return plain.numbers[place]

    def shown_by(self, text: pl.Series) -> str | None:
        if text.cast(pl.Float64, strict=False).null_count() == 0:
            has_point = text.str.contains(".", literal=True) & ~text.str.contains(_THREE_DECIMALS)
            return "." if has_point.any() else None
        clean = [mark for mark in self.answers if not self.parse(text, mark).has_nulls()]
        return clean[0] if len(clean) == 1 else None

    def by_values(self, readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Beside 850 and 990, 1.200 is over a thousand. So is 1,200 beside whole numbers."""
        point, comma = readings.values()
        certain = point.filter(point == comma).abs().to_numpy()
        has_commas = (point.abs() > comma.abs()).any()
        if not len(certain) or (certain.max() if has_commas else np.median(certain)) < 100:
            return readings
        larger = "." if has_commas else ","
        return {larger: readings[larger]}

    def usual(self, cell: str) -> str | None:
        """Semicolons are the separator where the comma is the decimal mark."""
        if self.origin.separator == ";":
            return "," if "," in cell else None
        return _the_only(self.answered) if "," in cell else "."

    def with_either_mark(self, text: pl.Series, found: pl.Series) -> pl.Series:
        """A column typed with both marks, if no cell such as 1,234 can be read both ways."""
        point, comma = self.parse(text, "."), self.parse(text, ",")
        doubtful = (point != comma) & (text.str.contains(",") | (found != point))
        return found if doubtful.any() else point.fill_null(comma)


class DateOrder(Question):
    name = "dates"
    answers = dates.ORDERS
    doubt = "could have its day, month and year in more than one order."
    request = "Say which"

    def parse(self, text: pl.Series, answer: str) -> pl.Series:
        return dates.days(text, answer)

    def possible(self, text: pl.Series) -> dict[str, pl.Series]:
        if not text.str.contains(r"^\d\d?[-/. ]\d").any():  # then the order makes no difference
            return dict.fromkeys(self.answers, text)
        return super().possible(text)

    def shown_by(self, text: pl.Series) -> str | None:
        if not len(text) or not text.str.contains(dates.DATELIKE).all():
            return None
        readings = self.possible(text)
        if len(readings) < len(self.answers):
            readings = self.by_values(readings)
        return next(iter(readings)) if len(readings) == 1 else None

    def by_values(self, readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Months come evenly, and the moments of a log come close together."""
        if not all(found.count() for found in readings.values()):
            return readings
        even = {order: found for order, found in readings.items() if _is_even(found)}
        if len(even) == 1:
            return even
        readings = _by_years(readings)
        spans = {order: np.ptp(found.drop_nulls().to_numpy()) for order, found in readings.items()}
        shortest, *others = sorted(spans, key=spans.__getitem__)
        is_log = (readings[shortest] % 1).round(5).n_unique() > 10
        if is_log and all(spans[order] > 10 * spans[shortest] for order in others):
            return {shortest: readings[shortest]}
        return readings

    def usual(self, cell: str) -> str | None:
        return "dmy" if "." in cell[:6] else None


def _by_years(readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """Whether the year is first or last. Days taken for years scatter, and reach the future."""
    year_last = {order: found for order, found in readings.items() if order != "ymd"}
    if not year_last or "ymd" not in readings:
        return readings
    first = dates.years_of(readings["ymd"]).to_numpy()
    last = dates.years_of(next(iter(year_last.values()))).to_numpy()

    def are_likelier(ours: np.ndarray, theirs: np.ndarray) -> bool:
        is_past = ours.max() <= dates.this_year() < theirs.max()
        return len(ours) >= 5 and (is_past or np.ptp(theirs) > max(2 * np.ptp(ours), 20))

    if are_likelier(last, first) == are_likelier(first, last):
        return readings
    return year_last if are_likelier(last, first) else {"ymd": readings["ymd"]}


def _is_even(found: pl.Series) -> bool:
    steps = np.diff(found.drop_nulls().floor().unique().sort().to_numpy())
    return len(steps) >= 12 and bool(steps.max() <= 1.2 * steps.min())
