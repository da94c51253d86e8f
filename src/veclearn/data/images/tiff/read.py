"""Decoding a TIFF's pages: by tifffile, or by Pillow where it has the codec or the colour model."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL.TiffImagePlugin import COMPRESSION_INFO, TiffImageFile
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from veclearn.data.images.picture import DEEP_COLOUR, ORIENTATION, Part, Picture
from veclearn.data.images.pillow.read import plain_pixels
from veclearn.data.images.tiff.blocks import block_of, is_calibrated, notes_of
from veclearn.data.images.tiff.layout import Axes, members_of, needs_conversion, open_tiff
from veclearn.data.images.tiff.samples import Samples
from veclearn.errors import missing_extra
from veclearn.paths import PathLike

_GDAL_NO_DATA = 42113
# The tags that point to data elsewhere in the file, or that hold the old pixels.
_UNWRITTEN = {
    330: "its smaller copies in SubIFDs",
    34665: "its EXIF",
    34853: "its GPS position",
    37724: "its layers",
}


def read_part(path: PathLike, part: Part) -> Picture:
    with open_tiff(path) as file:
        members = members_of(file, part.by_series, part.members)
        page = members[0].keyframe
        if is_converted := needs_conversion(page):
            frames = _by_pillow(members, path)
            picture = Picture(frames, alpha=frames.shape[3] in (2, 4))
        else:
            picture = _by_samples(members, path)
        if picture.colour_table is not None and not _holds_measurements(file, picture):
            picture, is_converted = picture.coloured(), True
        picture.format, picture.orientation = "TIFF", _orientation(page)
        picture.tags, picture.is_mask = _tags(page), page.is_mask
        picture.notes, picture.is_calibrated = notes_of(page), is_calibrated(page)
        picture.no_data = None if is_converted else _no_data(page)
        picture.unread = {what for code, what in _UNWRITTEN.items() if code in page.tags}
        if needs_conversion(page) and page.dtype.itemsize > 1:
            picture.unread.add(DEEP_COLOUR)
        picture.tiff = {
            "axes": members[0].axes,
            "byteorder": file.byteorder,
            "name": Path(path).name,
            "blocks": [
                block_of(file, member, part.by_series, is_converted=is_converted)
                for member in members
            ],
        }
        return picture


def _by_samples(members: list[Any], path: PathLike) -> Picture:
    page = members[0].keyframe
    stacks = [_frames(member, path) for member in members]
    samples = Samples.of(page)
    frames = samples.to_channels(stacks[0] if len(stacks) == 1 else np.concatenate(stacks))
    if frames.dtype.kind not in "biuf":
        raise ValueError(f"its pixels are {frames.dtype} numbers")
    picture = Picture(frames, alpha=samples.alpha is not None)
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    picture.has_bands = picture.colours.shape[3] != (3 if is_rgb else 1)
    if page.photometric == PHOTOMETRIC.PALETTE and frames.shape[3] == 1:
        # The standard asks for 16-bit colours, but some programs store 8.
        shift = 8 if page.colormap.max() > 255 else 0
        picture.colour_table = (page.colormap.T >> shift).astype(np.uint8)
    return picture


def _frames(member: Any, path: PathLike) -> np.ndarray:
    axes = Axes.of(member)
    stored = _decoded(member, path).reshape(axes.shape)
    return stored.transpose(axes.order).reshape(-1, *axes.frame_shape)


def _decoded(member: Any, path: PathLike) -> np.ndarray:
    """Without imagecodecs, tifffile lacks LZW and JPEG. Pillow has them for the usual depths."""
    page = member.keyframe
    try:
        return np.asarray(member.asarray())
    except (ValueError, ImportError, AttributeError, NotImplementedError) as error:
        is_plain = page.compression == COMPRESSION.NONE and page.bitspersample in (8, 16, 32, 64)
        if is_plain or find_spec("imagecodecs"):
            raise
        if not _pillow_decodes(page):
            need = (
                f"{path} has {page.compression.name} in {page.dtype} colours, which needs a codec"
            )
            raise missing_extra(need, "codecs") from error
    pixels = _by_pillow([member], path, convert=False).astype(member.dtype, copy=False)
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.bitspersample == 8:
        pixels = 255 - pixels  # Pillow inverts this depth alone
    return np.moveaxis(pixels, -1, 1) if page.axes.startswith("S") else pixels


def _pillow_decodes(page: Any) -> bool:
    if page.compression not in COMPRESSION_INFO:
        return False
    if page.samplesperpixel == 1:
        # It swaps the bytes of these twice in a big-endian file.
        others = ("i2", "i4", "f4") if page.parent.byteorder == "<" else ()
        return page.dtype in ("u1", "u2", *others)
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    colours = page.samplesperpixel - len(page.extrasamples)
    is_usual = colours == (3 if is_rgb else 1) and tuple(page.extrasamples) in ((), (2,))
    return is_usual and page.dtype == "u1"


def _by_pillow(members: list[Any], path: PathLike, *, convert: bool = True) -> np.ndarray:
    """(pages, height, width, samples). With `convert`, the samples are grey or RGB."""
    pages = []
    for member in members:
        pages += [member] if member is member.keyframe else list(member)
    if pages[0].is_mask:  # which Pillow does not know
        masks = np.stack([page.asarray() for page in pages])
        return np.where(masks[..., None], np.uint8(255), np.uint8(0))
    decoded = []
    # Given a name, Pillow maps the file into memory, and then garbles pages that lie on their side.
    with open(path, "rb") as file, TiffImageFile(file) as image:
        for page in pages:
            image.seek(page.index)
            decoded.append(plain_pixels(image) if convert else np.atleast_3d(np.asarray(image)))
    # Pillow turns pages upright. Every turn undoes itself, except the two by a quarter.
    turn = _orientation(members[0].keyframe)
    return Picture(np.stack(decoded), orientation={6: 8, 8: 6}.get(turn, turn)).upright().frames


def _holds_measurements(file: Any, picture: Picture) -> bool:
    """Whether a palette gives false colours to measured values, rather than numbering colours.

    Microscopy files do the first, except for ImageJ's "8-bit Color". There, neighbouring pixels
    are much more alike in their colours than in their numbers.
    """
    if not file.is_imagej or picture.colour_table is None:
        return bool(file.is_ome)
    values = picture.frames[0, :1024, :1024]
    return _roughness(picture.colour_table[values[..., 0]]) >= 0.7 * _roughness(values)


def _roughness(image: np.ndarray) -> float:
    values = image.astype(np.float32)
    steps = np.abs(np.diff(values, axis=1)).sum()
    return float(steps / (np.abs(values - values.mean(axis=(0, 1))).sum() or 1))


def _orientation(page: Any) -> int:
    return int(page.tags.valueof(ORIENTATION, 1))


def _tags(page: Any) -> dict[str, Any]:
    tags: dict[str, Any] = {}
    # A profile of these colour models does not describe the converted pixels.
    if page.iccprofile and page.photometric not in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        tags["icc_profile"] = page.iccprofile
    in_an_inch = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}.get(page.resolutionunit, 0)
    dpi = tuple(dots * in_an_inch for dots in page.resolution)
    if min(page.resolution) > 1 and 0 < max(dpi) < 2**16:  # 1 is unset, and a JPEG has 16 bits
        tags["dpi"] = dpi
    return tags


def _no_data(page: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(page.tags.valueof(_GDAL_NO_DATA))
    return None
