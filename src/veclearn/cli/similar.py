"""`veclearn similar`."""

from typing import TYPE_CHECKING

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

if TYPE_CHECKING:
    import polars as pl

LONGEST_TEXT = 1000  # characters, so that a passage is shown whole


@click.command(
    epilog=example(
        'similar tickets.index "late delivery"',
        "similar tickets.index queries.txt -n 3 -o found.csv",
        "similar wiki.safetensors king",
        "similar photos.safetensors cat.jpg --in photos/",
    )
)
@click.argument("model")
@click.argument("query")
@click.option("--in", "source", metavar="INPUT", help="Search these rows, images or lines.")
@options.count(10, "How many to list.")
@options.output("A table of the results, which are then not printed.", required=False)
@options.limit
@options.as_json
@options.reading
def similar(
    model: str,
    query: str,
    source: str | None,
    n: int,
    output: str | None,
    overwrite: bool,
    limit: int | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """The items of an index, or of INPUT, that are nearest to QUERY; or else the nearest words.

    QUERY is a text, an item, or a file or folder of rows, images, documents or lines of text. Among
    texts, an item is named by its --id. MODEL can be a file of codes.
    """
    from veclearn.cli.opening import open_model
    from veclearn.models.protocols import HasWords, HoldsItems, can, model_of

    embedder = open_model(model, limit)
    if source is None and can(embedder, HasWords):
        options.refuse_unsuited(reading.given() | {"output": output}, "the INPUT that --in names")
        vectors = embedder.word_vectors()
        found = vectors.similar(query, n)
        for remark in vectors.respellings([query]):
            printing.tell(remark)
        printing.print_rows([neighbour._asdict() for neighbour in found], as_json)
        return
    from veclearn.data.suffixes import WRITTEN_TABLES
    from veclearn.data.write import write_table
    from veclearn.outputs import Outputs
    from veclearn.progress import reporting
    from veclearn.tasks.search.similar import search

    if output:
        indexed = embedder.open(None, Reading()).files if can(embedder, HoldsItems) else []
        Outputs([model, query, source, *indexed], overwrite).file(output, WRITTEN_TABLES)
    with reporting(True) as report:
        table = search(embedder, query, source, n, reading, report)
    if embedder.reads == "texts" and can(words := model_of(embedder), HasWords):
        for remark in words.word_vectors().lost_symbols(query):
            printing.tell(remark)
    if output:
        write_table(output, [table])
    elif as_json:
        printing.print_json(table.to_dicts())
    else:
        printing.print_rows(_printed(table).to_dicts(), False, LONGEST_TEXT)


def _printed(table: "pl.DataFrame") -> "pl.DataFrame":
    """The first columns, with that of the longest texts last, where it pushes no other aside."""
    import polars as pl

    if "passage" in table.columns:
        return table[:, : table.columns.index("passage") + 1]
    table = table[:, :7]
    lengths = {c.name: c.str.len_chars().max() for c in table[:, 2:] if c.dtype == pl.String}
    long = [name for name, length in lengths.items() if isinstance(length, int) and length > 60]
    return table.select(pl.exclude(long[:1]), *long[:1]) if long else table
