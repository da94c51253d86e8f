"""`veclearn fit`: a subcommand for each method."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from veclearn.cli import common
from veclearn.cli.common import example, stack

if TYPE_CHECKING:
    from veclearn.models.base import Model

basics = stack(
    click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    common.output("The model file to write."),
    click.option("--seed", "random_state", type=int, help="Makes the result repeat exactly."),
    click.option("--threads", "n_jobs", type=int, help="[default: every core]"),
    click.option("--resume", is_flag=True, help="Go on from the checkpoint beside the output."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
)
training = stack(
    click.option("--epochs", type=int, help="Passes over the data. [default: suits its size]"),
    click.option("--learning-rate", type=float, help="[default: suits the method]"),
)
text = stack(
    click.option(
        "--dim", "n_components", type=int, help="Length of a word's vector. [default: 100]"
    ),
    click.option(
        "--min-count", type=int, help="Leave out rarer words. [default: 5; less on short text]"
    ),
    click.option(
        "--tokenizer",
        type=click.Choice(["words", "whitespace"]),
        help="words: normalise, lower-case and drop punctuation. whitespace: keep tokens as they are. [default: words]",
    ),
    common.encoding,
)
window = click.option("--window", type=int, help="Farthest neighbour on each side. [default: 5]")
prediction = stack(
    click.option(
        "--architecture",
        type=click.Choice(["skipgram", "cbow", "positional"]),
        help="[default: skipgram]",
    ),
    click.option(
        "--loss", type=click.Choice(["negative", "hierarchical"]), help="[default: negative]"
    ),
    click.option("--negatives", type=int, help="Noise words for each prediction. [default: 5]"),
    click.option(
        "--sample",
        type=float,
        help="Thin out words above this frequency; 0 keeps all. [default: 1e-4]",
    ),
    click.option(
        "--weight-decay", type=float, help="Pull on vectors with little evidence. [default: 10]"
    ),
)


@click.group(epilog=example("fit word2vec notes/ -o notes.safetensors"))
def fit() -> None:
    """Learn a model from unlabelled data."""


@fit.command(epilog=example("fit word2vec wiki.txt.xz -o wiki.safetensors"))
@stack(basics, text, window, prediction, training)
def word2vec(**options: Any) -> None:
    """Word vectors from text files, folders, or - for standard input."""
    from veclearn.models.word2vec import Word2Vec

    _fit(Word2Vec, **options)


def _fit(
    method: type["Model"],
    inputs: tuple[str, ...],
    output: str,
    resume: bool,
    quiet: bool,
    **options: Any,
) -> None:
    from veclearn.output import check_output

    began, checkpoint = time.monotonic(), Path(f"{output}.checkpoint")
    check_output(output, inputs)
    model = method(**common.given(**options))
    model.fit(
        [Path(name) for name in inputs], progress=not quiet, checkpoint=checkpoint, resume=resume
    )
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    if not quiet:
        common.tell(f"Saved {output} after {time.monotonic() - began:.1f} s.")
