"""Cleaning files, and scoring a denoiser."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from veclearn.atomic import PathLike, check_output, replacing, replacing_files, split_member
from veclearn.data import array_files
from veclearn.data.images import pixels as px
from veclearn.data.images.collection import Collection, Range
from veclearn.data.images.files import read_picture, require_format, write_picture
from veclearn.data.write import require_suffix, write_array
from veclearn.errors import InputError, OutputError
from veclearn.models.denoiser.model import Denoiser
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.noise_estimate import white_deviation
from veclearn.progress import Callback, Progress, reporting

SHOWN = 4


def denoise_files(
    model: Any,
    source: PathLike,
    output: PathLike,
    *,
    overwrite: bool = False,
    progress: Callback | bool | None = None,
) -> None:
    """Clean an image, a stack, an array file or a folder; with `overwrite`, even in place."""
    if not isinstance(model, Denoiser):
        raise InputError("Only a denoiser cleans images. Make one with `veclearn fit denoiser`.")
    protected = [] if overwrite else [source]
    (path, member) = split_member(source)
    if array_files.is_array_file(path):
        check_output(output, protected)
        require_suffix(output, [".npy"])
        write_array(output, [model.denoise(array_files.read_array(path, member)[0])])
        return
    images, cautious = Collection(source), []
    with reporting(progress) as report:

        def clean(file: Any, draft: Path, final: PathLike) -> None:
            picture = read_picture(file)
            require_format(final, picture)
            picture.frames = np.require(picture.frames, requirements="W")
            if model.denoise_in_place(picture.frames) < 0.5:
                cautious.append(file)
            write_picture(draft, picture)

        if os.path.isfile(source) and Path(output).suffix and not os.path.isdir(output):
            check_output(output, protected)
            with replacing(output) as draft:
                clean(source, draft, output)
        else:
            home = (
                Path(source).resolve() if os.path.isdir(source) else Path(source).resolve().parent
            )
            inside = os.path.isdir(source) and home in Path(output).resolve().parents
            if not overwrite and (
                home == Path(output).resolve() or (inside and any(Path(output).rglob("*.*")))
            ):
                raise OutputError(
                    f"{output} holds input images. Choose another folder, or pass --overwrite."
                )
            with replacing_files(output, [] if overwrite else images.stacks) as folder:  # type: ignore[arg-type]
                for done, file in enumerate(images.stacks):
                    report(Progress("denoising", done, len(images.stacks), "images"))
                    name = Path(
                        os.path.relpath(
                            str(file), source if os.path.isdir(source) else Path(source).parent
                        )
                    )
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    clean(file, folder / name, Path(output, name))
        remarks = list(images.remarks)
        if cautious:
            remarks.append(
                f"{len(cautious)} image(s), such as {cautious[0]}, were hardly changed: "
                "they are nearly clean, or their noise "
                "is correlated between pixels, which this model cannot remove. "
                "Fit a denoiser on them without --noise."
            )
        for remark in remarks:
            report(Progress(note=remark))


@dataclass
class Assessment:
    scores: dict[str, Any] = field(default_factory=dict)
    # Images from 0 to 1, by title.
    examples: list[dict[str, np.ndarray]] = field(default_factory=list)


def assess(model: Denoiser, data: Any, targets: Any = None, noise: str | None = None) -> Assessment:
    """Means over images of PSNR, SSIM and squared error, where there are clean ones.

    `data` is noisy if it has `targets`. Otherwise it is clean and gets `noise`, or the model's own.
    With neither, the noise level is estimated before and after.
    """
    added = (
        Noise.parse(noise or model.noise) if targets is None and (noise or model.noise) else None
    )
    result, rows, rng = Assessment(), [], np.random.default_rng(0)
    for frames, wanted in Collection.of(data).paired(
        None if targets is None else Collection.of(targets)
    ):
        reference = frames if wanted is None else wanted
        span = Range.of([reference])
        clean = span.to_unit(reference) if added or wanted is not None else None
        noisy = (span if frames.dtype == reference.dtype else Range.of([frames])).to_unit(frames)
        noisy = added.add(noisy, rng)[0] if added else noisy
        restored = noisy.copy()
        model.denoise_in_place(restored)
        # As it would be saved.
        restored = span.to_unit(px.to_type(span.from_unit(restored), reference.dtype))
        for i in range(len(frames)):
            views = {"noisy": noisy[i], "restored": restored[i]}
            rows.append(_noise_levels(views) if clean is None else _errors(clean[i], views))
            result.examples += [views if clean is None else {"clean": clean[i], **views}][
                : SHOWN - len(result.examples)
            ]
    means: dict[str, list[Any]] = {
        name: [row[name] for row in rows if row[name] is not None] for name in rows[0]
    }
    result.scores = {"images": len(rows)} | {
        name: float(np.mean(v)) if v else None for name, v in means.items()
    }
    return result


def _errors(clean: np.ndarray, views: dict[str, np.ndarray]) -> dict[str, float | None]:
    from skimage.metrics import structural_similarity

    scores: dict[str, float | None] = {}
    for prefix, image in (("", views["restored"]), ("noisy_", views["noisy"])):
        error = float(np.nanmean((image - clean) ** 2, dtype=float))
        scores[f"{prefix}psnr"] = float(-10 * np.log10(max(error, 1e-12)))
        fits = min(clean.shape[:2]) >= 7
        scores[f"{prefix}ssim"] = (
            float(structural_similarity(clean, image, data_range=1, channel_axis=2))
            if fits
            else None
        )
        scores[f"{prefix}mse"] = error
    return scores


def _noise_levels(views: dict[str, np.ndarray]) -> dict[str, float | None]:
    return {f"{name}_noise_level": white_deviation(255 * image) for name, image in views.items()}


def evaluate_denoiser(
    model: Denoiser, data: Any, targets: Any = None, noise: str | None = None
) -> dict[str, Any]:
    """The scores of `assess`."""
    return assess(model, data, targets, noise).scores
