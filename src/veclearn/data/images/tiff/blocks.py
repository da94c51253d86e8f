"""What is remembered of a TIFF's pages, to store new pixels as the old ones were."""

from dataclasses import dataclass, field
from typing import Any

from tifffile import COMPRESSION, DATATYPE, PHOTOMETRIC

from veclearn.data.images.tiff.layout import Axes, is_lone_array, needs_conversion
from veclearn.data.images.tiff.samples import Samples

# These stay true when the pixels change. Others describe the encoding, or point into the file.
_NAMES_AND_DATES = (269, 271, 272, 285, 297, 306, 315, 316, 700, 33432)
_PLACEMENT = (274, 286, 287)
_GEOTIFF = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113, 50844)
_IMAGEJ = (50838, 50839)  # colour tables, display ranges, labels and regions
_CAPTIONS = (18246, 18249, 33723, 34377, *range(40091, 40096))  # ratings, IPTC, Photoshop, Windows
_ELECTRON_MICROSCOPES = (34118, 34119, 34680, 34682, 50431)  # of Zeiss, FEI and Tescan
_KEPT_TAGS = {
    *_NAMES_AND_DATES,
    *_PLACEMENT,
    *_GEOTIFF,
    *_IMAGEJ,
    *_CAPTIONS,
    *_ELECTRON_MICROSCOPES,
}
_FIRST_PRIVATE = 32768  # a maker's own tag is kept too if it is text, as instruments' settings are
_COLOUR_MAP, _X_RESOLUTION, _Y_RESOLUTION = 320, 282, 283


@dataclass(frozen=True)
class Block:
    """A page, or a series of pages that is written at once."""

    count: int  # of frames
    options: dict[str, Any]  # for `TiffWriter.write`
    axes: Axes | None = None  # None stores plain frames, whatever the file had
    samples: Samples = field(default_factory=Samples)


def block_of(file: Any, member: Any, by_series: bool, *, is_converted: bool) -> Block:
    """`is_converted` is whether its samples were turned into grey or RGB for good."""
    page, axes = member.keyframe, Axes.of(member)
    texts = (tag.code for tag in page.tags if tag.dtype == DATATYPE.ASCII)
    kept = _KEPT_TAGS | {code for code in texts if code >= _FIRST_PRIVATE}
    if page.photometric != PHOTOMETRIC.PALETTE:
        kept.add(_COLOUR_MAP)  # ImageJ gives deep grey images one too
    # ImageJ reads a stack as one run of bytes. Deflate is the compression that needs no codec.
    is_compressed = page.compression != COMPRESSION.NONE and not file.is_imagej
    options = {
        "description": _description(page, by_series),
        "metadata": _metadata(file, member, is_converted) if by_series else _page_metadata(page),
        "software": page.software.encode() or False,
        "compression": "zlib" if is_compressed else None,
        "subfiletype": int(page.subfiletype),
        "extratags": [tag.astuple() for tag in page.tags if tag.code in kept],
        **_resolution(page),
    }
    if is_converted:
        return Block(axes.count, options)
    if page.is_tiled and not file.is_imagej and page.tilelength % 16 == page.tilewidth % 16 == 0:
        options["tile"] = (page.tilelength, page.tilewidth)
    return Block(axes.count, options | _colour_model(page), axes, Samples.of(page))


def is_calibrated(page: Any) -> bool:
    in_units = page.is_imagej and "\nunit=" in page.description
    in_tags = any(code in page.tags for code in _GEOTIFF + _ELECTRON_MICROSCOPES)
    return bool(page.is_ome or in_units or in_tags)


def notes_of(page: Any) -> dict[str, Any]:
    """Its captions, names and dates, which its block keeps and another format would lose."""
    tags = (tag for tag in page.tags if tag.code in _NAMES_AND_DATES + _CAPTIONS)
    notes = {tag.name: page.tags.valueof(tag.code) for tag in tags}
    if page.description and not (page.is_shaped or page.is_imagej or page.is_ome):
        notes["ImageDescription"] = page.description
    return notes


def _description(page: Any, by_series: bool) -> bytes | None:
    """The page's own text, unless it would no longer be true of the pages that are written."""
    if page.description == page.shaped_description:
        return None
    if (page.is_imagej and not by_series) or (page.is_ome and needs_conversion(page)):
        return None
    return page.description.encode() or None


def _page_metadata(page: Any) -> dict[str, Any] | None:
    """With an empty dictionary tifffile records the shape, and with None nothing."""
    return {} if is_lone_array(page) else None


def _metadata(file: Any, series: Any, is_converted: bool) -> dict[str, Any] | None:
    """What tifffile is to record itself, for a series that OME or ImageJ do not describe."""
    if series.kind in ("ome", "imagej"):
        return None
    if series.kind == "shaped":
        own = file.shaped_metadata[file.series.index(series)]
    else:
        own = {"axes": series.axes}
    untrue = ("shape", "truncated", "axes") if is_converted else ("shape", "truncated")
    return {key: value for key, value in own.items() if key not in untrue}


def _resolution(page: Any) -> dict[str, Any]:
    fractions = [page.tags.valueof(code) for code in (_X_RESOLUTION, _Y_RESOLUTION)]
    if not all(isinstance(value, tuple) and len(value) == 2 and all(value) for value in fractions):
        return {}
    return {"resolution": tuple(fractions), "resolutionunit": page.resolutionunit}


def _colour_model(page: Any) -> dict[str, Any]:
    if page.photometric == PHOTOMETRIC.PALETTE:
        return {"photometric": "palette", "colormap": page.colormap}
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        photometric, extras = "rgb", page.samplesperpixel - 3
    else:
        is_negative = page.photometric == PHOTOMETRIC.MINISWHITE
        photometric, extras = (
            "miniswhite" if is_negative else "minisblack",
            page.samplesperpixel - 1,
        )
    unspecified = [0] * (extras - len(page.extrasamples))
    return {
        "photometric": photometric,
        "planarconfig": page.planarconfig if page.samplesperpixel > 1 else None,
        "extrasamples": [*unspecified, *page.extrasamples][-extras:] if extras else None,
    }
