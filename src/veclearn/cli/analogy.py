"""`veclearn analogy`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example


@click.command(epilog=example("analogy wiki.safetensors man king woman"))
@click.argument("model")
@click.argument("words", nargs=3, metavar="A B C")
@click.option(
    "--method",
    type=click.Choice(["3cosadd", "3cosmul"], False),
    default="3cosadd",
    show_default=True,
)
@options.count(10, "How many answers to list.")
@options.limit
@options.as_json
def analogy(
    model: str, words: tuple[str, str, str], method: str, n: int, limit: int | None, as_json: bool
) -> None:
    """A is to B as C is to what?"""
    from veclearn.cli.opening import open_words

    vectors = open_words(model, limit, "analogy")
    found = vectors.analogy(*words, n, method)
    for remark in vectors.respellings(words):
        printing.tell(remark)
    printing.print_rows([neighbour._asdict() for neighbour in found], as_json)
