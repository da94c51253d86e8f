"""A pass over a column that decides how to learn from it, or why not to."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from veclearn.data.tables import dates, values
from veclearn.data.tables.cells import CellError, Cells
from veclearn.errors import AmbiguousError
from veclearn.features import guess
from veclearn.features.columns import Category, Column, Quantity, Tick, Vector
from veclearn.features.guess import Guess
from veclearn.features.levels import MOST_LEVELS, Levels, Spellings
from veclearn.features.tally import Tally

_MOST_STEPS = 15  # of a scale such as 1, 2, 3, 4, 5+
_MOST_NUMBERED = 60  # things that are numbered from 1, as districts are
_NUMBER = Guess("number")
_MISSING_TEXT = values.MISSING - {"na"}  # which can be a level


class Profile:
    def __init__(self, name: str, *, as_category: bool, wanted: bool, plain: bool) -> None:
        """`wanted` columns are used whatever they hold. `plain` is for all-numeric frames."""
        self.name, self.as_category, self.plain = name, as_category, plain
        self.wanted = wanted or as_category
        self.guess = Guess("text") if as_category else None
        self.last_year: int | None = None
        self.takes_sparse = self.wanted  # whether it is used though it is mostly empty
        self.fault: CellError | None = None  # the first cell that is not of the kind
        self.remark: str | None = None
        self._start()

    def _start(self) -> None:
        self.tally = Tally()
        self.spellings = Spellings(values.EMPTY if self.as_category else _MISSING_TEXT)
        self.years: set[int] = set()  # if any has two digits
        self.is_boolean = self.is_code = self.has_fractions = False

    def add(self, cells: Cells) -> None:
        column = cells[self.name]
        self.guess = self.guess or guess.guess_kind(column)
        if self.guess is None:
            return
        if self.guess.kind in ("text", "code"):
            self.spellings.add(column)
            self.is_boolean = column.dtype == pl.Boolean
        elif not (self.fault or self.is_code):
            try:
                self._add_numbers(cells, self.guess)
            except CellError as fault:
                self.fault = fault

    def add_plain(self, cells: Cells, tally: Tally) -> None:
        """As `add`, for cells that are all bare numbers without leading zeros, with their tally."""
        if self.guess in (None, _NUMBER) and tally.count and not (self.fault or self.is_code):
            cells.numbers(self.name)  # which settles the decimal mark, in the columns' order
            self.guess, self.tally = _NUMBER, self.tally.then(tally)
        else:
            self.add(cells)

    def _add_numbers(self, cells: Cells, kind: Guess) -> None:
        column, found = cells[self.name], self._reader(kind).read(cells, self.name)
        self.tally = tally = self.tally.then(Tally.of(found))
        if kind.kind == "number":
            if self.plain and not self.has_fractions:
                self.has_fractions = bool((found % 1 > 0).any())
            tally.whole &= not self.plain or column.dtype.is_integer()
            self.is_code = tally.whole and tally.low >= 0 and guess.has_leading_zeros(column)
        elif kind.kind == "date" and column.dtype == pl.String and self.last_year is None:
            is_short = column.str.strip_chars().str.contains(dates.SHORT_YEAR).fill_null(False)
            self.years.update(
                dates.years_of(pl.Series(found, nan_to_null=True).filter(is_short)).unique()
            )

    def _reader(self, kind: Guess) -> Quantity | Vector:
        if kind.kind == "vector":
            return Vector(self.name, kind.length)
        return Quantity(self.name, kind.kind, unit=kind.unit, last_year=self.last_year)

    def starts_again(self) -> bool:
        """After the first pass: whether that showed that the cells are to be read another way."""
        if self.guess is None or self.guess.kind in ("text", "code"):
            return False
        if self.fault:
            self.guess = Guess("text")
        elif self.guess.kind == "number" and self._are_codes():
            self.guess = Guess("code")
        elif self.years:
            first, last = dates.span_of_short_years(self.years, past=guess.is_birth_name(self.name))
            self.last_year = dates.last_year_for(first, last)
            self.remark = f"Years of two digits in {self.name!r} are read as {first} to {last}."
            if (first, last) == (min(self.years), max(self.years)):
                return False
        else:
            return False
        self._start()
        return True

    def _are_codes(self) -> bool:
        """Leading zeros prove it. A name or a length gives way to the user's wish."""
        tally, name = self.tally, self.name
        if self.is_code:
            return True
        if self.wanted or self.plain or not tally.whole or guess.is_id_name(name):
            return False
        is_serial = not tally.round and guess.is_serial(name, tally.low, tally.high)
        return (is_serial and tally.count >= 10) or (guess.is_code_name(name) and tally.high > 1)

    def decide(self, n_rows: int, scale: bool) -> Column | CellError | str:
        """The column to learn from, the fault that stops that, or the reason to leave it out."""
        if self.guess is None or not (self.spellings.counts or self.tally.count):
            return "empty"
        if self.guess.kind in ("text", "code"):
            return self._from_texts(self.guess, n_rows)
        tally = self.tally
        if tally.low == tally.high == 1 and tally.count < n_rows and not self.plain:
            return Tick(self.name, "1")
        if 2 * tally.count < n_rows and not self.takes_sparse:
            return "mostly empty"
        if self.guess.kind == "number" and self._numbers_the_rows(n_rows):
            return "identifier"
        column = self._reader(self.guess)
        if isinstance(column, Quantity):
            column = self._refined(column)
        if scale:
            column.centre, column.scale = tally.centre_and_scale()
        return column

    def is_whole(self, n_rows: int) -> bool:
        """Integers, or whole floats with gaps, which is what pandas makes of integers with gaps."""
        tally = self.tally
        has_gaps = 0 < tally.count < n_rows
        is_whole = tally.count and (tally.whole or (has_gaps and not self.has_fractions))
        return bool(is_whole and max(-tally.low, tally.high) < 2**53)

    def _numbers_the_rows(self, n_rows: int) -> bool:
        tally, name = self.tally, self.name
        if self.wanted or not tally.whole:
            return False
        counts_rows = tally.counts_up and tally.count == n_rows >= 10 and not self.plain
        is_named = guess.is_id_name(name) or guess.is_index_name(name)
        return is_named or (counts_rows and guess.is_row_number(name, tally.low))

    def _refined(self, column: Quantity) -> Quantity:
        tally = self.tally
        if column.kind == "date":
            years = dates.years_of(pl.Series([tally.low, tally.high]))
            last_year = self.last_year or dates.last_year_for(years[0], years[-1])
            return replace(column, kind="date" if tally.whole else "datetime", last_year=last_year)
        is_integer = tally.whole and not self.plain and max(-tally.low, tally.high) < 2**53
        return replace(column, kind="integer") if column.kind == "number" and is_integer else column

    def _from_texts(self, guessed: Guess, n_rows: int) -> Column | CellError | str:
        column = self._category(guessed)
        levels = Levels(self.spellings, column)
        is_sparse = 2 * levels.n_cells < n_rows
        if not levels.counts:
            return "empty"
        if len(levels.counts) == 1 and levels.n_cells < n_rows and not self.as_category:
            [(key, mark)] = levels.shown.items()
            if key in guess.TICKS or (len(key) > 1 and key in self.name.lower()) or not is_sparse:
                return Tick(self.name, mark)
        if not self.wanted and (is_sparse or guess.is_id_name(self.name)):
            return "mostly empty" if is_sparse else "identifier"
        if self.fault:
            if not self._are_names(levels):
                return self.fault
            self.remark = (
                f"{self.fault.cause} So the column is taken as categories; if that cell means no "
                "value, name it with --missing."
            )
        if levels.are_too_varied() and not self.wanted:
            return guessed.doubt or ("free text" if levels.are_sentences() else "identifier")
        return replace(column, levels=levels.commonest())

    def _category(self, guessed: Guess) -> Category:
        """Without its levels yet."""
        if self.as_category:
            return Category(self.name, "boolean" if self.is_boolean else "exact", values.EMPTY)
        if guessed.kind == "code":
            return Category(self.name, "code", values.MISSING_NUMBER)
        missing = values.MISSING_NUMBER if self.fault else values.MISSING
        if self.spellings.has_na_as_a_level():
            missing -= {"na"}
        return Category(self.name, "boolean" if self.is_boolean else "category", missing)

    def _are_names(self, levels: Levels) -> bool:
        """Whether whole numbers with a word among them are codes, or steps as 1, 2, 3, 4, 5+."""
        text = pl.Series(list(levels.shown.values()))
        found = values.numbers(text, ".").drop_nulls().to_numpy()
        is_whole = np.isfinite(found).all() and (found == np.rint(found)).all()
        if isinstance(self.fault, AmbiguousError) or not is_whole or not 1 < len(found) < len(text):
            return False
        if guess.is_code_name(self.name) or guess.has_leading_zeros(text):
            return True
        from_one = 0 <= found.min() <= 1 and found.max() < MOST_LEVELS
        is_open_ended = text.str.contains(r"^\d+ ?\+$").any()
        most = _MOST_NUMBERED if from_one else _MOST_STEPS
        return (is_open_ended or levels.distinct <= 0.5) and len(text) <= most


def add_to_each(profiles: Iterable[Profile], cells: Cells) -> None:
    """A wide table's columns of bare numbers are tallied together."""
    tallies: dict[str, Tally] = {}
    if cells.wide is not None:
        plain, places = cells.wide
        has_zeros = plain.have(r"^0\d").tolist()  # as codes and months have
        places = {name: j for name, j in places.items() if not has_zeros[j]}
        found = Tally.of_each(plain.numbers[list(places.values())])
        tallies = dict(zip(places, found, strict=True))
    for profile in profiles:
        if profile.name in tallies:
            profile.add_plain(cells, tallies[profile.name])
        else:
            profile.add(cells)
