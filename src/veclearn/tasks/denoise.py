"""Cleaning files."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from veclearn.atomic import replacing
from veclearn.data import suffixes
from veclearn.data.array_files import read_array
from veclearn.data.images.files import read_picture, require_format, write_picture
from veclearn.data.open import open_images
from veclearn.data.reading import Reading
from veclearn.data.write import write_array
from veclearn.errors import OutputError
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Denoises, require
from veclearn.outputs import Outputs
from veclearn.paths import PathLike, split_member
from veclearn.progress import Progress, Shown, remark, reporting


def denoise_files(
    model: ModelLike,
    source: PathLike,
    output: PathLike,
    *,
    overwrite: bool = False,
    skip_broken: bool = False,
    progress: Shown = None,
) -> None:
    """Clean an image, a stack, an array file or a folder; with `overwrite`, even in place."""
    denoiser = require(as_embedder(model), Denoises, "denoise")
    outputs = Outputs([model] if overwrite else [model, source], overwrite)
    path, member = split_member(source)
    if suffixes.is_array_file(path):
        outputs.file(output, [".npy"])
        write_array(output, [denoiser.denoise(read_array(path, member)[0])])
        return
    images = open_images(source, Reading(skip_broken=skip_broken or None))
    with reporting(progress) as report:
        if os.path.isfile(source) and Path(output).suffix and not os.path.isdir(output):
            outputs.file(output)
            with replacing(output) as draft:
                shares = {source: _clean(denoiser, source, draft, output)}
        else:
            home = source if os.path.isdir(source) else Path(source).parent
            names = {file: os.path.relpath(file, home) for file in images.files}
            _refuse_cleaning_twice(images.files, output, overwrite)
            shares = {}
            with outputs.folder(output, names.values()) as folder:
                for done, (file, name) in enumerate(names.items()):
                    report(Progress("denoising", done, len(names), "images"))
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shares[file] = _clean(denoiser, file, folder / name, Path(output, name))
        remark(report, *images.remarks)
        if cautious := [file for file, share in shares.items() if share < 0.5]:
            remark(
                report,
                f"{len(cautious)} image(s), such as {cautious[0]}, were hardly changed: they are "
                "nearly clean, or their noise is correlated between pixels, which this model "
                "cannot remove. Fit a denoiser on them without --noise.",
            )


def _refuse_cleaning_twice(files: Sequence[PathLike], output: PathLike, overwrite: bool) -> None:
    """An output folder inside the input folder is itself input the next time."""
    folder = Path(os.path.realpath(output))
    if not overwrite and any(folder == Path(os.path.realpath(f)).parent for f in files):
        raise OutputError(
            f"{output} holds input images. Choose another folder, or pass --overwrite."
        )


def _clean(denoiser: Denoises, file: PathLike, draft: Path, final: PathLike) -> float:
    """Returns the least share of a change that was applied."""
    picture = read_picture(file)
    require_format(final, picture)
    picture.frames = np.require(picture.frames, requirements="W")
    share = denoiser.denoise_in_place(picture.colours)
    write_picture(draft, picture)
    return share
