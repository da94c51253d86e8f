"""`veclearn similar`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    epilog=example(
        "similar wiki.safetensors king",
        'similar wiki.safetensors "late delivery" --in reviews.txt',
        "similar photos.safetensors cat.jpg --in photos/",
    )
)
@click.argument("model")
@click.argument("query")
@click.option("--in", "source", metavar="INPUT", help="Search these rows, images or lines.")
@options.count(10, "How many to list.")
@options.limit
@options.as_json
@options.reading
def similar(
    model: str,
    query: str,
    source: str | None,
    n: int,
    limit: int | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """The words nearest to QUERY, or the nearest rows, images or lines of INPUT.

    With --in, QUERY is a text, an item of INPUT, or a file with one row, image or document. Among
    texts, an item is named by its --id. MODEL can be a file of codes.
    """
    from veclearn.cli.opening import open_model
    from veclearn.models.protocols import HasWords, can

    embedder = open_model(model, limit)
    if source is None and can(embedder, HasWords):
        options.refuse_unsuited(reading.given(), "the INPUT that --in names")
        vectors = embedder.word_vectors()
        found = vectors.similar(query, n)
        for remark in vectors.respellings([query]):
            printing.tell(remark)
        printing.print_rows([neighbour._asdict() for neighbour in found], as_json)
        return
    from veclearn.progress import reporting
    from veclearn.tasks.items import items_of
    from veclearn.tasks.similar import similar_items

    with reporting(True) as report:
        table = similar_items(items_of(embedder, source, reading, report), query, n, report)
    if can(embedder, HasWords):
        for remark in embedder.word_vectors().lost_symbols(query):
            printing.tell(remark)
    printing.print_rows((table if as_json else table[:, :7]).to_dicts(), as_json)
