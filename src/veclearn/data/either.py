"""Input for a model that takes texts or images, and so has to tell which it was given."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from more_itertools import spy

from veclearn.data import suffixes
from veclearn.data.open import (
    is_text_folder,
    kind_of_file,
    open_documents,
    open_images,
    open_rows,
    paths_in,
    require_existing,
    with_paths_listed,
)
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.errors import InputError
from veclearn.paths import is_path, split_member, suffix


def open_texts_or_images(data: Any, reading: Reading) -> Source:
    data = _with_images_listed(data)
    return _open_images(data, reading) if _holds_images(data) else open_documents(data, reading)


def open_as(wanted: str, data: Any, reading: Reading) -> Source:
    """As "texts" or "images", unless it is the other."""
    data = _with_images_listed(data)
    are_strings = isinstance(data, list | tuple) and all(isinstance(t, str) for t in data)
    if wanted == "texts" and (are_strings or not _holds_images(data)):
        return open_documents(data, reading)
    if wanted == "images" and _holds_images(data):
        return _open_images(data, reading)
    require_existing(paths := paths_in(data, strings=False))
    remedy = "a folder of them, a list of Paths or an array" if wanted == "images" else "those"
    raise InputError(
        f"{paths[0] if paths else 'The input'} holds no {wanted}, and this encoder was fitted on "
        f"{wanted}. Give {remedy}, or fit another encoder."
    )


def _with_images_listed(data: Any) -> Any:
    """An iterator of paths or images as a list, and anything else as it is."""
    data = with_paths_listed(data)
    if not isinstance(data, Iterator):
        return data
    first, data = spy(data)
    return list(data) if first and not isinstance(first[0], str) and _holds_images(first) else data


def _holds_images(data: Any) -> bool:
    """Whether this is image files, or numbers, and so no texts."""
    if isinstance(data, Source):
        return data.has_pictures
    first = data[0] if isinstance(data, list | tuple) and data else data
    if _is_from_pillow(first):
        return True
    if isinstance(first, np.ndarray) or hasattr(first, "__dlpack__"):
        return np.asarray(first).dtype.kind in "biuf"
    if not (is_path(first) and os.path.exists(split_member(first)[0])):
        return False
    if isinstance(first, str) and first is not data:  # a text, unless it names a picture
        return suffix(first) in suffixes.IMAGES
    return kind_of_file(split_member(first)[0]) != "tables" and not is_text_folder(first)


def _open_images(data: Any, reading: Reading) -> Source:
    """Numbers in two axes are a table, and an image only within a list."""
    data = [data] if _is_from_pillow(data) else data
    if isinstance(data, list | tuple) and not is_path(data[0]):
        return open_images(
            [_as_shown(i) if _is_from_pillow(i) else _as_frames(i) for i in data], reading
        )
    if not isinstance(data, Source) and np.ndim(data) == 3:  # which may be one colour image
        return open_images(np.asarray(data), reading)
    rows = open_rows(data, reading)
    if not rows.has_pictures:
        raise InputError(
            f"{rows.name} is {rows.noun}, and neither texts nor images. "
            "Fit pca or autoencoder on it, or give images along an array's first axis."
        )
    return open_images(rows, reading)


def _as_frames(given: Any) -> np.ndarray:
    """In a list, an array with a few channels first or last is one image, and not a stack."""
    array = np.asarray(given)
    has_channels = array.ndim == 3 and min(array.shape[0], array.shape[2]) <= 4
    return array[None] if has_channels else array


def _is_from_pillow(data: Any) -> bool:
    return hasattr(data, "getexif")


def _as_shown(image: Any) -> np.ndarray:
    """As its file would be read: upright, without a palette, and on white."""
    from PIL import ImageOps

    from veclearn.data.images.pillow.read import plain_pixels
    from veclearn.data.images.pixels import as_rgb

    pixels = plain_pixels(ImageOps.exif_transpose(image))
    return as_rgb(pixels, alpha=pixels.shape[2] in (2, 4))
