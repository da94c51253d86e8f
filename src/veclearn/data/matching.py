"""Finding the items that another table speaks of: by name, and never by luck."""

import shlex
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.source import Source, match_column
from veclearn.data.tables import values
from veclearn.data.tables.agreement import differences
from veclearn.data.tables.readers import from_index
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, listed

NONE, SEVERAL = -1, -2  # in place of a row
MOST_OUTDATED = 0.1  # of the labels that are matched by an id
# The columns of our results. A detail with one of these names is written with "_" after it.
OUR_COLUMNS = (
    *("item", "row", "number", "label", "confidence"),
    *("score", "distance", "similarity", "cluster", "rank"),
    *("unfamiliar", "doubt"),
)
# People's own tables often have these too, so they are ours only beside one of their companions.
_OURS_BESIDE = {
    "name": {"cluster", "rank"},
    "group": {"keep", "similarity"},
    "keep": {"group", "similarity"},
}


@dataclass(frozen=True)
class Listing:
    """The rows of a table of labels or codes, each about one item."""

    name: str
    items: pl.Series  # as text; all null if they have no names
    details: pl.DataFrame  # that came with them
    places: np.ndarray
    unit: str = "row"

    @classmethod
    def of(cls, table: Table, key: str, skipped: Collection[str] = ()) -> Self:
        others = [name for name in table.names if name != key and name not in skipped]
        chunks = [(c.renamed({n: n for n in [key, *others]}).frame, c.places) for c in table]
        frame = pl.concat([frame for frame, _ in chunks], how="vertical_relaxed")
        places = np.concatenate([places for _, places in chunks])
        items = values.as_text(frame[key]).fill_null("")
        return cls(table.name, items, frame.drop(key), places, table.first.origin.unit)

    @classmethod
    def unnamed(cls, name: str, count: int) -> Self:
        return cls(
            name,
            pl.repeat(None, count, dtype=pl.String, eager=True),
            pl.DataFrame(),
            np.arange(count),
        )

    def filter(self, kept: pl.Series) -> "Listing":
        details = self.details.filter(kept) if self.details.width else self.details
        places = self.places[kept.to_numpy()]
        return Listing(self.name, self.items.filter(kept), details, places, self.unit)

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.places[row]}: {self.items[int(row)]!r}"


def match_labels(
    listing: Listing, source: Source, names: pl.Series
) -> tuple[Listing, np.ndarray, list[str]]:
    """The listing's rows that still hold, the source's row for each, and remarks on the others.

    Row numbers are `names` without a name.
    """
    by_number = names.dtype.is_integer() and not names.name
    stated = listing.items.name.strip().lower() == "row"
    rows = find_rows(listing.items, pl.int_range(len(names), eager=True) if stated else names)
    is_by_id = not stated and (source.are_files or names.name in source.detail_names())
    if is_by_id and (outdated := _outdated(listing, rows, source)):
        return listing.filter(pl.Series(rows >= 0)), rows[rows >= 0], outdated
    if (rows < 0).any():
        raise _unmatched(listing, rows, source, names)
    lacking = source.reading.settled.id if by_number and not stated else None
    if lacking and (not _shared_columns(listing, source) or _difference(listing, rows, source)):
        raise InputError(
            f"The model names items by the column {lacking!r}, which {source.name} lacks, so the "
            f"items of {listing.name} cannot be found. Name the column with --id."
        )
    _require_agreement(listing, rows, source)
    if by_number and not stated:
        _require_one_reading(listing, rows, source)
        _require_no_other_index(listing, rows, source)
    return listing, rows, []


def _outdated(listing: Listing, rows: np.ndarray, source: Source) -> list[str]:
    """Remarks on a few items that have gone or were edited, if the others prove the ids right."""
    if not _shared_columns(listing, source) or (rows == SEVERAL).any():
        return []
    is_found, most = rows >= 0, int(MOST_OUTDATED * len(rows))
    if (~is_found).sum() > most:
        return []
    present, edited = listing.filter(pl.Series(is_found)), set()
    for theirs, ours in _compared(present, rows[is_found], source):
        edited |= set(islice(differences(theirs, ours), most + 1))
    gone = listing.items.filter(~is_found).to_list()
    if len(gone) + len(edited) > most:
        return []
    changed = present.items.gather(sorted(edited)).to_list()
    return [
        f"{len(some):,} labelled item(s) of {listing.name} {fate}: {listed(some, 5)}."
        for some, fate in ((gone, "have left the input"), (changed, "were edited, and count"))
        if some
    ]


def join_codes(listing: Listing, source: Source) -> tuple[np.ndarray | None, pl.Series | None]:
    """For each item of the source, the row of its code and its name. None is "as they are"."""
    if (count := source.count()) != len(listing.items):
        raise InputError(
            f"{listing.name} has {len(listing.items):,} codes but {source.name} has {count:,} "
            "items. Give the input that they were made from."
        )
    own = source.items()
    if listing.items.null_count():
        source.remarks.append(_order_remark(listing, source, own))
        return None, None
    names = pl.int_range(count, eager=True).alias("") if own is None else own
    same = match_column(listing.items.name, source.detail_names())
    shown = source.column(same) if same else names
    rows = find_rows(listing.items, shown)
    if own is None and not same:
        others = list(_other_readings(listing, source))
        if (rows < 0).any() and len(others) == 1 and not _could_be_rows(rows):
            shown, rows = others[0]
        elif (rows >= 0).all() and listing.items.name != "item" and (np.diff(rows) != 1).any():
            raise InputError(
                f"{listing.name} is in another order than its column {listing.items.name!r}, which "
                f"{source.name} lacks. Call that column item if it holds row numbers, or remove it."
            )
        elif (rows >= 0).all():
            _require_one_reading(listing, rows, source)
    if (rows < 0).any():
        raise _unmatched(listing, rows, source, shown)
    if (repeated := pl.Series(rows).is_duplicated()).any():
        raise InputError(f"{listing.where(repeated.arg_true()[0])} has two codes. Keep one.")
    _require_agreement(listing, rows, source)
    return np.argsort(rows), shown if own is None else own


def index_of(source: Source) -> pl.Series | None:
    """A pandas index as text, unless it only numbers the rows in their order."""
    index = source.pandas_index()
    if index is None or index.tolist() == list(range(len(index))):
        return None
    return from_index(index).alias(str(index.name or "index"))


def join_by_index(
    index: pl.Series, name: str, source: Source
) -> tuple[np.ndarray | None, pl.Series | None]:
    """As `join_codes`, for a pandas frame: on a column of its index's name, or index to index."""
    listing = Listing(name, index, pl.DataFrame(), np.arange(len(index)))
    if not (isinstance(source, Table) and source.frame_library == "pandas"):
        return join_codes(listing, source)
    if match_column(index.name, source.names) or len(index) != source.count():
        return join_codes(listing, source)
    own = index_of(source)
    own = pl.int_range(len(index), eager=True).cast(pl.String) if own is None else own
    if own.equals(index):
        return None, None
    if ((order := find_rows(own, index)) < 0).any():
        raise InputError(
            f"The index of the input has {own[int((order < 0).argmax())]!r}, which that of the "
            "codes does not have exactly once. Give both one index, or the codes as an array."
        )
    return order, None


def _could_be_rows(rows: np.ndarray) -> bool:
    """Nearly all are row numbers: such as 1 to n, which could be rows counted from 1, or ids."""
    return bool(np.mean(rows >= 0) > 0.5)


def _order_remark(listing: Listing, source: Source, names: pl.Series | None) -> str:
    remark = f"{listing.name} has no names, so its codes are taken in the order of {source.name}"
    if names is None:
        return f"{remark}."
    remark += f": {listed(names.to_list(), 4)}."
    if names.str.contains("/", literal=True).any() and not names.is_sorted():
        remark += " A folder's own files come before its subfolders, unlike in sorted paths."
    return remark


def _plain(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFC").str.strip_chars()


def _respelled(text: pl.Series) -> pl.Series:
    """The same for 007, 7 and 7.0, as spreadsheets save them, and for Windows' paths."""
    path = _plain(text).str.replace_all("\\", "/", literal=True).str.strip_prefix("./")
    return path.str.replace(rf"^0*(\d+?){values.NO_FRACTION}?$", "$1")


def _folded(text: pl.Series) -> pl.Series:
    return _respelled(text).str.to_lowercase()


def _file_name(text: pl.Series) -> pl.Series:
    return _folded(text).str.replace(r"^.*/", "")


def find_rows(wanted: pl.Series, names: pl.Series) -> np.ndarray:
    """Where each text is among the names, by its closest spelling, or `NONE` or `SEVERAL`."""
    names = values.as_text(names).fill_null("")
    rows = np.full(len(wanted), NONE)
    spellings: list[tuple[Callable[[pl.Series], pl.Series], ...]] = [
        (_plain, _plain),
        (_respelled, _respelled),
        (_folded, _folded),
        (_folded, _file_name),
    ]
    for of_wanted, of_names in spellings:
        if not len(open_rows := np.flatnonzero(rows == NONE)):
            break
        keys, known = of_wanted(wanted.gather(open_rows)), of_names(names)
        table = known.to_frame("key").with_row_index().filter(pl.col("key").is_in(keys.implode()))
        found = table.group_by("key").agg(
            pl.when(pl.len() > 1)
            .then(SEVERAL)
            .otherwise(pl.first("index").cast(pl.Int64))
            .alias("row")
        )
        places = keys.replace_strict(
            found["key"], found["row"], default=NONE, return_dtype=pl.Int64
        )
        rows[open_rows] = places.to_numpy()
    return rows


def _identifying_columns(source: Source, listing: Listing) -> Iterator[pl.Series]:
    """The columns that could hold the listing's items, as far as their first cells show."""
    whole_number = r"^\s*\d+([.,]0+)?\s*$"
    numbered = listing.items.str.contains(whole_number).all()
    for column in source.first_details():
        start = values.as_text(column).drop_nulls()
        of_numbers = start.str.contains(whole_number).sum() > len(start) / 2
        if len(start) and start.is_unique().all() and of_numbers == numbered:
            yield values.as_text(source.column(column.name))


def _other_readings(listing: Listing, source: Source) -> Iterator[tuple[pl.Series, np.ndarray]]:
    """The columns that hold every item of the listing, each with the rows."""
    for column in _identifying_columns(source, listing):
        if ((rows := find_rows(listing.items, column)) >= 0).all():
            yield column, rows


def _require_one_reading(listing: Listing, rows: np.ndarray, source: Source) -> None:
    """Refuse row numbers that could as well be a column's ids, even if some were filtered out."""
    for column in _identifying_columns(source, listing):
        other = find_rows(listing.items, column)
        found = other >= 0
        # Ids that count from 1 have no 0.
        if found.mean() <= 0.5 or not found[rows == 0].all() or (other == rows).all():
            continue
        if _difference(listing.filter(pl.Series(found)), other[found], source) is None:
            raise InputError(
                f"{listing.where(int((other != rows).argmax()))} could be a row's number from 0, "
                f"or a value in the column {column.name!r} of {source.name}. For the column, pass "
                f"--id {shlex.quote(column.name)}; for row numbers, call the item column `row`."
            )


def _require_no_other_index(listing: Listing, rows: np.ndarray, source: Source) -> None:
    """Refuse row numbers that could as well be the index of a shuffled or filtered frame."""
    if (index := index_of(source)) is None:
        return
    other = find_rows(listing.items, index)
    if (other >= 0).all() and (other != rows).any() and _difference(listing, other, source) is None:
        raise InputError(
            f"{listing.where(int((other != rows).argmax()))} could be a row's position from 0, or "
            "a value of the pandas index. For the index, give the labels as a Series; for "
            "positions, call the item column `row`, or reset the data's index."
        )


def _unmatched(listing: Listing, rows: np.ndarray, source: Source, names: pl.Series) -> InputError:
    first = int((rows < 0).argmax())
    if rows[first] == SEVERAL:
        return InputError(
            f"{listing.where(first)} fits several items of {source.name}. "
            "Give a file's whole path in its folder, or an --id column without repeats."
        )
    holder = next((column.name for column, _ in _other_readings(listing, source)), None)
    remedy = (
        f"If the items are values of its column {holder!r}, pass --id {shlex.quote(holder)}."
        if holder
        else "An item is a value of the --id column, a file's path in its folder, or a row's "
        "number from 0. If it has left the input, delete this row."
    )
    return InputError(
        f"{listing.where(first)} is not an item of {source.name}, whose first is "
        f"{names[0]!r}. {remedy}"
    )


def _shared_columns(listing: Listing, source: Source) -> dict[str, str]:
    """The source's column for each detail of the listing that it has."""
    plain = {name: name.strip().lower() for name in listing.details.columns}
    beside = (name for name, others in _OURS_BESIDE.items() if others & set(plain.values()))
    ours = {*OUR_COLUMNS, *beside}
    found = {n: match_column(n, source.detail_names()) for n in plain if plain[n] not in ours}
    return {
        name: column
        for name, column in found.items()
        if column and not (name == "name" and _names_groups(listing.details[name], source, column))
    }


def _names_groups(names: pl.Series, source: Source, column: str) -> bool:
    """As `cluster`'s do: they repeat, and the source has none of them, however its rows moved."""
    names = values.as_text(names).drop_nulls()
    if names.is_unique().all():
        return False
    return not names.is_in(values.as_text(source.column(column)).implode()).any()


def _compared(
    listing: Listing, rows: np.ndarray, source: Source
) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Each column that both have, as text."""
    shared = _shared_columns(listing, source)
    details = source.details_of(rows) if shared else pl.DataFrame()
    for name, column in shared.items():
        yield values.as_text(listing.details[name]).alias(name), values.as_text(details[column])


def _difference(listing: Listing, rows: np.ndarray, source: Source) -> str | None:
    for theirs, ours in _compared(listing, rows, source):
        for row in differences(theirs, ours):
            return (
                f"{listing.where(row)} has {theirs.name} {theirs[row]!r:.60}, but that item of "
                f"{source.name} has {ours[row]!r:.60}"
            )
    return None


def _require_agreement(listing: Listing, rows: np.ndarray, source: Source) -> None:
    if not (difference := _difference(listing, rows, source)):
        return
    shared, first = _shared_columns(listing, source).values(), source.first_details()
    ids = (name for name in shared if first[name].is_unique().all() and _is_short(first[name]))
    remedy = (
        f"To find them by {column!r}, pass --id {shlex.quote(column)}."
        if (column := next(ids, None))
        else f"Give the input and --id that {listing.name} was made from; if only that cell has "
        "changed, copy its new value."
    )
    raise InputError(f"{difference}, so the rows have moved or changed. {remedy}")


def _is_short(column: pl.Series) -> bool:
    """As names are, unlike measurements and texts."""
    return bool(values.as_text(column).str.contains(r"^[\w@-]{1,40}$").all())
