"""The text of files of any kind, with an account of those that gave none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from veclearn.data import files, suffixes
from veclearn.data.reading import Reading, Settled
from veclearn.data.spill import Spill, Spilled
from veclearn.data.text import formats
from veclearn.data.text.folders import NAMED
from veclearn.errors import InputError, MissingExtraError, listed, missing_extra, option
from veclearn.paths import PathLike, suffix


class TextReader:
    """Copies of a source share one. It keeps whole texts on disk, so each file is parsed once."""

    def __init__(self, remarks: list[str], has_several: bool) -> None:
        self._remarks, self._has_several = remarks, has_several
        self.encodings: list[str] = []  # those of plain text that are not UTF-8
        self._kept: dict[tuple[PathLike, str | None], Spilled | InputError] = {}
        self._empty: list[PathLike] = []
        self._mostly_scanned: list[PathLike] = []

    @cached_property
    def _spill(self) -> Spill:
        return Spill()

    def blocks(self, path: PathLike, reading: Reading) -> Iterator[str]:
        """A file as plain text, a block at a time."""
        return files.read_text(path, reading, partial(self._note_encoding, path))

    def whole(self, path: PathLike, reading: Reading) -> str:
        key = (path, reading.encoding)
        if key not in self._kept:
            try:
                text = files.well_formed(self._parse(path, reading))
            except InputError as error:
                self._kept[key] = InputError(str(error))  # as a traceback holds the file's bytes
            else:
                self._kept[key] = self._spill.append(np.frombuffer(text.encode(), np.uint8))
                if not text.strip():
                    self._empty.append(path)
        kept = self._kept[key]
        if isinstance(kept, InputError):
            raise InputError(
                f"{str(kept).removesuffix('.')}, or leave it out with {option('skip_broken')}."
            )
        return kept.read().tobytes().decode()

    def _parse(self, path: PathLike, reading: Reading) -> str:
        ending = suffix(path)
        if ending == ".pdf":
            pages = formats.pdf_pages(path)
            with_text = [page for page in pages if page]
            if 0 < len(with_text) < len(pages) / 2:
                self._mostly_scanned.append(path)
            return "\n\n".join(with_text)
        if ending == ".docx":
            return formats.docx_text(path)
        if ending in suffixes.HTML:
            # A page declares its own encoding, which that of a model's files must not overrule.
            markup = "".join(files.read_text(path, replace(reading, settled=Settled())))
            return formats.html_text(markup, path)
        return "".join(self.blocks(path, reading))

    def account(self, paths: Sequence[PathLike], broken: dict[PathLike, InputError]) -> None:
        """After a pass over all the files, name those that gave less than they should."""
        if broken and len(broken) == len(paths):
            cause = str(next(iter(broken.values()))).rpartition(". ")[0]
            raise InputError(f"{cause}. No text is left without it, so replace it.")
        scans = "A scan needs text recognition (OCR) first."
        has_scans = any(suffix(path) in (".pdf", ".docx") for path in self._empty)
        self._name("Skipped {} broken file(s)", broken)
        self._name("Found no text in {} file(s)", self._empty, scans if has_scans else "")
        self._name("Found no text on most pages of {} file(s)", self._mostly_scanned, scans)

    def _name(self, what: str, paths: Iterable[PathLike], remedy: str = "") -> None:
        names = list(dict.fromkeys(paths))
        remark = f"{what.format(f'{len(names):,}')}: {listed(names, NAMED)}. {remedy}".strip()
        if names and remark not in self._remarks:
            self._remarks.append(remark)

    def _note_encoding(self, path: PathLike, encoding: str) -> None:
        if encoding not in self.encodings:
            self.encodings.append(encoding)
            others = ", and any others like it," if self._has_several else ""
            self._remarks.append(f"Read {path}{others} as {encoding}; --encoding overrides this.")


def extra_needed(paths: Sequence[PathLike], verb: str = "Cannot read") -> MissingExtraError:
    need = f"{verb} {len(paths):,} PDF or Word file(s): {listed(paths, 3)}"
    return missing_extra(need, "documents")
