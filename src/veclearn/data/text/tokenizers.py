"""The rules that cut text into words."""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

Tokenizer = Callable[[str], list[str]]
SPACES = " \t\n\r\v\f\0"
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_TOKEN = re.compile(f"[^{SPACES}]+")
# Soft hyphens, joiners and direction marks sit inside words; a trade mark sign would become "tm".
_INVISIBLE = re.compile("[\xad\u200c-\u200f\u2060\ufeff\u2122]")


@functools.cache
def _word_pattern() -> Any:
    import regex

    return regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\x00")


def marked_words(text: str, lower: bool = True) -> list[str]:
    """As `words`, with each NUL kept as a token, so that many texts can be cut in one call."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return list(_word_pattern().findall(text.lower() if lower else text))


def words(text: str, lower: bool = True) -> list[str]:
    """Runs of letters and digits with their combining marks, in NFKC form and lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower() if lower else text)
    return marked_words(text.replace("\0", " "), lower)


def whitespace(text: str) -> list[str]:
    """Tokens as they are written, between ASCII spaces."""
    return _TOKEN.findall(text)


TOKENIZERS: dict[str, Tokenizer] = {"words": words, "whitespace": whitespace}
