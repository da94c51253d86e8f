"""Pixel arrays: their layout, range and size."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from veclearn.errors import InputError

_BRIGHTNESS = np.array([[0.299], [0.587], [0.114]], np.float32)  # of red, green and blue
DIM = 1 / 8  # images whose brightest pixel is below this share of white have their own range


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


def as_frames(array: np.ndarray, name: str = "The array") -> np.ndarray:
    """A view as (frames, height, width, channels). (h, w, 3 or 4) is one colour image."""
    if array.dtype.kind not in "biuf" or not 2 <= array.ndim <= 4 or not array.size:
        raise InputError(
            f"{name} has shape {array.shape} and type {array.dtype}. "
            "Give an image, or images along the first axis."
        )
    if array.ndim == 2:
        return array[None, :, :, None]
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        return array[None]
    return channels_last(array)


def flattened(
    pixels: np.ndarray, channels: int, white: float | np.ndarray, alpha: bool
) -> np.ndarray:
    """Floats with 1 for white, in this many channels. With `alpha` they are laid on white."""
    values = pixels.astype(np.float32) / np.float32(white)
    if alpha:
        values = values[..., :-1] * values[..., -1:] + (1 - values[..., -1:])
    if values.shape[-1] == channels:
        return values
    if values.shape[-1] == 3 and channels == 1:
        return values @ _BRIGHTNESS
    return values.mean(axis=-1, keepdims=True).repeat(channels, axis=-1)


def to_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def resized(values: np.ndarray, height: int, width: int) -> np.ndarray:
    if values.shape[:2] == (height, width):
        return values
    planes = [Image.fromarray(np.ascontiguousarray(values[..., c])) for c in range(values.shape[2])]
    return np.dstack(
        [np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes]
    )


def preview(pixels: np.ndarray, size: int, alpha: bool) -> np.ndarray:
    """8-bit pixels no larger than `size`. Other types are stretched to their own range."""
    is_plain = pixels.dtype == np.uint8 and pixels.shape[2] in (1, 3) and not alpha
    if is_plain and max(pixels.shape[:2]) <= size:
        return pixels.copy()
    shown = pixels if alpha else pixels[..., :3]
    values = flattened(shown, 3 if shown.shape[2] > 2 else 1, full_scale(pixels.dtype), alpha)
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(values)
        values = (values - values.min()) / (np.ptp(values) or 1)
    shrink = min(1, size / max(values.shape[:2]))
    height, width = (max(1, round(side * shrink)) for side in values.shape[:2])
    return to_type(resized(values, height, width) * 255, np.uint8)


def as_rgb(pixels: np.ndarray, alpha: bool) -> np.ndarray:
    """8-bit colour, from pixels of any type."""
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3 and not alpha:
        return pixels
    colours = pixels[..., :-1] if alpha else pixels
    values = _shades(colours[..., :3])
    if alpha:
        values = np.dstack([values, pixels[..., -1] / np.float32(full_scale(pixels.dtype))])
    return to_type(flattened(values, 3, 1, alpha) * 255, np.uint8)


def _shades(pixels: np.ndarray) -> np.ndarray:
    """From 0 to 1. Floats may run from 0 to 1 or to 255; any other range is stretched."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    if pixels.dtype == np.uint8:
        return values / 255
    low, high = float(values.min()), float(values.max())
    if pixels.dtype == np.uint16:
        # Cameras fill any part of the 16 bits, so a span of less than half is stretched to half.
        gain = max(1, 0.5 * 65535 / max(high - low, 1))
        return (values - low * (1 - 1 / gain)) * (gain / 65535)
    if low > -0.25 and 1 / 255 < high <= 255:
        return values if high <= 2 else values / 255
    return Range.of([values]).to_unit(values)


@dataclass(frozen=True)
class Range:
    """The values of black and white, which noise levels are measured against."""

    low: float
    high: float

    @classmethod
    def of(cls, stacks: list[np.ndarray]) -> "Range":
        """The type's whole range, or the data's own for dim and float images."""
        thinned = [stack.flat[:: 1 + stack.size // 2**20] for stack in stacks]
        samples = np.concatenate(thinned, dtype=float)
        samples = samples[np.isfinite(samples)]
        white = full_scale(stacks[0].dtype)
        if not len(samples) or (white > 1 and samples.max() >= DIM * white):
            return cls(0.0, white)
        low, high = np.quantile(samples, [1e-5, 1 - 1e-5], method="nearest")
        return cls(float(low), float(high if high > low else low + 1))

    def to_unit(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels - np.float64(self.low)) / (self.high - self.low)).astype(np.float32)

    def from_unit(self, values: np.ndarray) -> np.ndarray:
        return values * np.float64(self.high - self.low) + self.low
