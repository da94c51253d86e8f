"""What a file says beside its pixels, profile and EXIF: captions, keywords, ratings and gamma."""

import struct
from typing import IO, Any

from veclearn.data.images.pillow import png

_XMP = (b"http://ns.adobe.com/xap/", b"http://ns.adobe.com/xmp/extension/")
# A JPEG's segments, by Pillow's names, with the marker and the starts of those that are kept. The
# others describe the encoding or point into the file.
_SEGMENTS = {"APP1": (0xFFE1, _XMP), "APP13": (0xFFED, b"Photoshop"), "COM": (0xFFFE, b"")}
# With these a phone's XMP locates a video or an HDR gain map behind the picture.
_APPENDED = (b"Container:Directory", b"MicroVideoOffset", b"hdrgm:")
_MP_ENTRIES = 0xB002  # the tag that lists a JPEG's pictures


def notes_of(image: Any, file: IO[bytes]) -> dict[str, Any]:
    """As the options that make Pillow write them again in the same format."""
    if image.format == "PNG":
        chunks = png.notes(file)
        return {"pnginfo": chunks} if chunks.chunks else {}
    if image.format in ("JPEG", "MPO"):
        segments = _segments(image)
        return {"extra": segments} if segments else {}
    name = "comment" if image.format == "GIF" else "xmp"
    return {name: image.info[name]} if image.info.get(name) else {}


def _segments(image: Any) -> bytes:
    kept = []
    for name, data in image.applist:
        if name in _SEGMENTS and not _locates_more(data):
            marker, start = _SEGMENTS[name]
            if data.startswith(start):
                kept.append(struct.pack(">2H", marker, 2 + len(data)) + data)
    return b"".join(kept)


def _locates_more(data: bytes) -> bool:
    return data.startswith(_XMP) and any(word in data for word in _APPENDED)


def has_more_behind(image: Any) -> bool:
    """Whether a JPEG's main picture is followed by more than a preview of it."""
    if image.format == "MPO":
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[_MP_ENTRIES][1:]]
        if not all("Thumbnail" in kind for kind in kinds):
            return True
    return any(_locates_more(data) for _, data in getattr(image, "applist", []))
