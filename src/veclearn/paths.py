"""Paths as users give them."""

import os
from pathlib import Path
from typing import TypeGuard

PathLike = str | os.PathLike[str]
_PACKINGS = (".gz", ".bz2", ".xz", ".zst", ".zip")


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def suffix(path: PathLike) -> str:
    """The ending that tells a file's type, in lower case and behind any compression."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _PACKINGS else name).suffix


def split_member(path: PathLike) -> tuple[PathLike, str | None]:
    """`data.npz:x_test` and `book.xlsx:Sheet2` name a part of a file."""
    file, _, member = str(path).rpartition(":")
    return (file, member) if not os.path.exists(path) and os.path.isfile(file) else (path, None)


def item_name(path: Path) -> str:
    """A path as results show it: with forward slashes, and as valid text whatever its bytes."""
    return os.fsencode(path.as_posix()).decode("utf-8", "replace")


def identity(path: PathLike) -> tuple[int, int]:
    """The same for every name of a file, and for every link to it."""
    found = os.stat(path)
    return found.st_dev, found.st_ino
