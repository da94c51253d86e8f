"""What counts as text: files, folders, strings and token lists."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from veclearn.atomic import PathLike
from veclearn.data import files
from veclearn.errors import InputError

Text = str | list[str]


def paths_in(source: Any) -> list[PathLike] | None:
    """The paths that `source` names: a string alone is one, but strings in a list are texts."""
    if files.is_path(source):
        return [source]
    listed = isinstance(source, list | tuple) and len(source) > 0
    return list(source) if listed and all(isinstance(p, os.PathLike) for p in source) else None


def describe(source: Any) -> str:
    paths = paths_in(source)
    return ", ".join(map(str, paths[:3])) if paths else "The text"


def text_files(paths: Iterable[PathLike], note: Callable[[str], None]) -> list[PathLike]:
    """The files to read, in order. A folder stands for its visible text files."""
    found: list[PathLike] = []
    for path in paths:
        if os.path.isdir(path):
            binary = {file: files.is_binary(file) for file in files.visible_files(path)}
            found += [file for file in binary if not binary[file]]
            if skipped := [file for file in binary if binary[file]]:
                note(
                    f"Skipped {len(skipped):,} binary file(s) in {path}, such as {skipped[0].name}."
                )
        elif str(path) == "-" or os.path.exists(path):
            found.append(path)
        else:
            hint = " Texts go in a list." if " " in str(path) and not isinstance(path, Path) else ""
            raise InputError(
                f"Cannot read {str(path)[:200]}: no such file or folder. Check the path.{hint}"
            )
    return found


def each_file(
    paths: Iterable[PathLike], encoding: str | None, note: Callable[[str], None]
) -> Iterator[Iterator[str]]:
    """Each text file's blocks. A guessed encoding is noted once, however many files have it."""
    noted: set[str] = set()

    def guessed(path: PathLike, name: str) -> None:
        if name not in noted:
            like = ", and any others like it," * (len(found) > 1)
            note(f"Read {path}{like} as {name}; --encoding overrides this.")
            noted.add(name)

    for path in (found := text_files(paths, note)):
        yield files.read_text(path, encoding, partial(guessed, path))


def line_names(source: Any, encoding: str | None) -> list[str] | None:
    """For a folder, each line's file inside it and its number there, as in `2001/june.txt:3`."""
    paths = paths_in(source) or []
    if len(paths) != 1 or not os.path.isdir(paths[0]):
        return None
    names: list[str] = []
    for path in text_files(paths, lambda _: None):
        file = files.item_name(Path(path).relative_to(paths[0]))
        names += [f"{file}:{n}" for n, _ in enumerate(files.read_lines(path, encoding), 1)]
    return names


def each_text(source: Any, encoding: str | None = None) -> Iterator[Text]:
    """Every text of `source`, in order: a line of a file, a string, or a list of tokens."""
    if paths := paths_in(source):
        for path in text_files(paths, lambda _: None):
            yield from files.read_lines(path, encoding)
        return
    if getattr(source, "ndim", 1) == 2 or hasattr(source, "columns"):
        source = _only_column(source)
    if not isinstance(source, Iterable):
        raise InputError(f"Expected a path, texts or token lists, not {type(source).__name__}.")
    for number, item in enumerate(source):
        if isinstance(item, str):
            yield item
        elif isinstance(item, os.PathLike):
            yield from each_text(item, encoding)
        elif isinstance(item, Iterable) and not isinstance(item, bytes):
            tokens = list(item)
            if odd := [kind for kind in set(map(type, tokens)) if not issubclass(kind, str)]:
                raise InputError(
                    f"Text {number} has a token of type {odd[0].__name__}. Tokens must be strings."
                )
            yield tokens
        elif item is None or str(item) in ("nan", "<NA>"):
            yield ""
        else:
            raise InputError(f"Text {number} is {item!r:.60}. Give a string or a list of tokens.")


def _only_column(table: Any) -> Any:
    import numpy as np

    if table.shape[1] == 1:
        return np.asarray(table)[:, 0]
    if hasattr(table, "columns"):
        raise InputError(
            f"The table has {table.shape[1]} columns. Pass the one that holds the texts."
        )
    return table
