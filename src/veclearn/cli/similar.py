"""`similar` and `analogy`."""

from typing import Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example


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
@common.stack(common.count(10, "How many to list."), opening.items, common.limit, common.as_json)
def similar(
    model: str,
    query: str,
    source: str | None,
    n: int,
    limit: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The words nearest to QUERY, or the nearest rows, images or lines of INPUT.

    With --in, QUERY is a text, an item of INPUT, or a file with one row or image.
    """
    opened = opening.open_model(model, limit)
    if source is not None:
        from veclearn.tasks.similar import find_similar

        found = find_similar(opened, query, source, n, **common.given(**options))
        common.print_rows((found if as_json else found[:, :7]).to_dicts(), as_json)
    elif opening.is_word_file(model):
        common.print_rows([near._asdict() for near in opened.similar(query, n)], as_json)
    else:
        raise click.UsageError(
            f"{model} is a {opened.kind} model, which has no words. "
            "Name the rows or images to search with --in."
        )


@click.command(epilog=example("analogy wiki.safetensors man king woman"))
@click.argument("model")
@click.argument("words", nargs=3, metavar="A B C")
@click.option(
    "--method",
    type=click.Choice(["3cosadd", "3cosmul"], False),
    default="3cosadd",
    show_default=True,
)
@common.stack(common.count(10, "How many answers to list."), common.limit, common.as_json)
def analogy(
    model: str, words: tuple[str, str, str], method: str, n: int, limit: int | None, as_json: bool
) -> None:
    """A is to B as C is to what?"""
    from veclearn.vectors.formats.detect import load_vectors

    found = load_vectors(model, limit=limit).analogy(*words, n, method)
    common.print_rows([neighbour._asdict() for neighbour in found], as_json)
