"""A network cannot rightly take more from an image than its noise.

One that meets a clean image, or a kind of picture that it never saw, tries to. So its change is
scaled back to the noise that the image is measured to have: as a whole, which spares a clean image,
and in any place where it is still too large, such as print.
Images are (height, width, channels).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from veclearn.models.denoiser.grain import measure_grain
from veclearn.models.denoiser.noise_curve import NoiseCurve

Learned = Literal["white", "grain", "other"]  # a model's noise. Other kinds cannot be measured.

SHORTEST = 32  # pixels a side, under which an image cannot tell its noise
PROBE = 64  # the side of the crops in which the change is tried
PROBE_GRID = 12  # places along a side, at most, from which the crops are chosen
WINDOW = 9  # the side of a place. Its power of noise varies by a sixth.
# Times the measured noise's power, which a network may remove.
WHITE_LEEWAY, PLACE_LEEWAY = 1.3, 1.5
GRAIN_LEEWAY = 3  # as a camera smooths most where a grain is measured, in the flat parts
# Of the colouring that makes a grain of a whole set. One image's is known less well.
COLOURING_LEEWAY = 0.7


@dataclass(frozen=True)
class Guard:
    share: float = 1.0  # of the change, anywhere
    most: float = math.inf  # the power that a place may lose
    shot: tuple[float, float] | None = None  # black, and the level above which `most` rises

    @classmethod
    def of(
        cls, slices: np.ndarray, learned: Learned, change: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        """For an image with its slices, as (height, width, slices, channels)."""
        if learned == "other" or min(slices.shape[:2]) < SHORTEST:
            return cls()
        crops, image = _probes(slices), slices[:, :, 0]
        removed = float(np.mean(change(crops) ** 2)) if len(crops) else 0
        if not removed:
            return cls()
        if not (known := np.isfinite(image)).all():
            image = np.where(known, image, np.median(crops))
        grains = measure_grain([image]) if learned == "grain" else None
        if grains and grains[0].colouring > COLOURING_LEEWAY * grains[0].least_colouring:
            most = GRAIN_LEEWAY * grains[0].deviation ** 2
            return cls(min(1, most / removed), most * grains[0].strengths.max() ** 2)
        curves = [NoiseCurve.of([plane]) for plane in np.moveaxis(image, 2, 0)]
        lights = crops[:, :, :, 0].mean(axis=(1, 2), dtype=float).T  # (channels, crops)
        present = np.mean([*map(NoiseCurve.variance_at, curves, lights)])
        noisiest = max(curves, key=lambda curve: curve.variances.max())
        black = float(crops.min(initial=noisiest.brightness[0]))
        shot = (black, noisiest.brightness[-1]) if noisiest.rises_from(black) else None
        share = float(min(1, WHITE_LEEWAY * present / removed))
        return cls(share, PLACE_LEEWAY * noisiest.variances.max(), shot)

    def allowed(self, image: np.ndarray, change: np.ndarray) -> np.ndarray:
        """As much of a change as may be applied, to the image or to a tile of it."""
        if self.most == math.inf:
            return self.share * change
        power = _over_places(np.add, np.mean(change**2, axis=2)) / WINDOW**2
        if self.shot:
            black, brightest = self.shot
            light = _over_places(np.maximum, np.fmax.reduce(image, 2, initial=brightest))
            power *= (brightest - black) / (light - black)
        return np.minimum(self.share, self.most / power.clip(1e-300))[..., None] * change


def _over_places(join: np.ufunc, plane: np.ndarray) -> np.ndarray:
    """The values around each pixel, joined. SciPy's filters take longer to load than to run."""
    plane = np.pad(plane, WINDOW // 2, "symmetric")
    for axis in (0, 1):
        plane = reduce(join, np.moveaxis(sliding_window_view(plane, WINDOW, axis), 2, 0))
    return plane


def _probes(image: np.ndarray) -> np.ndarray:
    """Up to 9 crops, spread from dark to bright by the share of the light that they hold.

    Shot noise is where the light is, and crops at fixed places may all fall on the background.
    """
    side = min(PROBE, *image.shape[:2])
    tops, lefts = (
        np.linspace(0, length - side, min(PROBE_GRID, math.ceil(length / side))).astype(int)
        for length in image.shape[:2]
    )
    crops = np.stack([image[y : y + side, x : x + side] for y in tops for x in lefts])
    each = tuple(range(1, crops.ndim))
    crops = crops[np.isfinite(crops).all(axis=each)]
    crops = crops[crops.max(axis=each) > crops.min(axis=each)]  # not blank or saturated
    if not len(crops):
        return crops
    count = math.prod(min(3, 1 + length // 400) for length in image.shape[:2])
    brightness = crops.mean(axis=each, dtype=float)
    order = np.argsort(brightness)
    light = np.cumsum(brightness[order] - brightness.min())
    chosen = np.searchsorted(light, (np.arange(count) + 0.5) / count * light[-1])
    return crops[order[chosen]]
