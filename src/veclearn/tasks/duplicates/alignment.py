"""Whether one image is a part of another, once the two are laid on each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from more_itertools import chunked, map_reduce
from PIL import Image

from veclearn.tasks.duplicates.registration import WHOLE, aligned, sampled

FINEST = 2 / 3  # samples for each pixel of a thumbnail
LEAST_FIT = 0.9  # a correlation of brightness, below which nothing more is measured
LEAST_COLOUR = 0.65
_SAMPLES_AT_ONCE = 2**15  # of all the pairs that are aligned together, which stay in cache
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


class Guess(NamedTuple):
    """About where a part lies in a whole."""

    whole: Thumbnail
    part: Thumbnail
    box: np.ndarray

    def samples(self) -> tuple[int, int]:
        """A side's, for a rough alignment and then a close one."""
        pixels = min(*self.part.shape, *(self.whole.shape * (self.box[1::2] - self.box[::2])))
        side = int(min(max(pixels, 8), FINEST * len(self.part.square)))
        return min(side, 20) if side < 100 else side // 4, side


def overlays(guesses: Sequence[Guess]) -> list[Overlay | None]:
    """Align each pair, and compare. None if they do not fit. The thumbnails have one size."""
    samples = [guess.samples() for guess in guesses]
    fitting = dict(enumerate(guesses))
    for stage in (0, 1):
        by_side = map_reduce(fitting, {i: samples[i][stage] for i in fitting}.__getitem__)
        for side, alike in by_side.items():
            for some in chunked(alike, 1 + _SAMPLES_AT_ONCE // side**2):
                wholes, parts, boxes = zip(*map(fitting.pop, some), strict=True)
                found = aligned(_squares(wholes), _squares(parts), np.array(boxes), side)
                for i, box, fit in zip(some, *found, strict=True):
                    if fit >= LEAST_FIT:
                        fitting[i] = guesses[i]._replace(box=box)
    return [
        _compared(*fitting[i], own[1]) if i in fitting else None for i, own in enumerate(samples)
    ]


def _squares(thumbnails: Sequence[Thumbnail]) -> np.ndarray:
    return np.array([thumbnail.square for thumbnail in thumbnails], np.float32)


def _compared(whole: Thumbnail, part: Thumbnail, box: np.ndarray, side: int) -> Overlay:
    outer, inner = _squares([whole, part])
    # The outermost samples of a crop lack what lay beyond its edge.
    seen, target = sampled(outer, box, side)[1:-1, 1:-1], sampled(inner, WHOLE, side)[1:-1, 1:-1]
    has_same_tones = np.abs(seen - target).mean() < 6
    versions = [(seen, target)]
    gain = (np.quantile(target, 0.3) + 1) / (np.quantile(seen, 0.3) + 1)
    if gain > 1.05:
        versions.append((_brightened(seen, whole, box, gain), target))
    elif gain < 0.95:
        versions.append((seen, _brightened(target, part, WHOLE, 1 / gain)))
    one, other = _in_same_tones(versions)
    # Compression can wipe out the finest grain, so the edges are compared without it too.
    halved = sampled(np.array([one, other]), WHOLE, len(one) // 2)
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


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _brightened(shades: np.ndarray, image: Thumbnail, box: np.ndarray, gain: float) -> np.ndarray:
    """As an editor does it, so that a strong colour burns out before a grey as bright."""
    red, blue = 2 * sampled(image.colour.astype(np.float32), box, len(shades) + 2)[:, 1:-1, 1:-1]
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
    layers = np.array([one, other, one**2, other**2, (one - other) ** 2])
    pooled = sampled(layers, WHOLE, max(len(one) // 3, 4))
    means, powers, error = pooled[:2], pooled[2:4], pooled[4]
    contrast = np.max(powers - means**2, axis=0)
    return float(np.sqrt(np.max(error / (contrast + 0.1 * other.var() + 4 * np.median(error) + 4))))


def _has_same_colours(
    whole: Thumbnail, part: Thumbnail, box: np.ndarray, has_same_tones: bool
) -> bool:
    """A photo that was turned grey keeps its tones, and a black shirt beside a red one does not."""
    one = sampled(whole.colour.astype(np.float32), box, 6)
    other = sampled(part.colour.astype(np.float32), WHOLE, 6)
    weaker, stronger = sorted(np.sqrt(np.square([one, other]).mean(axis=(1, 2, 3))))
    if weaker < _GREY:
        return bool(has_same_tones or stronger < 2 * _GREY)
    return _cosine(one, other) >= LEAST_COLOUR
