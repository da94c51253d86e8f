"""HEIC, the format of phone cameras, which needs an extra."""

from importlib.util import find_spec

from PIL import Image

from veclearn.errors import missing_extra
from veclearn.paths import PathLike

_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def is_heic(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in _BRANDS and b"avif" not in head


def is_installed() -> bool:
    return find_spec("pillow_heif") is not None


def register(path: PathLike) -> None:
    """Teach Pillow the format, for the sake of this file."""
    try:
        import pillow_heif
    except ImportError as error:
        raise missing_extra(f"{path} is a HEIC image, which needs a codec", "heic") from error
    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
