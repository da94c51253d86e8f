"""Whole files as items."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from more_itertools import constrained_batches

from veclearn.data import suffixes
from veclearn.data.reading import Reading, Settled
from veclearn.data.text.folders import files_in, is_document
from veclearn.data.text.formats import lacking_library
from veclearn.data.text.reader import TextReader, extra_needed
from veclearn.data.text.source import CHARACTERS_AT_ONCE, Batch, Texts
from veclearn.errors import InputError, listed
from veclearn.paths import PathLike, item_name, suffix

if TYPE_CHECKING:
    import polars as pl

DETAILS = ("folder", "text")
SHOWN_CHARACTERS = 300
_FILES_AT_ONCE = 256  # so that progress is reported among scans too, which have no characters
_FEW = 10  # so few text files may well hold an item on each line


class Documents(Texts):
    """Each file is an item, named by its path in its folder. One without text is an empty item."""

    are_files = True

    def __init__(self, paths: Sequence[PathLike], reading: Reading) -> None:
        super().__init__(listed(paths, 3), reading)
        self.paths = paths
        self._named = [pair for path in paths for pair in self._named_files(Path(path))]
        self.files = [file for _, file in self._named]
        if not self.files:
            advice = "Give text, Markdown, HTML, PDF or .docx files."
            raise InputError(" ".join([f"{self.name} holds no documents.", *self.remarks, advice]))
        if unread := lacking_library(self.files):
            raise extra_needed(unread)
        is_plain = not any(suffix(file) in suffixes.FORMATTED for file in self.files)
        if reading.unit is None and is_plain and len(self.files) < _FEW:
            self.remarks.append(
                f"Read {self.name} as {len(self.files)} whole document(s); "
                "--unit line makes each line an item."
            )
        self._reader = TextReader(self.remarks, len(self.files) > 1)
        self.known: dict[PathLike, str] = {}  # the texts of files that need not be read again

    def _named_files(self, path: Path) -> list[tuple[str, Path]]:
        is_alone = len(self.paths) == 1
        if not path.is_dir():
            return [(item_name(Path(path.name) if is_alone else path), path)]
        found, remarks = files_in(path, is_document)
        self.remarks += remarks
        return [(item_name(file.relative_to(path) if is_alone else file), file) for file in found]

    def _named_texts(self) -> Iterator[tuple[str, str]]:
        return ((name, text) for name, _, text in self._read_files())

    def _read_files(self) -> Iterator[tuple[str, Path, str]]:
        broken: dict[PathLike, InputError] = {}
        for name, file in self._named:
            try:
                text = self.known.get(file)
                yield name, file, text or self._reader.whole(file, self.reading)
            except InputError as error:
                if not self.reading.skip_broken:
                    raise
                broken[file] = error
        self._reader.account(self.files, broken)

    def __iter__(self) -> Iterator[str]:
        return (text for _, text in self._named_texts())

    def batches(self) -> Iterator[Batch]:
        import polars as pl

        for batch in constrained_batches(
            self._named_texts(),
            CHARACTERS_AT_ONCE,
            _FILES_AT_ONCE,
            get_len=lambda pair: len(pair[1]),
            strict=False,
        ):
            names, texts = zip(*batch, strict=True)
            yield texts, pl.Series(names)

    def streams(self) -> Iterator[Iterator[str]]:
        """Each document as one line, so that a word's window runs on where the text is wrapped."""
        return (iter([text.replace("\n", " ")]) for text in self)

    def hold(self) -> None:
        """The reader keeps what it has read."""

    def settled(self) -> Settled:
        """Files in several encodings say nothing of the next one's."""
        found = self._reader.encodings
        encoding = self.reading.encoding or (found[0] if len(found) == 1 else None)
        return Settled(encoding=encoding, unit="file")

    def items(self) -> pl.Series:
        import polars as pl

        return pl.Series([name for name, _ in self._named_texts()])

    def details(self) -> pl.DataFrame:
        return document_details(self._named_texts())

    def detail_names(self) -> list[str]:
        return list(DETAILS)

    def item_files(self) -> list[Path]:
        return [file for _, file, _ in self._read_files()]


def document_details(named_texts: Iterable[tuple[str, str]]) -> pl.DataFrame:
    import polars as pl

    rows = [(name.rpartition("/")[0] or None, _start(text)) for name, text in named_texts]
    return pl.DataFrame(rows, dict.fromkeys(DETAILS, pl.String), orient="row")


def _start(text: str) -> str:
    """A document's first words on one line, which fit a cell of a sheet."""
    words = " ".join(text.split(maxsplit=SHOWN_CHARACTERS)[:SHOWN_CHARACTERS])
    return words if len(words) <= SHOWN_CHARACTERS else f"{words[: SHOWN_CHARACTERS - 1]}…"
