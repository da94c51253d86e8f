"""Writing a TIFF. Pages that came from one keep their order, so that its description stays true."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
import tifffile

from veclearn.data.images.picture import ORIENTATION, Picture
from veclearn.data.images.tiff.blocks import Block

_MOST_CLASSIC_BYTES = 2**32 - 2**25  # leaving room for the tags


def write(path: Path, pictures: Sequence[Picture]) -> None:
    is_big = sum(picture.frames.nbytes for picture in pictures) > _MOST_CLASSIC_BYTES
    byteorder = pictures[0].tiff.get("byteorder")  # in which the kept tags are packed
    with tifffile.TiffWriter(path, bigtiff=is_big, byteorder=byteorder, ome=False) as file:
        for picture in pictures:
            start = 0
            for block in picture.tiff.get("blocks") or [_new_block(picture)]:
                pixels, options = _stored(
                    picture, picture.frames[start : start + block.count], block
                )
                if options.get("description"):
                    options["description"] = _renamed(
                        options["description"], picture.tiff["name"], path.name
                    )
                file.write(pixels, iccprofile=picture.tags.get("icc_profile"), **options)
                start += block.count


def _new_block(picture: Picture) -> Block:
    options: dict[str, Any] = {"metadata": None}
    if picture.orientation != 1:
        options["extratags"] = [(int(ORIENTATION), "H", 1, picture.orientation, False)]
    if "dpi" in picture.tags:
        options |= {"resolution": tuple(map(float, picture.tags["dpi"])), "resolutionunit": "inch"}
    return Block(len(picture.frames), options)


def _stored(
    picture: Picture, frames: np.ndarray, block: Block
) -> tuple[np.ndarray, dict[str, Any]]:
    """A block's pixels in the file's own shape, and the options that describe them."""
    if picture.is_mask:
        return frames[0, ..., 0] > 0, block.options | {"photometric": "mask"}
    if axes := block.axes:
        pixels = block.samples.from_channels(frames).reshape([axes.shape[i] for i in axes.order])
        return pixels.transpose(np.argsort(axes.order)), dict(block.options)
    colours = picture.colours.shape[3]
    extras = [] if colours == 3 else ["unspecified"] * (colours - 1)
    if picture.alpha:
        extras.append("unassalpha")
    pixels = frames[..., 0] if frames.shape[3] == 1 else frames
    return pixels[0] if len(pixels) == 1 else pixels, block.options | {
        "photometric": "rgb" if colours == 3 else "minisblack",
        "planarconfig": "contig" if frames.shape[3] > 1 else None,
        "extrasamples": extras or None,
    }


def _renamed(description: bytes, old: str, new: str) -> bytes:
    """OME-XML can name the file that holds its planes, and readers would open the old one."""
    before, after = (f"FileName={quoteattr(name)}".encode(errors="replace") for name in (old, new))
    return description.replace(before, after)
