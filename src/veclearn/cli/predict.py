"""`predict`."""

from typing import Any

import click

from veclearn.cli import printing as common
from veclearn.cli.printing import example


def language_model(path: str) -> Any:
    """The model at `path` if it is a language model, and otherwise None."""
    from veclearn import store

    if not store.is_model(path) or (saved := store.read(path)).kind != "lm":
        return None
    from veclearn.models.words.language_model import NGramLanguageModel

    return NGramLanguageModel.from_saved(saved)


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
@common.stack(common.count(10, "How many words to list."), common.as_json)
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
    if (opened := language_model(model)) is None:
        raise click.UsageError(f"{model} is not a language model. Make one with `veclearn fit lm`.")
    if sample is None:
        common.print_rows([word._asdict() for word in opened.predict(text, n)], as_json)
        return
    words = opened.sample(text, sample, temperature, seed)
    if as_json:
        common.print_json(words)
    else:
        click.echo(" ".join([text, *words]).strip())
