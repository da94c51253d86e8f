"""Image files, read and written at their own depth. A file's content tells its format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from veclearn.data import suffixes
from veclearn.data.images.picture import Part, Picture
from veclearn.data.images.pillow import read as pillow_read
from veclearn.data.images.pillow import write as pillow_write
from veclearn.errors import InputError, OutputError, VeclearnError, option
from veclearn.paths import PathLike

_HEAD = 32  # bytes that tell a file's format


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[IO[bytes], bytes]]:
    """The file and its first bytes. Whatever goes wrong in the block is blamed on it."""
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD)
            if not head:
                raise ValueError("it is empty")
            file.seek(0)
            yield file, head
    except (VeclearnError, MemoryError):
        raise
    except Exception as error:  # each codec has its own ways to fail
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"Cannot read the image {path}: {cause or 'it is damaged'}. "
            f"Replace it, or leave it out with {option('skip_broken')}."
        ) from error


def _is_tiff(head: bytes) -> bool:
    return head[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def find_parts(path: PathLike) -> list[Part]:
    """All of a file's pages, without decoding them."""
    with _opened(path) as (file, head):
        if _is_tiff(head):
            from veclearn.data.images.tiff import layout

            return layout.find_parts(path)
        return pillow_read.find_parts(path, file, head)


def read_part(path: PathLike, part: Part, at_least: int | None = None) -> Picture:
    """With `at_least`, a JPEG may be decoded smaller, down to that many pixels a side."""
    with _opened(path) as (file, head):
        if _is_tiff(head):
            from veclearn.data.images.tiff import read

            return read.read_part(path, part)
        return pillow_read.read_part(path, file, head, part, at_least)


def read_pictures(path: PathLike) -> list[Picture]:
    """All of a file's pages, in their order."""
    return [read_part(path, part) for part in find_parts(path)]


def is_writable(path: PathLike) -> bool:
    return _is_written(suffixes.IMAGES.get(Path(path).suffix.lower()))


def _is_written(name: str | None) -> bool:
    return name == "TIFF" or name in pillow_write.FORMATS


def output_format(
    path: PathLike, pictures: Sequence[Picture], source: PathLike | None = None
) -> str:
    """The format that a name asks for, unless it would lose depth, frames or channels.

    A file that keeps the ending of its `source` keeps its format too, even if it is misnamed.
    """
    ending, first = Path(path).suffix.lower(), pictures[0]
    name = suffixes.IMAGES.get(ending)
    if source and Path(source).suffix.lower() == ending and _is_written(first.format):
        name = first.format
    if name is None or not _is_written(name):
        raise OutputError(
            f"Cannot tell an image format to write from the name {path}. "
            "End it in .png, .tif or .jpg."
        )
    if name != "TIFF" and not pillow_write.holds(name, pictures):
        count = sum(len(picture.frames) for picture in pictures)
        raise OutputError(
            f"{path} could not hold {count} frame(s) of {first.frames.shape[3]} "
            f"{first.frames.dtype} channel(s). End the name in .tif."
        )
    return name


def losses(picture: Picture, name: str) -> set[str]:
    """What its own file holds, and one that is written in this format does not."""
    lost, other = set(picture.unread), pillow_write.FORMATS.get(name)
    if name != "TIFF" and picture.is_calibrated:
        lost.add("its calibration, which a .tif would keep")
    if name == "TIFF" and picture.animation:
        lost.add("its frames' durations")
    if other and picture.alpha and not other.alpha:
        lost.add("its opacity")
    loses_exif = "exif" in picture.tags and not (other and other.exif)
    if name != picture.format and (picture.notes or loses_exif):
        lost.add("some of its metadata, such as captions")
    return lost


def write_pictures(path: Path, pictures: Sequence[Picture], name: str) -> None:
    """`name` is what `output_format` gave."""
    if name == "TIFF":
        from veclearn.data.images.tiff import write

        write.write(path, pictures)
    else:
        pillow_write.write(path, pictures, name)


def write_picture(path: Path, picture: Picture) -> None:
    write_pictures(path, [picture], output_format(path, [picture]))
