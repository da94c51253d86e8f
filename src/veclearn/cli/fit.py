"""`veclearn fit`: a subcommand for each entry in the table of methods."""

import os
import time
from pathlib import Path
from typing import Any

import click

from veclearn.cli import fit_options, options, printing
from veclearn.cli.options import example
from veclearn.models.methods import METHODS, Method

_EXAMPLES = {
    "encoder": [
        "tickets.csv --text-column body -o tickets.safetensors",
        "photos/ -o photos.safetensors",
    ],
    "word2vec": ["wiki.txt.xz -o wiki.safetensors"],
    "fasttext": ["reviews.csv --text-column body -o reviews.safetensors"],
    "glove": ["wiki.txt.xz -o glove.safetensors"],
    "lm": ["notes/ -o notes-lm.safetensors --context 3"],
    "pca": ["sales.xlsx -o sales.safetensors --id order"],
    "kernel-pca": ["rings.npy -o rings.safetensors"],
    "autoencoder": ["photos/ -o photos.safetensors --dim 2"],
    "denoiser": [
        "noisy/ -o scans.safetensors",
        "clean/ -o photos.safetensors --noise gaussian:5-50",
    ],
}


def _command(kind: str, method: Method) -> click.Command:
    examples = _EXAMPLES.get(kind, ["INPUT -o model.safetensors"])

    @click.command(
        kind, help=method.summary, epilog=example(*(f"fit {kind} {e}" for e in examples))
    )
    @fit_options.basics
    @(fit_options.BY_METHOD.get(kind) or fit_options.BY_INPUT[method.reads])
    def command(**given: Any) -> None:
        _fit(method, **given)

    return command


@click.group(
    commands=[_command(kind, method) for kind, method in METHODS.items()],
    epilog=example("fit word2vec notes/ -o notes.safetensors"),
)
def fit() -> None:
    """Learn a model from unlabelled data. INPUT is files, folders, or - for standard input."""


def _fit(
    method: Method,
    inputs: tuple[str, ...],
    output: str,
    overwrite: bool,
    resume: bool,
    quiet: bool,
    targets: str | None = None,
    **given: Any,
) -> None:
    from veclearn.data.open import open_source
    from veclearn.data.reading import Reading
    from veclearn.outputs import Outputs
    from veclearn.run import HeldSignals
    from veclearn.team import is_one_of_several

    began = time.monotonic()
    several = is_one_of_several()
    writes = not several or os.environ.get("RANK") == "0"
    if writes:
        read = [*inputs, targets, given.get("start_from"), given.get("dictionary")]
        Outputs(read, overwrite).model(output)
    if method.reads == "texts" and given.get("start_from") and given["n_components"]:
        raise click.UsageError("--from takes the dimension of its model, so leave out --dim.")
    answers = {name: given.pop(name) for name in options.SPELLING if name in given}
    answers |= {name: given.get(name) for name in ("id", "text_column")}
    reading = Reading(**options.given(**answers))
    paths = [Path(name) for name in inputs]
    if method.reads == "texts or images":
        from veclearn.data.either import open_texts_or_images

        data = open_texts_or_images(paths, reading)
    else:
        data = open_source(paths, reading, method.reads)
    model = method.estimator()(**options.given(**given))
    checkpoint = Path(f"{output}.checkpoint") if model.resumable else None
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
                model.save(output, overwrite=overwrite)
                if checkpoint:
                    checkpoint.unlink(missing_ok=True)
                if not quiet:
                    printing.tell(f"Saved {output} after {time.monotonic() - began:.1f} s.")
