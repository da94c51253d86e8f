"""`similar` and `analogy`."""

import click

from veclearn.cli import common
from veclearn.cli.common import example


@click.command(epilog=example("similar wiki.safetensors king"))
@click.argument("model")
@click.argument("query")
@common.stack(common.count(10, "How many to list."), common.limit, common.as_json)
def similar(model: str, query: str, n: int, limit: int | None, as_json: bool) -> None:
    """The words nearest to QUERY."""
    from veclearn.vectors.formats import load_vectors

    found = load_vectors(model, limit=limit).similar(query, n)
    common.print_rows([neighbour._asdict() for neighbour in found], as_json)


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
    from veclearn.vectors.formats import load_vectors

    found = load_vectors(model, limit=limit).analogy(*words, n, method)
    common.print_rows([neighbour._asdict() for neighbour in found], as_json)
