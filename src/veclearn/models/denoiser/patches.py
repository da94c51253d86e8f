"""The denoiser's training examples: patches of noisy images, each with its target."""

import itertools
import zlib
from collections.abc import Callable

import numpy as np

from veclearn.data.images.pairs import paired
from veclearn.data.images.pixels import Range
from veclearn.data.images.source import Images
from veclearn.errors import InputError, option
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.noise_estimate import CorrelatedNoise, WhiteNoise, estimate_noise

SMALL_PATCH, PATCH = 40, 64
MOST_VALUES = 2**27  # held in memory; larger sets are cropped
# The `a` of `Patches`. Its paper's 0.5 gives targets so noisy that minutes of training gain less.
RECORRUPTION = 1.0
FEW_PIXELS = 256**2  # in all, under which a network remembers the noise before it has learned much
SIMULATED_SHARE = 0.5  # of the examples from so few pixels; the others teach what a blur loses
ENOUGH_IMAGES = 5000  # small ones, from which turning and mirroring them does more harm than good
GREY_SHARE = 0.1  # of a colour model's examples: enough to clean grey images, at little cost
FAINT = 2  # a noise level that keeps the weight of the faintest noise finite


def _load(images: Images, targets: Images | None) -> list[list[np.ndarray]]:
    """For inputs and any targets, a list of images from 0 to 1."""
    rng = np.random.default_rng(0)
    room = MOST_VALUES // len(images.stacks) // (2 if targets else 1)
    sides: list[list[np.ndarray]] = [[], []]
    for pair in paired(images, targets):
        n, height, width, channels = pair[0].shape
        smallest_crop = min(height, 256) * min(width, 256) * channels
        frames = np.sort(rng.permutation(n)[: max(1, room // smallest_crop)])
        shrink = min(1.0, (room / (len(frames) * height * width * channels)) ** 0.5)
        h, w = (min(side, max(PATCH, int(side * shrink))) for side in (height, width))
        top, left = rng.integers(height - h + 1), rng.integers(width - w + 1)
        for side, stack in zip(sides, pair, strict=True):
            if stack is not None:
                side.append(stack[frames, top : top + h, left : left + w])
    everything = sides[0] + sides[1]
    ranges = {
        kind: Range.of([s for s in everything if s.dtype == kind])
        for kind in {s.dtype for s in everything}
    }
    units = [[ranges[stack.dtype].to_unit(stack) for stack in side] for side in sides if side]
    for stack in (stack for side in units for stack in side if not np.isfinite(stack).all()):
        known = np.isfinite(stack)
        stack[~known] = np.median(stack[known]) if known.any() else 0
    return [[frame for stack in side for frame in stack] for side in units]


def _is_colour(image: np.ndarray) -> bool:
    return image.shape[2] >= 3 and bool((image[..., :2] != image[..., 1:3]).any())


def _distinct_planes(image: np.ndarray) -> list[int]:
    """The first channel, and those that are neither copies of it nor constant."""
    others = range(1, image.shape[2])
    return [
        0,
        *(c for c in others if np.ptp(image[..., c]) and (image[..., c] != image[..., 0]).any()),
    ]


def _in_one_mode(
    sides: list[list[np.ndarray]], note: Callable[[str], None]
) -> list[list[np.ndarray]]:
    """The colour images if most are in colour, and otherwise every plane as a grey image."""
    colour = [_is_colour(image) for image in sides[0]]
    if 2 * sum(colour) > len(colour):
        if not all(colour):
            note(f"Left out {colour.count(False)} grey image(s), as most are in colour.")
        return [[image[..., :3] for image in itertools.compress(side, colour)] for side in sides]
    planes = [(i, c) for i, image in enumerate(sides[0]) for c in _distinct_planes(image)]
    return [[side[i][..., [c]] for i, c in planes] for side in sides]


class Patches:
    """Clean images get `noise`, pairs are used as they are, and noisy images are recorrupted.

    Recorrupted-to-recorrupted (Pang et al. 2021): with n drawn like the image's own noise,
    y + a n and y - n / a have independent noise, so one can be the target for the other.
    For shot noise, that splits each pixel's photons between the two.

    Very few pixels are eked out with simulated shots: their best blur, with fresh noise.
    """

    def __init__(
        self,
        images: Images,
        targets: Images | None,
        noise: Noise | None,
        note: Callable[[str], None],
    ) -> None:
        sides, self.noise = _in_one_mode(_load(images, targets), note), noise
        self.channels = sides[0][0].shape[2]
        self.images, self.targets = sides[0], sides[1] if targets else None
        shortest = np.array([min(image.shape[:2]) for image in self.images])
        usual = int(np.median(shortest))
        self.side = PATCH if usual >= 2 * PATCH else min(SMALL_PATCH, usual)
        alone = noise is None and targets is None
        scarce = alone and sum(image[..., 0].size for image in self.images) < FEW_PIXELS
        if scarce and usual >= 16:
            # Whole images would show each pixel's noise in one place, where it is soon remembered.
            self.side = min(self.side, 3 * usual // 4)
        self.cropped = usual > self.side
        # Many small, whole images need no more variety, and which way is up tells much about them.
        self.upright = not self.cropped and len(self.images) >= ENOUGH_IMAGES
        if self.side < 8:
            raise InputError(
                f"{images.name} has images of about {self.side} pixels a side. "
                "Training needs at least 8."
            )
        areas = np.array([image.shape[0] * image.shape[1] for image in self.images])
        areas[shortest < self.side] = 0
        self.pixels, self._ends = int(areas.sum()), np.cumsum(areas)
        self.checksum = 0
        for image in itertools.chain(*sides):
            self.checksum = zlib.crc32(np.ascontiguousarray(image).data, self.checksum)
        self.models = estimate_noise(self.images) if alone else []
        self.blurred = {
            i: model.best_blur(self.images[i])
            for i, model in enumerate(self.models)
            if scarce and isinstance(model, WhiteNoise)
        }
        self.deviation = 255 * float(np.median([model.deviation for model in self.models] or [0]))
        self.correlated = any(isinstance(model, CorrelatedNoise) for model in self.models)
        if self.models and self.deviation < 0.05:
            raise InputError(
                f"{images.name} shows no noise to learn from. "
                "If the images are clean, name the noise "
                f"to train against with {option('noise')}, such as gaussian:25."
            )

    def _pair(
        self, i: int, place: tuple[slice, slice], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """An input and its target, before any `noise` is added."""
        patch = self.images[i][place]
        if not self.models:
            return patch, (self.targets or self.images)[i][place]
        model = self.models[i]
        if self.blurred and isinstance(model, WhiteNoise) and rng.random() < SIMULATED_SHARE:
            clean = self.blurred[i][place]
            return model.add(clean, rng), clean
        extra = model.draw(patch, RECORRUPTION, rng)
        return patch + extra, patch - extra / RECORRUPTION**2

    def batch(
        self, rng: np.random.Generator, size: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Inputs, targets and each pixel's weight, as (images, height, width, channels)."""
        inputs, targets = [], []
        for i in np.searchsorted(self._ends, rng.integers(self.pixels, size=size), "right"):
            image = self.images[i]
            top, left = (rng.integers(length - self.side + 1) for length in image.shape[:2])
            place = np.s_[top : top + self.side, left : left + self.side]
            pair = self._pair(i, place, rng)
            turns, flipped = divmod(int(rng.integers(1 if self.upright else 8)), 2)
            mirror = -1 if flipped else 1
            inputs.append(np.rot90(pair[0], turns)[::mirror])
            targets.append(np.rot90(pair[1], turns)[::mirror])
        x = np.stack(inputs)
        y = np.stack(targets)
        weights = np.ones((size, 1, 1, 1), np.float32)
        if self.noise:
            x, levels = self.noise.add(x, rng)
            # Without this the strongest noise would decide the loss, and faint noise be neglected.
            weights = (self.noise.low + self.noise.high + 2 * FAINT) / (2 * levels + 2 * FAINT)
        if self.channels == 3:
            grey = rng.random(size) < GREY_SHARE
            x[grey], y[grey] = x[grey][..., 1:2], y[grey][..., 1:2]
        parts = x, y, np.broadcast_to(weights, (*x.shape[:3], 1))
        if not self.cropped:
            return parts
        # Seams that always fell on the network's own grid would teach it to expect edges there.
        shift = rng.integers(self.side, size=2)
        x, y, weights = (np.roll(_mosaics(part), shift, (1, 2)) for part in parts)
        return x, y, weights


def _mosaics(patches: np.ndarray) -> np.ndarray:
    """Patches laid side by side, up to 4 x 4.

    A network that sees a border from every pixel comes to rely on it, and then does 0.4 dB worse
    on whole images. Mosaics hide most borders and keep a batch varied.
    """
    n, side, _, channels = patches.shape
    rows = max(k for k in range(1, 5) if n % k == 0 and k * k <= n)
    columns = max(k for k in range(1, 5) if n // rows % k == 0)
    grid = patches.reshape(-1, rows, columns, side, side, channels).swapaxes(2, 3)
    return grid.reshape(-1, rows * side, columns * side, channels)
