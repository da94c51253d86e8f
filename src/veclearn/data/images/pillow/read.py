"""Reading images and animations."""

import itertools
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from veclearn.data import suffixes
from veclearn.data.images.picture import (
    DEEP_COLOUR,
    MOST_PIXELS,
    MOST_STACK_BYTES,
    ORIENTATION,
    Animation,
    Part,
    Picture,
    too_large,
)
from veclearn.data.images.pillow import heic, png
from veclearn.data.images.pillow.notes import has_more_behind, notes_of
from veclearn.data.images.pixels import to_image
from veclearn.paths import PathLike

# Their first bytes are proof, whatever a file's name says. Other formats need their own ending.
_SIGNED = ("PNG", "JPEG", "WEBP", "GIF", "AVIF", "BMP", "JPEG2000")
_ANIMATED = ("PNG", "WEBP", "GIF", "AVIF", "FLI")
# What Pillow calls frames elsewhere are no pictures of their own: Photoshop's layers, or the
# preview and depth map in a camera's JPEG.
_PAGED = ("HEIF", "DCX")
_STILL = Part()
_AVIF_HEAD = 2**16  # bytes, with room for a colour profile before the codec's settings


def find_parts(path: PathLike, file: IO[bytes], head: bytes) -> list[Part]:
    if _is_plainly_still(file, head):
        return [_STILL]
    with _open(path, file, head) as image:
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED + _PAGED else 1
        if count * image.width * image.height * 4 > MOST_STACK_BYTES:
            raise too_large(path)
        if image.format not in _PAGED:
            return [Part(count, range(count))]

        def form(number: int) -> tuple[tuple[int, int], str]:
            image.seek(number)
            return image.size, image.mode

        runs = [list(run) for _, run in itertools.groupby(range(count), form)]
        return [Part(len(run), range(run[0], run[-1] + 1)) for run in runs]


def _is_plainly_still(file: IO[bytes], head: bytes) -> bool:
    if head.startswith(png.SIGNATURE):
        return not png.is_animated(file)
    if head[8:12] == b"WEBP":
        return head[12:16] != b"VP8X"  # the header that an animation needs
    return head.startswith((b"\xff\xd8", b"BM"))


def read_part(
    path: PathLike, file: IO[bytes], head: bytes, part: Part, at_least: int | None
) -> Picture:
    is_png = head.startswith(png.SIGNATURE) and len(head) > 25
    is_deep = is_png and png.is_deep_colour(head)
    clear = png.transparent_grey(file, head) if is_png else None
    with _open(path, file, head) as image:
        name = "JPEG" if image.format == "MPO" else image.format
        if at_least and name == "JPEG":
            image.draft(None, (2 * at_least, 2 * at_least))
        tags = {n: image.info[n] for n in ("icc_profile", "exif", "dpi") if image.info.get(n)}
        if image.mode in ("CMYK", "LAB"):
            tags.pop("icc_profile", None)  # it does not describe the converted pixels
        unread = {"its further pictures or video"} if has_more_behind(image) else set()
        loses_depth = part.count > 1 if is_deep else _has_deep_colour(image, file)
        if loses_depth:
            unread.add(DEEP_COLOUR)
        if is_deep and part.count == 1:
            frames, animation = png.read_deep(path)[None], None
        else:
            frames, animation = _frames(image, part, path)
        turn = image.getexif().get(ORIENTATION, 1)
        notes = notes_of(image, file)
    if clear is not None:
        grey = frames[..., :1]
        opacity = np.where(grey == clear, 0, np.iinfo(grey.dtype).max).astype(grey.dtype)
        frames = np.concatenate([grey, opacity], axis=3)
    alpha = frames.shape[3] in (2, 4)
    return Picture(
        frames, alpha, turn, tags, notes, format=name, animation=animation, unread=unread
    )


def _has_deep_colour(image: Any, file: IO[bytes]) -> bool:
    """Whether the file has more than the 8 bits that Pillow gives each colour."""
    if image.format == "AVIF":
        file.seek(0)
        settings = file.read(_AVIF_HEAD).partition(b"av1C")[2]
        return len(settings) > 2 and bool(settings[2] & 0x40)  # the codec's high_bitdepth
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "PPM":
        decoding = image.tile[0].args  # ends in the value of white, unless that is 255
        return isinstance(decoding, tuple) and isinstance(decoding[-1], int) and decoding[-1] > 255
    if image.format == "JPEG2000":
        file.seek(0)
        head = file.read(256)
        place = head.index(b"ihdr") + 14 if b"ihdr" in head else 42  # in a box, or a bare stream
        return head[place] & 0x7F >= 8  # which is one less than the bits
    return bool(image.info.get("bit_depth", 8) > 8)


def _frames(image: Image.Image, part: Part, path: PathLike) -> tuple[np.ndarray, Animation | None]:
    if part.count == 1 and image.format not in _PAGED:
        return plain_pixels(image)[None], None
    plays, has_poster = _plays(image), bool(image.info.get("default_image"))
    frames, durations = [], []
    for number in part.members:
        image.seek(number)
        if image.width * image.height > MOST_PIXELS:
            raise too_large(path)
        frames.append(plain_pixels(image))
        durations.append(image.info.get("duration", 0))  # WebP knows it only once decoded
    if len({frame.shape for frame in frames}) > 1:  # a GIF can gain colour or opacity midway
        mode = "RGBA" if any(frame.shape[2] in (2, 4) for frame in frames) else "RGB"
        frames = [np.asarray(to_image(frame).convert(mode)) for frame in frames]
    animation = Animation(durations, plays, has_poster) if image.format in _ANIMATED else None
    return np.stack(frames), animation


def _plays(image: Image.Image) -> int:
    if image.format != "GIF":
        return int(image.info.get("loop", 0))
    repeats = image.info.get("loop")
    if repeats is None:
        return 1
    return repeats + 1 if repeats else 0


def _open(path: PathLike, file: IO[bytes], head: bytes) -> Image.Image:
    """As `Image.open`, but with our limit. Its warning could not be silenced safely on a thread."""
    Image.init()
    opener, _ = Image.OPEN[_format_of(path, head)]
    file.seek(0)
    image = opener(file, "")
    if image.width * image.height > MOST_PIXELS:
        raise too_large(path)
    return image


def _format_of(path: PathLike, head: bytes) -> str:
    if heic.is_heic(head):
        heic.register(path)
        return "HEIF"
    for name in _SIGNED:
        if _accepts(name, head):
            return name
    named = suffixes.IMAGES.get(Path(path).suffix.lower(), "")
    if named != "TIFF" and _accepts(named, head):
        return named
    raise ValueError("its content is in no known image format")


def _accepts(name: str, head: bytes) -> bool:
    if name not in Image.OPEN:
        return False
    _, accepts = Image.OPEN[name]
    answer = accepts(head) if accepts else True
    if isinstance(answer, str):  # it is the format, but this build of Pillow lacks its codec
        raise ValueError(answer)
    return answer


def plain_pixels(image: Image.Image) -> np.ndarray:
    """(height, width, channels) of grey or RGB, with opacity if the image has any."""
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PPM", "PNG")):
        pixels = np.asarray(image).astype(np.uint16, copy=False)
    elif image.mode in ("I", "F"):
        pixels = np.asarray(image)
    else:
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if image.has_transparency_data:
            mode += "A"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return pixels.reshape(*pixels.shape[:2], -1)
