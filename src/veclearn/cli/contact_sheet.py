"""The picture that a command leaves beside a table of images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from veclearn.cli.printing import tell
from veclearn.errors import InputError

if TYPE_CHECKING:
    from veclearn.data.source import Source
    from veclearn.outputs import Outputs
    from veclearn.views.sheets import Tile


def draw_sheet(
    source: Source, tiles: Sequence[Tile], table: str, outputs: Outputs, columns: int | None = None
) -> None:
    """Nothing is drawn of items that are not images."""
    if not (source.has_pictures and tiles):
        return
    from veclearn.views.sheets import save_sheet

    try:
        path = save_sheet(source, tiles, table, outputs, columns)
    except InputError as error:  # an index's files have moved, which the table can bear
        tell(f"No contact sheet is drawn, and any earlier one is out of date: {error}")
    else:
        tell(f"The images are shown in {path}.")
