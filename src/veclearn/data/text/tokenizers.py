"""The rules that cut text into words."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from veclearn.data.files import well_formed
from veclearn.data.text import earlier_chinese

Tokenizer = Callable[[str], list[str]]
HanCutter = Callable[[str], Iterable[str]]  # from a run of Han characters to its words
SPACES = " \t\n\r\v\f\0"
# For a character class. Saved indexes depend on it.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ASCII_RUN = re.compile("[A-Za-z0-9]+")
_TOKEN = re.compile(f"[^{SPACES}]+")
_UNSPACED_RANGES = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U000323af"
)
_UNSPACED = re.compile(f"[{_UNSPACED_RANGES}]")
HAN = "[\u3005\u3007\u3400-\u9fff\U00020000-\U000323af]"
_USUAL_HAN = re.compile("[\u4e00-\u9fa5]+")
# In a script with spaces: letters and digits, and the commonest combining marks.
_IN_A_WORD = rf"[^\W_{_UNSPACED_RANGES}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff]"
_EDGE = f"(?:(?<!{_IN_A_WORD})|(?!{_IN_A_WORD}))"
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


def normalised(text: str) -> str:
    text = _JOINER_IN_A_WORD.sub("", _INVISIBLE.sub("", text))
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("‘", "'")
    return _INNER_LETTER_APOSTROPHE.sub("'", text)


def pattern_of(entries: Iterable[str]) -> re.Pattern[str]:
    """Finds the longest of some `normalised` entries, but not inside a longer word."""
    # By their first character, so that a place in the text is compared with few of them.
    ordered = sorted(entries, key=lambda entry: (entry[0], -len(entry)))
    groups = [
        f"{re.escape(first)}(?:{'|'.join(re.escape(entry[1:]) for entry in group)})"
        for first, group in itertools.groupby(ordered, lambda entry: entry[0])
    ]
    choice = "|".join(groups).replace(re.escape(" "), r"[^\S\n]+")
    return re.compile(f"{_EDGE}({choice}){_EDGE}")


def marked_words(
    text: str, cut_han: HanCutter = earlier_chinese.cut, uncut: re.Pattern[str] | None = None
) -> list[str]:
    """As `words`, with each NUL kept as a token, so that many texts can be cut in one call."""
    text = normalised(text)
    tokens: list[str] = []
    for number, part in enumerate(uncut.split(text) if uncut else [text]):
        if number % 2:
            tokens.append("_".join(part.split()))
        else:
            tokens += _spaced(_word_pattern().findall(part), part, cut_han)
    return tokens


def _marked_words_1(
    text: str, cut_han: HanCutter = earlier_chinese.cut, lower: bool = True
) -> list[str]:
    text = unicodedata.normalize("NFKC", _INVISIBLE_1.sub("", text))
    return _spaced(_word_pattern_1().findall(text.lower() if lower else text), text, cut_han)


def _spaced(found: list[str], text: str, cut_han: HanCutter) -> list[str]:
    """The words found in a text, with those of scripts that have no spaces cut further."""
    if not _UNSPACED.search(text):
        return found
    parts: list[str] = []
    for word in found:
        if word.isascii():
            parts.append(word)
        elif _USUAL_HAN.fullmatch(word):  # as `_segmented` would, but sooner
            parts += cut_han(word)
        else:
            parts += _segmented(word, cut_han) if _UNSPACED.search(word) else [word]
    return parts


def _segmented(word: str, cut_han: HanCutter) -> list[str]:
    """Kana by runs of one script, and other unspaced scripts but Han by overlapping pairs."""
    parts: list[str] = []
    for run in _scripts_pattern().finditer(word):
        if run["han"]:
            parts += cut_han(run[0])
        elif clusters := run.captures("cluster"):
            parts += [a + b for a, b in itertools.pairwise(clusters)] or clusters
        else:
            parts.append(run[0])
    return parts


@functools.cache
def _scripts_pattern() -> Any:
    import regex

    kana = r"[\p{Hiragana}ー]+|[\p{Katakana}ー]+"
    others = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    return regex.compile(
        rf"(?<han>\p{{Han}}+)|{kana}|(?<cluster>[{others}]\p{{M}}*)+|(?!\p{{M}})[^\p{{Han}}\p{{Hiragana}}\p{{Katakana}}{others}]+"
    )


def words(
    text: str, cut_han: HanCutter = earlier_chinese.cut, uncut: re.Pattern[str] | None = None
) -> list[str]:
    """Words such as café, don't and c++, and emoji, in NFKC form and lower case.

    What `uncut` finds is one word, with _ for its spaces.
    """
    if uncut or not text.isascii():
        return marked_words(text.replace("\0", " "), cut_han, uncut)
    has_marks = "'" in text or "+" in text or "#" in text
    return (_ASCII_WORD if has_marks else _ASCII_RUN).findall(text.lower())


def words_1(text: str, cut_han: HanCutter = earlier_chinese.cut, lower: bool = True) -> list[str]:
    """Runs of letters and digits with their combining marks. Saved models depend on every cut."""
    if text.isascii():
        return _ASCII_RUN.findall(text.lower() if lower else text)
    return _marked_words_1(text.replace("\0", " "), cut_han, lower)


def whole(run: str) -> list[str]:
    """The `HanCutter` that cuts nothing."""
    return [run]


def han_runs(text: str) -> list[str]:
    """What `words` hands to its `HanCutter`."""
    runs: list[str] = []

    def note(run: str) -> list[str]:
        runs.append(run)
        return []

    if not text.isascii():
        words(text, note)
    return runs


def whitespace(text: str) -> list[str]:
    """Tokens as they are written, between ASCII spaces."""
    return _TOKEN.findall(well_formed(text))


def all_well_formed(tokens: list[str]) -> list[str]:
    joined = "".join(tokens)
    return tokens if well_formed(joined) is joined else list(map(well_formed, tokens))


CASED = "words-1-cased"  # no model's rule: it frees the words of other tools from punctuation
# By the names that model files hold. "words-1" is what "words" meant in format 1.
TOKENIZERS: dict[str, Tokenizer] = {
    "words": words,
    "words-1": words_1,
    CASED: functools.partial(words_1, lower=False),
    "whitespace": whitespace,
}
CHOICES = ("words", "whitespace")  # for a new model
# The word rules again, with each NUL kept as a token, so that many texts can be cut in one call.
MARKED: dict[str, Callable[[str, HanCutter], list[str]]] = {
    "words": marked_words,
    "words-1": _marked_words_1,
    CASED: functools.partial(_marked_words_1, lower=False),
}
