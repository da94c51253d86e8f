"""How to read an input: what the user says, and what a model's `fit` found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, Self, TypedDict

from veclearn.errors import OptionError, option, require_choice

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}
UNITS = ("line", "file")
# The unit of a model that records none: lines of text files as they are, so with an HTML file's
# tags, and without a folder's PDF and Word files.
RAW_LINE = "raw-line"


@dataclass(frozen=True)
class Settled:
    """What `fit` settled about its input. It holds until later input proves otherwise."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    columns: tuple[str, ...] = ()
    decimal: Mapping[str, str] = field(default_factory=dict)  # by column
    dates: Mapping[str, str] = field(default_factory=dict)  # by column
    missing: tuple[str, ...] = ()  # the user's own marks for a missing cell
    id: str | None = None
    text_column: str | None = None
    unit: str | None = None  # None after a table or a list, which say nothing about files

    def over(self, earlier: "Settled") -> Self:
        """With what was settled earlier, where this leaves a question open."""
        own = {f.name: getattr(self, f.name) for f in fields(self)}
        answers = {name: value for name, value in own.items() if value not in (None, ())}
        for by_column in ("decimal", "dates"):
            answers[by_column] = {**getattr(earlier, by_column), **own[by_column]}
        answers["missing"] = tuple(dict.fromkeys([*earlier.missing, *self.missing]))
        return type(self)(**(vars(earlier) | answers))

    def to_meta(self) -> dict[str, Any]:
        return {
            "encoding": self.encoding,
            "separator": self.separator,
            "header": self.header,
            "columns": list(self.columns),
            "decimal": dict(self.decimal),
            "dates": dict(self.dates),
            "missing": list(self.missing),
            "id": self.id,
            "text_column": self.text_column,
            "unit": self.unit,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(
            encoding=meta["encoding"],
            separator=meta["separator"],
            header=meta["header"],
            columns=tuple(meta["columns"]),
            decimal=meta["decimal"],
            dates=meta["dates"],
            missing=tuple(meta["missing"]),
            id=meta["id"],
            text_column=meta["text_column"],
            unit=meta.get("unit", RAW_LINE),
        )


class ReadingOptions(TypedDict, total=False):
    """The options of `open_data`, which every function that reads an input takes too."""

    encoding: str | None
    decimal: str | None
    dates: str | None
    header: bool | None
    separator: str | None
    missing: Sequence[str] | None
    skip_broken: bool | None
    unit: str | None


@dataclass(frozen=True)
class Reading:
    """The user's answers. None leaves a question to the input, and then to `settled`."""

    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    separator: str | None = None
    missing: Sequence[str] | None = None
    skip_broken: bool | None = None
    id: str | None = None
    text_column: str | None = None
    unit: str | None = None
    settled: Settled = field(default_factory=Settled)

    def __post_init__(self) -> None:
        require_choice("decimal", self.decimal or ".", [".", ","])
        require_choice("dates", self.dates or "dmy", ["dmy", "mdy", "ymd"])
        require_choice("unit", self.unit or "line", UNITS)
        mark = SEPARATOR_NAMES.get(self.separator or "", self.separator or "")
        if len(mark) > 1 or mark in ('"', "\n", "\r"):
            raise OptionError(
                f"{option('separator')} must be one character, or tab, space or none; "
                f"not {self.separator!r}."
            )

    def missing_marks(self) -> tuple[str, ...]:
        """The user's own spellings of a missing cell, now and at the fit."""
        own = [self.missing] if isinstance(self.missing, str | Real) else self.missing or []
        return tuple(dict.fromkeys([*self.settled.missing, *map(str, own)]))

    def known_unit(self) -> str | None:
        return self.unit or self.settled.unit

    def given(self) -> dict[str, Any]:
        answers = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "settled"}
        return {name: answer for name, answer in answers.items() if answer is not None}

    def after(self, settled: Settled) -> Self:
        """For input that follows another: a model's, an index's or a classifier's.

        What was settled before this call was nearer to the input, and comes first.
        """
        return replace(self, settled=self.settled.over(settled))

    def over(self, earlier: "Reading") -> Self:
        """With the answers that an input was opened with, where these leave a question open."""
        return replace(self, **(earlier.given() | self.given()))
