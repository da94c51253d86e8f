"""`outliers`."""

from collections.abc import Iterator
from typing import Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example


@click.command(epilog=example("outliers sales.safetensors sales.csv -o scores.csv"))
@click.argument("model")
@click.argument("source", metavar="INPUT")
@click.option("--id", metavar="COLUMN", help="The column that names the items.")
@common.stack(
    common.output("A table of every item's score.", required=False),
    common.count(10, "How many of the oddest to list."),
    opening.reading,
    common.as_json,
)
def outliers(
    model: str,
    source: str,
    output: str | None,
    n: int,
    id: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """A score for each row or image, with the columns that cause it."""
    import polars as pl

    from veclearn.atomic import check_output
    from veclearn.data.open import open_data
    from veclearn.data.write import write_table
    from veclearn.tasks.outliers import outlier_chunks

    if output:
        check_output(output, [model, source])
    opened, data = opening.open_model(model), open_data(source, **reading)
    names, seen, flagged = data.column(id) if id else None, 0, 0
    oddest: list[pl.DataFrame] = []

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal oddest, seen, flagged
        for frame in outlier_chunks(opened, data):
            frame = (
                frame if names is None else frame.with_columns(item=names.slice(seen, len(frame)))
            )
            oddest = [
                pl.concat([*oddest, frame])
                .sort("score", descending=True, maintain_order=True)
                .head(n)
            ]
            seen, flagged = seen + len(frame), flagged + int(frame["outlier"].sum())
            yield frame

    if output:
        write_table(output, frames())
    else:
        for _ in frames():
            pass
    common.tell(f"{flagged:,} of {seen:,} items stand far out. A score near 1 is usual.")
    common.print_rows(oddest[0].to_dicts(), as_json)
