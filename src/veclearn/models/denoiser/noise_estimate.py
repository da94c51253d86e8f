"""What noisy images tell about their own noise. Images are (height, width, channels)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from veclearn.models.denoiser.noise_curve import NoiseCurve

CELL = 12
SMALL_IMAGE = 128 * 128  # pixels, under which an image cannot tell its own noise
COLOURED = 5  # fine texture reaches about 4, and taking it for noise would wipe it out
NEIGHBOURHOOD = 5  # the side over which a pixel's brightness is judged
BLANK = 1e-14  # a variance that is only float32's rounding
TINY = 1e-12  # keeps the count of photons finite where there is no noise
DITHER = 0.25  # of a photon, which adds at most a sixteenth to the variance
BLUR_WIDTHS = np.geomspace(0.3, 6, 17)  # in pixels, from no change to about a network's reach
RISING = 2  # in variance, over four times the light: between Gaussian noise's 1 and shot noise's 4


def white_deviation(image: np.ndarray) -> float | None:
    """The deviation of noise that is independent between pixels; None for too small an image."""
    if min(image.shape[:2]) < 32:
        return None
    curves = [NoiseCurve.of([image[..., c]]) for c in range(image.shape[2])]
    return float(np.sqrt(np.mean([curve.mean_variance for curve in curves])))


@dataclass(frozen=True)
class WhiteNoise:
    """Independent noise whose variance follows the brightness, as a camera's does."""

    curves: list[NoiseCurve]  # for each channel
    blacks: list[float | None]  # the value of no light, for each channel that has shot noise
    deviation: float

    @classmethod
    def of(cls, images: list[np.ndarray]) -> "WhiteNoise":
        curves, blacks = [], []
        for channel in range(images[0].shape[2]):
            planes = [image[..., channel] for image in images]
            curves.append(NoiseCurve.of(planes, noisy=True))
            blacks.append(_black(curves[-1], planes))
        variance = np.mean([curve.mean_variance for curve in curves])
        return cls(curves, blacks, float(np.sqrt(variance)))

    def draw(self, image: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
        """Noise with `strength` times the deviation of the image's own."""
        smooth = ndimage.uniform_filter(image, (NEIGHBOURHOOD, NEIGHBOURHOOD, 1))
        noise = np.empty(image.shape, np.float32)
        for c, (curve, black) in enumerate(zip(self.curves, self.blacks, strict=True)):
            if black is None:
                noise[..., c] = strength * _gaussian(curve, smooth[..., c], rng)
            else:
                gain = _gain(curve, black, smooth[..., c])
                noise[..., c] = _thinning(image[..., c] - black, gain, strength, rng)
                if not _whole_photons(image[..., c], float(np.median(gain))):
                    noise[..., c] += strength * _dither(smooth[..., c] - black, gain, rng)
        return noise

    def add(self, clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A noisy shot of an image that has no noise."""
        noisy = clean.copy()
        for c, (curve, black) in enumerate(zip(self.curves, self.blacks, strict=True)):
            if black is None:
                noisy[..., c] += _gaussian(curve, clean[..., c], rng)
            else:
                gain = _gain(curve, black, clean[..., c])
                noisy[..., c] = black + gain * rng.poisson((clean[..., c] - black).clip(0) / gain)
        return noisy

    def best_blur(self, image: np.ndarray) -> np.ndarray:
        """The Gaussian blur with the least error, by Stein's unbiased estimate of it."""

        def risk(width: float) -> float:
            own_weight = ndimage.gaussian_filter1d([1.0], width, mode="constant")[0] ** 2
            residual = image - ndimage.gaussian_filter(image, (width, width, 0))
            return float(np.mean(residual**2) + 2 * own_weight * self.deviation**2)

        width = min(BLUR_WIDTHS, key=risk)
        return ndimage.gaussian_filter(image, (width, width, 0))


def _gaussian(curve: NoiseCurve, brightness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    deviations = np.interp(brightness, curve.brightness, np.sqrt(curve.variances))
    return deviations * rng.standard_normal(brightness.shape, np.float32)


def _gain(curve: NoiseCurve, black: float, brightness: np.ndarray) -> np.ndarray:
    """The value of one photon. Past the brightest level it holds, so the variance keeps rising."""
    gains = curve.variances / np.maximum(curve.brightness - black, TINY)
    return np.maximum(np.interp(brightness, curve.brightness, gains), TINY)


def _black(curve: NoiseCurve, planes: list[np.ndarray]) -> float | None:
    """The value of no light, if the noise grows with the light above it as shot noise does.

    The darkest level cannot tell, as Gaussian noise is weaker too where black clips it.
    """
    black = min(float(plane.min()) for plane in planes)
    quarter = black + (curve.brightness[-1] - black) / 4
    dim_variance = np.interp(quarter, curve.brightness, curve.variances)
    if curve.variances.max() <= RISING * dim_variance:
        return None
    gain = float(np.median(_gain(curve, black, curve.brightness)))
    if _whole_photons(planes[0], gain):
        return black
    # Read noise reaches below a detector's offset, which is where the variance would come to zero.
    return max(black, float(curve.brightness[0] - curve.variances[0] / gain))


def _whole_photons(plane: np.ndarray, gain: float) -> bool:
    """Whether no value lies within half a photon of the lowest, as with a counting detector."""
    light = plane - plane.min()
    return not np.any((light > 0) & (light < gain / 2))


def _dither(light: np.ndarray, gain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Faint noise that hides a pixel's exact value.

    Where photons differ in size, that value would tell the network that the target has none of
    them, and it would learn to leave black dots.
    """
    photon = np.maximum(gain, np.median(gain))
    return DITHER * np.sqrt(photon * np.clip(light, 0, photon)) * rng.standard_normal(light.shape)


def _thinning(
    light: np.ndarray, gain: np.ndarray, strength: float, rng: np.random.Generator
) -> np.ndarray:
    """The change when each photon is kept by chance, and the brightness is then restored.

    Those kept and those lost are independent however few there are, and black stays black.
    Gaussian noise added to a few photons gives neither.
    """
    chance = 1 / (1 + strength**2)
    photons = np.rint(light / gain).clip(1).astype(np.int64)
    return light * (rng.binomial(photons, chance) / (chance * photons) - 1)


@dataclass(frozen=True)
class CorrelatedNoise:
    """Noise with a grain, as after demosaicing or JPEG, copied from the images' flattest parts."""

    kernels: np.ndarray  # (CELL, CELL, channels, channels) that turn white noise into it
    deviation: float
    # 1 for white noise; more if its power falls with frequency or channels share it.
    colouring: float

    @classmethod
    def of(cls, images: list[np.ndarray]) -> "CorrelatedNoise | None":
        cells = np.concatenate([_flat_cells(image) for image in images[:200]])
        if len(cells) < 8:
            return None
        variances = cells.var(axis=(1, 2, 3))
        cells = cells[variances <= 2 * np.median(variances)]
        deviation = float(np.sqrt(np.mean(cells**2)))
        spectra = np.fft.fft2(cells, axes=(1, 2), norm="ortho")
        return cls(_kernels(spectra), deviation, _colouring(spectra))

    def draw(self, image: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
        """Noise with `strength` times the deviation of the image's own."""
        height, width, channels = image.shape
        white = rng.standard_normal((height + CELL - 1, width + CELL - 1, 1, channels), np.float32)
        return strength * signal.fftconvolve(white, self.kernels, "valid", axes=(0, 1)).sum(axis=3)


def _colouring(spectra: np.ndarray) -> float:
    """Judged at high frequencies, where the images themselves have little power."""
    # Bright cells and channels have more shot noise than dark ones, which is no sign of a grain.
    strengths = np.sqrt(np.mean(np.abs(spectra) ** 2, axis=(1, 2), keepdims=True))
    spectra = spectra / np.maximum(strengths, 1e-30)
    frequencies = np.fft.fftfreq(CELL)
    radius = np.hypot(*np.meshgrid(frequencies, frequencies))
    high = spectra[:, (radius > 0.25) & (radius < 0.4)]
    highest = spectra[:, radius > 0.52]
    noisy = strengths[:, 0, 0] > BLANK**0.5  # (cells, channels)
    high_power, highest_power = (
        np.abs(band.swapaxes(1, 2)[noisy]) ** 2 for band in (high, highest)
    )
    falling = np.median(high_power) / (np.median(highest_power) + 1e-30)
    # The power of the channels' sum, against what independent channels would give.
    summed_power = np.mean(np.abs(highest.sum(axis=2)) ** 2)
    shared = summed_power / (np.mean(np.sum(np.abs(highest) ** 2, axis=2)) + 1e-30)
    return float(max(falling, shared**2))


def _kernels(spectra: np.ndarray) -> np.ndarray:
    """Filters whose spectrum is the square root of the cells' cross-spectrum between channels."""
    cross = np.einsum("nyxa,nyxb->yxab", spectra, spectra.conj()).real / len(spectra)
    # Removing each cell's slopes took the lowest frequencies, so the next ones stand in for them.
    lowest = (cross[1, 1] + cross[1, -1]) / 2
    cross[0, [0, 1, -1]] = lowest
    cross[[1, -1], 0] = lowest
    values, vectors = np.linalg.eigh(cross)
    roots = np.einsum("yxak,yxk,yxbk->yxab", vectors, np.sqrt(np.maximum(values, 0)), vectors)
    kernels = np.fft.fftshift(np.fft.ifft2(roots, axes=(0, 1)).real, axes=(0, 1))
    return kernels.astype(np.float32)


def _flat_cells(image: np.ndarray) -> np.ndarray:
    """The flattest tenth of an image's cells, less their slopes.

    A cell is judged by those around it, as choosing by its own variance would favour weak noise.
    """
    rows, columns = (min(side // CELL, 128) for side in image.shape[:2])
    if min(rows, columns) < 3:
        return np.empty((0, CELL, CELL, image.shape[2]))
    cropped = image[: rows * CELL, : columns * CELL]
    cells = cropped.reshape(rows, CELL, columns, CELL, -1).swapaxes(1, 2)
    down, right = np.mgrid[:CELL, :CELL].reshape(2, -1)
    slopes = np.linalg.qr(np.column_stack([np.ones(CELL * CELL), down, right]))[0]
    flat = cells.reshape(rows * columns, CELL * CELL, -1)
    flat = flat - slopes @ (slopes.T @ flat)
    variances = flat.var(axis=(1, 2))
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    around = ndimage.convolve(variances.reshape(rows, columns), ring, mode="mirror").ravel()
    order = np.argsort(around)
    order = order[variances[order] > BLANK][: max(8, len(order) // 10)]
    return flat[order].reshape(-1, CELL, CELL, image.shape[2])


def estimate_noise(images: list[np.ndarray]) -> list[WhiteNoise | CorrelatedNoise]:
    """A model of each image's noise. Images too small to tell share one."""
    grain = CorrelatedNoise.of(images)
    if grain and grain.colouring > COLOURED:
        return [grain] * len(images)
    small = [image for image in images if _is_small(image)]
    shared = WhiteNoise.of(small) if small else None
    return [shared if shared and _is_small(image) else WhiteNoise.of([image]) for image in images]


def _is_small(image: np.ndarray) -> bool:
    return bool(image.shape[0] * image.shape[1] < SMALL_IMAGE)
