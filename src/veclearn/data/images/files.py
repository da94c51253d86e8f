"""Image files, read and written at their own depth."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from veclearn.data import suffixes
from veclearn.data.images import tiff
from veclearn.data.images.picture import MOST_PIXELS, ORIENTATION, Picture, several_pages, too_large
from veclearn.errors import InputError, OutputError, VeclearnError, missing_extra
from veclearn.paths import PathLike

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")  # whatever a file's name says


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except VeclearnError:
        raise
    except Exception as error:  # each codec has its own ways to fail
        cause = getattr(error, "strerror", None) or str(error).replace(f" {str(path)!r}", "")
        raise InputError(f"Cannot read the image {path}: {cause}. Replace or remove it.") from error


def count_frames(path: Path) -> int:
    """Without decoding them."""
    if path.suffix.lower() not in suffixes.TIFFS:
        return 1
    with _explained(path):
        return tiff.count_frames(path) if _is_tiff(_head(path)) else 1


def read_picture(path: PathLike, at_least: int | None = None) -> Picture:
    """With `at_least`, a JPEG may be decoded smaller, down to that many pixels a side."""
    with _explained(path):
        head = _head(path)
        if _is_tiff(head) and (picture := tiff.read(path)):
            return picture
        with _opened(path, head) as image:
            # A camera's JPEG can hold a preview or a depth map, which are no pictures of their own.
            if image.format not in ("TIFF", "MPO") and getattr(image, "n_frames", 1) > 1:
                raise several_pages(path, getattr(image, "n_frames", 1))
            if at_least:
                image.draft(None, (2 * at_least, 2 * at_least))
            tags = {n: image.info[n] for n in ("icc_profile", "exif", "dpi") if image.info.get(n)}
            if image.mode in ("CMYK", "LAB"):
                tags.pop("icc_profile", None)  # it does not describe the converted pixels
            if image.format == "PNG" and _is_deep_colour(head):  # Pillow would drop 8 bits
                pixels = _codecs(path).png_decode(Path(path).read_bytes())
            else:
                pixels = np.asarray(_plain(image))
            turn = image.getexif().get(ORIENTATION, 1)
        frames = pixels.reshape(1, *pixels.shape[:2], -1)
        return Picture(frames, frames.shape[3] in (2, 4), turn, tags)


def _head(path: PathLike) -> bytes:
    with open(path, "rb") as file:
        return file.read(26)


def _is_tiff(head: bytes) -> bool:
    return head[:2] in (b"II", b"MM")


def _is_deep_colour(png_head: bytes) -> bool:
    bits, colour_type = png_head[24:26]
    return bits == 16 and colour_type != 0


def _codecs(path: PathLike) -> ModuleType:
    try:
        import imagecodecs
    except ImportError as error:
        raise missing_extra(
            f"{path} is a 16-bit colour PNG, which needs a codec", "codecs"
        ) from error
    return imagecodecs


def _opened(path: PathLike, head: bytes) -> Image.Image:
    """As `Image.open`, but with our limit. Its warning could not be silenced safely on a thread."""
    Image.init()
    for opener, accepts in (Image.OPEN[name] for name in _FORMATS if name in Image.OPEN):
        if accepts and accepts(head) is True:
            image = opener(path, "")  # type: ignore[arg-type]
            if image.width * image.height > MOST_PIXELS:
                image.close()
                raise too_large(path)
            return image
    raise ValueError("it is not a PNG, JPEG, TIFF, WebP or BMP file")


def _plain(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def require_format(path: PathLike, picture: Picture) -> None:
    """Refuse a file type that would lose depth, frames or transparency."""
    kind, frames = Path(path).suffix.lower(), picture.frames
    if kind not in suffixes.IMAGES:
        raise OutputError(
            f"Cannot tell an image format from the name {path}. End it in .png, .tif or .jpg."
        )
    depths = (np.uint8, np.uint16) if kind == ".png" else (np.uint8,)
    takes_channels = picture.colours.shape[3] in (1, 3)
    takes_alpha = kind in (".png", ".webp") or not picture.alpha
    fits = len(frames) == 1 and frames.dtype in depths and takes_channels and takes_alpha
    if kind not in suffixes.TIFFS and not fits:
        raise OutputError(
            f"{path} could not hold {len(frames)} frame(s) of {frames.shape[3]} {frames.dtype} "
            "channel(s). End the name in .tif."
        )


def write_picture(path: Path, picture: Picture) -> None:
    require_format(path, picture)
    kind, pixels = path.suffix.lower(), picture.frames[0]
    if kind in suffixes.TIFFS:
        tiff.write(path, picture)
        return
    tags = dict(picture.tags)
    if picture.orientation != 1 and kind == ".bmp":
        pixels = picture.upright().frames[0]
    elif picture.orientation != 1 and "exif" not in tags:
        exif = Image.Exif()
        exif[ORIENTATION] = picture.orientation
        tags["exif"] = exif.tobytes()
    if pixels.dtype == np.uint16 and pixels.shape[2] > 1:
        _write_deep_png(path, pixels, tags)
        return
    quality: dict[str, dict[str, Any]] = {
        ".webp": {"lossless": True, "exact": True},
        ".png": {"compress_level": 3},
        ".bmp": {},
    }
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(path, **tags, **quality.get(kind, {"quality": 97, "subsampling": 0}))


def _write_deep_png(path: Path, pixels: np.ndarray, tags: dict[str, Any]) -> None:
    from PIL.PngImagePlugin import putchunk

    data = _codecs(path.name).png_encode(np.ascontiguousarray(pixels))
    after_header = 33
    with open(path, "wb") as file:
        file.write(data[:after_header])
        if "icc_profile" in tags:
            putchunk(file, b"iCCP", b"ICC\0\0" + zlib.compress(tags["icc_profile"]))
        if "exif" in tags:
            putchunk(file, b"eXIf", tags["exif"].removeprefix(b"Exif\0\0"))
        file.write(data[after_header:])
