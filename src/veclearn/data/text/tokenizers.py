"""The rules that cut text into words."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

Tokenizer = Callable[[str], list[str]]
SPACES = " \t\n\r\v\f\0"
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_TOKEN = re.compile(f"[^{SPACES}]+")
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
# The surnames of two characters.
_SURNAMES = "诸葛 司马 夏侯 欧阳 上官 公孙 太史 皇甫 司徒 东方 慕容 令狐 尉迟 宇文 长孙"
# Soft hyphens, joiners and direction marks sit inside words; a trade mark sign would become "tm".
_INVISIBLE = re.compile("[\xad\u200c-\u200f\u2060\ufeff\u2122]")


@functools.cache
def _word_pattern() -> Any:
    import regex

    return regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\x00")


def marked_words(text: str, lower: bool = True) -> list[str]:
    """As `words`, with each NUL kept as a token, so that many texts can be cut in one call."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    found: list[str] = _word_pattern().findall(text.lower() if lower else text)
    if not _UNSPACED.search(text):
        return found
    return [
        part for word in found for part in (_segmented(word) if _UNSPACED.search(word) else [word])
    ]


def _segmented(word: str) -> list[str]:
    """Chinese by jieba, kana by runs of one script, other unspaced ones by overlapping pairs."""
    parts = []
    for run in _scripts_pattern().finditer(word):
        if run["han"]:
            import rjieba

            # Its guessing of unknown words (hmm) glues names to what follows them.
            parts += [part for word in rjieba.cut(run[0], hmm=False) for part in _unglued(word)]
        elif clusters := run.captures("cluster"):
            parts += [a + b for a, b in itertools.pairwise(clusters)] or clusters
        else:
            parts.append(run[0])
    return parts


@functools.lru_cache(2**17)
def _unglued(word: str) -> tuple[str, ...]:
    """jieba's dictionary lists many a name with the verb or particle that often follows it."""
    import rjieba

    def is_name(text: str) -> bool:
        return [tag[:2] for _, tag in rjieba.tag(text, hmm=False)] == ["nr"]

    glued = len(word) == 3 and word[:2] not in _SURNAMES and is_name(word) and is_name(word[:2])
    return (
        (word[:2], word[2]) if glued and rjieba.tag(word[2], hmm=False)[0][1][0] != "n" else (word,)
    )


@functools.cache
def _scripts_pattern() -> Any:
    import regex

    kana = r"[\p{Hiragana}ー]+|[\p{Katakana}ー]+"
    others = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    return regex.compile(
        rf"(?<han>\p{{Han}}+)|{kana}|(?<cluster>[{others}]\p{{M}}*)+|(?!\p{{M}})[^\p{{Han}}\p{{Hiragana}}\p{{Katakana}}{others}]+"
    )


def words(text: str, lower: bool = True) -> list[str]:
    """Runs of letters and digits with their combining marks, in NFKC form and lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower() if lower else text)
    return marked_words(text.replace("\0", " "), lower)


def whitespace(text: str) -> list[str]:
    """Tokens as they are written, between ASCII spaces."""
    return _TOKEN.findall(text)


TOKENIZERS: dict[str, Tokenizer] = {"words": words, "whitespace": whitespace}
