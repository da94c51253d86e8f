"""What noisy images tell about their own noise. Images are (height, width, channels)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from veclearn.models.denoiser.grain import Grain, measure_grain
from veclearn.models.denoiser.noise_curve import NoiseCurve, local_brightness
from veclearn.models.denoiser.survey import mostly

SMALL_IMAGE = 128 * 128  # pixels, under which an image cannot tell its own noise
TINY = 1e-12  # keeps the count of photons finite where there is no noise
DITHER = 0.25  # of a photon, which adds at most a sixteenth to the variance

# From each pixel's light, the mean light around it, and the value of one photon there.
ShotNoise = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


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
        return self._drawn(
            image, strength, rng, lambda light, _, gain: _thinning(light, gain, strength, rng)
        )

    def fresh(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The noise of another shot of the same scene."""
        return self._drawn(
            image, 1, rng, lambda _, mean, gain: gain * rng.poisson(mean / gain) - mean
        )

    def _drawn(
        self, image: np.ndarray, strength: float, rng: np.random.Generator, shot_noise: ShotNoise
    ) -> np.ndarray:
        smooth = local_brightness(image)
        noise = np.empty(image.shape, np.float32)
        for c, (curve, black) in enumerate(zip(self.curves, self.blacks, strict=True)):
            if black is None:
                noise[..., c] = strength * _gaussian(curve, smooth[..., c], rng)
                continue
            mean, gain = (smooth[..., c] - black).clip(0), _gain(curve, black, smooth[..., c])
            noise[..., c] = shot_noise(image[..., c] - black, mean, gain)
            if not _whole_photons(image[..., c], float(np.median(gain))):
                noise[..., c] += strength * _dither(mean, gain, rng)
        return noise


def _gaussian(curve: NoiseCurve, brightness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    deviations = np.interp(brightness, curve.brightness, np.sqrt(curve.variances))
    return deviations * rng.standard_normal(brightness.shape, np.float32)


def _gain(curve: NoiseCurve, black: float, brightness: np.ndarray) -> np.ndarray:
    """The value of one photon. Past the brightest level it holds, so the variance keeps rising."""
    gains = curve.variances / np.maximum(curve.brightness - black, TINY)
    return np.maximum(np.interp(brightness, curve.brightness, gains), TINY)


def _black(curve: NoiseCurve, planes: list[np.ndarray]) -> float | None:
    """The value of no light, if the noise is shot noise."""
    black = min(float(plane.min()) for plane in planes)
    if not curve.rises_from(black):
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


def estimate_noise(images: list[np.ndarray]) -> Sequence[WhiteNoise | Grain]:
    """A model of each image's noise. Images too small to tell share one."""
    grains = measure_grain(images)
    if grains and mostly(grain.colouring > grain.least_colouring for grain in grains):
        return grains
    small = [image for image in images if _is_small(image)]
    shared = WhiteNoise.of(small) if small else None
    return [shared if shared and _is_small(image) else WhiteNoise.of([image]) for image in images]


def _is_small(image: np.ndarray) -> bool:
    return bool(image.shape[0] * image.shape[1] < SMALL_IMAGE)
