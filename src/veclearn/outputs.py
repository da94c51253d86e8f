"""The one rule for overwriting: only our own earlier output is replaced.

Anything else needs `overwrite`, except a table, array, page, picture or export that the user named
as the output and that holds no one's labels. An input is never replaced.
"""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from veclearn import atomic, store
from veclearn.data import files, suffixes
from veclearn.data.write import require_suffix
from veclearn.errors import InputError, OutputError
from veclearn.paths import PathLike, identity, is_path, split_member, suffix

if TYPE_CHECKING:
    import polars as pl

_WITHOUT_LABELS = (*suffixes.ARRAYS, *suffixes.IMAGES, *suffixes.FIGURES, ".html")
_EXPORTS = (".onnx", ".bin", ".vec")
# The columns of our own tables that no one fills in.
_COMPUTED = re.compile(r"(?i)item|code_\d+|cluster|rank|score|outlier|columns")
_OF_A_SHEET = re.compile(r"(?i)\s*(item|row|number|.*label.*)\s*")


class Outputs:
    """What one command may write. Each method refuses at once, before the work is done."""

    def __init__(self, inputs: Iterable[object] = (), overwrite: bool = False) -> None:
        """`inputs` are files and folders; whatever else is among them is passed over."""
        self._inputs = [split_member(path)[0] for path in inputs if is_path(path)]
        self._overwrite = overwrite

    def model(self, path: PathLike) -> None:
        others = (None, store.INDEX, store.CLASSIFIER)
        if self._is_taken(path) and not self._overwrite and store.kind_of(path) in others:
            raise _refusal(path, "is not a veclearn model")

    def of_kind(self, path: PathLike, kind: str) -> None:
        """An index or a classifier, which replaces only its like."""
        if self._is_taken(path) and not self._overwrite and store.kind_of(path) != kind:
            raise _refusal(path, f"is not a veclearn {kind}")

    def checkpoint(self, path: PathLike) -> None:
        if self._is_taken(path) and store.kind_of(path) != store.CHECKPOINT:
            raise OutputError(
                f"{path} is where the checkpoint would go, and is something else. "
                "Move it, or choose another output name."
            )

    def file(self, path: PathLike, allowed: Collection[str] | None = None) -> None:
        """A table, array, page, picture or export, whose name ends in one of `allowed`."""
        taken = self._is_taken(path)
        if allowed is not None:
            require_suffix(path, allowed)
        if not taken or self._overwrite or atomic.is_as_we_wrote_it(path):
            return
        ending = suffix(atomic.resolved(path))
        if ending in _WITHOUT_LABELS or ending in _EXPORTS or files.starts_like_vectors(path):
            return
        if ending not in suffixes.TABLES:
            raise _refusal(path, "is not an earlier output")
        if _may_hold_labels(path):
            raise _refusal(path, "may hold someone's labels or notes, which would be lost")

    @contextmanager
    def folder(self, path: PathLike, names: Iterable[PathLike]) -> Iterator[Path]:
        """A draft folder to write these files to. They move to `path` if the block succeeds."""
        target = atomic.resolved(path)
        if target.exists() and not target.is_dir():
            raise OutputError(f"{path} is a file, and the result is several. Name a folder.")
        originals = []
        for file in (Path(path, name) for name in names):
            if not os.path.lexists(file):
                continue
            if file.is_dir():
                raise OutputError(f"{file} is a folder. Choose another output folder.")
            self._refuse_input(file)
            if file.is_symlink() or not atomic.is_as_we_wrote_it(file):
                originals.append(file)
        if originals and not self._overwrite:
            raise _refusal(originals[0], "is not an earlier output, and may be an original")
        with atomic.replacing_files(path) as draft:
            yield draft
        for file in originals:
            os.utime(file)  # what took an original's place is the only copy, and no mere output

    def contact_sheet(self, table: PathLike) -> Path:
        """The name for a picture that goes with a table. No one chose it, so it gives way."""
        first = Path(table).with_suffix(".png")
        others = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
        return next(
            path
            for path in itertools.chain([first], others)
            if not os.path.lexists(path) or files.our_figure(path) == files.CONTACT_SHEET
        )

    def _is_taken(self, path: PathLike) -> bool:
        """Whether a file that can be written has anything in it."""
        atomic.require_writable(path)
        if not os.path.exists(path):
            return False
        self._refuse_input(path)
        return os.path.getsize(path) > 0

    def _refuse_input(self, path: PathLike) -> None:
        if not os.path.exists(path):
            return
        is_named = identity(path) in self._named_files
        # No reader takes a model in a folder for data.
        if is_named or (not store.kind_of(path) and identity(path) in self._files_in_folders):
            raise OutputError(f"{path} is one of the inputs. Choose another output name.")

    @cached_property
    def _named_files(self) -> set[tuple[int, int]]:
        return {identity(path) for path in self._inputs if os.path.exists(path)}

    @cached_property
    def _files_in_folders(self) -> set[tuple[int, int]]:
        folders = filter(os.path.isdir, self._inputs)
        return {identity(file) for folder in folders for file in files.visible_files(folder)}


def _refusal(path: PathLike, cause: str) -> OutputError:
    return OutputError(f"{path} {cause}. Choose another output name, or pass --overwrite.")


def _may_hold_labels(path: PathLike) -> bool:
    """People rename and add columns, so anything that we do not compute counts in a sheet.

    In any other table, labels show as a column of words that repeat or leave gaps.
    """
    from veclearn.data.open import open_table
    from veclearn.data.reading import Reading

    try:
        table = open_table(path, Reading(header=True))
        typed = [name for name in table.names if not _COMPUTED.fullmatch(name)]
        is_sheet = any(_OF_A_SHEET.fullmatch(name) for name in table.names)
        if not typed:
            return False
        columns = (cells[name] for cells in table for name in typed)
        return any(_is_filled_in(column, is_sheet) for column in columns)
    except InputError:  # a note below the rows may be what makes it unreadable
        return _has_rows(path)


def _is_filled_in(column: "pl.Series", is_sheet: bool) -> bool:
    from veclearn.data.tables import values

    filled = values.present(values.as_text(column), values.EMPTY).drop_nulls()
    if is_sheet or not len(filled):
        return len(filled) > 0
    words = values.numbers(filled, ".").fill_null(values.numbers(filled, ",")).null_count()
    if words:
        return filled.n_unique() < len(column)
    return len(filled) < len(column) / 2  # numbers as labels: most cells are still empty


def _has_rows(path: PathLike) -> bool:
    with open(path, "rb") as file:
        lines: Iterator[bytes] = (line for line in file if line.strip())
        return len(list(itertools.islice(lines, 2))) == 2
