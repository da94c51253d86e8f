"""A table's columns as features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from veclearn.data.arrays import Array
from veclearn.data.source import (
    CELLS_AT_ONCE,
    Chunk,
    Features,
    Reading,
    Source,
    find_column,
    match_column,
)
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.errors import InputError
from veclearn.features.columns import Category, Column, Quantity
from veclearn.features.profile import Profile


@dataclass
class TableFeatures(Features):
    kind = "table"

    columns: list[Column]
    all_names: list[str]
    left_out: dict[str, str]  # with the reason
    id: str | None
    scaled: bool
    frame_library: str | None

    def __post_init__(self) -> None:
        self.width = len(self.feature_names())

    @classmethod
    def fit(
        cls,
        table: Table,
        columns: Sequence[str] | None,
        drop: Sequence[str] | None,
        categories: Sequence[str] | None,
        id: str | None,
        scale: bool | None,
        seen: Callable[[int], None],
    ) -> tuple[Self, int]:
        """The encoder, and the number of rows. `seen` is told how many have been read."""

        def named(names: Sequence[str] | None) -> list[str]:
            listed = (
                [names]
                if isinstance(names, str)
                else list(map(str, names if names is not None else ()))
            )
            split = [
                part
                for n in listed
                for part in ([n] if match_column(n, table.names) else n.split(","))
            ]
            return [find_column(name, table.names, table.name) for name in split]

        wanted = named(columns)
        exact = named(categories)
        id = id and find_column(id, table.names, table.name)
        left_out = {name: "not asked for" for name in table.names if wanted and name not in wanted}
        left_out |= dict.fromkeys(named(drop), "dropped") | ({id: "names the items"} if id else {})
        plain, profiles, n_rows = table.is_numeric_frame, {}, 0
        for cells in table:
            for name in (name for name in cells.frame.columns if name not in left_out):
                if name not in profiles:
                    profiles[name] = Profile(
                        name, as_category=name in exact, wanted=name in wanted, plain=plain
                    )
                profiles[name].add(cells)
            seen(n_rows := n_rows + len(cells.frame))
        scale = not plain if scale is None else scale
        decided = {name: profile.decide(n_rows, scale) for name, profile in profiles.items()}
        left_out |= {name: reason for name, reason in decided.items() if isinstance(reason, str)}
        used = [column for column in decided.values() if not isinstance(column, str)]
        if not used:
            reasons = ", ".join(f"{name} ({reason})" for name, reason in list(left_out.items())[:8])
            raise InputError(
                f"{table.name} has no column to learn from: {reasons}. Choose some with --columns; "
                "for text, use `veclearn fit word2vec`."
            )
        return cls(used, table.names, left_out, id, scale, table.frame_library), n_rows

    def summary(self) -> list[str]:
        """What was done with each column, in a few lines."""
        groups: dict[str, list[str]] = {}
        for column in self.columns:
            if isinstance(column, Category):
                groups.setdefault("Categories", []).append(f"{column.name} ({len(column.levels)})")
            else:
                title = "Dates" if column.kind.startswith("date") else "Numbers"
                groups.setdefault(title + ", standardised" * self.scaled, []).append(column.name)
        if self.left_out:
            groups["Left out"] = [f"{name} ({reason})" for name, reason in self.left_out.items()]
        return [
            f"{title}: {', '.join(names[:12])}"
            + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
            for title, names in groups.items()
        ]

    def _names_in(self, table: Table) -> list[str]:
        """The table's name for each of our columns: by name, or by place if it has no header."""
        ours = [column.name for column in self.columns]
        if not table.first.origin.has_header:
            for order in (self.all_names, ours):
                if len(order) == len(table.names):
                    return [table.names[order.index(name)] for name in ours]
        present = set(table.names)
        return [n if n in present else find_column(n, table.names, table.name) for n in ours]

    def chunks(self, source: Source) -> Iterator[Chunk]:
        if isinstance(source, Array) and source.values.ndim == 2:
            source = source.as_table(Reading())
        if not isinstance(source, Table):
            raise InputError(
                f"{source.name} is {source.noun}, but the model was fitted on a table. "
                "Give a table with its columns."
            )
        names = self._names_in(source)
        id = self.id and match_column(self.id, source.names)
        step = 1 + 2 * CELLS_AT_ONCE // self.width
        for whole in source:
            for start in range(0, len(whole.frame), step):
                cells = replace(
                    whole, frame=whole.frame.slice(start, step), places=whole.places[start:]
                )
                features = [
                    c.encode(cells, name).T for c, name in zip(self.columns, names, strict=True)
                ]
                yield Chunk(np.concatenate(features).T, values.as_text(cells[id]) if id else None)

    def decode(self, values: np.ndarray) -> pl.DataFrame:
        edges = np.cumsum([len(column.features()) for column in self.columns])[:-1]
        parts = np.split(values, edges, axis=1)
        return pl.DataFrame([c.decode(part) for c, part in zip(self.columns, parts, strict=True)])

    def feature_names(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features()]

    def column_names(self) -> list[str]:
        return [column.name for column in self.columns for _ in column.features()]

    def to_meta(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        columns = [
            (Category if "levels" in column else Quantity)(**column) for column in meta["columns"]
        ]
        fields: dict[str, Any] = meta | {"columns": columns}
        return cls(**fields)
