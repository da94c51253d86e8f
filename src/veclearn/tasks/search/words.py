"""The texts that hold a query's exact words. No model knows an order number or a rare name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.stored.files import digests
from veclearn.data.text.tokenizers import UNSPACED_SCRIPTS

_WORD = rf"[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED_SCRIPTS}]]+"
_MARK = r"[-_./:#@]"

# A word weighs 1 / sqrt(texts that hold it), less the weight of a common one, and this much more if
# it looks like a name or a code.
NAME_WEIGHT = 4
COMMON_SHARE, FEWEST_COMMON = 0.05, 6  # of the texts, that hold a common word
VAGUENESS = 0.15  # is added to a query's weight, so that one of usual words alone matches nothing
# Below the first share of that weight a text does not match, and from the second it does in full.
# Chance words of an ordinary query stay below, so that meaning decides there.
FROM_SHARE, FULL_SHARE = 0.45, 0.85


def _terms(texts: Sequence[str] | pl.Series) -> pl.DataFrame:
    """Each `term` with the number of a `text` that holds it. Saved indexes depend on every cut.

    Terms are words without case or accents, codes such as INV-2024/17 without their marks, and
    pairs of characters in the scripts that have no spaces.
    """
    plain = pl.Series("term", texts, pl.String).str.to_lowercase()
    is_ascii = plain.str.len_bytes().sum() == plain.str.len_chars().sum()
    if not is_ascii:
        plain = plain.str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "")
        plain = plain.str.normalize("NFC").str.to_lowercase()
    word = "[a-z0-9]+" if is_ascii else _WORD
    codes = _found(plain, f"{word}(?:{_MARK}{word})+").filter(pl.col("term").str.contains(r"[\d@]"))
    parts = [_found(plain, word), codes.with_columns(pl.col("term").str.replace_all(_MARK, ""))]
    if not is_ascii:
        shifted = plain.str.replace_all(f"[{UNSPACED_SCRIPTS}]([{UNSPACED_SCRIPTS}]*)", " $1")
        parts += [_found(text, f"[{UNSPACED_SCRIPTS}]{{2}}") for text in (plain, shifted)]
    return pl.concat(parts).unique()


def _found(texts: pl.Series, pattern: str) -> pl.DataFrame:
    lists = texts.str.extract_all(pattern).to_frame().with_row_index("text")
    return lists.explode("term").drop_nulls()


def _are_names(terms: pl.DataFrame, queries: Sequence[str]) -> np.ndarray:
    """Terms of three characters or more with a digit, and later words with a capital letter."""
    term = terms["term"]
    codes = term.str.contains(r"\d") & (term.str.len_chars() >= 3)
    capitalised = _terms([" ".join(filter(str.istitle, query.split()[1:])) for query in queries])
    return (codes | terms.to_struct().is_in(capitalised.to_struct().implode())).to_numpy()


def _keys(terms: pl.Series) -> np.ndarray:
    return digests(terms.cast(pl.Binary).to_list())


@dataclass(frozen=True)
class WordIndex:
    keys: np.ndarray  # of the terms, ascending
    starts: np.ndarray  # of each term's stretch of `holders`
    holders: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[tuple[np.ndarray, Sequence[str]]]) -> Self:
        """From texts with their numbers."""
        parts = []
        for numbers, texts in batches:
            found = _terms(texts)
            found = found.with_columns(text=numbers.astype(np.uint32)[found["text"].to_numpy()])
            parts.append(found.group_by("term").agg("text"))
        holders = pl.concat(parts).explode("text").group_by("term").agg(pl.col("text").sort())
        holders = holders.with_columns(key=_keys(holders["term"])).sort("key")
        starts = np.concatenate([[0], holders["text"].list.len().to_numpy().cumsum()]).astype(int)
        return cls(holders["key"].to_numpy(), starts, holders["text"].explode().to_numpy())

    def matches(self, queries: Sequence[str], count: int) -> Iterable[np.ndarray]:
        """For each query, how much of its rare wording each of `count` texts holds, from 0 to 1."""
        terms = _terms(queries).sort("text", "term")
        keys = _keys(terms["term"])
        places = np.searchsorted(self.keys, keys)
        is_known = places < len(self.keys)
        is_known[is_known] = self.keys[places[is_known]] == keys[is_known]
        is_name = _are_names(terms, queries)
        edges = np.searchsorted(terms["text"].to_numpy(), np.arange(len(queries) + 1))
        common = max(COMMON_SHARE * count, FEWEST_COMMON) ** -0.5
        for first, stop in pairwise(edges):
            shares, total = np.zeros(count, np.float32), VAGUENESS
            for term in first + np.flatnonzero(is_known[first:stop]):
                holders = self.holders[self.starts[places[term]] : self.starts[places[term] + 1]]
                weight = max(len(holders) ** -0.5 - common, 0) * (
                    NAME_WEIGHT if is_name[term] else 1
                )
                shares[holders] += weight
                total += weight
            yield (np.clip((shares / total - FROM_SHARE) / (FULL_SHARE - FROM_SHARE), 0, 1) ** 2)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"keys": self.keys, "starts": self.starts, "holders": self.holders}
