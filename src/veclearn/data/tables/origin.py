"""One file or frame of a table, and what reading it has shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from veclearn.data.reading import Reading
from veclearn.errors import listed


@dataclass
class Origin:
    name: str
    reading: Reading
    remarks: list[str]  # the table's own list
    unit: str = "row"  # what the places of its rows count
    encoding: str | None = None  # unless it is UTF-8
    separator: str | None = None  # "" for a file of one column; None if it is not such a file
    quote: str = '"'
    has_header: bool = True
    has_texts: bool = False  # whether it is read for a column of them
    # For each question of spelling, each column's answer.
    answers: dict[str, dict[str, str]] = field(default_factory=lambda: {"decimal": {}, "dates": {}})

    def remark(self, text: str) -> None:
        """Once, however often the file is read."""
        if (line := f"{self.name}: {text}") not in self.remarks:
            self.remarks.append(line)

    def at(self, places: Sequence[int]) -> str:
        return f"{self.unit}{'s' * (len(places) > 1)} {listed(places, 5)}"

    def skipped(self, what: str, places: Sequence[int], text: str = "") -> None:
        if places:
            self.remark(f"skipped {what}, {self.at(places)}{f': {text[:60]!r}' if text else ''}.")

    def note_encoding(self, encoding: str) -> None:
        self.encoding = encoding
        self.remark(f"read as {encoding}; --encoding overrides this.")
