"""A denoiser that learns from clean images, from pairs, or from noisy images alone."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from veclearn import store
from veclearn.data.images import pixels as px
from veclearn.data.images.picture import Picture
from veclearn.data.images.source import Images
from veclearn.data.open import open_images
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, Source
from veclearn.errors import (
    InputError,
    OptionError,
    option,
    require_choice,
    require_count,
    require_number,
)
from veclearn.machine import thread_count
from veclearn.models.base import seed_of
from veclearn.models.denoiser.defects import Defects
from veclearn.models.denoiser.inference import Cleaner
from veclearn.models.denoiser.network import Design, Network
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.patches import Patches
from veclearn.models.estimator import LightEstimator
from veclearn.models.network import plan_seed, require_pytorch
from veclearn.paths import is_path
from veclearn.run import Run

if TYPE_CHECKING:
    from veclearn.networks.denoiser import DenoiserNetwork
    from veclearn.networks.devices import Device
    from veclearn.networks.training import Plan


class Size(NamedTuple):
    widths: list[int]  # at each scale
    blocks: list[int]
    learning_rate: float
    batch_pixels: int


SIZES = {
    "small": Size([32, 64], [1, 2], 2e-3, 160**2),
    "medium": Size([32, 64, 96], [2, 1, 1], 1.2e-3, 160**2),
    "large": Size([48, 80, 128], [2, 2, 2], 1e-3, 192**2),
}
DEFAULT_MINUTES = 3.0
MOST_PASSES = 300  # over noise that is not drawn afresh, which a network would come to remember
# Of patches from JPEG files. Drawn noise has no blocks, so later a network learns to leave those.
MOST_JPEG_PIXELS = 37_000_000
FEWEST_STEPS = 400  # that a timed run may take, however few the pixels
# In batches of the medium network: a larger one starts slower, and overtakes after about so many.
MEDIUM_FROM, LARGE_FROM = 6000, 90_000
GPU_BATCHES = 8  # in one step, as a smaller one takes a card just as long
CODE_SIDE = 256  # pixels; a larger image is shrunk to this for its code


@dataclass(eq=False, repr=False)
class Denoiser(LightEstimator):
    """Learns to clean images of any size and depth. Fitting needs PyTorch.

    noise: what to add to clean images: "gaussian:25", "gaussian:5-50", "poisson:25",
        "speckle:20%", "salt-pepper:5%" or "multiplicative", which is a textbook's exercise and not
        speckle. None means that the images are noisy already.
    minutes: the time that training takes, 3 by default. `steps_` holds how many steps fitted.
    steps: a fixed length instead. With the same `size` and seed it repeats a timed run.
    size: "small", "medium" or "large". None suits the time and the device.

    `fit(noisy, targets)` learns from pairs, matched by name or place; labels in their stead are
    ignored. `denoise` cleans, and `transform` gives codes.
    """

    kind = "denoiser"
    reads = "images"
    resumable = distributable = True

    noise: str | None = None
    minutes: float | None = None
    steps: int | None = None
    epochs: int | None = None
    size: str | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float = 0.05
    device: str = "auto"
    random_state: Any = None
    n_jobs: int | None = None

    def _check_options(self) -> None:
        require_pytorch()
        require_count(steps=self.steps, epochs=self.epochs, batch_size=self.batch_size)
        require_number(minutes=self.minutes, learning_rate=self.learning_rate)
        require_number(zero=True, weight_decay=self.weight_decay)
        require_choice("size", self.size or "small", SIZES)
        if sum(length is not None for length in (self.minutes, self.steps, self.epochs)) > 1:
            raise OptionError("Give only one of --minutes, --steps and --epochs.")

    def _fit(self, X: Any, y: Any, run: Run) -> None:
        from veclearn.networks import denoiser as nets
        from veclearn.networks import devices

        images = open_images(X, Reading())
        targets = open_images(y, Reading()) if _are_images(y) else None
        if targets and self.noise is not None:
            raise OptionError(
                f"{option('noise')} is for clean images and --targets is for noisy ones. "
                "Give one of them."
            )
        device = devices.pick_device(self.device)
        noise = None if self.noise is None else Noise.parse(self.noise)
        patches = Patches(images, targets, noise, run.note)
        for line in (*images.remarks, *_announcements(patches, self.noise)):
            run.note(line)
        state = run.restore(input=patches.checksum)
        size, batch = nets.saved_sizing(state) or run.team.first(self._sizing(patches, device))
        plan = self._plan(patches, size, batch)
        alone = patches.alone
        widths, blocks = SIZES[size].widths, SIZES[size].blocks
        design = Design(
            patches.channels, widths, blocks, _gain(patches), alone.slices if alone else 1
        )
        with devices.using_threads(thread_count(self.n_jobs)):
            network = devices.built(design.build, plan.seed).to(device)
            if alone:
                network.start_as_blur()
            objective = nets.DenoiserObjective(network, lambda rng: patches.batch(rng, batch))
            record = nets.DenoiserTraining(objective, plan, run, size, batch)(state)
        if plan.minutes:
            run.note(
                f"Trained for {record.step:,} steps; "
                f"--steps {record.step} --size {size} gives the same schedule."
            )
        self.learned_ = patches.kind_of_noise
        self.defects_ = alone.defects if alone else Defects()
        self.network_ = Network.trained(design, network)
        self.steps_, self.history_ = record.step, record.history
        self._codes_assume_alpha = False
        self.settings_ = {
            "learned_from": patches.origin,
            "noise": self.noise,
            "estimated_noise": alone.deviation if alone else None,
            "defects": str(self.defects_) or None,
            "white_noise": self.learned_ == "white",
            "steps": record.step,
            "size": size,
            "network": design.to_meta(),
        }

    def _passes(self, patches: Patches) -> float:
        return self.epochs or (np.inf if patches.noise else MOST_PASSES)

    def _minutes(self) -> float | None:
        return None if self.steps or self.epochs else self.minutes or DEFAULT_MINUTES

    def _sizing(self, patches: Patches, device: "Device") -> tuple[str, int]:
        """The network's size and the patches in a batch, which suit the time and the device."""
        at_once = 1 if device.type == "cpu" else GPU_BATCHES
        medium = SIZES["medium"]
        batches = self.steps or self._passes(patches) * patches.pixels / medium.batch_pixels
        minutes = self._minutes()
        if minutes and not self.size and batches >= MEDIUM_FROM:
            from veclearn.networks import denoiser as nets
            from veclearn.networks import devices

            design = Design(patches.channels, medium.widths, medium.blocks, None, 1)
            with devices.using_threads(thread_count(self.n_jobs)):
                network = devices.built(design.build, 0).to(device)
                seconds = nets.seconds_a_step(network, at_once, round(medium.batch_pixels**0.5))
            batches = min(batches, at_once * 60 * minutes / seconds)
        size = self.size or _size_for(batches)
        return size, self.batch_size or SIZES[size].batch_pixels * at_once // patches.side**2

    def _plan(self, patches: Patches, size: str, batch: int) -> "Plan":
        from veclearn.networks.training import Plan

        pixels = self._passes(patches) * patches.pixels
        if patches.alone and patches.alone.is_jpeg and not self.epochs:
            pixels = min(pixels, MOST_JPEG_PIXELS)
        steps = pixels / (batch * patches.side**2)
        return Plan(
            learning_rate=self.learning_rate or SIZES[size].learning_rate,
            steps=1 + int(steps) if self.epochs else self.steps,
            minutes=self._minutes(),
            most_steps=None if patches.noise else max(FEWEST_STEPS, int(steps)),
            weight_decay=self.weight_decay,
            seed=plan_seed(seed_of(self.random_state)),
        )

    def network(self) -> "DenoiserNetwork":
        """The PyTorch module. It takes (n, channels, height, width) floats in any units.

        One that learned from stacks takes five slices' channels: the frame's, then those of the
        frames 1 before, 1 after, 2 before and 2 after.
        """
        self._require_fitted()
        return self.network_.module(self.device)

    def denoise(self, images: Any) -> Any:
        """An image, a batch or a list of them, cleaned, in the same shape and type."""
        if is_path(images):
            raise InputError(
                "denoise takes arrays. For files and folders, call veclearn.denoise_files(model, "
                "input, output)."
            )
        if isinstance(images, list | tuple):
            return [self.denoise(image) for image in images]
        result = np.array(images)
        self.denoise_in_place(px.as_frames(result))
        return result

    def denoise_in_place(self, frames: np.ndarray) -> float:
        """Clean (n, height, width, channels). Returns the least share of a change applied."""
        self._require_fitted()
        design = self.network_.design
        return Cleaner(
            self.network_.cleaning(self.device, thread_count(self.n_jobs)),
            design.channels,
            design.slices,
            design.reach,
            design.multiple,
            ignores_level=not design.gain,
            learned=self.learned_,
            defects=self.defects_,
        ).in_place(frames)

    def defects(self) -> str:
        """The stripes and hot pixels that it removes before its network, in words."""
        self._require_fitted()
        return str(self.defects_)

    def open(self, data: Any, reading: Reading) -> Images:
        self._require_input(data)
        return open_images(data, reading)

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        images = self.open(source, Reading())
        for number in range(len(images.stacks)):
            picture = images.picture(number)
            step = 1 + 2**18 // picture.frames[0].size
            for start in range(0, len(picture.frames), step):
                some = Picture(picture.frames[start : start + step], picture.alpha)
                yield Chunk(self._pooled_codes(some))

    def _pooled_codes(self, picture: Picture) -> np.ndarray:
        from veclearn.networks.denoiser import pooled_codes

        frames, channels = picture.frames, self.network_.design.channels
        alpha = picture.alpha or (self._codes_assume_alpha and frames.shape[3] in (2, 4))
        values = px.flattened(frames, channels, px.full_scale(frames.dtype), alpha)
        shrink = min(1, CODE_SIDE / max(frames.shape[1:3]))
        height, width = (max(1, round(side * shrink)) for side in frames.shape[1:3])
        shrunk = np.nan_to_num([px.resized(image, height, width) for image in values])
        return pooled_codes(self.network(), np.tile(shrunk, self.network_.design.slices))

    def transform(self, X: Any) -> np.ndarray:
        """The encoder's pooled code for each image."""
        return self._as_output(self._codes(self.open(X, Reading())), X)

    def fit_transform(self, X: Any, y: Any = None, **fit_options: Any) -> np.ndarray:
        return self.fit(X, y, **fit_options).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        from veclearn.networks.denoiser import CODE_GRID

        self._require_fitted()
        dim = self.network_.design.widths[-1] * CODE_GRID**2
        return np.array([f"{self.kind}{i}" for i in range(dim)], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags

        tags = super().__sklearn_tags__()
        tags.input_tags = InputTags(three_d_array=True)
        return tags

    def losses(self) -> list[dict[str, float]]:
        self._require_fitted()
        return self.history_

    def write_onnx(self, path: Path) -> None:
        from veclearn.networks.onnx_export import write_denoiser

        write_denoiser(self.network(), path)

    def _to_saved(self) -> store.Saved:
        state = {
            "white_noise": self.learned_ == "white",
            "steps": self.steps_,
            "grain": self.learned_ == "grain",
            "defects": asdict(self.defects_),
            "codes_assume_alpha": self._codes_assume_alpha,
        }
        saved = store.Saved(self.kind, {"state": state})
        self.network_.add_to(saved)
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        state = saved.meta["state"]
        self.steps_ = state["steps"]
        self.learned_ = "white" if state["white_noise"] else "other"
        if state.get("grain"):
            self.learned_ = "grain"
        self.defects_ = Defects(**state.get("defects", {}))
        # Format 1 took every second or fourth channel for opacity, and its codes stay as they were.
        self._codes_assume_alpha = state["codes_assume_alpha"]
        self.network_ = Network.from_saved(Design.from_meta(saved.meta["network"]), saved)


def _are_images(y: Any) -> bool:
    """Whether `y` holds targets, and not the labels that a pipeline hands to every step."""
    if y is None or is_path(y) or isinstance(y, Source):
        return y is not None
    first = next(iter(y))
    return np.ndim(first) > 0 or isinstance(first, os.PathLike)


def _size_for(batches: float) -> str:
    if batches < MEDIUM_FROM:
        return "small"
    return "medium" if batches < LARGE_FROM else "large"


def _gain(patches: Patches) -> float | None:
    """The targets' brightness over the inputs', where they differ too much to be noise alone."""
    if patches.noise and patches.noise.kind == "salt-pepper":
        return 1.0  # black and white are what marks the damaged pixels
    if patches.targets or (patches.noise and patches.noise.kind == "multiplicative"):
        batch = patches.batch(np.random.default_rng(0), 64)
        inputs, targets = batch["inputs"], batch["targets"]
        if abs(inputs.mean() - targets.mean()) > 0.1 * abs(targets.mean()):
            return float(np.abs(targets).mean() / np.abs(inputs).mean())
    return None


def _announcements(patches: Patches, noise: str | None) -> Iterator[str]:
    count = f"{len(patches.images):,} {'colour' if patches.channels == 3 else 'grey'}"
    alone = patches.alone
    if noise:
        yield f"Learning from {count} clean image(s), with fresh {noise} noise."
    elif not alone:
        yield f"Learning from {count} pair(s)."
    else:
        grain = ", with a grain that is measured in their flattest parts" if alone.has_grain else ""
        yield (
            f"With no --noise or --targets, learning from the {count} noisy image(s) alone. "
            f"Estimated noise level: {alone.deviation:.1f} in 255ths of their range{grain}."
        )
        if alone.defects:
            yield f"They have {alone.defects}, which the model will remove."
        if alone.slices > 1:
            yield "Neighbouring frames are alike, so each is cleaned with the two on either side."
