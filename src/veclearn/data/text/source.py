"""Texts as a source: lines of files and folders, strings and token lists."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from more_itertools import constrained_batches, consume

from veclearn.data import suffixes
from veclearn.data.files import well_formed, whole_lines
from veclearn.data.reading import RAW_LINE, Reading, Settled
from veclearn.data.source import Source
from veclearn.data.text import folders
from veclearn.data.text.formats import lacking_library
from veclearn.data.text.reader import TextReader, extra_needed
from veclearn.errors import InputError, listed
from veclearn.paths import PathLike, item_name, suffix

if TYPE_CHECKING:
    import polars as pl

Text = str | list[str]
Batch = tuple[Sequence[Text], "pl.Series | None"]  # with their names, if they have any
Lines = str | bytes  # that each have their end, as one string or its UTF-8
Block = tuple[Lines | Sequence[Text], "pl.Series | None"]
CHARACTERS_AT_ONCE = 2**20


def as_string(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(text)


def decoded(lines: Lines) -> str:
    return lines if isinstance(lines, str) else lines.decode()


def as_batch(block: Block) -> Batch:
    texts, items = block
    return decoded(texts).split("\n")[:-1] if isinstance(texts, Lines) else texts, items


def batched(texts: Iterable[Text]) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for text in texts:
        size += len(text) + 1
        if size > CHARACTERS_AT_ONCE and batch:
            yield batch
            batch, size = [], len(text) + 1
        batch.append(text)
    if batch:
        yield batch


class Texts(Source):
    """A subclass fills in `_read`, or `batches` if it has them already."""

    noun = "text"
    _held: list[Batch] | None = None

    def _read(self) -> Iterator[Batch]:
        raise NotImplementedError

    def batches(self) -> Iterator[Batch]:
        return self._read() if self._held is None else iter(self._held)

    def blocks(self) -> Iterator[Block]:
        """The batches, without the work of splitting lines that were read together."""
        return self.batches()

    def __iter__(self) -> Iterator[Text]:
        return (text for texts, _ in self.batches() for text in texts)

    def streams(self) -> Iterator[Iterator[str]] | None:
        """Each file's text in blocks, if the texts are lines. That is faster than line by line."""
        return None

    def hold(self) -> None:
        if self._held is None:
            self._held = list(self.batches())

    def count(self) -> int:
        return sum(len(texts) for texts, _ in self.batches())

    def details(self) -> pl.DataFrame:
        import polars as pl

        shown = map(as_string, self)
        return pl.DataFrame({"text": list(map(well_formed, shown))}, {"text": pl.String})

    def detail_names(self) -> list[str]:
        return ["text"]

    def texts_of(self, rows: np.ndarray) -> list[str]:
        wanted = set(rows.tolist())
        found = {row: as_string(text) for row, text in enumerate(self) if row in wanted}
        return [well_formed(found[row]) for row in rows.tolist()]

    def only(self, rows: np.ndarray) -> Texts:
        """Some of the texts, in their order."""
        wanted = set(rows.tolist())
        some = TextList([text for row, text in enumerate(self) if row in wanted], Reading())
        some.name = self.name
        return some

    def native(self) -> list[Text]:
        return list(self)


class TextFiles(Texts):
    """Lines. A folder stands for its visible text files, and names a line `2001/june.txt:3`.

    The lines of a PDF, Word or HTML file are those of its readable text that are not blank.
    """

    def __init__(self, paths: Sequence[PathLike], reading: Reading) -> None:
        super().__init__(listed(paths, 3), reading)
        self.paths = paths
        self.unit = RAW_LINE if reading.known_unit() == RAW_LINE else "line"
        self.files = [file for path in paths for file in self._files_in(path)]
        self.folder = paths[0] if len(paths) == 1 and os.path.isdir(paths[0]) else None
        self._reader = TextReader(self.remarks, len(self.files) > 1)
        formatted = [file for file in self.files if self._is_formatted(file)]
        if unread := lacking_library(formatted):
            raise extra_needed(unread)
        if formatted and reading.unit is None:
            self.remarks.append(
                f"Read {len(formatted):,} PDF, Word or HTML file(s) line by line; "
                "--unit file makes each file an item."
            )

    def _is_formatted(self, path: PathLike) -> bool:
        if self.unit == RAW_LINE and suffix(path) in suffixes.HTML:
            return False
        return suffix(path) in suffixes.FORMATTED

    def _files_in(self, path: PathLike) -> Sequence[PathLike]:
        if not os.path.isdir(path):
            return [path]
        is_wanted = folders.is_text if self.unit == RAW_LINE else folders.has_lines
        found, remarks = folders.files_in(path, is_wanted)
        self.remarks += remarks
        if remarks and self.unit == RAW_LINE:
            self.remarks.append("This model reads a folder's PDF and Word files only with --unit.")
        # A stray PDF must not stop a folder of plain text from being read without the extra.
        unread = set(lacking_library(found))
        if unread and len(unread) < len(found):
            self.remarks.append(str(extra_needed([f for f in found if f in unread], "Skipped")))
            return [file for file in found if file not in unread]
        return found

    def streams(self) -> Iterator[Iterator[str]] | None:
        return (blocks for _, blocks in self._file_blocks()) if self._held is None else None

    def _file_blocks(self) -> Iterator[tuple[PathLike, Iterator[str]]]:
        broken: dict[PathLike, InputError] = {}
        for path in self.files:
            try:
                yield path, self._blocks_of(path)
            except InputError as error:
                if not self.reading.skip_broken:
                    raise
                broken[path] = error
        self._reader.account(self.files, broken)

    def _blocks_of(self, path: PathLike) -> Iterator[str]:
        if self._is_formatted(path):
            lines = self._reader.whole(path, self.reading).split("\n")
            return iter(["\n".join(line for line in lines if line.strip())])
        if self.reading.skip_broken and os.path.isfile(path):
            consume(self._reader.blocks(path, self.reading))  # a file is left out whole
        return self._reader.blocks(path, self.reading)

    def settled(self) -> Settled:
        encoding = self.reading.encoding or next(iter(self._reader.encodings), None)
        return Settled(encoding=encoding, unit=self.unit)

    def _read(self) -> Iterator[Batch]:
        return map(as_batch, self._line_blocks())

    def blocks(self) -> Iterator[Block]:
        return self._line_blocks() if self._held is None else self.batches()

    def _line_blocks(self) -> Iterator[Block]:
        pieces = (
            (path, lines)
            for path, blocks in self._file_blocks()
            for lines in whole_lines(blocks, CHARACTERS_AT_ONCE)
        )
        done: Counter[PathLike] = Counter()
        for group in constrained_batches(
            pieces, CHARACTERS_AT_ONCE, get_len=lambda piece: len(piece[1]), strict=False
        ):
            names = None if self.folder is None else _line_names(self.folder, group, done)
            yield "".join(lines for _, lines in group), names

    def items(self) -> pl.Series | None:
        if self.folder is None:
            return None
        import polars as pl

        return pl.concat([names for _, names in self.blocks() if names is not None])


def _line_names(
    folder: PathLike, pieces: Iterable[tuple[PathLike, str]], done: Counter[PathLike]
) -> pl.Series:
    """For pieces of files, of which `done` counts the lines that are named."""
    import polars as pl

    names = []
    for path, lines in pieces:
        file, first = item_name(Path(path).relative_to(folder)), done[path] + 1
        done[path] += lines.count("\n")
        names += [f"{file}:{number}" for number in range(first, done[path] + 1)]
    return pl.Series(names)


class TextList(Texts):
    """Strings or token lists, in any iterable. One that can be read only once needs `hold`."""

    def __init__(self, texts: Any, reading: Reading) -> None:
        super().__init__("The text", reading)
        if not isinstance(texts, Iterable):
            raise InputError(f"Expected a path, texts or token lists, not {type(texts).__name__}.")
        is_column = isinstance(texts, np.ndarray) and texts.shape[1:] == (1,)
        self._texts: Any = np.ravel(np.asarray(texts)) if is_column else texts

    def pandas_index(self) -> Any:
        from narwhals.dependencies import is_pandas_like_series

        return self._texts.index if is_pandas_like_series(self._texts) else None

    def _read(self) -> Iterator[Batch]:
        return ((texts, None) for texts in batched(self._checked()))

    def _checked(self) -> Iterator[Text]:
        for number, item in enumerate(self._texts):
            if isinstance(item, str):
                yield item
            elif isinstance(item, os.PathLike):
                if self.reading.known_unit() == "file":
                    raise InputError(
                        f"Text {number} is the path {item}. Give documents as a list of only Paths."
                    )
                yield from TextFiles([item], self.reading)
            elif isinstance(item, Iterable) and not isinstance(item, bytes):
                yield _tokens(list(item), number)
            elif item is None or str(item) in ("nan", "<NA>"):
                yield ""
            else:
                raise InputError(
                    f"Text {number} is {item!r:.60}. Give a string or a list of tokens."
                )


def _tokens(tokens: list[Any], number: int) -> list[str]:
    if odd := [kind for kind in set(map(type, tokens)) if not issubclass(kind, str)]:
        raise InputError(
            f"Text {number} has a token of type {odd[0].__name__}. Tokens must be strings."
        )
    return tokens
