"""`veclearn predict`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example


@click.command(
    epilog=example(
        'predict notes-lm.safetensors "the meeting was"',
        'predict notes-lm.safetensors "the meeting" --sample 20 --seed 1',
    )
)
@click.argument("model")
@click.argument("text")
@click.option(
    "--sample",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Write a random continuation of N words.",
)
@click.option(
    "--temperature", type=float, default=1.0, show_default=True, help="Lower gives safer samples."
)
@click.option("--seed", type=int, help="Makes a sample repeat.")
@options.count(10, "How many words to list.")
@options.as_json
@options.device
def predict(
    model: str,
    text: str,
    sample: int | None,
    temperature: float,
    seed: int | None,
    n: int,
    as_json: bool,
) -> None:
    """The words likely to follow TEXT."""
    from veclearn.models.loading import as_embedder
    from veclearn.models.protocols import PredictsWords, require

    opened = require(as_embedder(model), PredictsWords, "predict")
    if sample is None:
        printing.print_rows([word._asdict() for word in opened.predict(text, n)], as_json)
        return
    words = opened.sample(text, sample, temperature, seed)
    if as_json:
        printing.print_json(words)
    else:
        click.echo(" ".join([text, *words]).strip())
