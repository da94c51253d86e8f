"""What noisy images tell about their own noise. Images are (height, width, channels)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

PATCH = 6
CELL = 12
MOST_PATCHES = 40_000
MOST_PLANES = 2000
SMALL_IMAGE = 128 * 128  # pixels, under which an image cannot tell its own noise
PATCHES_A_LEVEL = 8_000  # for each brightness at which the noise is measured
COLOURED = 5  # fine texture reaches about 4, and taking it for noise would wipe it out


def _patches(planes: list[np.ndarray]) -> np.ndarray:
    rng = np.random.default_rng(0)
    planes = planes[:MOST_PLANES]
    found = [np.empty((0, PATCH * PATCH))]
    for plane in planes:
        if min(plane.shape) >= PATCH:
            windows = sliding_window_view(plane, (PATCH, PATCH))
            n_windows = windows.shape[0] * windows.shape[1]
            count = min(n_windows, MOST_PATCHES // len(planes))
            chosen = rng.choice(n_windows, count, replace=False)
            rows, columns = np.divmod(chosen, windows.shape[1])
            found.append(windows[rows, columns].reshape(count, -1).astype(float))
    patches = np.concatenate(found)
    return patches[np.ptp(patches, axis=1) > 0]  # not saturated or blank


def _deviation(patches: np.ndarray) -> float:
    """Images use few of a patch's directions, and the rest hold noise (Chen et al. 2015)."""
    noise = 0.0
    spreads = patches.var(axis=1)
    fewest = max(4 * PATCH * PATCH, len(patches) // 10)
    for _ in range(6):
        if len(patches) < fewest:
            break
        variances = np.linalg.eigvalsh(np.cov(patches.T))
        while variances.mean() > np.median(variances) and len(variances) > 3:
            variances = variances[:-1]
        noise = max(variances.mean(), 0)
        # Sharp edges use every direction, so patches that vary more than noise could are dropped.
        flat = spreads < 1.8 * noise
        if flat.all():
            break
        patches, spreads = patches[flat], spreads[flat]
    return float(np.sqrt(noise))


def white_deviation(image: np.ndarray) -> float | None:
    """The deviation of noise that is independent between pixels; None for too small an image."""
    if min(image.shape[:2]) < 32:
        return None
    return _deviation(_patches([image[..., c] for c in range(image.shape[2])]))


@dataclass(frozen=True)
class WhiteNoise:
    """Independent noise whose deviation follows the brightness, as a camera's does."""

    curves: list[tuple[np.ndarray, np.ndarray]]  # brightnesses and deviations, for each channel
    deviation: float

    @classmethod
    def of(cls, images: list[np.ndarray]) -> "WhiteNoise":
        curves = []
        for channel in range(images[0].shape[2]):
            patches = _patches([image[..., channel] for image in images])
            patches = patches[np.argsort(patches.mean(axis=1))]
            groups = np.array_split(patches, max(1, len(patches) // PATCHES_A_LEVEL))
            brightness = [group.mean() if len(group) else 0.0 for group in groups]
            curves.append((np.array(brightness), np.array([_deviation(group) for group in groups])))
        variance = np.mean([np.mean(deviations**2) for _, deviations in curves])
        return cls(curves, float(np.sqrt(variance)))

    def draw(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        smooth = ndimage.uniform_filter(image, (5, 5, 1))
        planes = [np.interp(smooth[..., c], *curve) for c, curve in enumerate(self.curves)]
        deviations = np.dstack(planes)
        return deviations.astype(np.float32) * rng.standard_normal(image.shape, np.float32)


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

    def draw(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        height, width, channels = image.shape
        white = rng.standard_normal((height + CELL - 1, width + CELL - 1, 1, channels), np.float32)
        return signal.fftconvolve(white, self.kernels, "valid", axes=(0, 1)).sum(axis=3)


def _colouring(spectra: np.ndarray) -> float:
    """Judged at high frequencies, where the images themselves have little power."""
    frequencies = np.fft.fftfreq(CELL)
    radius = np.hypot(*np.meshgrid(frequencies, frequencies))
    high = spectra[:, (radius > 0.25) & (radius < 0.4)]
    highest = spectra[:, radius > 0.52]
    highest_power = np.median(np.abs(highest) ** 2)
    falling = np.median(np.abs(high) ** 2) / (highest_power + 1e-30)
    # The power of the channels' sum, against what independent channels would give.
    summed_power = np.median(np.abs(highest.sum(axis=2)) ** 2)
    shared = summed_power / (highest_power * spectra.shape[3] + 1e-30)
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
    order = order[variances[order] > 1e-14][: max(8, len(order) // 10)]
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
