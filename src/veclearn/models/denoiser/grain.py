"""Noise with a grain, as demosaicing, JPEG and a camera's own smoothing leave it.

Its spectrum is read from each image's flattest cells, at a few levels of brightness. Detail can
only add to that, so what one part shows is bounded by what the others do.
Images are (height, width, channels) from 0 to 1, and spectra are (channels, CELL, CELL) DCT powers.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # whose parts are loaded when they are used
from numpy.lib.stride_tricks import sliding_window_view

from veclearn.models.denoiser.jpeg import jpeg_error
from veclearn.models.denoiser.noise_curve import local_brightness
from veclearn.models.denoiser.survey import mostly, spread

CELL = 16  # wide enough for blotches of colour, and narrow enough to fit between edges
MOST_CELLS = 64  # along a side
MOST_IMAGES = 200  # that are measured; any others get the usual grain
# Of the cells at each level of brightness. Narrow at the top, as fluorescence is mostly dark.
SHARES = np.array([8, 8, 8, 4, 2, 1, 1]) / 32
FLAT_SHARE = 0.1  # of a level's cells
FEWEST_FLAT = 4
BLANK = 1e-12  # a power that is only float32's rounding
# The colouring that makes a grain. Fine texture reaches about 4, and taking it for noise would wipe
# it out. JPEG's flat parts hold little but rounding, which is white.
COLOURED, COLOURED_JPEG = 5, 2
# The bounds, from photos of six cameras and a simulated one. Tighter leaves noise; looser, blurs.
PLAINEST = 0.15  # the quantile of the levels that is taken to have no detail at all
SHAPE_LEEWAY = 1.5  # times the usual shape's power, at any frequency
LEVEL_LEEWAY = 2  # times the power of the image's median level
IMAGE_LEEWAY = 3  # times the power of the median level of all the images
MOST_HIDDEN = 25  # times the measured power, to which JPEG's error may raise it
EVEN = 0.1  # noise fills a cell: photos of five cameras gave 0.28 or more, and dense print 0.04
SUDDEN = 3  # times a flat cell's median power, above which it holds an edge after all
# A camera's tone curve is steepest in the dark, so a strong colour's dimmest channel is its
# noisiest: by about the power of sRGB's slope, down to where that curve turns straight.
GAMMA, TOE = 0.6, 0.08
COLOUR = 1.2  # the flattest cells are the least colourful, and show too little noise in colour
# How simulated shots vary: in the log of the whole strength and of each channel's, and in colour.
SPREAD, TINT_SPREAD, FRESH_COLOUR = 0.3, 0.7, 1.3

# Brightness and two opponent colours, in which a camera's noise is nearly uncorrelated.
_OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype("f4")
_DOWN, _RIGHT = np.mgrid[:CELL, :CELL]
_RADIUS = np.hypot(_DOWN, _RIGHT)  # CELL is half a cycle a pixel
_SLOPES = _DOWN + _RIGHT < 2  # the level and slopes, which are the scene's
_EVEN = (_DOWN + _RIGHT) % 2 == 0
_BANDS = np.array(
    [(low <= _RADIUS) & (high > _RADIUS) for low, high in ((1.4, 4), (4, 7), (7, 11), (11, 99))]
)


@dataclass(frozen=True)
class Grain:
    spectrum: np.ndarray
    brightness: np.ndarray  # rising
    strengths: np.ndarray  # (levels, channels): the deviation at each, over the spectrum's
    is_jpeg: bool

    @classmethod
    def of(cls, brightness: np.ndarray, spectra: np.ndarray, is_jpeg: bool) -> Self:
        """From a spectrum for each level of brightness."""
        spectrum = np.tensordot(SHARES, spectra, 1).astype(np.float32)
        strengths = np.sqrt(spectra.sum(axis=(2, 3)) / spectrum.sum(axis=(1, 2)))
        return cls(spectrum, brightness, strengths, is_jpeg)

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.spectrum.mean()))

    @property
    def colouring(self) -> float:
        """1 for white noise; more if its power falls with frequency or the channels share it.

        It is judged at high frequencies, where the images themselves have little power.
        """
        high = self.spectrum[:, (_RADIUS > CELL / 2) & (_RADIUS < 0.8 * CELL)].mean(axis=1)
        highest = self.spectrum[:, _RADIUS > CELL].mean(axis=1)
        return float(max(high.sum() / highest.sum(), (highest[0] / highest.mean()) ** 2))

    @property
    def least_colouring(self) -> float:
        return COLOURED_JPEG if self.is_jpeg else COLOURED

    def draw(self, image: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
        """Noise with `strength` times the deviation of the image's own."""
        return self._drawn(image, np.full(image.shape[2], strength), np.ones(image.shape[2]), rng)

    def fresh(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The noise of another shot, varied so widely that the real noise is among its kinds.

        A network would otherwise learn to tell the two apart, and leave the real one.
        """
        channels = image.shape[2]
        strengths = np.full(channels, np.exp(rng.uniform(-SPREAD, SPREAD)))
        strengths[1:] *= FRESH_COLOUR
        tint = rng.uniform(-TINT_SPREAD, TINT_SPREAD, channels)
        return self._drawn(image, strengths, np.exp(tint) if channels > 1 else np.ones(1), rng)

    def _drawn(
        self, image: np.ndarray, strengths: np.ndarray, tint: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """With a factor for each opponent colour, and one for each of the image's channels."""
        height, width, channels = image.shape
        opponents = _opponents(channels)
        smooth = local_brightness(image)
        light = smooth.clip(0) + TOE
        gains = tint * (light.mean(axis=2, keepdims=True) / light) ** GAMMA
        white = (gains * rng.standard_normal(image.shape, np.float32)) @ opponents.T
        down = _interpolation(np.abs(scipy.fft.fftfreq(height)))
        right = _interpolation(scipy.fft.rfftfreq(width))
        response = down @ np.sqrt(self.spectrum) @ right.T
        response[1:] *= COLOUR
        planes = np.moveaxis(white, 2, 0).astype(np.float32)
        noise = scipy.fft.irfft2(scipy.fft.rfft2(planes) * response, (height, width))
        brightness = smooth.mean(axis=2)
        for plane, strength, curve in zip(noise, strengths, self.strengths.T, strict=True):
            plane *= strength * np.interp(brightness, self.brightness, curve)
        return np.moveaxis(noise, 0, 2) @ opponents


def measure_grain(images: list[np.ndarray]) -> list[Grain] | None:
    """Each image's, or None if they are too small, too blank or too full of print to tell."""
    measured = spread(range(len(images)), MOST_IMAGES)
    found = {i: levels for i in measured if (levels := _levels(images[i]))}
    if not found:
        return None
    brightness, spectra = (np.array(part) for part in zip(*found.values(), strict=True))
    spectra = _bounded(spectra)
    own = {}
    for i, own_brightness, own_spectra in zip(found, brightness, spectra, strict=True):
        error, power = jpeg_error(images[i]), SHARES @ own_spectra.mean(axis=(1, 2, 3))
        own_spectra *= np.clip(error**2 / power, 1, MOST_HIDDEN)
        own[i] = Grain.of(own_brightness, own_spectra, error > 0)
    is_jpeg = mostly(grain.is_jpeg for grain in own.values())
    usual = Grain.of(np.median(brightness, axis=0), np.median(spectra, axis=0), is_jpeg)
    return [own.get(i, usual) for i in range(len(images))]


def _opponents(channels: int) -> np.ndarray:
    return _OPPONENTS if channels == 3 else np.eye(channels, dtype=np.float32)


def _interpolation(frequencies: np.ndarray) -> np.ndarray:
    """The weights of a cell's frequencies for these, which are in cycles a pixel."""
    places = np.minimum(2 * CELL * frequencies, CELL - 1)
    return (1 - np.abs(places[:, None] - np.arange(CELL))).clip(0).astype(np.float32)


def _levels(image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Levels of brightness, and the spectrum of each one's flattest cells."""
    if min(image.shape[:2]) < CELL:
        return None
    down, right = (max(CELL // 2, side // MOST_CELLS) for side in image.shape[:2])
    cells = sliding_window_view(image, (CELL, CELL), (0, 1))[::down, ::right].astype(float)
    brightness = cells.mean(axis=(2, 3, 4)).ravel()
    # Less a pixel, so that blank cells are exactly zero and a high level costs no precision.
    detail = (cells - cells[..., :1, :1]).astype(np.float32).reshape(*cells.shape[:3], -1)
    detail = (_opponents(image.shape[2]) @ detail).reshape(cells.shape)
    powers = scipy.fft.dctn(detail, axes=(3, 4), norm="ortho") ** 2
    roughness = _roughness(powers[:, :, 0])
    powers = powers.reshape(-1, *powers.shape[2:])
    totals = powers[..., ~_SLOPES].mean(axis=(1, 2))
    varied = np.flatnonzero(totals > BLANK)
    if len(varied) * SHARES.min() < 1:
        return None
    flatter_half = varied[np.argsort(totals[varied])[: len(varied) // 2]]
    if _evenness(detail[:, :, 0].reshape(-1, CELL, CELL)[flatter_half]) < EVEN:
        return None
    starts = (np.cumsum(SHARES[:-1]) * len(varied)).astype(int)
    groups = np.split(varied[np.argsort(brightness[varied])], starts)
    spectra = np.empty((len(groups), *powers.shape[1:]), np.float32)
    for spectrum, group in zip(spectra, groups, strict=True):
        # Choosing cells by the coefficients that are then measured would favour weak noise.
        for rough, others in zip(roughness, (~_EVEN, _EVEN), strict=True):
            flat = group[np.argsort(rough[group])[: max(FEWEST_FLAT, int(FLAT_SHARE * len(group)))]]
            flat = flat[totals[flat] < SUDDEN * np.median(totals[flat])]
            spectrum[:, others] = powers[flat].mean(axis=0)[:, others]
    return np.array([brightness[group].mean() for group in groups]), _smoothed(spectra)


def _evenness(cells: np.ndarray) -> float:
    """The variance in a usual cell's quiet parts, over that in all its parts."""
    parts = cells.reshape(-1, 4, CELL // 4, 4, CELL // 4).var(axis=(2, 4)).reshape(-1, 16)
    return float(np.median(np.quantile(parts, 0.25, axis=1) / (parts.mean(axis=1) + BLANK)))


def _roughness(powers: np.ndarray) -> list[np.ndarray]:
    """Each cell's log power at low frequencies, by its even and by its odd coefficients, plus that
    of the nearest cells that do not overlap it.
    """
    low = _BANDS[0] | _BANDS[1]
    halves = [np.log(powers[..., low & half].mean(axis=2) + BLANK) for half in (_EVEN, ~_EVEN)]
    ring = np.zeros((5, 5))
    ring[::2, ::2] = 1 / 8
    ring[2, 2] = 0
    around = scipy.ndimage.convolve(np.mean(halves, axis=0), ring, mode="mirror")
    return [(half + around).ravel() for half in halves]


def _smoothed(spectra: np.ndarray) -> np.ndarray:
    """Noise levels off at the lowest frequencies, so the next ones stand in for the slopes."""
    spectra[..., _SLOPES] = spectra[..., ~_SLOPES & (_RADIUS < 2.5)].mean(axis=-1, keepdims=True)
    logs = scipy.ndimage.gaussian_filter(np.log(spectra + BLANK), 0.7, mode="mirror", axes=(2, 3))
    return np.exp(logs)


def _in_bands(spectra: np.ndarray) -> np.ndarray:
    return np.stack([spectra[..., band].mean(axis=-1) for band in _BANDS], axis=-1)


def _usual_shape(spectra: np.ndarray) -> np.ndarray:
    """The median of (n, CELL, CELL) spectra, but no steeper than the plainest of them."""
    bands = _in_bands(spectra)
    sizes = np.exp(np.log(bands[:, 1:]).mean(axis=1))
    shape = np.median(spectra / sizes[:, None, None], axis=0)
    ratios = bands / _in_bands(shape)
    steepness = np.quantile(ratios[:, 0] / np.sqrt(ratios[:, 2] * ratios[:, 3]), PLAINEST)
    lowness = np.exp(-((_RADIUS / (0.4 * CELL)) ** 2))  # falls to a tenth by the third band
    return shape * (1 - max(0, 1 - steepness) * lowness)


def _median_level(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, 0.5, axis=1, weights=SHARES, method="inverted_cdf", keepdims=True)


def _bounded(spectra: np.ndarray) -> np.ndarray:
    """Spectra for (images, levels), less what must be texture."""
    grey, colours = spectra[:, :, :1], spectra[:, :, 1:]
    shape = _usual_shape(grey[:, SHARES > FLAT_SHARE].reshape(-1, CELL, CELL))
    ratios = _in_bands(grey) / _in_bands(shape)
    sizes = ratios.min(axis=3)
    usual = _median_level(sizes)
    most = np.minimum(LEVEL_LEEWAY * usual, IMAGE_LEEWAY * np.median(usual))
    # Where the upper bands have the grain's own shape it is noise, however strong.
    misfit = ratios[..., 1:].max(axis=3) / sizes
    sizes = np.minimum(sizes, np.maximum(most, sizes / misfit**2))[..., None, None]
    grey = np.minimum(grey, SHAPE_LEEWAY * sizes * shape)
    rise = np.maximum(sizes / usual[..., None, None], 1)
    colours = np.minimum(colours, LEVEL_LEEWAY * rise * _median_level(colours))
    return np.concatenate([grey, colours], axis=2)
