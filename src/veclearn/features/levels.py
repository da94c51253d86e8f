"""The different texts in a column, counted."""

from collections import Counter

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.features.columns import Category

MOST_LEVELS = 100  # rarer ones count as unseen
_MOST_COUNTED = 10_000


class Spellings:
    """Counts of cells as they are written. Past so many different ones, only their total."""

    def __init__(self, missing: frozenset[str]) -> None:
        self.missing = missing
        self.counts: Counter[str] = Counter()
        self.uncounted = 0

    def add(self, column: pl.Series) -> None:
        text = values.present(values.as_text(column), self.missing).drop_nulls()
        if len(self.counts) > _MOST_COUNTED:
            self.uncounted += len(text)
        else:
            self.counts.update(dict(text.alias("level").value_counts().iter_rows()))

    def has_na_as_a_level(self) -> bool:
        """As North America is beside EU or Europe, and sodium beside Ca."""
        others = {text for text in self.counts if text.lower() != "na"}
        if "Na" in self.counts:
            return all(map(str.istitle, others)) and "No" not in others
        if "NA" not in self.counts:
            return False
        names = set(map(str.lower, others))
        if names & {"europe", "asia"}:
            return not names & {"north america", "america", "americas"}
        are_codes = all(
            text.isupper() and text.isalpha() and 2 <= len(text) <= 5 for text in others
        )
        return are_codes and len(others) > 1 and not names & {"yes", "true"}


class Levels:
    """The spellings, joined where `column` takes them for one level."""

    def __init__(self, spellings: Spellings, column: Category) -> None:
        written = spellings.counts
        present = (text for text in written if text.lower() not in column.missing)
        ordered = sorted(present, key=lambda text: (-written[text], text))
        keys = column.keys(pl.Series(ordered, dtype=pl.String))
        self.counts: Counter[str] = Counter()
        self.shown: dict[str, str] = {}  # each level's commonest spelling
        for spelling, key in zip(ordered, keys, strict=True):
            self.counts[key] += written[spelling]
            self.shown.setdefault(key, spelling)
        self.n_cells = self.counts.total() + spellings.uncounted

    @property
    def distinct(self) -> float:
        """As a share of the cells."""
        return len(self.counts) / self.counts.total()

    def are_too_varied(self) -> bool:
        """To be categories. In a small table, few levels have the chance to repeat."""
        most = 0.5 if len(self.counts) > 20 else 0.9
        return len(self.counts) > _MOST_COUNTED or self.distinct > most

    def are_sentences(self) -> bool:
        return bool(np.mean([text.count(" ") for text in list(self.shown.values())[:200]]) > 2)

    def commonest(self) -> list[str]:
        kept = sorted(self.counts, key=lambda key: (-self.counts[key], key))[:MOST_LEVELS]
        return [self.shown[key] for key in sorted(kept)]


def with_new_levels(column: Category, spellings: Spellings) -> list[str]:
    """Its levels, and then as many new ones among the spellings as there is room for."""
    found = pl.Series(Levels(spellings, column).commonest(), dtype=pl.String)
    return [*column.levels, *found.filter(column.places(found) < 0)][:MOST_LEVELS]
