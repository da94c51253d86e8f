"""A sensor's stripes and hot pixels, which are found in noisy images and taken out directly.

A network sees too little of a row to measure its offset, and too few hot pixels to learn to cancel
one that is a hundred times the noise. Images are (height, width, channels) floats.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # whose parts are loaded when they are used

from veclearn.models.denoiser.noise_curve import NoiseCurve
from veclearn.models.denoiser.survey import mostly, spread

MOST_PLANES = 16  # that are examined
EXAMINED = 1024  # pixels along a row or a side, at most
SHORTEST = 48  # pixels a side, under which chance passes for stripes
PARTS = 4  # of a row, which must all show its stripe
AGREEMENT = 0.25  # between them, as a rank correlation: stripes of about a tenth of the noise
WHITE = 3  # the most power that stripes have at middle frequencies, over that at high ones
OUTLYING = 4  # robust deviations, past which a step is an edge in the scene
HOT = 5  # deviations of the noise, which it passes by itself in one pixel of three million
SUSPECT = 3  # times the detail around it, which a pixel that is so hot always has
SPILL = 0.15  # of a point's light, which even sharp optics leave in the pixels beside it
LEAST_HARM = 0.02  # of the power of all detail and noise, which a defect must add to count
FEWEST_HOT = 5
# Of them in the smoother half of an image: a half, less what chance allows, between these.
SMOOTH_SHARES = 0.2, 0.4
NORMAL_QUARTILE = 0.6745  # deviations
RING_RANGE = 2.57  # deviations, from the second lowest to the second highest of 16 normal numbers

_BESIDE = [(-1, 0), (0, -1), (0, 1), (1, 0)]
_RING = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if 2 in (abs(y), abs(x))]


@dataclass(frozen=True)
class Defects:
    row_stripes: bool = False
    column_stripes: bool = False
    hot_pixels: bool = False  # and dead ones

    @classmethod
    def of(cls, images: list[np.ndarray]) -> Self:
        """Those that most of the images have."""
        planes = [
            image[:EXAMINED, :EXAMINED, i % image.shape[2]]
            for i, image in enumerate(spread(images, MOST_PLANES))
            if min(image.shape[:2]) >= SHORTEST
        ]
        rows = mostly(_has_stripes(plane) for plane in planes)
        columns = mostly(_has_stripes(plane.T) for plane in planes)
        evened = (cls(rows, columns).removed(plane[..., None])[..., 0] for plane in planes)
        return cls(rows, columns, mostly(map(_has_hot_pixels, evened)))

    def __bool__(self) -> bool:
        return self.row_stripes or self.column_stripes or self.hot_pixels

    def __str__(self) -> str:
        names = {
            "stripes along the rows": self.row_stripes,
            "stripes down the columns": self.column_stripes,
            "hot or dead pixels": self.hot_pixels,
        }
        return " and ".join(name for name, present in names.items() if present)

    def removed(self, image: np.ndarray) -> np.ndarray:
        """A copy without them, in floats. An image that does not have them stays as it is."""
        image = image.astype(np.result_type(image.dtype, np.float32))
        if min(image.shape[:2]) < SHORTEST:
            return image
        for plane in np.moveaxis(image, 2, 0):
            missing = ~np.isfinite(plane)
            if missing.all():
                continue
            marks = plane[missing]
            if len(marks):
                plane[missing] = np.median(plane[~missing])
            for rows, wanted in ((plane, self.row_stripes), (plane.T, self.column_stripes)):
                if wanted and _has_stripes(rows):
                    rows -= _stripes(rows)[:, None]
            has_hot_pixels = self.hot_pixels and _has_hot_pixels(plane[:EXAMINED, :EXAMINED])
            # Many hot pixels inflate the measured noise, so the fainter show only the second time.
            for _ in range(2 if has_hot_pixels else 0):
                places, usual = _hot_pixels(plane)
                plane[places] = usual
            plane[missing] = marks
        return image


def _row_steps(plane: np.ndarray) -> np.ndarray:
    """How much brighter each row is than the one above, along most of its length."""
    steps = np.diff(plane[:, :: 1 + (plane.shape[1] - 1) // EXAMINED], axis=0)
    quarter = steps.shape[1] // 4
    return np.sort(steps, axis=1)[:, quarter : steps.shape[1] - quarter].mean(axis=1)


def _profile(steps: np.ndarray) -> np.ndarray:
    """The DCT of the rows' offsets, less the scene's own straight edges."""
    deviation = np.median(np.abs(steps - np.median(steps))) / NORMAL_QUARTILE
    is_edge = np.abs(steps) > OUTLYING * deviation
    return scipy.fft.dct(np.cumsum(np.r_[0, np.where(is_edge, 0, steps)]), norm="ortho")


def _has_stripes(plane: np.ndarray) -> bool:
    """Whether rows have offsets that hold along them and are unrelated from one to the next.

    Lines in the scene have come through optics, and so have less power at the highest frequencies.
    """
    parts = np.array([_row_steps(part) for part in np.array_split(plane, PARTS, axis=1)])
    bends = np.diff(parts, axis=1)
    if not np.ptp(bends, axis=1).all():
        return False
    agreement = np.median(
        np.corrcoef(scipy.stats.rankdata(bends, axis=1))[np.triu_indices(PARTS, 1)]
    )
    by_chance = 4 / len(plane) ** 0.5
    _, middle, high = np.array_split(_profile(parts.mean(axis=0)) ** 2, 3)
    is_harmful = high.mean() > LEAST_HARM * np.mean(_detail(plane[:, :EXAMINED])) ** 2
    is_white = middle.mean() < WHITE * high.mean()
    return bool(agreement > max(AGREEMENT, by_chance) and is_white and is_harmful)


def _stripes(plane: np.ndarray) -> np.ndarray:
    """Each row's offset, by a Wiener filter that leaves the scene's slow changes alone."""
    profile = _profile(_row_steps(plane))
    power = profile**2
    stripe_power = power[len(power) // 2 :].mean()
    gains = np.minimum(1, stripe_power / scipy.ndimage.uniform_filter1d(power, 9).clip(1e-30))
    gains[0] = 0
    return scipy.fft.idct(gains * profile, norm="ortho")


def _has_hot_pixels(plane: np.ndarray) -> bool:
    places, usual = _hot_pixels(plane)
    harm = np.sum((plane[places] - usual) ** 2) / plane.size
    if len(usual) < FEWEST_HOT or harm <= LEAST_HARM * np.mean(_detail(plane)) ** 2:
        return False
    # Specks in the scene keep to its textures, and a sensor's faults fall on smooth parts as often.
    without = plane.copy()
    without[places] = usual
    busyness = scipy.ndimage.uniform_filter(_detail(without), 9)
    least = np.clip(0.5 - 1.25 / len(usual) ** 0.5, *SMOOTH_SHARES)  # 2.5 standard errors
    return bool(np.mean(busyness[places] <= np.median(busyness)) > least)


def _detail(plane: np.ndarray) -> np.ndarray:
    return np.abs(plane - scipy.ndimage.uniform_filter(plane, 3))


def _hot_pixels(plane: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Lone pixels far from all that is around them, and the median of the four beside each.

    The noise is taken at the brighter of the two values, so a few photons in the dark are not hot.
    Texture counts as noise, so a glint is not either.
    """
    curve = NoiseCurve.of([plane], noisy=True)
    black = float(np.quantile(plane[::4, ::4], 0.01))

    def deviation(values: np.ndarray) -> np.ndarray:
        variances = np.interp(values, curve.brightness, np.maximum.accumulate(curve.variances))
        if curve.rises_from(black):
            variances *= np.maximum((values - black) / (curve.brightness[-1] - black), 1)
        return np.sqrt(variances)

    detail = _detail(plane)
    rows, columns = np.nonzero(detail > SUSPECT * scipy.ndimage.uniform_filter(detail, 5))
    padded = np.pad(plane, 2, "reflect")
    beside, ring = (
        np.sort([padded[rows + 2 + y, columns + 2 + x] for y, x in offsets], axis=0)
        for offsets in (_BESIDE, _RING)
    )
    values, usual = plane[rows, columns], beside[1:3].mean(axis=0)
    texture = (ring[-2] - ring[1]) / RING_RANGE
    excess = np.abs(values - usual)
    is_far = excess > HOT * np.maximum(deviation(np.maximum(values, usual)), texture)
    spill = np.abs(usual - ring[7:9].mean(axis=0))
    is_hot = is_far & (spill < SPILL * excess + np.maximum(deviation(usual), texture))
    is_hot &= np.abs(values - np.clip(values, beside[1], beside[2])) > (1 - SPILL) * excess
    return (rows[is_hot], columns[is_hot]), usual[is_hot]
