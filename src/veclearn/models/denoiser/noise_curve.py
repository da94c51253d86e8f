"""The variance of independent noise at each brightness, measured in noisy planes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # whose parts are loaded when they are used
from numpy.lib.stride_tricks import sliding_window_view

from veclearn.neighbours import unit

PATCH = 6
NEIGHBOURHOOD = 5  # the side over which a pixel's brightness is judged
MOST_PATCHES = 40_000
MOST_PLANES = 2000
LEVELS = 12  # of brightness; shot noise changes by about a tenth of its most from one to the next
ENOUGH_PATCHES = 200  # at a level. They overlap, and so many give a variance to about a sixth.
FEWEST_PATCHES = PATCH**2  # in a small image, where a rough level is better than a mixed one
TEXTURED = 2  # times the noise's power, which noise alone gives to one patch in a hundred
PLAIN_SHARE = 0.5  # of a level's patches, which must look like noise for it to stand alone
WHITE = 1.4  # the most power that such patches have in the middle band, over that in the high one
MOST_TILT = 2.5  # as when neighbours' noise correlates by 0.4; clean photos are mostly steeper
ALIKE = 0.85  # the interquartile range of the log of that ratio, which is 0.7 for noise alone
TINY = 1e-30  # keeps the log of no power finite
LEAK = 0.2  # the power of clean photos in the high band, over that in the middle one
RISING = 2  # in variance, over four times the light: between Gaussian noise's 1 and shot noise's 4
MOST_IN_THE_DARK = 9  # times the usual variance; a tone curve gives less, and print far more
TWO_TONE_SHARE = 0.5  # of the pixels; under noise only one in 18 is its patch's lowest or highest

_COSINES = unit(np.cos(np.pi / PATCH * np.outer(np.arange(PATCH), np.arange(PATCH) + 0.5)))
_BASIS = np.kron(_COSINES, _COSINES).astype(np.float32)
_ORDER = np.add.outer(np.arange(PATCH), np.arange(PATCH)).ravel()
# Orders 0 and 1 are a patch's level and slopes, which do not reach the high band.
_MIDDLE, _HIGH = _BASIS[(_ORDER > 1) & (_ORDER < PATCH)], _BASIS[_ORDER >= PATCH]


@dataclass(frozen=True)
class NoiseCurve:
    """Patches are grouped by brightness. In each group those with little power at middle
    frequencies are chosen, and the noise is their power at high ones (Colom and Buades 2013).
    """

    brightness: np.ndarray  # rising
    variances: np.ndarray
    shares: np.ndarray  # of the patches. The rest are blank or saturated, and have no noise.

    @classmethod
    def of(cls, planes: list[np.ndarray], *, noisy: bool = False) -> Self:
        """Unless the planes are known to be `noisy`, what is in doubt is taken for detail."""
        patches = _patches(planes[:MOST_PLANES])
        means = patches.mean(axis=1)
        # Less a pixel, so that blank patches are exactly zero and a high level costs no precision.
        detail = (patches - patches[:, :1]).astype(np.float32)
        middle, high = (_power(detail, band) for band in (_MIDDLE, _HIGH))
        varied = np.flatnonzero(middle + high > 0)
        if not len(varied):
            return cls(np.zeros(1), np.zeros(1), np.zeros(1))
        varied = varied[np.argsort(means[varied])]
        fewest = int(np.clip(len(varied) // (2 * LEVELS), FEWEST_PATCHES, ENOUGH_PATCHES))
        groups = np.split(varied, _level_starts(means[varied], fewest))
        middle /= _tilt(middle[varied], high[varied])
        flats = [group[_flattest(middle[group], high[group], fewest // 2)] for group in groups]
        brightness = np.array([means[flat].mean() for flat in flats])
        in_middle = np.array([middle[flat].mean() for flat in flats])
        in_high = np.array([high[flat].mean() for flat in flats])
        variances = (in_high - LEAK * (in_middle - in_high).clip(0)).clip(0)
        sizes = np.array([len(group) for group in groups])
        mostly_flat = np.array([len(flat) for flat in flats]) >= PLAIN_SHARE * sizes
        plain = mostly_flat & (in_middle <= WHITE * in_high)
        if noisy:
            # Noise hardly grows as the light falls. If it seems to, it is dark print or the like.
            brighter = np.minimum.accumulate(np.where(plain, variances, np.inf)[::-1])[::-1]
            plain |= (in_middle <= MOST_TILT * in_high) & (variances <= RISING * brighter)
        usual = np.argmax(sizes)
        plain[:usual] &= variances[:usual] <= MOST_IN_THE_DARK * variances[usual]
        if not (noisy or plain.any()) and _is_drawing(patches[varied]):
            variances[:] = 0
        bound = _bound(brightness - patches.min(), variances, plain)
        return cls(brightness, np.minimum(variances, bound), sizes / len(patches))

    @property
    def mean_variance(self) -> float:
        return float(self.variances @ self.shares)

    def variance_at(self, brightness: np.ndarray) -> np.ndarray:
        return np.interp(brightness, self.brightness, self.variances)

    def rises_from(self, black: float) -> bool:
        """Whether the noise grows with the light above this value, as shot noise does.

        The darkest level cannot tell, as Gaussian noise is weaker too where black clips it.
        """
        quarter = black + (self.brightness[-1] - black) / 4
        return bool(self.variances.max() > RISING * self.variance_at(quarter))


def local_brightness(image: np.ndarray) -> np.ndarray:
    """Of each channel around each pixel of a (height, width, channels) image."""
    return scipy.ndimage.uniform_filter(image, (NEIGHBOURHOOD, NEIGHBOURHOOD, 1))


def _patches(planes: list[np.ndarray]) -> np.ndarray:
    rng = np.random.default_rng(0)
    found = [np.empty((0, PATCH * PATCH))]
    for plane in planes:
        if min(plane.shape) >= PATCH:
            windows = sliding_window_view(plane, (PATCH, PATCH))
            n_windows = windows.shape[0] * windows.shape[1]
            count = min(n_windows, MOST_PATCHES // len(planes))
            chosen = rng.choice(n_windows, count, replace=False)
            rows, columns = np.divmod(chosen, windows.shape[1])
            found.append(windows[rows, columns].reshape(count, -1))
    return np.concatenate(found, dtype=float)


def _is_drawing(patches: np.ndarray) -> bool:
    """Whether they are hard edges between flat tones, as clean print is."""
    ends = patches.min(axis=1, keepdims=True), patches.max(axis=1, keepdims=True)
    return bool(np.mean((patches == ends[0]) | (patches == ends[1])) > TWO_TONE_SHARE)


def _power(patches: np.ndarray, band: np.ndarray) -> np.ndarray:
    coefficients = (patches @ band.T).astype(float)
    return np.einsum("nk,nk->n", coefficients, coefficients) / len(band)


def _level_starts(means: np.ndarray, fewest: int) -> list[int]:
    """Where sorted means are cut into levels.

    The steps are even in the square root, as shot noise's deviation is. Groups of equal size would
    spend every level on a dark background, and mix the few bright patches in with it.
    """
    if len(means) < 2 * fewest:
        return []
    roots = np.sqrt(means - means[0])
    steps = np.linspace(0, roots[-fewest // 2], LEVELS + 1)[1:-1]
    starts = [0]
    for start in np.searchsorted(roots, steps):
        if starts[-1] + fewest <= start <= len(means) - fewest:
            starts.append(int(start))
    return starts[1:]


def _tilt(middle: np.ndarray, high: np.ndarray) -> float:
    """The noise's own power in the middle band, over that in the high one.

    A detector that lags, or slight resampling, tilts nearly every patch alike. Texture does not.
    """
    ratios = np.log(middle + TINY) - np.log(high + TINY)
    low, median, upper = np.quantile(ratios, [0.25, 0.5, 0.75])
    if upper - low > ALIKE or median > np.log(MOST_TILT):
        return 1.0
    return float(max(np.exp(median), 1))


def _flattest(middle: np.ndarray, high: np.ndarray, fewest: int) -> np.ndarray:
    """The patches whose middle band holds no more than noise could, or else the flattest tenth."""
    order = np.argsort(middle)
    counts = np.arange(1, len(order) + 1)
    noise = np.cumsum(high[order]) / counts  # as each number of the flattest patches would give it
    plausible = counts[middle[order] <= TEXTURED * noise]
    return order[: max(plausible.max(initial=0), len(order) // 10, fewest)]


def _bound(light: np.ndarray, variances: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """The most noise that each level can have, judged by the plain ones.

    A level that holds only edges or texture would pass them off as noise.
    """
    if not plain.any():
        return np.full(len(light), variances.min())
    between = np.interp(light, light[plain], variances[plain])
    return between * np.maximum(light / light[plain][-1], 1)  # above them, as shot noise would rise
