"""Whether one image is a part of another, once the two are laid on each other."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

WHOLE = np.array([0.0, 1.0, 0.0, 1.0])
FINEST = 2 / 3  # samples for each pixel of a thumbnail
BLUR = 0.65  # samples; it hides how each image was resized
LEAST_FIT = 0.9  # a correlation of brightness, below which nothing more is measured
LEAST_COLOUR = 0.65
_COLOUR_SIDE = 32
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BURNT = 215  # a brightness at which some pixels of a sample are white
_GREY = 3.0  # levels of colour, below which an image has none


class Standard(NamedTuple):
    """What an `Overlay` must reach."""

    agreement: float
    evidence: float
    worst_patch: float


USUAL = Standard(0.82, 90, 0.55)
# An image that has look-alikes, or little in it, needs one of these: a close fit or much detail.
STRICT = (Standard(0.99, 130, 0.2), Standard(0.9, 500, 0.27))


@dataclass(frozen=True)
class Thumbnail:
    square: np.ndarray  # of brightness
    colour: np.ndarray  # (2, side, side): red and blue, less green
    shape: tuple[int, int]  # of the pixels that it was made from

    @classmethod
    def of(cls, preview: np.ndarray, side: int) -> Self:
        image = Image.fromarray(preview if preview.shape[2] == 3 else preview[..., 0])
        square = image.convert("L").resize((side, side), Image.Resampling.BICUBIC)
        small = image.resize((_COLOUR_SIDE, _COLOUR_SIDE), Image.Resampling.BOX).convert("RGB")
        red, green, blue = np.asarray(small, np.int16).transpose(2, 0, 1)
        colour = (np.array([red - green, blue - green]) // 2).astype(np.int8)
        return cls(np.asarray(square), colour, (image.height, image.width))

    @property
    def is_mostly_blank(self) -> bool:
        """As a page or a screenshot is, where small print may be all that tells two apart."""
        shades = np.convolve(np.bincount(self.square.ravel()), np.ones(7))
        return bool(shades.max() > 0.4 * self.square.size)


@dataclass(frozen=True)
class Overlay:
    box: np.ndarray  # the part's top, bottom, left and right, as shares of the whole
    agreement: float  # the correlation of their edges, in the direction where it is lower
    evidence: float  # which grows with that, and with the number of edges
    worst_patch: float  # the largest local difference, against the contrast there
    has_same_colours: bool

    def meets(self, standard: Standard) -> bool:
        return (
            self.agreement >= standard.agreement
            and self.evidence >= standard.evidence
            and self.worst_patch <= standard.worst_patch
            and self.has_same_colours
        )

    @property
    def coverage(self) -> float:
        return float((self.box[1] - self.box[0]) * (self.box[3] - self.box[2]))


def overlay(whole: Thumbnail, part: Thumbnail, box: np.ndarray) -> Overlay | None:
    """Align `part` from a first guess at its `box`, and compare. None if they do not fit."""
    outer, inner = whole.square.astype(np.float32), part.square.astype(np.float32)
    pixels = min(*part.shape, *(whole.shape * np.diff(box)[::2]))
    side = int(np.clip(pixels, 8, FINEST * len(inner)))
    for samples in (min(side, 20) if side < 100 else side // 4, side):
        target = _sampled(inner, WHOLE, samples)
        box, fit = _aligned(outer, target, box)
        if not fit >= LEAST_FIT:
            return None
    # The outermost samples of a crop lack what lay beyond its edge.
    seen, target = _sampled(outer, box, side)[1:-1, 1:-1], target[1:-1, 1:-1]
    has_same_tones = np.abs(seen - target).mean() < 6
    versions = [(seen, target)]
    gain = (np.quantile(target, 0.3) + 1) / (np.quantile(seen, 0.3) + 1)
    if gain > 1.05:
        versions.append((_brightened(seen, whole, box, gain), target))
    elif gain < 0.95:
        versions.append((seen, _brightened(target, part, WHOLE, 1 / gain)))
    one, other = _in_same_tones(versions)
    # Compression can wipe out the finest grain, so the edges are compared without it too.
    halved = _sampled(np.array([one, other]), WHOLE, len(one) // 2)
    agreement, evidence = max(_edges(one, other), _edges(*halved), key=_merit)
    has_same_colours = _has_same_colours(whole, part, box, has_same_tones)
    if not has_same_tones:  # what brightening has burnt out cannot be compared
        one = np.where(np.maximum(seen, target) > _BURNT, other, one)
    return Overlay(box, agreement, evidence, _worst_patch(one, other), has_same_colours)


def _edges(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The agreement and evidence of their slopes. Stripes or a skyline agree in only one way."""
    agreements, counts = [], []
    for axis in (0, 1):
        here, there = np.diff(one, axis=axis), np.diff(other, axis=axis)
        agreements.append(_cosine(here - here.mean(), there - there.mean()))
        strength = np.abs(here * there)
        counts.append(strength.sum() ** 2 / (np.square(strength).sum() + 1e-9))
    return min(agreements), float(-min(counts) * np.log(1.0001 - min(agreements) ** 2))


def _merit(edges: tuple[float, float]) -> tuple[bool, float]:
    agreement, evidence = edges
    return agreement >= USUAL.agreement, evidence


def _weights(start: float, stop: float, samples: int, pixels: int) -> np.ndarray:
    """(samples, pixels): a Gaussian around each of some even steps between two shares of a side."""
    step = (stop - start) / samples
    centres = (start + step * (np.arange(samples) + 0.5)).astype(np.float32)
    offsets = (np.arange(pixels, dtype=np.float32) + 0.5) / pixels - centres[:, None]
    width = max(BLUR * step, 0.4 / pixels)
    weights = np.exp(np.maximum(np.square(offsets) * np.float32(-0.5 / width**2), -30))
    return weights / weights.sum(axis=1, keepdims=True)


@cache
def _whole_weights(samples: int, pixels: int) -> np.ndarray:
    return _weights(0, 1, samples, pixels)


def _sampled(image: np.ndarray, box: np.ndarray, samples: int) -> np.ndarray:
    pixels = image.shape[-1]
    if box is WHOLE:
        down = across = _whole_weights(samples, pixels)
    else:
        down, across = (_weights(start, stop, samples, pixels) for start, stop in box.reshape(2, 2))
    return down @ image @ across.T


def _aligned(image: np.ndarray, target: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, float]:
    """The box that fits best, by Gauss-Newton steps (Lucas and Kanade), and its correlation."""
    side = len(target)
    along = ((np.arange(side) + 0.5) / side).astype(np.float32)
    down, across = np.gradient(target)
    tone = (target - target.mean()) / (target.std() + 1e-6)
    moves = [
        down * (1 - along[:, None]),
        down * along[:, None],
        across * (1 - along),
        across * along,
    ]
    terms = np.reshape([*moves, tone, tone**2, np.ones_like(tone)], (7, -1)).astype(float)
    solver = np.linalg.inv(terms @ terms.T + 1e-6 * np.eye(7))[:4] @ terms
    at_rest, spread = solver @ target.ravel(), target.std()
    for _ in range(8):
        seen = _sampled(image, box, side)
        seen -= seen.mean()
        seen *= spread / (np.linalg.norm(seen) / side + 1e-6)
        shifts = (solver @ seen.ravel() - at_rest).clip(-1.5, 1.5)
        box = box - shifts * (box[1::2] - box[::2]).repeat(2) / side
        if np.abs(shifts).max() < 0.03 or np.abs(box - 0.5).max() > 0.65:
            break
    return box, _cosine(seen, tone)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _brightened(shades: np.ndarray, image: Thumbnail, box: np.ndarray, gain: float) -> np.ndarray:
    """As an editor does it, so that a strong colour burns out before a grey as bright."""
    red, blue = 2 * _sampled(image.colour.astype(np.float32), box, len(shades) + 2)[:, 1:-1, 1:-1]
    green = shades - _LUMA[0] * red - _LUMA[2] * blue
    return np.minimum(gain * np.dstack([green + red, green, green + blue]), 255) @ _LUMA


def _in_same_tones(versions: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The pair that fits best once one image has the other's histogram.

    Both directions are tried, since burnt-out highlights can be mapped in only one.
    """
    results = []
    for source, target in [*versions, *(pair[::-1] for pair in versions)]:
        mapped = np.empty(source.size, np.float32)
        mapped[np.argsort(source, axis=None)] = np.sort(target, axis=None)
        results.append((mapped.reshape(source.shape), target))
    return min(results, key=lambda pair: np.std(pair[0] - pair[1]) / (pair[1].std() + 1e-6))


def _worst_patch(one: np.ndarray, other: np.ndarray) -> float:
    """Two shots of one scene, or two filled forms, agree everywhere but in a few places."""
    pooling = _whole_weights(max(len(one) // 3, 4), len(one))
    squares = np.square([one - other, one, other])
    error, *powers = pooling @ squares @ pooling.T
    means = pooling @ np.array([one, other]) @ pooling.T
    contrast = np.max(powers - means**2, axis=0)
    return float(np.sqrt(np.max(error / (contrast + 0.1 * other.var() + 4 * np.median(error) + 4))))


def _has_same_colours(
    whole: Thumbnail, part: Thumbnail, box: np.ndarray, has_same_tones: bool
) -> bool:
    """A photo that was turned grey keeps its tones, and a black shirt beside a red one does not."""
    one = _sampled(whole.colour.astype(np.float32), box, 6)
    other = _sampled(part.colour.astype(np.float32), WHOLE, 6)
    weaker, stronger = sorted(np.sqrt(np.square([one, other]).mean(axis=(1, 2, 3))))
    if weaker < _GREY:
        return bool(has_same_tones or stronger < 2 * _GREY)
    return _cosine(one, other) >= LEAST_COLOUR
