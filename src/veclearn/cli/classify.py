"""`classify`, `suggest` and `cluster`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example, stack

if TYPE_CHECKING:
    from veclearn.tasks.items import Items

TYPICAL = 8
LABELS_HELP = "A mostly empty column of INPUT, or a table with the columns item and label."
inputs = stack(click.argument("model"), click.argument("source", metavar="[INPUT]", required=False))


def _items(
    model: str, source: str | None, output: str, labels: str | None, options: dict[str, Any]
) -> "Items":
    from veclearn.atomic import check_output
    from veclearn.data.write import TABLE_SUFFIXES, require_suffix
    from veclearn.tasks.items import encode_items

    check_output(output, [model, source, labels])
    require_suffix(output, TABLE_SUFFIXES)
    return encode_items(opening.open_model(model, or_codes=True), source, **common.given(**options))


def _draw(
    items: "Items",
    rows: list[int | None],
    captions: list[str],
    output: str,
    source: str | None,
    columns: int | None = None,
) -> None:
    """For images, a contact sheet beside the output."""
    import numpy as np

    from veclearn.atomic import check_output
    from veclearn.views import figures, sheets

    if pictures := items.source.pictures(
        np.array([row for row in rows if row is not None]), sheets.SIDE
    ):
        path, drawn = Path(output).with_suffix(".png"), iter(pictures)
        check_output(path, [source])
        figures.save_figure(
            sheets.contact_sheet(
                [None if row is None else next(drawn) for row in rows], captions, columns
            ),
            path,
        )
        common.tell(f"The images are shown in {path}.")


@click.command(
    epilog=example("classify photos.safetensors photos/ --labels labels.csv -o labelled.csv")
)
@click.option("--labels", required=True, help=LABELS_HELP)
@stack(
    inputs, common.output("A table of item, label and confidence."), opening.items, common.as_json
)
def classify(
    model: str, source: str | None, labels: str, output: str, as_json: bool, **options: Any
) -> None:
    """A label for every item, from a few known ones. MODEL can be a file of codes."""
    from veclearn.data.write import write_table
    from veclearn.tasks.labels.classify import label_items

    result = label_items(_items(model, source, output, labels, options), labels, cv=5)
    write_table(output, [result.table])
    counts = (
        result.table["label"]
        .value_counts(name="items")
        .sort("items", "label", descending=[True, False])
    )
    facts: dict[str, Any] = {"items": len(result.table), "known_labels": result.known}
    facts |= {
        "cross_validated_accuracy": result.classifier.cv_accuracy_,
        "classes": counts.to_dicts(),
    }
    if result.classifier.cv_accuracy_ is None:
        common.tell("An accuracy needs two labels in some class.")
    common.print_facts(facts, as_json)


@click.command(epilog=example("suggest photos.safetensors photos/ -n 100 -o labels.csv"))
@click.option("--labels", help="Those known so far. " + LABELS_HELP)
@stack(
    inputs,
    common.count(100, "How many to suggest."),
    common.output("A table to fill in."),
    opening.items,
)
def suggest(
    model: str, source: str | None, labels: str | None, n: int, output: str, **options: Any
) -> None:
    """The items most worth labelling next. MODEL can be a file of codes."""
    from veclearn.data.write import write_table
    from veclearn.errors import OutputError
    from veclearn.tasks.labels import suggest as suggesting
    from veclearn.tasks.labels.known import has_other_labels

    items = _items(model, source, output, labels, options)
    known = suggesting.labels_or_none(items, labels)
    if os.path.exists(output) and has_other_labels(output, items, known):
        raise OutputError(
            f"{output} holds labels that would be lost. "
            "Pass it as --labels, and choose another output name."
        )
    rows = suggesting.suggested_rows(items, known, n)
    write_table(output, [suggesting.to_fill_in(items, known, rows)])
    _draw(items, rows[:900].tolist(), [str(i + 1) for i in range(len(rows[:900]))], output, source)
    common.tell(
        f"Fill in the label column of the first {len(rows)} rows of {output}, then pass it to "
        "`veclearn classify` as --labels."
    )


@click.command(epilog=example("cluster photos.safetensors photos/ -o groups.csv"))
@click.option(
    "-n",
    "--clusters",
    "n",
    type=click.IntRange(1),
    help="How many groups. [default: from the data]",
)
@stack(inputs, common.output("A table of item, cluster and rank."), opening.items, common.as_json)
def cluster(
    model: str, source: str | None, n: int | None, output: str, as_json: bool, **options: Any
) -> None:
    """Groups, each with its most typical items. MODEL can be a file of codes."""
    import polars as pl

    from veclearn.data.write import write_table
    from veclearn.tasks.cluster import cluster_items

    items = _items(model, source, output, None, options)
    table = cluster_items(items, n)
    write_table(output, [table])
    ranked = (
        table.with_row_index().with_columns(size=pl.len().over("cluster")).sort("cluster", "rank")
    )
    top = ranked.filter(pl.col("rank") <= 3)
    shown = top.select("cluster", "size").hstack(
        items.describe(top["index"].to_numpy(), 4).drop("size", strict=False)
    )
    common.print_rows(shown.to_dicts(), as_json)
    groups = [part["index"].to_list()[:TYPICAL] for part in ranked.partition_by("cluster")[:50]]
    rows = [row for part in groups for row in part + [None] * (TYPICAL - len(part))]
    captions = [f"cluster {i // TYPICAL}" * (i % TYPICAL == 0) for i in range(len(rows))]
    _draw(items, rows, captions, output, source, TYPICAL)
