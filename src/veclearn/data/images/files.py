"""Image files, read and written at their own depth."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from veclearn.atomic import PathLike
from veclearn.data.images.pixels import has_alpha
from veclearn.errors import InputError, OutputError, VeclearnError

TIFFS = (".tif", ".tiff")
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", *TIFFS)
MOST_PIXELS = 175_000_000  # in one frame
MOST_STACK_BYTES = 2**33
_ORIENTATION = ExifTags.Base.Orientation


@dataclass
class Picture:
    """Pixels as they are stored, with what is needed to show them."""

    frames: np.ndarray  # (frames, height, width, channels)
    orientation: int = 1  # as in EXIF
    # icc_profile, exif and dpi, as Pillow names them.
    tags: dict[str, Any] = field(default_factory=dict)
    # A stack's shape and axes, and its calibration.
    tiff: dict[str, Any] = field(default_factory=dict)

    def upright(self) -> np.ndarray:
        turn, frames = self.orientation, self.frames
        frames = frames.transpose(0, 2, 1, 3) if turn in (5, 6, 7, 8) else frames
        return frames[:, :: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except VeclearnError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except Exception as error:  # each codec has its own ways to fail
        cause = getattr(error, "strerror", None) or str(error).replace(f" {str(path)!r}", "")
        raise InputError(f"Cannot read the image {path}: {cause}. Replace or remove it.") from error


def _too_large(path: PathLike) -> InputError:
    return InputError(
        f"{path} declares a size past the limit of {MOST_PIXELS // 10**6} megapixels, or "
        f"{MOST_STACK_BYTES // 2**30} GB for a stack. Cut it into smaller images."
    )


def _several_pages(path: PathLike, count: int) -> InputError:
    return InputError(
        f"{path} has {count} pages or frames, which are read together only in a grey or RGB TIFF "
        "with pages of one size. Save each as a file of its own."
    )


def read_picture(path: PathLike, at_least: int | None = None) -> Picture:
    """With `at_least`, a JPEG may be decoded smaller, down to that many pixels a side."""
    with _explained(path):
        with open(path, "rb") as file:
            head = file.read(26)
        if head[:2] in (b"II", b"MM") and (picture := _read_tiff(path)):
            return picture
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
        with image:
            if image.width * image.height > MOST_PIXELS:
                raise _too_large(path)
            # A camera's JPEG can hold a preview or a depth map, which are no pictures of their own.
            if image.format not in ("TIFF", "MPO") and getattr(image, "n_frames", 1) > 1:
                raise _several_pages(path, getattr(image, "n_frames", 1))
            if at_least:
                image.draft(None, (2 * at_least, 2 * at_least))
            tags = {
                name: image.info[name]
                for name in ("icc_profile", "exif", "dpi")
                if image.info.get(name)
            }
            if image.mode in ("CMYK", "LAB"):
                tags.pop("icc_profile", None)  # it does not describe the converted pixels
            if image.format == "PNG" and head[24] == 16 and head[25]:  # Pillow would drop 8 bits
                import imagecodecs

                pixels = imagecodecs.png_decode(Path(path).read_bytes())
            else:
                pixels = np.asarray(_plain(image))
            turn = image.getexif().get(_ORIENTATION, 1)
        return Picture(pixels.reshape(1, *pixels.shape[:2], -1), turn, tags)


def _plain(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return image
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return image if image.mode == mode else image.convert(mode)


def _form(series: Any) -> tuple[Any, ...]:
    return series.shape, series.dtype, series.keyframe.photometric


def _read_tiff(path: PathLike) -> Picture | None:
    """None for palettes and the other colour models that Pillow converts."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        series, page = file.series[0], file.pages.first
        alike = [s for s in file.series if _form(s) == _form(series)]
        if (
            page.imagelength * page.imagewidth > MOST_PIXELS
            or series.nbytes * len(alike) > MOST_STACK_BYTES
        ):
            raise _too_large(path)
        # Pages that merely halve in size are taken for a pyramid's levels, so levels count too.
        levels = [level for s in file.series for level in s.levels]
        pages = sum(len(level) for level in levels if not level.keyframe.is_reduced)
        plain = (page.photometric in (1, 2) or page.compression == 7) and page.bitspersample >= 8
        if pages > (sum(map(len, alike)) if plain else 1):
            raise _several_pages(path, pages)
        if not plain:
            return None
        pixels, axes = series.asarray(), series.axes
        if len(alike) > 1:  # pages that were appended one at a time
            pixels = np.stack([pixels, *(s.asarray() for s in alike[1:])])
            axes = "I" + axes
        if "S" in axes and pixels.shape[axes.index("S")] <= 4:
            pixels = np.moveaxis(pixels, axes.index("S"), -1)
            axes = axes.replace("S", "") + "S"
        frame = (page.imagelength, page.imagewidth, pixels.shape[-1] if axes[-1] == "S" else 1)
        tiff = {
            "shape": pixels.shape,
            "axes": axes,
            "imagej": file.imagej_metadata,
            "resolution": page.resolution,
            "resolutionunit": page.resolutionunit,
        }
        tags = {"icc_profile": page.iccprofile} if page.iccprofile else {}
        return Picture(
            pixels.reshape(-1, *frame), int(page.tags.valueof(_ORIENTATION, 1)), tags, tiff
        )


def require_format(path: PathLike, picture: Picture) -> None:
    """Refuse a file type that would lose depth, frames or transparency."""
    kind, frames = Path(path).suffix.lower(), picture.frames
    if kind not in SUFFIXES:
        raise OutputError(
            f"Cannot tell an image format from the name {path}. End it in .png, .tif or .jpg."
        )
    depths = (np.uint8, np.uint16) if kind == ".png" else (np.uint8,)
    opaque = kind not in (".png", ".webp")
    if kind not in TIFFS and (
        len(frames) > 1 or frames.dtype not in depths or (opaque and has_alpha(frames))
    ):
        raise OutputError(
            f"{path} could not hold {len(frames)} frame(s) of {frames.shape[3]} {frames.dtype} "
            "channel(s). End the name in .tif."
        )


def write_picture(path: Path, picture: Picture) -> None:
    require_format(path, picture)
    kind, pixels = path.suffix.lower(), picture.frames[0]
    if kind in TIFFS:
        _write_tiff(path, picture)
        return
    tags = dict(picture.tags)
    if picture.orientation != 1 and kind == ".bmp":
        pixels = picture.upright()[0]
    elif picture.orientation != 1 and "exif" not in tags:
        exif = Image.Exif()
        exif[_ORIENTATION] = picture.orientation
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
    import imagecodecs
    from PIL.PngImagePlugin import putchunk

    data = imagecodecs.png_encode(np.ascontiguousarray(pixels))
    after_header = 33
    with open(path, "wb") as file:
        file.write(data[:after_header])
        if "icc_profile" in tags:
            putchunk(file, b"iCCP", b"ICC\0\0" + zlib.compress(tags["icc_profile"]))
        if "exif" in tags:
            putchunk(file, b"eXIf", tags["exif"].removeprefix(b"Exif\0\0"))
        file.write(data[after_header:])


def _write_tiff(path: Path, picture: Picture) -> None:
    import tifffile

    frames, tiff = picture.frames, picture.tiff
    channels, imagej = frames.shape[3], tiff.get("imagej")
    shape = tiff.get("shape") or frames.shape[len(frames) == 1 : 3 + (channels > 1)]
    metadata = (
        {key: imagej[key] for key in ("unit", "spacing", "finterval", "mode") if key in imagej}
        if imagej
        else {}
    )
    stack = bool(imagej) and set(tiff["axes"]) <= set("TZCYXS")
    tifffile.imwrite(
        path,
        frames.reshape(shape),
        imagej=stack,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        extrasamples=["unassalpha"] if has_alpha(frames) else None,
        metadata=metadata | ({"axes": tiff["axes"]} if "axes" in tiff else {}),
        resolution=tiff.get("resolution"),
        resolutionunit=tiff.get("resolutionunit"),
        iccprofile=picture.tags.get("icc_profile"),
        extratags=[(int(_ORIENTATION), "H", 1, picture.orientation, True)]
        if picture.orientation != 1
        else None,
    )
