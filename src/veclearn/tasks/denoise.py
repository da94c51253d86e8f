"""Cleaning files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veclearn.atomic import is_as_we_wrote_it, replacing
from veclearn.data import suffixes
from veclearn.data.array_files import read_array
from veclearn.data.images.files import (
    is_writable,
    losses,
    output_format,
    read_pictures,
    write_pictures,
)
from veclearn.data.images.picture import Picture
from veclearn.data.open import open_images
from veclearn.data.reading import Reading
from veclearn.data.write import write_array
from veclearn.errors import OutputError, listed
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Denoises, require
from veclearn.outputs import Outputs
from veclearn.paths import PathLike, split_member
from veclearn.progress import Progress, Shown, remark, reporting


@dataclass(frozen=True)
class _Cleaned:
    share: float  # the least share of a change that was applied
    losses: set[str]  # what the input holds and the output does not


def denoise_files(
    model: ModelLike,
    source: PathLike | None,
    output: PathLike,
    *,
    overwrite: bool = False,
    skip_broken: bool = False,
    progress: Shown = None,
) -> None:
    """Clean an image, a stack, an array file or a folder; with `overwrite`, even in place."""
    denoiser = require(embedder := as_embedder(model), Denoises, "denoise")
    if source is None:
        source = embedder.open(None, Reading()).paths[0]  # an index's own input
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
                results: dict[PathLike, _Cleaned] = {
                    source: _clean(denoiser, source, draft, output)
                }
        else:
            home = source if os.path.isdir(source) else Path(source).parent
            files = [file for file in images.stacks if isinstance(file, Path)]
            names = _output_names(_without_earlier_output(files, home, output), home)
            _refuse_cleaning_in_place(list(names), output, overwrite)
            outputs = Outputs([model] if overwrite else [model, *names], overwrite)
            results = {}
            with outputs.folder(output, names.values()) as folder:
                report(Progress("denoising", 0, len(names), "images"))
                images.require_sound()
                for done, (file, name) in enumerate(names.items(), 1):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    results[file] = _clean(denoiser, file, folder / name, Path(output, name))
                    report(Progress("denoising", done, len(names), "images"))
            if renamed := [name for file, name in names.items() if not is_writable(file)]:
                remark(report, f"Written as TIFF, for want of a writer: {listed(renamed, 3)}.")
        remark(report, *images.remarks, *_loss_remarks(results))
        if cautious := [file for file, result in results.items() if result.share < 0.5]:
            remark(
                report,
                f"{len(cautious)} image(s), such as {cautious[0]}, were cleaned only lightly: they "
                "are nearly clean, or their noise is unlike what the model learned. If it was "
                "fitted on other images, fit one on these alone, without --noise.",
            )


def _output_names(files: Sequence[Path], home: PathLike) -> dict[Path, str]:
    """Each file's own name, with .tif after it if its format is one that is only read."""
    own = {file: os.path.relpath(file, home) for file in files}
    names, taken = {}, {name.lower() for name in own.values()}
    for file, name in own.items():
        if not is_writable(file):
            while name.lower() in taken:
                name += ".tif"
            taken.add(name.lower())
        names[file] = name
    return names


def _loss_remarks(results: dict[PathLike, _Cleaned]) -> list[str]:
    remarks = []
    for loss in sorted({loss for result in results.values() for loss in result.losses}):
        files = [file for file, result in results.items() if loss in result.losses]
        remarks.append(f"Written without {loss}: {listed(files, 3)}.")
    return remarks


def _without_earlier_output(files: list[Path], home: PathLike, output: PathLike) -> list[Path]:
    """An output folder inside the input folder would itself be input the next time."""
    folder = Path(output).resolve()
    if Path(home).resolve() not in folder.parents:
        return files
    return [f for f in files if folder not in f.resolve().parents or not is_as_we_wrote_it(f)]


def _refuse_cleaning_in_place(files: Sequence[Path], output: PathLike, overwrite: bool) -> None:
    folder = Path(os.path.realpath(output))
    if not overwrite and any(folder == Path(os.path.realpath(f)).parent for f in files):
        raise OutputError(
            f"{output} holds input images. Choose another folder, or pass --overwrite."
        )


def _clean(denoiser: Denoises, file: PathLike, draft: Path, final: PathLike) -> _Cleaned:
    pictures = read_pictures(file)
    name = output_format(final, pictures, file)
    shares = [_clean_picture(denoiser, picture) for picture in pictures if not picture.is_mask]
    write_pictures(draft, pictures, name)
    lost = {loss for picture in pictures for loss in losses(picture, name)}
    return _Cleaned(min(shares, default=1.0), lost)


def _clean_picture(denoiser: Denoises, picture: Picture) -> float:
    picture.frames = np.require(picture.frames, requirements="W")
    colours = picture.colours
    if picture.no_data is None:
        return denoiser.denoise_in_place(colours)
    # A mark such as -9999 would bleed into its neighbours, and must stay exactly where it is.
    before = colours.copy()
    missing = before == picture.no_data
    for channel in range(colours.shape[3]):
        plane, gaps = colours[..., channel], missing[..., channel]
        if gaps.any() and not gaps.all():
            plane[gaps] = np.nanmedian(plane[~gaps])
    share = denoiser.denoise_in_place(colours)
    np.copyto(colours, before, where=missing | (colours == picture.no_data))
    return share
