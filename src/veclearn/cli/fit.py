"""`veclearn fit`: a subcommand for each method."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.fit_options import (
    basics,
    code_length,
    network,
    prediction,
    rows,
    text,
    training,
    window,
)
from veclearn.cli.printing import example, stack

if TYPE_CHECKING:
    from veclearn.models.base import Model


def _widths(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(width) for width in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter("give whole numbers, such as 256,128.") from None


def _count_or_share(text: str) -> int | float:
    return (
        int(text)
        if text.isdecimal()
        else float(text.removesuffix("%")) / (100 if "%" in text else 1)
    )


@click.group(epilog=example("fit word2vec notes/ -o notes.safetensors"))
def fit() -> None:
    """Learn a model from unlabelled data."""


@fit.command(epilog=example("fit word2vec wiki.txt.xz -o wiki.safetensors"))
@stack(basics, text, window, prediction, training)
def word2vec(**options: Any) -> None:
    """Word vectors from text files, folders, or - for standard input."""
    from veclearn.models.words.word2vec import Word2Vec

    _fit(Word2Vec, **options)


@fit.command(epilog=example("fit fasttext reviews.csv --text-column body -o reviews.safetensors"))
@stack(basics, text, window, prediction, training)
@click.option("--min-n", type=int, help="Shortest character n-gram. [default: 3; 1 for Chinese]")
@click.option("--max-n", type=int, help="Longest character n-gram. [default: 6; 3 for Chinese]")
@click.option("--buckets", type=int, help="Hash buckets for n-grams. [default: 2000000]")
def fasttext(**options: Any) -> None:
    """Word vectors with character n-grams, which cover unseen words too."""
    from veclearn.models.words.fasttext import FastText

    _fit(FastText, **options)


@fit.command(epilog=example("fit glove wiki.txt.xz -o glove.safetensors"))
@stack(basics, text, window, training)
@click.option(
    "--x-max", type=float, help="The count at which a pair has full weight. [default: 10]"
)
@click.option("--alpha", type=float, help="How fast the weight grows up to there. [default: 0.75]")
@click.option(
    "--memory", type=float, metavar="MB", help="For pair counts; more go to disk. [default: 600]"
)
def glove(**options: Any) -> None:
    """Word vectors from counts of neighbouring words."""
    from veclearn.models.words.glove import GloVe

    _fit(GloVe, **options)


@fit.command(epilog=example("fit lm notes/ -o notes-lm.safetensors --context 3"))
@stack(basics, text, network)
@click.option("--context", type=int, help="Words to look back. [default: 5]")
@click.option("--hidden", type=int, help="Width of the hidden layer. [default: 512]")
def lm(**options: Any) -> None:
    """A language model that predicts the next word."""
    from veclearn.models.words.language_model import NGramLanguageModel

    _fit(NGramLanguageModel, **options)


@fit.command(epilog=example("fit pca sales.xlsx -o sales.safetensors --id order"))
@basics
@click.option(
    "--dim",
    "n_components",
    type=_count_or_share,
    metavar="N",
    help="A count, or a share of the variance such as 0.9. [default: 0.95]",
)
@click.option("--whiten", is_flag=True, help="Scale each code to unit variance.")
@click.option(
    "--solver",
    type=click.Choice(["auto", "exact", "streamed", "randomized"]),
    help="[default: auto]",
)
@rows
def pca(**options: Any) -> None:
    """Linear codes for a table, an array or images."""
    from veclearn.models.rows.pca import PCA

    _fit(PCA, **options)


@fit.command(epilog=example("fit kernel-pca rings.npy -o rings.safetensors"))
@stack(basics, code_length)
@click.option(
    "--gamma", type=float, help="The kernel is exp(-gamma * distance^2). [default: from the data]"
)
@click.option("--landmarks", type=int, help="[default: every row up to 2000, otherwise 1000]")
@rows
def kernel_pca(**options: Any) -> None:
    """Codes that follow curved structure, without training a network."""
    from veclearn.models.rows.kernel_pca import KernelPCA

    _fit(KernelPCA, **options)


@fit.command(epilog=example("fit autoencoder photos/ -o photos.safetensors --dim 2"))
@stack(basics, code_length)
@click.option(
    "--hidden", callback=_widths, metavar="256,128", help="Widths of the encoder's dense layers."
)
@click.option(
    "--architecture", type=click.Choice(["auto", "dense", "convolutional"]), help="[default: auto]"
)
@click.option(
    "--neighbour-weight",
    "--neighbor-weight",
    type=float,
    help="0 is the classic autoencoder. [default: 1]",
)
@click.option(
    "--noise", type=float, help="Input noise, as a share of the data's deviation. [default: 0]"
)
@stack(network, rows)
def autoencoder(**options: Any) -> None:
    """Codes that cluster and restore well, for a table, an array or images."""
    from veclearn.models.rows.autoencoder import Autoencoder

    _fit(Autoencoder, **options)


@fit.command(
    epilog=example(
        "fit denoiser noisy/ -o scans.safetensors",
        "fit denoiser clean/ -o photos.safetensors --noise gaussian:5-50",
    )
)
@basics
@click.option(
    "--noise",
    help="To add to clean images: gaussian:25, gaussian:5-50, poisson:25, salt-pepper:5% or "
    "multiplicative.",
)
@click.option(
    "--targets", metavar="FOLDER", help="Clean or second noisy shots, with the same names."
)
@click.option("--minutes", type=float, help="Time for training. [default: 3]")
@click.option("--steps", type=int, help="A fixed length instead of a time.")
@click.option(
    "--size", type=click.Choice(["small", "medium", "large"]), help="[default: suits the time]"
)
@network
def denoiser(**options: Any) -> None:
    """A denoiser, from noisy images alone, from clean ones or from pairs."""
    from veclearn.models.denoiser.model import Denoiser

    _fit(Denoiser, **options)


def _fit(
    method: type["Model"],
    inputs: tuple[str, ...],
    output: str,
    resume: bool,
    quiet: bool,
    **options: Any,
) -> None:
    from veclearn.atomic import check_output
    from veclearn.run import HeldSignals

    began, checkpoint = time.monotonic(), Path(f"{output}.checkpoint")
    targets = options.pop("targets", None)
    # torchrun sets these.
    several = int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ
    writes = not several or os.environ.get("RANK") == "0"
    if writes:
        check_output(output, [*inputs, targets, options.get("start_from")])
    if options.get("start_from") and options["n_components"]:
        raise click.UsageError("--from takes the dimension of its model, so leave out --dim.")
    data: Any = [Path(name) for name in inputs]
    if "decimal" in options:
        from veclearn.data.open import open_data

        data = open_data(data, **{name: options.pop(name) for name in opening.READING})
    model = method(**common.given(**options))
    try:
        model.fit(
            data,
            targets,
            progress=not quiet,
            checkpoint=checkpoint,
            resume=resume,
            distributed=several,
        )
    finally:  # Ctrl-C in the last step is raised once the model is finished
        if writes and model.__sklearn_is_fitted__():
            with HeldSignals():
                model.save(output)
                checkpoint.unlink(missing_ok=True)
                if not quiet:
                    common.tell(f"Saved {output} after {time.monotonic() - began:.1f} s.")
