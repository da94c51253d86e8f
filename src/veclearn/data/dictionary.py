"""The user's list of words that are not to be cut."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from veclearn.data import files, suffixes
from veclearn.data.open import open_table, open_texts
from veclearn.data.reading import Reading, Settled
from veclearn.data.text.lexicon import Lexicon
from veclearn.data.text.tokenizers import HAN, normalised
from veclearn.errors import InputError, OptionError, listed, option
from veclearn.paths import PathLike, is_path, suffix

LONGEST = 100  # characters; more is a sentence, and so the wrong file
# jieba's "word count tag". A number alone after another script is part of it, as in "iphone 15",
# unless three lines in four end so and a Chinese word has a number alone.
_ENDING = r"(?: \d+| (?:n[rstz]?|[vaijlx]|vn))$"
_COUNT_AND_TAG = re.compile(rf"(?<={HAN}){_ENDING}| \d+ [a-z]{{1,4}}$")
_ANY_COUNT_OR_TAG = re.compile(rf" \d+ [a-z]{{1,4}}$|{_ENDING}")
_BARE_COUNT = re.compile(rf"{HAN} \d+$")
_BETWEEN = rf"、|(?<={HAN}) (?={HAN})"
# A comma can be part of an entry, as in "washington, d.c.", but not of a Chinese one. So one beside
# Chinese shows that the file's commas part words, except inside a number.
_COMMA_BY_CHINESE = re.compile(rf"{HAN} ?[,;]|[,;] ?{HAN}")
_COMMA = r";|(?<!\d),|,(?!\d)"
_AFTER = re.compile(r"(?: ?[,;] ?\d*)+$| # .*")  # as a spreadsheet leaves it, or a comment
_HEADINGS = {
    "word",
    "words",
    "term",
    "terms",
    "name",
    "names",
    "词",
    "词语",
    "词条",
    "名称",
    "姓名",
}


def dictionary_entries(given: Any, encoding: str | None = None) -> list[str]:
    """The distinct words of a file or a list, as the rule `words` would spell them.

    `encoding` is the likeliest one for a file that is not Unicode.
    """
    if given is None:
        return []
    if is_path(given):
        entries = list(_in_file(given, Reading(settled=Settled(encoding=encoding))))
        if not entries:
            raise InputError(f"{given} holds no words. Give one on each line.")
    else:
        words = list(given) if isinstance(given, Iterable) else [given]
        if odd := [word for word in words if not isinstance(word, str)]:
            raise OptionError(
                f"{option('dictionary')} is a file or a list of words, and has {odd[0]!r:.60}."
            )
        entries = [_checked(_spelled(word), option("dictionary")) for word in words]
    return list(dict.fromkeys(filter(None, entries)))


def remarks_on_unused(
    entries: list[str], lexicon: Lexicon | None, words: Iterable[str]
) -> list[str]:
    """A misread or misspelled entry would otherwise pass in silence."""
    if not entries or lexicon is None:
        return []
    known = {word.translate(lexicon.forms) for word in words}
    unused = [e for e in entries if e.replace(" ", "_").translate(lexicon.forms) not in known]
    if not unused:
        return []
    return [
        f"{len(unused):,} of the dictionary's {len(entries):,} word(s) are missing from the text, "
        f"or too rare for a vector: {listed(unused, 5)}."
    ]


def _spelled(text: str) -> str:
    return " ".join(normalised(files.well_formed(text).replace("\0", " ")).split())


def _checked(entry: str, place: str) -> str:
    if len(entry) > LONGEST:
        raise InputError(
            f"{place}: {entry[:20]!r}... has {len(entry):,} characters, which is no word. "
            "Give a list of words, one on each line."
        )
    return entry


def _in_file(path: PathLike, reading: Reading) -> Iterator[str]:
    if not os.path.isfile(path) and (os.path.isdir(path) or not os.path.exists(path)):
        raise InputError(f"Cannot read the dictionary {path}: no such file. Name a list of words.")
    is_table = suffix(path) in suffixes.TABLES
    lines = _column(path, reading) if is_table else map(str, open_texts(path, reading))
    texts = [_entries_part(line) for line in lines]
    if texts and texts[0] in _HEADINGS:
        texts[0] = ""
    with_ending = sum(1 for text in texts if _ANY_COUNT_OR_TAG.search(text))
    is_jiebas = with_ending > 0.75 * len(texts) and any(map(_BARE_COUNT.search, texts))
    ending = _ANY_COUNT_OR_TAG if is_jiebas else _COUNT_AND_TAG
    has_lists = any(map(_COMMA_BY_CHINESE.search, texts))
    between = re.compile(f"{_BETWEEN}|{_COMMA}" if has_lists else _BETWEEN)
    for number, text in enumerate(texts, 1):
        for entry in between.split(ending.sub("", text)):
            if entry := entry.strip('"“” '):
                yield _checked(entry, f"{path}, {'row' if is_table else 'line'} {number}")


def _entries_part(line: str) -> str:
    """Without a comment, or further columns."""
    text = _spelled(line.strip().partition("\t")[0])
    return "" if text.startswith("#") else _AFTER.sub("", text)


def _column(path: PathLike, reading: Reading) -> list[str]:
    """The first that is not of numbers. A heading is read too, as it may be the first word."""
    has_names = suffix(path) in (*suffixes.PARQUET, *suffixes.JSON_LINES)
    table = open_table(path, reading if has_names else reading.over(Reading(header=False)))
    for name in table.names:
        cells = [cell or "" for cell in table.column(name).cast(str).to_list()]
        if any(character.isalpha() for cell in cells[1:] or cells for character in cell):
            return cells
    raise InputError(f"{path} has no column of words. Give them in its first column.")
