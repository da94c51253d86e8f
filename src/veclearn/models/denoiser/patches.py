"""The denoiser's training examples: patches of noisy images, each with its target."""

import zlib
from collections.abc import Callable

import numpy as np

from veclearn.data.images.source import Images
from veclearn.errors import InputError, option
from veclearn.models.denoiser.guard import Learned
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.recorruption import Example, Recorruption
from veclearn.models.denoiser.training_images import load_stacks

SMALL_PATCH, PATCH = 40, 64
# Fewer whole images than this are turned and mirrored, since they could be learned by heart.
ENOUGH_IMAGES = 5000
FEW_PIXELS = 256**2  # in all, under which a network remembers the noise before it has learned much
SIMULATED_SHARE = 0.5  # of the examples from noisy images; the others keep the network to the truth
GREY_SHARE = 0.1  # of a colour model's examples: enough to clean grey images, at little cost
FAINT = 2  # a noise level that keeps the weight of the faintest noise finite


class Patches:
    """Clean images get `noise`, pairs are used as they are, and noisy images are recorrupted."""

    def __init__(
        self,
        images: Images,
        targets: Images | None,
        noise: Noise | None,
        note: Callable[[str], None],
    ) -> None:
        stacks, self.noise = load_stacks(images, targets, note), noise
        self.images = [frame for stack in stacks for frame in stack.frames]
        self.targets = [t for stack in stacks if stack.targets is not None for t in stack.targets]
        self.channels = self.images[0].shape[2]
        self.checksum = 0
        for image in (*self.images, *self.targets):
            self.checksum = zlib.crc32(np.ascontiguousarray(image).data, self.checksum)
        shortest = np.array([min(image.shape[:2]) for image in self.images])
        usual = int(np.median(shortest))
        if usual < 8:
            raise InputError(
                f"{images.name} has images of about {usual} pixels a side. "
                "Training needs at least 8."
            )
        is_alone = noise is None and targets is None
        self.alone = Recorruption([stack.frames for stack in stacks]) if is_alone else None
        if self.alone and self.alone.deviation < 0.05:
            raise InputError(
                f"{images.name} shows no noise to learn from. "
                "If the images are clean, name the noise "
                f"to train against with {option('noise')}, such as gaussian:25."
            )
        self.side = PATCH if usual >= 2 * PATCH else min(SMALL_PATCH, usual)
        areas = np.array([image.shape[0] * image.shape[1] for image in self.images])
        if self.alone and areas.sum() < FEW_PIXELS and usual >= 16:
            # Whole images would show each pixel's noise in one place, where it is soon remembered.
            self.side = min(self.side, 3 * usual // 4)
        self.cropped = usual > self.side
        # A simulated stack needs all its slices cleaned, and a whole image has no room to shift.
        self.simulates = self.alone is not None and self.alone.slices == 1 and self.cropped
        # Many small, whole images need no more variety, and which way is up tells much about them.
        self.upright = not self.cropped and len(self.images) >= ENOUGH_IMAGES
        areas[shortest < self.side] = 0
        self.pixels, self._ends = int(areas.sum()), np.cumsum(areas)

    @property
    def origin(self) -> str:
        if self.alone:
            return "noisy images"
        return "clean images" if self.noise else "pairs"

    @property
    def kind_of_noise(self) -> Learned:
        if self.alone:
            return "grain" if self.alone.has_grain else "white"
        return "white" if self.noise and self.noise.is_white else "other"

    def _example(self, rng: np.random.Generator) -> Example:
        """One from a random place, turned and mirrored, before any `noise` is added."""
        i = int(np.searchsorted(self._ends, rng.integers(self.pixels), "right"))
        top, left = (rng.integers(length - self.side + 1) for length in self.images[i].shape[:2])
        place = slice(top, top + self.side), slice(left, left + self.side)
        if self.alone and self.simulates and rng.random() < SIMULATED_SHARE:
            example = self.alone.simulated(i, place, rng)
        elif self.alone:
            example = self.alone.recorrupted(i, place, rng)
        else:
            example = Example(self.images[i][place], (self.targets or self.images)[i][place])
        turns, flipped = divmod(int(rng.integers(1 if self.upright else 8)), 2)
        x, y = (np.rot90(part, turns)[:: -1 if flipped else 1] for part in example[:2])
        return Example(x, y, example.is_simulated)

    def batch(self, rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
        """Inputs, targets and each pixel's weight, as (images, height, width, channels).

        With simulated shots, also which pixels those are, and a shift of the rows and columns.
        """
        x, y, simulated = map(
            np.stack, zip(*(self._example(rng) for _ in range(size)), strict=True)
        )
        weights = np.ones(size, np.float32)
        if self.noise:
            x, levels = self.noise.add(x, rng)
            # Without this the strongest noise would decide the loss, and faint noise be neglected.
            weights = (self.noise.low + self.noise.high + 2 * FAINT) / (2 * levels + 2 * FAINT)
        if self.channels == 3:
            grey = rng.random(size) < GREY_SHARE
            x[grey], y[grey] = (part[grey][..., 1::3].repeat(3, axis=3) for part in (x, y))

        def for_each_pixel(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(
                values.astype(np.float32).reshape(-1, 1, 1, 1), (*x.shape[:3], 1)
            )

        batch = {"inputs": x, "targets": y, "weights": for_each_pixel(weights)}
        if self.simulates:
            batch["simulated"] = for_each_pixel(simulated)
        if not self.cropped:
            return batch
        # Seams that always fell on the network's own grid would teach it to expect edges there.
        shift = rng.integers(self.side, size=2)
        batch = {name: np.roll(_mosaics(part), shift, (1, 2)) for name, part in batch.items()}
        if self.simulates:
            for name, length in zip(("rows", "columns"), batch["inputs"].shape[1:3], strict=True):
                step, places = rng.integers(length), np.arange(length)
                batch[name] = np.stack([np.roll(places, step), np.roll(places, -step)])
        return batch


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
