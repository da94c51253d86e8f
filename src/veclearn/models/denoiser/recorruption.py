"""Examples from noisy images alone.

Recorrupted-to-recorrupted (Pang et al. 2021): with n drawn like the image's own noise, y + a n and
y - n / a have independent noise, so one can be the target for the other. For shot noise, that
splits each pixel's photons between the two.

Those targets are noisy, and inherit any error in the measured noise. So half of the examples are
simulated shots instead: the network's own result, with fresh noise.
"""

from typing import NamedTuple

import numpy as np

from veclearn.models.denoiser import slices
from veclearn.models.denoiser.defects import Defects
from veclearn.models.denoiser.grain import Grain
from veclearn.models.denoiser.noise_estimate import estimate_noise
from veclearn.models.denoiser.survey import mostly

# The `a`. Its paper's 0.5 gives targets so noisy that minutes of training gain less. A grain is
# known less well, and a stronger one leaves less behind where it was measured too low.
WHITE_STRENGTH, GRAIN_STRENGTH = 1.0, 1.5
# Of a stack's examples. They teach the network to clean a single image, and to ignore a neighbour
# that shows something else.
ALONE_SHARE, STRANGER_SHARE = 0.15, 0.05
MOST_SCALING = 4  # so that the texture of a nearly clean image does not decide the loss

Place = tuple[slice, slice]


class Example(NamedTuple):
    input: np.ndarray  # with its slices' channels side by side
    target: np.ndarray
    # If so, the target is still to be cleaned by the network, and the input is noise to add to it.
    is_simulated: bool = False


class Recorruption:
    """It takes any stripes and hot pixels out of the stacks, in place."""

    def __init__(self, stacks: list[np.ndarray]) -> None:
        self.images = [frame for stack in stacks for frame in stack]
        self.defects = Defects.of(self.images)
        for image in self.images if self.defects else []:
            image[...] = self.defects.removed(image)
        self.models = estimate_noise(self.images)
        deviations = np.array([model.deviation for model in self.models])
        usual = float(np.median(deviations))
        self.deviation = 255 * usual
        # Examples are scaled to equal noise, or the noisiest image alone would decide the loss.
        self.scales = (usual / deviations.clip(1e-12)).clip(1 / MOST_SCALING, MOST_SCALING)
        self.has_grain = isinstance(self.models[0], Grain)
        self.is_jpeg = mostly(isinstance(m, Grain) and m.is_jpeg for m in self.models)
        self.runs: list[range] = []
        for stack in stacks:
            first = len(self.runs)
            self.runs += [range(first + run.start, first + run.stop) for run in slices.runs(stack)]
        self.slices = slices.SLICES if slices.help_each_other(self.images, self.runs) else 1

    def simulated(self, i: int, place: Place, rng: np.random.Generator) -> Example:
        scale, patch = np.float32(self.scales[i]), self.images[i][place]
        # Any image's grain will do, and most are measured better than a textured one's own.
        model = self.models[int(rng.integers(len(self.models))) if self.has_grain else i]
        return Example(scale * model.fresh(patch, rng), scale * patch, is_simulated=True)

    def recorrupted(self, i: int, place: Place, rng: np.random.Generator) -> Example:
        scale, patch = np.float32(self.scales[i]), self.images[i][place]
        strength = GRAIN_STRENGTH if self.has_grain else WHITE_STRENGTH
        window = self._window(i, rng)
        # A frame that stands in twice has the same noise both times, as it will when it is cleaned.
        patches = {k: self.images[k][place] for k in window}
        extras = {k: self.models[k].draw(patches[k], strength, rng) for k in patches}
        noisier = np.concatenate([patches[k] + extras[k] for k in window], axis=2)
        return Example(scale * noisier, scale * (patch - extras[i] / strength**2))

    def _window(self, i: int, rng: np.random.Generator) -> list[int]:
        if self.slices == 1:
            return [i]
        run, chance = self.runs[i], rng.random()
        window = slices.window(i, range(i, i + 1) if chance < ALONE_SHARE else run, self.slices)
        if chance > 1 - STRANGER_SHARE:
            strangers = rng.integers(run.start, run.stop, self.slices - 1)
            window[1:] = map(int, strangers)
        return window
