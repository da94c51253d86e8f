"""Writing images and animations, with as little loss as each format allows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from veclearn.data.images.picture import ORIENTATION, Animation, Picture
from veclearn.data.images.pillow import heic, png
from veclearn.data.images.pixels import to_image


@dataclass(frozen=True)
class Format:
    options: dict[str, Any] = field(default_factory=dict)
    grey_types: tuple[str, ...] = ()  # beyond 8 bits
    alpha: bool = False
    animation: bool = False
    exif: bool = False


FORMATS = {
    "PNG": Format({"compress_level": 3}, ("uint16",), alpha=True, animation=True, exif=True),
    "JPEG": Format({"quality": 97, "subsampling": 0}, exif=True),
    "WEBP": Format({"lossless": True, "exact": True}, alpha=True, animation=True, exif=True),
    "AVIF": Format({"quality": 97, "subsampling": "4:4:4"}, alpha=True, animation=True, exif=True),
    "HEIF": Format({"quality": 97, "chroma": 444}, ("uint16",), alpha=True),
    "GIF": Format(alpha=True, animation=True),
    "JPEG2000": Format(grey_types=("uint16",), alpha=True),
    "PPM": Format(grey_types=("uint16", "float32")),
    "TGA": Format(alpha=True),
    "BMP": Format(),
    "PCX": Format(),
}


def holds(name: str, pictures: Sequence[Picture]) -> bool:
    if name == "HEIF":  # the one format here whose pages may differ
        return all(_holds_pixels(name, picture) and not picture.animation for picture in pictures)
    first = pictures[0]
    if len(pictures) > 1 or not _holds_pixels(name, first):
        return False
    if len(first.frames) == 1:
        return True
    return FORMATS[name].animation and bool(first.animation) and first.frames.dtype == np.uint8


def _holds_pixels(name: str, picture: Picture) -> bool:
    dtype, channels = picture.frames.dtype.name, picture.frames.shape[3]
    if picture.colours.shape[3] not in (1, 3):
        return False
    # A BMP's opacity can be read but not written. It is named as lost, so that a folder goes on.
    if picture.alpha and not FORMATS[name].alpha and picture.format != name:
        return False
    if dtype == "uint8" or (name, dtype) == ("PNG", "uint16"):
        return True
    return channels == 1 and dtype in FORMATS[name].grey_types


def write(path: Path, pictures: Sequence[Picture], name: str) -> None:
    pictures = [picture.coloured() for picture in pictures]
    tags = _tags(pictures[0], name)
    if not FORMATS[name].exif:
        pictures = [picture.upright() for picture in pictures]
    frames = [frame for picture in pictures for frame in picture.frames]
    if frames[0].dtype == np.uint16 and frames[0].shape[2] > 1:
        png.write_deep(path, frames[0], tags)
        return
    if name == "HEIF":
        heic.register(path.name)
    first, *others = (_image(frame, name, path) for frame in frames)
    options = tags | FORMATS[name].options
    if others:
        options |= {"save_all": True, "append_images": others}
    if animation := pictures[0].animation:
        options |= _timing(animation, name)
    if name == "GIF" and pictures[0].alpha:
        options["disposal"] = 2  # or the frame before would show through
    first.save(path, name, **options)


def _tags(picture: Picture, name: str) -> dict[str, Any]:
    tags = dict(picture.tags)
    if picture.format == name:
        tags |= picture.notes
    if picture.orientation != 1 and not FORMATS[name].exif:
        tags.pop("exif", None)  # the pixels are turned instead
    elif picture.orientation != 1 and "exif" not in tags:
        exif = Image.Exif()
        exif[ORIENTATION] = picture.orientation
        tags["exif"] = exif.tobytes()
    return tags


def _image(pixels: np.ndarray, name: str, path: Path) -> Image.Image:
    image = to_image(pixels)
    if name == "PPM" and path.suffix.lower() == ".pbm" and image.mode == "L":
        return image.convert("1", dither=Image.Dither.NONE)
    if image.mode == "LA" and name in ("GIF", "AVIF"):
        return image.convert("RGBA")
    return image


def _timing(animation: Animation, name: str) -> dict[str, Any]:
    if name == "PNG":
        durations = animation.durations[1:] if animation.has_poster else animation.durations
        return {
            "duration": durations,
            "loop": animation.plays,
            "default_image": animation.has_poster,
        }
    timing: dict[str, Any] = {"duration": [round(duration) for duration in animation.durations]}
    if name != "GIF":
        timing["loop"] = animation.plays
    elif animation.plays != 1:  # a GIF counts repeats, and says nothing if there are none
        timing["loop"] = max(0, animation.plays - 1)
    return timing
