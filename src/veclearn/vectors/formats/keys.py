"""From the keys in a file to words."""

from collections.abc import Sequence

from veclearn.errors import listed
from veclearn.paths import PathLike


def is_utf8(key: bytes) -> bool:
    return key.decode("utf-8", "ignore").encode() == key


def decoded(keys: Sequence[bytes], path: PathLike) -> tuple[list[str], list[str]]:
    """The words, and any remarks. Escapes keep apart the keys that were cut inside a character."""
    words = [key.decode("utf-8", "backslashreplace") for key in keys]
    damaged = [w for w, key in zip(words, keys, strict=True) if "\\" in w and not is_utf8(key)]
    if not damaged:
        return words, []
    return words, [
        f"{path}: {len(damaged):,} key(s) are damaged or not UTF-8, and are spelled with "
        f"escapes: {shown(damaged)}."
    ]


def shown(words: Sequence[str]) -> str:
    """A few words for a message, without anything that a terminal would obey."""
    return listed([f"'{w[:40]}'" if w.isprintable() else repr(w[:40]) for w in words], 3)
