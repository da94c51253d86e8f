"""What Pillow lacks for PNG: 16-bit colour, and a transparent grey at depths other than 8 bits."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np

from veclearn.errors import missing_extra
from veclearn.paths import PathLike

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_AFTER_HEADER = 33  # bytes
_GREY = 0  # as a colour type


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """The names of the chunks before the pixels, with the file at the start of each one's data."""
    place = _AFTER_HEADER
    while True:
        file.seek(place)
        start = file.read(8)
        if len(start) < 8 or start[4:] == b"IDAT":
            return
        yield start[4:]
        place += 12 + int.from_bytes(start[:4])


def is_animated(file: IO[bytes]) -> bool:
    """Several times as fast as asking Pillow, which counts in a folder of small files."""
    return b"acTL" in _chunks(file)


def is_deep_colour(head: bytes) -> bool:
    bits, colour_type = head[24:26]
    return bits == 16 and colour_type != _GREY


def transparent_grey(file: IO[bytes], head: bytes) -> int | None:
    """The grey that stands for no pixel, on the scale of the decoded values."""
    bits, colour_type = head[24:26]
    if colour_type != _GREY or b"tRNS" not in _chunks(file):
        return None
    grey = int.from_bytes(file.read(2))
    return grey if bits >= 8 else grey * 255 // (2**bits - 1)


def _codecs(path: PathLike) -> ModuleType:
    try:
        import imagecodecs
    except ImportError as error:
        raise missing_extra(
            f"{path} is a 16-bit colour PNG, which needs a codec", "codecs"
        ) from error
    return imagecodecs


def read_deep(path: PathLike) -> np.ndarray:
    return _codecs(path).png_decode(Path(path).read_bytes())


def write_deep(path: Path, pixels: np.ndarray, tags: dict[str, Any]) -> None:
    from PIL.PngImagePlugin import putchunk

    data = _codecs(path.name).png_encode(np.ascontiguousarray(pixels))
    with open(path, "wb") as file:
        file.write(data[:_AFTER_HEADER])
        if "icc_profile" in tags:
            putchunk(file, b"iCCP", b"ICC\0\0" + zlib.compress(tags["icc_profile"]))
        if "exif" in tags:
            putchunk(file, b"eXIf", tags["exif"].removeprefix(b"Exif\0\0"))
        if "dpi" in tags:
            per_metre = [round(dots / 0.0254) for dots in tags["dpi"]]
            putchunk(file, b"pHYs", struct.pack(">2IB", *per_metre, 1))
        file.write(data[_AFTER_HEADER:])
