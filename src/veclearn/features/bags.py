"""Texts as sparse rows of the terms that they hold."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse


def rows_of(bags: Iterable[Iterable[str]], column_of: Callable[[str], int]) -> sparse.csr_array:
    """The square root of each term's count, since a repeat says less than the first mention.

    It is as wide as the columns that occur.
    """
    columns, ends = array("i"), [0]
    for bag in bags:
        columns.extend(map(column_of, bag))
        ends.append(len(columns))
    found = np.array(columns, np.int32)
    shape = len(ends) - 1, int(found.max(initial=0)) + 1
    rows = sparse.csr_array((np.ones(len(found), np.float32), found, ends), shape)
    rows.sum_duplicates()
    np.sqrt(rows.data, out=rows.data)
    return rows


def all_terms(bags: Iterable[Iterable[str]]) -> tuple[list[str], sparse.csr_array]:
    """Every term, in the order in which they first occur, and the texts' rows."""
    columns: dict[str, int] = defaultdict(itertools.count().__next__)
    rows = rows_of(bags, columns.__getitem__)
    return list(columns), rows[:, : len(columns)]


def text_counts(rows: sparse.csr_array) -> np.ndarray:
    """The number of texts that hold each term."""
    return np.bincount(rows.indices, minlength=rows.shape[1]).astype(np.float32)


@dataclass(frozen=True)
class Terms:
    """A vocabulary. Other terms are ignored."""

    terms: Sequence[str]

    @classmethod
    def shared_in(cls, bags: Iterable[Iterable[str]], most: int) -> tuple[Self, sparse.csr_array]:
        """The commonest of the terms that several texts hold, and the texts' rows."""
        terms, rows = all_terms(bags)
        counts = text_counts(rows)
        kept = np.argsort(-counts, kind="stable")[: min(most, int(np.sum(counts > 1)))]
        return cls([terms[column] for column in kept]), rows[:, kept]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def rows(self, bags: Iterable[Iterable[str]]) -> sparse.csr_array:
        columns = self.columns
        rows = rows_of((filter(columns.__contains__, bag) for bag in bags), columns.__getitem__)
        rows.resize(rows.shape[0], len(columns))
        return rows
