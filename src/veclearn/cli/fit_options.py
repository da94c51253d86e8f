"""The options that the methods of `veclearn fit` share."""

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import stack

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
        "--dim",
        "n_components",
        type=int,
        help="Length of a word's vector. [default: 100; 128 for lm]",
    ),
    click.option(
        "--min-count", type=int, help="Leave out rarer words. [default: 5; less on short text]"
    ),
    click.option(
        "--tokenizer",
        type=click.Choice(["words", "whitespace"]),
        help="words: normalise, lower-case and drop punctuation. whitespace: "
        "keep tokens as they are. [default: words]",
    ),
    click.option("--phrases", is_flag=True, help="Learn units such as new_york."),
    click.option(
        "--from",
        "start_from",
        metavar="MODEL",
        help="Go on from a model or another tool's vectors.",
    ),
    opening.text_column,
    common.encoding,
)
window = stack(
    click.option(
        "--window",
        type=int,
        help="Farthest neighbour. [default: 8; fasttext 5; glove 10; half for Chinese]",
    ),
    click.option(
        "--sample",
        type=float,
        help="Thin out words above this frequency; 0 keeps all. [default: 1e-4; Chinese 1e-3]",
    ),
)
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
        "--weight-decay",
        type=float,
        help="Pull on vectors with little evidence. [default: suits the text]",
    ),
)


rows = stack(
    click.option("--columns", multiple=True, metavar="A,B", help="Learn from only these columns."),
    click.option("--drop", multiple=True, metavar="A,B", help="Leave these columns out."),
    click.option(
        "--categories",
        multiple=True,
        metavar="A,B",
        help="Take these columns as categories, spelled exactly.",
    ),
    click.option("--id", metavar="COLUMN", help="The column that names the items."),
    click.option(
        "--scale/--no-scale", default=None, help="Standardise columns. [default: for tables]"
    ),
    click.option(
        "--image-size", type=int, help="Longest side that images are shrunk to. [default: 64]"
    ),
    opening.reading,
)
code_length = click.option(
    "--dim", "n_components", type=int, help="Length of a code. [default: 32 for wide data]"
)
network = stack(
    training,
    click.option("--batch-size", type=int, help="[default: suits the data]"),
    click.option("--weight-decay", type=float, help="[default: suits the method]"),
    click.option("--device", help="cpu, cuda, mps, ... [default: the best there is]"),
)
