"""A table's columns as features."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from veclearn.data.arrays import Array, dense
from veclearn.data.reading import Reading
from veclearn.data.source import (
    CELLS_AT_ONCE,
    Chunk,
    ColumnRoles,
    Source,
    find_column,
    find_columns,
)
from veclearn.data.tables.cells import CellError, Cells, refuse_columns
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, listed
from veclearn.features.base import ColumnChoice, Features
from veclearn.features.columns import (
    Category,
    Column,
    Quantity,
    Vector,
    column_from_meta,
    places_of,
)
from veclearn.features.levels import MOST_LEVELS, Spellings, with_new_levels
from veclearn.features.profile import Profile, add_to_each
from veclearn.progress import Callback, Progress, silent

# The reasons for leaving a column out that were the user's.
DROPPED, NOT_ASKED_FOR = "dropped", "not asked for"


@dataclass
class TableFeatures(Features):
    kind = "table"

    columns: list[Column]
    all_names: list[str]
    left_out: dict[str, str]  # with the reason
    id: str | None
    scaled: bool
    frame_library: str | None
    named: bool  # pandas' columns can be numbers, which scikit-learn does not count as names
    whole: list[str] = field(default_factory=list)  # an all-numeric frame's whole columns

    def __post_init__(self) -> None:
        self.width = len(self.feature_names())

    @classmethod
    def fit(
        cls, table: Table, choice: ColumnChoice, scale: bool | None, report: Callback = silent
    ) -> tuple[Self, int]:
        """The features, and the number of rows."""
        wanted = set(find_columns(choice.columns, table.names, table.name))
        exact = set(find_columns(choice.categories, table.names, table.name))
        left_out = {name: NOT_ASKED_FOR for name in table.names if wanted and name not in wanted}
        left_out |= dict.fromkeys(find_columns(choice.drop, table.names, table.name), DROPPED)
        if id := table.id_column:
            left_out[id] = "names the items"
        plain = table.is_numeric_frame

        def new_profile(name: str) -> Profile:
            return Profile(name, as_category=name in exact, wanted=name in wanted, plain=plain)

        profiles, n_rows = _profiles(table, left_out, new_profile, report)
        scale = not plain if scale is None else scale
        decided = _decisions(profiles, n_rows, scale)
        left_out |= {name: reason for name, reason in decided.items() if isinstance(reason, str)}
        used = [column for column in decided.values() if isinstance(column, Column)]
        table.remarks += [remark for c in used if (remark := profiles[c.name].remark)]
        if not used:
            cause = f"{table.name} has no column to learn from: {listed(_reasons(left_out), 8)}."
            remedy = "Choose some with --columns; for text, use `veclearn fit word2vec`."
            raise InputError(" ".join([cause, *table.remarks, remedy]))
        is_pandas = table.frame_library == "pandas"
        named = not is_pandas or all(isinstance(name, str) for name in table.frame.columns)
        whole = [column.name for column in used if plain and profiles[column.name].is_whole(n_rows)]
        features = cls(used, table.names, left_out, id, scale, table.frame_library, named, whole)
        return features, n_rows

    def facts(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for column in self.columns:
            is_scaled = self.scaled and isinstance(column, Quantity | Vector)
            title = f"{column.group}, standardised" if is_scaled else column.group
            groups.setdefault(title, []).append(column.described())
        if self.left_out:
            groups["left out"] = _reasons(self.left_out)
        return groups

    def columns_in(self, table: Table) -> list[Column]:
        """Our columns, under the table's names for them."""
        named = zip(self.columns, self._names_in(table), strict=True)
        return [c if c.name == name else replace(c, name=name) for c, name in named]

    def _names_in(self, table: Table) -> list[str]:
        """The table's name for each of our columns: by name, or by place if it has no header."""
        ours = [column.name for column in self.columns]
        if not table.first.origin.has_header:
            for order in (self.all_names, ours):
                if len(order) == len(table.names):
                    theirs = dict(zip(order, table.names, strict=True))
                    return [theirs[name] for name in ours]
        present = set(table.names)
        return [n if n in present else find_column(n, table.names, table.name) for n in ours]

    def chunks(self, source: Source, n_threads: int = 1) -> Iterator[Chunk]:
        table = as_table(source)
        columns = self.columns_in(table)
        for cells in in_slices(table, self.width):
            features = np.concatenate([part.T for part in encoded(cells, columns)]).T
            yield Chunk(features, table.items_of(cells))

    def with_levels_of(self, source: Source) -> tuple[Self, np.ndarray]:
        table, columns = as_table(source), list(self.columns)
        names = self._names_in(table)
        growing = [
            (j, column, Spellings(column.missing))
            for j, column in enumerate(self.columns)
            if isinstance(column, Category) and len(column.levels) < MOST_LEVELS
        ]
        for cells in table if growing else ():
            for j, _, spellings in growing:
                spellings.add(cells[names[j]])
        for j, column, spellings in growing:
            columns[j] = replace(column, levels=with_new_levels(column, spellings))
        pairs = zip(self.columns, places_of(columns), strict=True)
        places = [place.start + np.arange(len(old.features())) for old, place in pairs]
        return replace(self, columns=columns), np.concatenate(places)

    def decode(self, values: np.ndarray) -> Any:
        table = self.decode_table(values)
        if self.frame_library != "pandas":
            return table
        import pandas

        return pandas.DataFrame(
            {c.name: c.to_list() if c.dtype == pl.List else c.to_numpy() for c in table}
        )

    def decode_table(self, values: np.ndarray) -> pl.DataFrame:
        parts = (values[:, place] for place in places_of(self.columns))
        return pl.DataFrame([c.decode(part) for c, part in zip(self.columns, parts, strict=True)])

    def keeping_whole(self) -> Self:
        columns = [replace(c, kind="integer") if c.name in self.whole else c for c in self.columns]
        return replace(self, columns=columns)

    def feature_names(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features()]

    def column_names(self) -> list[str]:
        return [column.name for column in self.columns for _ in column.features()]

    def units(self) -> dict[str, tuple[float, float]]:
        return {c.name: (c.centre, c.scale) for c in self.columns if isinstance(c, Quantity)}

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        found = values.astype(float)
        for column, place in zip(self.columns, places_of(self.columns), strict=True):
            if isinstance(column, Quantity | Vector):
                found[:, place] = found[:, place] * column.scale + column.centre
        return found

    def categories(self) -> list[slice]:
        placed = zip(self.columns, places_of(self.columns), strict=True)
        return [place for column, place in placed if isinstance(column, Category)]

    def levels(self) -> list[list[str]]:
        return [column.levels for column in self.columns if isinstance(column, Category)]

    def is_bounded(self, sample: np.ndarray) -> bool:
        return False

    def roles(self) -> ColumnRoles:
        dropped = (name for name, why in self.left_out.items() if why in (DROPPED, NOT_ASKED_FOR))
        return ColumnRoles(tuple(column.name for column in self.columns), tuple(dropped))

    def input_names(self) -> list[str] | None:
        return self.all_names if self.named else None

    def input_width(self) -> int:
        return len(self.all_names)

    def to_meta(self) -> dict[str, Any]:
        return {
            "columns": [column.to_meta() for column in self.columns],
            "all_names": self.all_names,
            "left_out": self.left_out,
            "id": self.id,
            "scaled": self.scaled,
            "frame_library": self.frame_library,
            "named": self.named,
            "whole": self.whole,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(
            columns=[column_from_meta(column) for column in meta["columns"]],
            all_names=meta["all_names"],
            left_out=dict(meta["left_out"]),
            id=meta["id"],
            scaled=meta["scaled"],
            frame_library=meta["frame_library"],
            named=meta["named"],
            whole=meta.get("whole", []),
        )


def in_slices(table: Table, width: int, most: int = CELLS_AT_ONCE) -> Iterator[Cells]:
    """Few enough rows at a time to be turned into `width` features each."""
    step = min(1 + 2 * CELLS_AT_ONCE // width, most)
    for whole in table:
        for start in range(0, len(whole.frame), step):
            yield whole.slice(start, step)


def encoded(cells: Cells, columns: Sequence[Column]) -> list[np.ndarray]:
    """Each column's features. One error names all the columns that cannot be read."""
    features, faults = [], []
    for column in columns:
        try:
            features.append(column.encode(cells, column.name))
        except CellError as fault:
            faults.append(fault)
    refuse_columns(faults)
    return features


def _profiles(
    table: Table, skipped: Container[str], new_profile: Callable[[str], Profile], report: Callback
) -> tuple[dict[str, Profile], int]:
    """Each column's, and the number of rows. A few columns need a second pass."""
    profiles: dict[str, Profile] = {}
    n_rows = 0
    for cells in table:
        names = [name for name in cells.frame.columns if name not in skipped]
        profiles |= {name: new_profile(name) for name in names if name not in profiles}
        add_to_each((profiles[name] for name in names), cells)
        n_rows += len(cells.frame)
        report(Progress("surveying", n_rows, unit="rows"))
    if again := [profile for profile in profiles.values() if profile.starts_again()]:
        for cells in table:
            for profile in again:
                profile.add(cells)
    return profiles, n_rows


def _decisions(
    profiles: dict[str, Profile], n_rows: int, scale: bool
) -> dict[str, Column | CellError | str]:
    decided = {name: profile.decide(n_rows, scale) for name, profile in profiles.items()}
    reasons = [reason for reason in decided.values() if isinstance(reason, str)]
    if len(reasons) == len(decided) and reasons.count("mostly empty") > 1:
        for profile in profiles.values():  # these are no labels, but all that there is
            profile.takes_sparse = True
        decided = {name: profile.decide(n_rows, scale) for name, profile in profiles.items()}
    refuse_columns([fault for fault in decided.values() if isinstance(fault, CellError)])
    return decided


def _reasons(left_out: dict[str, str]) -> list[str]:
    return [f"{name} ({reason})" for name, reason in left_out.items()]


def as_table(source: Source) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, Array):
        raise InputError(
            f"{source.name} is {source.noun}, but the model was fitted on a table. "
            "Give a table with its columns."
        )
    frame = pl.DataFrame(dense(source.values), orient="row")
    table = Table.from_frame(frame, Reading(), source.name)
    table.first.origin.has_header = False
    return table
