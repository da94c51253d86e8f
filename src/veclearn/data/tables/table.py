"""Tables from files and data frames, as a source of `Cells`."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl
from more_itertools import consume, peekable

from veclearn.data import suffixes
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import SAMPLED_ROWS, Source, find_column, match_column
from veclearn.data.tables import readers, values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.origin import Origin
from veclearn.errors import AmbiguousError, InputError, listed
from veclearn.paths import PathLike, split_member, suffix

_SMALL = 2**22  # bytes of a file whose cells are kept, since parsing it again would cost more
_KEPT = 2**26  # bytes of the cells of a larger one, which are kept if they prove to be no more


class Part:
    """One file or frame of a table."""

    def __init__(
        self,
        origin: Origin,
        read: Callable[[Origin], Iterator[Cells]],
        keep: bool,
        once: bool = False,
    ) -> None:
        self.origin, self._read, self._keep, self._once = origin, read, keep, once
        self._kept: list[Cells] | None = None

    @classmethod
    def of_file(cls, named: PathLike, reading: Reading, remarks: list[str]) -> Self:
        path = split_member(named)[0]
        is_file = os.path.isfile(path)
        once = not is_file and not os.path.isdir(path)  # a pipe
        is_whole = suffix(path) in suffixes.SPREADSHEETS  # as they are read at once anyway
        keep = once or is_whole or (is_file and os.path.getsize(path) <= _SMALL)
        return cls(
            Origin(str(path), reading, remarks), partial(readers.read_file, named), keep, once
        )

    def reread(self, reading: Reading) -> "Part":
        if self._once and self._kept is not None:
            return self
        origin = Origin(self.origin.name, reading, self.origin.remarks)
        return Part(origin, self._read, self._keep, self._once)

    def _chunks(self) -> Iterator[Cells]:
        marks = self.origin.reading.missing_marks()
        kept, size = [], 0
        for cells in self._read(self.origin):
            if len(cells.frame):
                cells = cells.emptied(marks) if marks else cells
                kept.append(cells)
                size += cells.size()
                if size > _KEPT and not self._keep:
                    kept.clear()
                yield cells
        if size <= _KEPT or self._keep:
            self._kept = kept

    def __iter__(self) -> Iterator[Cells]:
        if self._keep and self._kept is None:
            consume(self._chunks())
        return self._chunks() if self._kept is None else iter(self._kept)


class Table(Source):
    """One or more files, or a frame. Later files take the first one's column names."""

    noun = "a table"
    has_columns = True
    frame: Any = None  # as the user gave it
    frame_library: str | None = None
    _begun: Iterator[Cells] | None = None  # the pass that gave `first`, which the next takes up

    def __init__(
        self, name: str, parts: list[Part], reading: Reading, files: Sequence[PathLike] = ()
    ) -> None:
        super().__init__(name, reading, files)
        self.parts, self.remarks = parts, parts[0].origin.remarks

    @classmethod
    def from_files(cls, paths: Sequence[PathLike], reading: Reading) -> Self:
        remarks: list[str] = []
        parts = [Part.of_file(path, reading, remarks) for path in paths]
        return cls(listed(paths, 3), parts, reading, paths)

    @classmethod
    def from_frame(cls, frame: Any, reading: Reading, name: str = "The data frame") -> Self:
        import narwhals

        if narwhals.dependencies.is_pandas_like_dataframe(frame):
            library, cells = "pandas", readers.from_pandas(frame)
        elif isinstance(frame, pl.LazyFrame):
            library, cells = "polars", frame.collect()
        else:
            library, cells = "polars", narwhals.from_native(frame).to_polars()
        part = Part(Origin(name, reading, []), partial(readers.read_frame, cells), keep=True)
        table = cls(name, [part], reading)
        table.frame, table.frame_library = frame, library
        return table

    def reread(self, reading: Reading) -> Self:
        reading = reading.over(self.reading)
        if reading == self.reading:
            return self
        other = copy.copy(self)
        other.reading, other.parts = reading, [part.reread(reading) for part in self.parts]
        for found in ("first", "names", "_id_index", "_begun"):
            vars(other).pop(found, None)
        return other

    def settled(self) -> Settled:
        origin = self.first.origin
        answers: dict[str, dict[str, str]] = {"decimal": {}, "dates": {}}
        for part in reversed(self.parts):
            for question, by_column in part.origin.answers.items():
                answers[question] |= by_column
        return Settled(
            encoding=self.reading.encoding or origin.encoding,
            separator=origin.separator,
            header=origin.has_header,
            columns=tuple(self.names),
            decimal=answers["decimal"],
            dates=answers["dates"],
            missing=self.reading.missing_marks(),
            id=self.id_column if self._id_index is None else self._id_index.name,
        )

    @cached_property
    def first(self) -> Cells:
        self._begun = chunks = peekable(self.parts[0])
        found = chunks.peek(None)
        if found is None:
            causes = " ".join([f"{self.name} has no rows of data.", *self.remarks])
            raise InputError(f"{causes} Give a table with some.")
        return found

    @cached_property
    def names(self) -> list[str]:
        """Of the columns."""
        return self.first.frame.columns

    @property
    def is_numeric_frame(self) -> bool:
        return self.frame is not None and all(t.is_numeric() for t in self.first.frame.dtypes)

    def pandas_index(self) -> Any:
        return self.frame.index if self.frame_library == "pandas" else None

    def __iter__(self) -> Iterator[Cells]:
        names = self.names
        begun, self._begun = self._begun, None
        yield from self.parts[0] if begun is None else begun
        for cells in (cells for part in self.parts[1:] for cells in part):
            own = cells.frame.columns
            if own == names:
                yield cells
                continue
            if extra := len(own) > len(names) and [n for n in own if not match_column(n, names)]:
                cells.origin.remark(f"skipped {listed(extra, 8)}, which the first file lacks.")
            yield cells.renamed({find_column(n, own, cells.origin.name): n for n in names})

    @cached_property
    def _id_index(self) -> pl.Series | None:
        """A pandas frame's index, if it has the id's name and no column has."""
        id = self.reading.id or self.reading.settled.id
        if self.frame_library != "pandas" or not id or match_column(str(id), self.names):
            return None
        if not match_column(str(id), [name := str(self.frame.index.name)]):
            return None
        return readers.from_index(self.frame.index).alias(name)

    @property
    def id_column(self) -> str | None:
        """The column that names the items: the user's, or else the model's if the table has it."""
        if self._id_index is not None:
            return None
        if self.reading.id is not None:
            return find_column(str(self.reading.id), self.names, self.name)
        before, columns = self.reading.settled.id, self.reading.settled.columns
        if before and not self.first.origin.has_header and len(columns) == len(self.names):
            return self.names[columns.index(before)]
        return before and match_column(before, self.names)

    def _naming_column(self) -> str | None:
        """Says so if the model's is absent, since row numbers could be taken for its ids."""
        id, fitted = self.id_column, self.reading.settled.id
        if fitted and not id:
            self.first.origin.remark(f"there is no column {fitted!r}, so rows are numbered from 0.")
        return id

    def items_of(self, cells: Cells) -> pl.Series | None:
        if (index := self._id_index) is not None:
            return index.gather(cells.places)
        id = self._naming_column()
        return values.as_text(cells[id]) if id else None

    def items(self) -> pl.Series | None:
        if self._id_index is not None:
            return self._id_index
        id = self._naming_column()
        return self.column(id) if id else None

    def count(self) -> int:
        return sum(len(cells.frame) for cells in self)

    def details(self) -> pl.DataFrame:
        return pl.concat([shown_cells(cells.frame) for cells in self], how="diagonal_relaxed")

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        """Without holding the other rows."""
        if rows.max(initial=0) < len(self.first.frame):
            return shown_cells(self.first.frame[rows])
        wanted, parts, start = np.unique(rows), [], 0
        for cells in self:
            stop = start + len(cells.frame)
            parts.append(
                shown_cells(cells.frame[wanted[(start <= wanted) & (wanted < stop)] - start])
            )
            if (start := stop) > wanted[-1]:
                break
        return pl.concat(parts, how="diagonal_relaxed")[np.searchsorted(wanted, rows)]

    def first_details(self) -> pl.DataFrame:
        return shown_cells(self.first.frame.head(SAMPLED_ROWS))

    def detail_names(self) -> list[str]:
        return self.names

    def column(self, name: str) -> pl.Series:
        name = find_column(name, self.names, self.name)
        return pl.concat([values.as_text(cells[name]) for cells in self])

    def numbers(self, name: str) -> np.ndarray | None:
        name = find_column(name, self.names, self.name)
        if self.first[name].dtype == pl.Categorical:
            return None
        try:
            return np.concatenate([cells.numbers(name) for cells in self])
        except AmbiguousError:
            raise
        except InputError:
            return None

    def native(self) -> Any:
        if self.frame is not None:
            return self.frame
        columns = {name: (self.numbers(name), self.column(name)) for name in self.names}
        return pl.DataFrame(
            {n: text if found is None else found for n, (found, text) in columns.items()}
        )


def shown_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """With text for the cells that not every format can hold."""
    odd = (
        c for c in frame if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Duration, pl.Object)
    )
    return frame.with_columns(*map(values.as_text, odd))
