"""TIFF files, with their stacks and calibration."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from veclearn.data.images.picture import (
    MOST_PIXELS,
    MOST_STACK_BYTES,
    ORIENTATION,
    Picture,
    several_pages,
    too_large,
)
from veclearn.errors import missing_extra
from veclearn.paths import PathLike


def _stack(file: Any, path: PathLike) -> list[Any]:
    """The file's series, if they make one grey or RGB stack. Others are left to Pillow."""
    from tifffile import COMPRESSION, PHOTOMETRIC

    first, page = file.series[0], file.pages.first
    alike = [series for series in file.series if _form(series) == _form(first)]
    pixels = page.imagelength * page.imagewidth
    if pixels > MOST_PIXELS or first.nbytes * len(alike) > MOST_STACK_BYTES:
        raise too_large(path)
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
    decoded_as_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if not (plain or decoded_as_rgb) or page.bitspersample < 8:
        alike = []
    # Pages that merely halve in size are taken for a pyramid's levels, so levels count too.
    levels = [level for series in file.series for level in series.levels]
    pages = sum(len(level) for level in levels if not level.keyframe.is_reduced)
    if pages > max(sum(map(len, alike)), 1):
        raise several_pages(path, pages)
    return alike


def _form(series: Any) -> tuple[Any, ...]:
    return series.shape, series.dtype, series.keyframe.photometric


def _frame_shape(series: Any) -> tuple[int, int, int]:
    """More than four samples that are stored apart are a stack of grey frames."""
    page, samples = series.keyframe, series.sizes.get("sample", 1)
    together = samples <= 4 or series.axes.endswith("S")
    return page.imagelength, page.imagewidth, samples if together else 1


def count_frames(path: PathLike) -> int:
    import tifffile

    with tifffile.TiffFile(path) as file:
        stack = _stack(file, path)
        return sum(series.size // math.prod(_frame_shape(series)) for series in stack) or 1


def read(path: PathLike) -> Picture | None:
    """None for palettes and the other colour models that Pillow converts."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        if not (stack := _stack(file, path)):
            return None
        page, axes, frame = file.pages.first, stack[0].axes, _frame_shape(stack[0])
        pixels = _decoded(stack[0], path)
        if len(stack) > 1:  # pages that were appended one at a time
            pixels = np.stack([pixels, *(_decoded(series, path) for series in stack[1:])])
            axes = "I" + axes
        if frame[2] > 1:
            pixels = np.moveaxis(pixels, axes.index("S"), -1)
            axes = axes.replace("S", "") + "S"
        about = {
            "shape": pixels.shape,
            "axes": axes,
            "imagej": file.imagej_metadata,
            "resolution": page.resolution,
            "resolutionunit": page.resolutionunit,
        }
        opacities = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
        alpha = frame[2] > 1 and any(extra in opacities for extra in page.extrasamples[-1:])
        tags = {"icc_profile": page.iccprofile} if page.iccprofile else {}
        turn = int(page.tags.valueof(ORIENTATION, 1))
        return Picture(pixels.reshape(-1, *frame), alpha, turn, tags, about)


def _decoded(series: Any, path: PathLike) -> np.ndarray:
    """Without imagecodecs, tifffile lacks LZW and JPEG. Pillow has them for the usual depths."""
    from tifffile import COMPRESSION

    page = series.keyframe
    if page.compression == COMPRESSION.NONE or find_spec("imagecodecs"):
        return np.asarray(series.asarray())
    grey = page.samplesperpixel == 1 and page.dtype in ("u1", "u2", "i2", "i4", "f4")
    colour = page.samplesperpixel == 3 + len(page.extrasamples) and page.dtype == "u1"
    if grey or (colour and tuple(page.extrasamples) in ((), (2,))):
        return _by_pillow(series, path)
    try:
        return np.asarray(series.asarray())
    except (ValueError, ImportError, AttributeError) as error:
        need = f"{path} has {page.compression.name} in {page.dtype} colours, which needs a codec"
        raise missing_extra(need, "codecs") from error


def _by_pillow(series: Any, path: PathLike) -> np.ndarray:
    pages = []
    with Image.open(path) as image:
        for page in series.pages:
            image.seek(page.index)
            pages.append(np.asarray(image).reshape(image.height, image.width, -1))
    # Pillow turns pages upright. Every turn undoes itself, except the two by a quarter.
    turn = int(series.keyframe.tags.valueof(ORIENTATION, 1))
    turned = Picture(np.stack(pages), orientation={6: 8, 8: 6}.get(turn, turn))
    pixels = turned.upright().frames.astype(series.dtype, copy=False)
    if "S" in series.axes and not series.axes.endswith("S"):
        pixels = np.moveaxis(pixels, -1, 1)
    return pixels.reshape(series.shape)


def write(path: Path, picture: Picture) -> None:
    import tifffile

    frames, about = picture.frames, picture.tiff
    if "shape" in about:
        pixels = frames.reshape(about["shape"])
    else:
        pixels = frames[0] if len(frames) == 1 else frames
        pixels = pixels[..., 0] if frames.shape[3] == 1 else pixels
    imagej = about.get("imagej") or {}
    metadata = {
        key: imagej[key] for key in ("unit", "spacing", "finterval", "mode") if key in imagej
    }
    if "axes" in about:
        metadata["axes"] = about["axes"]
    in_colour = picture.colours.shape[3] >= 3
    extras = ["unspecified"] * (picture.colours.shape[3] - (3 if in_colour else 1))
    if picture.alpha:
        extras.append("unassalpha")
    turned = [(int(ORIENTATION), "H", 1, picture.orientation, True)]
    tifffile.imwrite(
        path,
        pixels,
        imagej=bool(imagej) and set(about["axes"]) <= set("TZCYXS"),
        photometric="rgb" if in_colour else "minisblack",
        planarconfig="contig" if frames.shape[3] > 1 else None,
        extrasamples=extras or None,
        metadata=metadata,
        resolution=about.get("resolution"),
        resolutionunit=about.get("resolutionunit"),
        iccprofile=picture.tags.get("icc_profile"),
        extratags=turned if picture.orientation != 1 else None,
    )
