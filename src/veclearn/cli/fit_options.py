"""The options of `veclearn fit` for each method. Listing them imports no method."""

import click

from veclearn.cli import options
from veclearn.cli.options import Decorator, stack


def _widths(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(width) for width in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter("give whole numbers, such as 256,128.") from None


def _count_or_share(text: str) -> int | float:
    if text.isdecimal():
        return int(text)
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


basics = stack(
    click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    options.output("The model file to write."),
    click.option("--seed", "random_state", type=int, help="Makes the result repeat exactly."),
    click.option("--threads", "n_jobs", type=int, help="[default: every core]"),
    click.option(
        "--resume", is_flag=True, help="Go on from the checkpoint of a method that trains."
    ),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
)
training = stack(
    click.option("--epochs", type=int, help="Passes over the data. [default: suits its size]"),
    click.option("--learning-rate", type=float, help="[default: suits the method]"),
)
dictionary = click.option(
    "--dictionary", metavar="FILE", help="Words not to be cut, such as names, one on each line."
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
    dictionary,
    click.option("--phrases", is_flag=True, help="Learn units such as new_york."),
    click.option(
        "--from",
        "start_from",
        metavar="MODEL",
        help="Go on from a model or another tool's vectors.",
    ),
    options.text_column,
    options.id,
    options.unit,
    options.layout,
    options.skip_broken,
)
window = stack(
    click.option(
        "--window",
        type=int,
        help="Farthest neighbour. [default: 8; fasttext 5; glove 10; in Chinese, half for prose "
        "and 16 for short lines]",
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
    options.id,
    click.option(
        "--scale/--no-scale", default=None, help="Standardise columns. [default: for tables]"
    ),
    click.option(
        "--image-size", type=int, help="Longest side that images are shrunk to. [default: 64]"
    ),
    options.spelling,
)
code_length = click.option(
    "--dim", "n_components", type=int, help="Length of a code. [default: suits the data]"
)
device = click.option("--device", help="cpu, cuda, mps, ... [default: cuda if it works, else cpu]")
network = stack(
    training,
    click.option("--batch-size", type=int, help="[default: suits the data]"),
    click.option("--weight-decay", type=float, help="[default: suits the method]"),
    device,
)

# For a method that has no entry in `BY_METHOD`, by what it reads.
BY_INPUT: dict[str, Decorator] = {
    "texts": stack(text, training),
    "rows": stack(code_length, rows),
    "images": options.skip_broken,
}
BY_METHOD: dict[str, Decorator] = {
    "encoder": stack(
        click.option(
            "--from",
            "start_from",
            metavar="NAME_OR_FOLDER",
            help="A model on the Hugging Face hub, or a folder. [default: suits the data]",
        ),
        click.option(
            "--dim",
            "n_components",
            type=int,
            help="Length of a code. [default: the pretrained model's; 128 with --static]",
        ),
        click.option(
            "--static", is_flag=True, help="Keep only a table of word vectors, which is far faster."
        ),
        dictionary,
        options.text_column,
        options.id,
        options.unit,
        options.layout,
        options.skip_broken,
        device,
    ),
    "word2vec": stack(
        text,
        window,
        prediction,
        training,
        click.option("--device", help="cpu or cuda. [default: cpu]"),
    ),
    "fasttext": stack(
        text,
        window,
        prediction,
        training,
        click.option(
            "--min-n", type=int, help="Shortest character n-gram. [default: 3; 1 for Chinese]"
        ),
        click.option(
            "--max-n", type=int, help="Longest character n-gram. [default: 6; 3 for Chinese]"
        ),
        click.option("--buckets", type=int, help="Hash buckets for n-grams. [default: 2000000]"),
    ),
    "glove": stack(
        text,
        window,
        training,
        click.option(
            "--x-max", type=float, help="The count at which a pair has full weight. [default: 50]"
        ),
        click.option(
            "--alpha", type=float, help="How fast the weight grows up to there. [default: 0.75]"
        ),
        click.option(
            "--memory",
            type=float,
            metavar="MB",
            help="For pair counts; more go to disk. [default: 600]",
        ),
    ),
    "lm": stack(
        text,
        network,
        click.option("--context", type=int, help="Words to look back. [default: 48]"),
        click.option("--hidden", type=int, help="Width of the hidden layers. [default: 512]"),
        click.option("--minutes", type=float, help="Time for training, instead of --epochs."),
        click.option(
            "--ngram-counts/--no-ngram-counts",
            default=None,
            help="Mix in counts of n-grams. The text can then be read from the model.",
        ),
    ),
    "pca": stack(
        click.option(
            "--dim",
            "n_components",
            type=_count_or_share,
            metavar="N",
            help="A count, or a share of the variance such as 0.9. [default: 0.95]",
        ),
        click.option("--whiten", is_flag=True, help="Scale each code to unit variance."),
        click.option(
            "--solver",
            type=click.Choice(["auto", "exact", "streamed", "randomized"]),
            help="[default: auto]",
        ),
        rows,
    ),
    "kernel-pca": stack(
        code_length,
        click.option(
            "--gamma",
            type=float,
            help="The kernel is exp(-gamma * distance^2). [default: from the data]",
        ),
        click.option(
            "--landmarks", type=int, help="[default: every row up to 2000, otherwise 1000]"
        ),
        rows,
    ),
    "autoencoder": stack(
        code_length,
        click.option(
            "--hidden",
            callback=_widths,
            metavar="256,128",
            help="Widths of the encoder's dense layers.",
        ),
        click.option(
            "--architecture",
            type=click.Choice(["auto", "dense", "convolutional"]),
            help="[default: auto]",
        ),
        click.option(
            "--neighbour-weight",
            "--neighbor-weight",
            type=float,
            help="0 is the classic autoencoder; more gives tighter clusters and worse "
            "restorations. [default: 1]",
        ),
        click.option(
            "--noise",
            type=float,
            help="Input noise, as a share of the data's deviation. [default: 0]",
        ),
        network,
        rows,
    ),
    "denoiser": stack(
        options.skip_broken,
        click.option(
            "--noise",
            help="To add to clean images: gaussian:25, gaussian:5-50, poisson:25 (shot noise), "
            "speckle:20% (x * (1 + n), as in radar and ultrasound), salt-pepper:5%, or "
            "multiplicative (a textbook's exercise that darkens the image; not speckle).",
        ),
        click.option(
            "--targets", metavar="FOLDER", help="Clean or second noisy shots, with the same names."
        ),
        click.option("--minutes", type=float, help="Time for training. [default: 3]"),
        click.option("--steps", type=int, help="A fixed length instead of a time."),
        click.option(
            "--size",
            type=click.Choice(["small", "medium", "large"]),
            help="[default: suits the time]",
        ),
        network,
    ),
}
