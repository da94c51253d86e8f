"""Labels that the model has seen as a feature, which would make any accuracy false."""

import shlex
from collections import Counter

import polars as pl
from scipy.special import bdtrc

from veclearn.data.tables import values
from veclearn.errors import InputError
from veclearn.tasks.items import Items

# A column is refused if this share of the labels repeat it, and chance alone would do that less
# often than this. Under other names, the labels could be a true prediction, so more is asked.
SAME_NAMES = (0.9, 1e-2)
OTHER_NAMES = (0.98, 1e-4)


def leak_error(column: str, evidence: str = "") -> InputError:
    return InputError(
        f"{evidence}The model was trained on {column}, so its codes already hold the answers and "
        f"any accuracy would be false. Fit it again with --drop {shlex.quote(column)}."
    )


def refuse_leak(items: Items, known: pl.Series) -> None:
    """`known` has each item's label, or null."""
    rows = known.is_not_null().arg_true().to_numpy()
    trained = [name for name in items.source.detail_names() if items.was_trained_on(name)]
    labels = _keys(known.drop_nulls())
    if not trained or labels.n_unique() < 2:
        return
    details = items.source.details_of(rows)
    few_levels = [n for n in trained if details[n].n_unique() <= 2 * labels.n_unique()]
    columns = {name: _keys(details[name]) for name in few_levels}
    namesakes = sum(column.is_in(labels.implode()).any() for column in columns.values())
    for name, column in columns.items():
        pairs = Counter(zip(labels, column, strict=True))
        same = {label: label for label in labels.unique()}
        renamed = _best_renaming(pairs)
        # Each class's first label only shows its other name, and is no evidence.
        for names, free, tried, (share, chance) in (
            (same, 0, namesakes, SAME_NAMES),
            (renamed, len(renamed), len(columns), OTHER_NAMES),
        ):
            hits = sum(pairs[pair] for pair in names.items())
            if hits >= share * len(rows) and tried * _chance(pairs, names, hits, free) < chance:
                raise leak_error(
                    name, f"{hits:,} of {len(rows):,} labels repeat the column {name}. "
                )


def _keys(column: pl.Series) -> pl.Series:
    text = values.as_text(column).fill_null("").str.strip_chars()
    return values.category_keys(text).str.replace(rf"^(-?\d+){values.NO_FRACTION}$", "$1")


def _best_renaming(pairs: Counter[tuple[str, str]]) -> dict[str, str]:
    """A different level for each label, the commonest pairs first."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for (label, level), _ in pairs.most_common():
        if label not in names and level not in taken:
            names[label] = level
            taken.add(level)
    return names


def _chance(pairs: Counter[tuple[str, str]], names: dict[str, str], hits: int, free: int) -> float:
    """Of so many hits, if the labels had nothing to do with the column."""
    labels: Counter[str] = Counter()
    levels: Counter[str] = Counter()
    for (label, level), count in pairs.items():
        labels[label] += count
        levels[level] += count
    n = pairs.total()
    of_one = sum(labels[label] * levels[level] for label, level in names.items()) / n**2
    return float(bdtrc(hits - free - 1, n - free, of_one)) if hits > free else 1.0
