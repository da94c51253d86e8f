"""The rules that cut text into words."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from veclearn.data.files import well_formed

Tokenizer = Callable[[str], list[str]]
SPACES = " \t\n\r\v\f\0"
# For a character class. Saved indexes depend on it.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ASCII_RUN = re.compile("[A-Za-z0-9]+")
_TOKEN = re.compile(f"[^{SPACES}]+")
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U000323af]"
)
# The surnames of two characters.
_SURNAMES = "诸葛 司马 夏侯 欧阳 上官 公孙 太史 皇甫 司徒 东方 慕容 令狐 尉迟 宇文 长孙"
# Soft hyphens, joiners and direction marks sit inside words; a trade mark sign would become "tm".
_INVISIBLE_1 = re.compile("[\xad\u200c-\u200f\u2060\ufeff\u2122]")
# The same, with the choice of a text or an emoji glyph, but without the joiner that emoji need.
_INVISIBLE = re.compile("[\xad\u200c\u200e\u200f\u2060\ufeff\u2122\ufe0e\ufe0f]")
_JOINER_IN_A_WORD = re.compile("\u200d(?![\u2190-\u2bff\U0001f000-\U0001faff])")
_INNER_LETTER_APOSTROPHE = re.compile(r"\u02bc(?<=\w.)(?=\w)")  # as Ukrainian keyboards type it
# After any other word, 's is cut off: a possessive would take its occurrences from the noun.
CONTRACTED = ("it", "he", "she", "that", "there", "here", "what", "who", "where", "how", "let")


def _word(first: str, inner: str, letter: str, alphabetic: str) -> str:
    """The pattern of a word, from the classes of the characters that start it and go on with it.

    An apostrophe between something `alphabetic` and a `letter` is part of it, and so is the end of
    c++ or c#.
    """
    contraction = "|".join(f"(?<=(?<![a-z0-9]){word}')" for word in CONTRACTED)
    apostrophe = f"'(?<={alphabetic}')(?={letter})(?:(?!s(?!{alphabetic}))|{contraction})"
    plus = r"\+\+(?<=[a-z]..)(?!\+)"
    sharp = "#(?<=(?<![a-z0-9])[a-z].)(?!#)"
    return f"{first}{inner}*+(?:(?=['+#])(?:{apostrophe}{inner}++)*+(?:{plus}|{sharp})?)?"


_ASCII_WORD = re.compile(_word("[a-z0-9]", "[a-z0-9]", "[a-z]", "[a-z0-9]"))


@functools.cache
def _word_pattern() -> Any:
    import regex

    # Chinese and Korean put quotation marks between letters, with no space.
    scripts = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Hebrew}"
    word = _word(
        r"[\p{L}\p{N}]",
        r"[\p{L}\p{N}\p{M}]",
        rf"[[{scripts}]&&\p{{L}}]",
        rf"[{scripts}0-9\p{{Inherited}}]",
    )
    picture = r"[\p{Extended_Pictographic}--[©®]][\p{Emoji_Modifier}\U000e0020-\U000e007f]*+"
    emoji = rf"{picture}(?:\u200d{picture})*+|\p{{Regional_Indicator}}{{2}}"
    return regex.compile(rf"{word}|\x00|{emoji}", regex.VERSION1)


@functools.cache
def _word_pattern_1() -> Any:
    import regex

    return regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\x00")


def _marked_words(text: str) -> list[str]:
    text = _JOINER_IN_A_WORD.sub("", _INVISIBLE.sub("", text))
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("‘", "'")
    text = _INNER_LETTER_APOSTROPHE.sub("'", text)
    return _spaced(_word_pattern().findall(text), text)


def _marked_words_1(text: str, lower: bool = True) -> list[str]:
    text = unicodedata.normalize("NFKC", _INVISIBLE_1.sub("", text))
    return _spaced(_word_pattern_1().findall(text.lower() if lower else text), text)


def _spaced(found: list[str], text: str) -> list[str]:
    """The words found in a text, with those of scripts that have no spaces cut further."""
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


def words(text: str) -> list[str]:
    """Words such as café, don't and c++, and emoji, in NFKC form and lower case."""
    if not text.isascii():
        return _marked_words(text.replace("\0", " "))
    has_marks = "'" in text or "+" in text or "#" in text
    return (_ASCII_WORD if has_marks else _ASCII_RUN).findall(text.lower())


def words_1(text: str, lower: bool = True) -> list[str]:
    """Runs of letters and digits with their combining marks. Saved models depend on every cut."""
    if text.isascii():
        return _ASCII_RUN.findall(text.lower() if lower else text)
    return _marked_words_1(text.replace("\0", " "), lower)


def whitespace(text: str) -> list[str]:
    """Tokens as they are written, between ASCII spaces."""
    return _TOKEN.findall(well_formed(text))


def all_well_formed(tokens: list[str]) -> list[str]:
    joined = "".join(tokens)
    return tokens if well_formed(joined) is joined else list(map(well_formed, tokens))


# By the names that model files hold. "words-1" is what "words" meant in format 1.
TOKENIZERS: dict[str, Tokenizer] = {"words": words, "words-1": words_1, "whitespace": whitespace}
CHOICES = ("words", "whitespace")  # for a new model
# The word rules again, with each NUL kept as a token, so that many texts can be cut in one call.
MARKED: dict[str, Tokenizer] = {"words": _marked_words, "words-1": _marked_words_1}
