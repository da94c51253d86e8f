"""Pixel arrays: their layout, range and size."""

import numpy as np
from PIL import Image

from veclearn.errors import InputError


def channels_last(images: np.ndarray) -> np.ndarray:
    """A view of a batch as (images, height, width, channels)."""
    if images.ndim == 3:
        return images[..., None]
    if images.shape[3] <= 4:
        return images
    if images.shape[1] <= 4:
        return images.transpose(0, 2, 3, 1)
    raise InputError(
        f"An array of shape {images.shape} is not images: "
        "its second or last axis must hold 1 to 4 channels."
    )


def full_scale(dtype: np.typing.DTypeLike) -> float:
    """The value of white. Types without a usual one are taken as they are."""
    return {"uint8": 255.0, "uint16": 65535.0}.get(np.dtype(dtype).name, 1.0)


def to_type(values: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """Values in a pixel type, rounded and clipped so that overshoot cannot wrap round."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind in "iu":
        values = np.rint(values, dtype=np.float32 if dtype.itemsize <= 2 else float)
        limits = np.iinfo(dtype.name)
        values = np.clip(values, limits.min, limits.max, out=values)
    return values.astype(dtype, copy=False)


def has_alpha(pixels: np.ndarray) -> bool:
    return pixels.shape[-1] in (2, 4)


def flattened(pixels: np.ndarray, channels: int, white: float) -> np.ndarray:
    """Floats with 1 for white, laid on white where they are transparent, in grey or colour."""
    values = pixels.astype(np.float32) / np.float32(white)
    if has_alpha(values):
        values = values[..., :-1] * values[..., -1:] + (1 - values[..., -1:])
    if values.shape[-1] > channels:
        return values @ np.array([[0.299], [0.587], [0.114]], np.float32)
    return values if values.shape[-1] == channels else values.repeat(channels, axis=-1)


def resized(values: np.ndarray, height: int, width: int) -> np.ndarray:
    if values.shape[:2] == (height, width):
        return values
    planes = [Image.fromarray(np.ascontiguousarray(values[..., c])) for c in range(values.shape[2])]
    return np.dstack(
        [np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes]
    )


def preview(pixels: np.ndarray, size: int) -> np.ndarray:
    """8-bit pixels no larger than `size`. Other types are stretched to their own range."""
    values = flattened(pixels, 3 if pixels.shape[2] > 2 else 1, full_scale(pixels.dtype))
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(values)
        values = (values - values.min()) / (np.ptp(values) or 1)
    shrink = min(1, size / max(values.shape[:2]))
    height, width = (max(1, round(side * shrink)) for side in values.shape[:2])
    return to_type(resized(values, height, width) * 255, np.uint8)
