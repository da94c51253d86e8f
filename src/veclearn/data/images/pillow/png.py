"""What Pillow lacks for PNG: 16-bit colour, a transparent grey at any depth, and all its notes."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np
from PIL.PngImagePlugin import PngInfo, putchunk

from veclearn.errors import missing_extra
from veclearn.paths import PathLike

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_AFTER_HEADER = 33  # bytes
_GREY = 0  # as a colour type
_NOTES = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tEXt", b"zTXt", b"iTXt")


def _chunks(file: IO[bytes], until: bytes = b"IDAT") -> Iterator[tuple[bytes, int]]:
    """The chunks' names and sizes, with the file at the start of each one's data."""
    place = _AFTER_HEADER
    while True:
        file.seek(place)
        start = file.read(8)
        if len(start) < 8 or start[4:] == until:
            return
        size = int.from_bytes(start[:4])
        yield start[4:], size
        place += 12 + size


def _find(file: IO[bytes], wanted: bytes) -> bool:
    """Go to a chunk's data, if it is there before the pixels."""
    return any(name == wanted for name, _ in _chunks(file))


def notes(file: IO[bytes]) -> PngInfo:
    """Its texts, and what its values mean as colours."""
    found = PngInfo()
    for name, size in _chunks(file, until=b"IEND"):
        if name in _NOTES:
            found.add(name, file.read(size))
    return found


def is_animated(file: IO[bytes]) -> bool:
    """Several times as fast as asking Pillow, which counts in a folder of small files."""
    return _find(file, b"acTL")


def is_deep_colour(head: bytes) -> bool:
    bits, colour_type = head[24:26]
    return bits == 16 and colour_type != _GREY


def transparent_grey(file: IO[bytes], head: bytes) -> int | None:
    """The grey that stands for no pixel, on the scale of the decoded values."""
    bits, colour_type = head[24:26]
    if colour_type != _GREY or not _find(file, b"tRNS"):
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
        for name, content, _ in tags.get("pnginfo", PngInfo()).chunks:
            putchunk(file, name, content)
        file.write(data[_AFTER_HEADER:])
