"""A denoiser that learns from clean images, from pairs, or from noisy images alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from veclearn.data import files
from veclearn.data.images import pixels as px
from veclearn.data.images.collection import Collection, as_frames
from veclearn.data.source import Chunk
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
from veclearn.models.denoiser.inference import Cleaner
from veclearn.models.denoiser.noise import Noise
from veclearn.models.denoiser.patches import Patches
from veclearn.models.network import Networked, plan_seed
from veclearn.run import Run

if TYPE_CHECKING:
    from veclearn.networks.denoiser import DenoiserNetwork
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
STEPS_A_MINUTE = 3000  # roughly, on two cores
GPU_SPEED = 20  # a guess, over two cores
CODE_SIDE = 256


@dataclass(eq=False, repr=False)
class Denoiser(Networked, TransformerMixin, BaseEstimator):
    """Learns to clean images of any size and depth. Needs PyTorch.

    noise: what to add to clean images: "gaussian:25", "gaussian:5-50", "poisson:25",
        "salt-pepper:5%" or "multiplicative". None means that the images are noisy already.
    minutes: the time that training takes, 3 by default. `steps_` holds how many steps fitted.
    steps: a fixed length instead. With the same `size` and seed it repeats a timed run.
    size: "small", "medium" or "large". None suits the time and the device.

    `fit(noisy, targets)` learns from pairs. `denoise` cleans; `transform` gives codes.
    """

    kind = "denoiser"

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

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        """`y` is clean or second noisy shots, matched by name or place. Labels are ignored."""
        pictures = y is not None and (
            files.is_path(y) or np.ndim(next(iter(y))) > 0 or isinstance(next(iter(y)), Path)
        )
        return super().fit((Collection.of(X), Collection.of(y) if pictures else None), **options)

    def _check_options(self, paired: bool) -> None:
        require_count(steps=self.steps, epochs=self.epochs, batch_size=self.batch_size)
        require_number(minutes=self.minutes, learning_rate=self.learning_rate)
        require_number(zero=True, weight_decay=self.weight_decay)
        require_choice("size", self.size or "small", SIZES)
        if sum(length is not None for length in (self.minutes, self.steps, self.epochs)) > 1:
            raise OptionError("Give only one of --minutes, --steps and --epochs.")
        if paired and self.noise is not None:
            raise OptionError(
                f"{option('noise')} is for clean images and --targets is for noisy ones. "
                "Give one of them."
            )

    def _fit(self, X: tuple[Collection, Collection | None], run: Run) -> None:
        self._check_options(X[1] is not None)
        from veclearn.networks import denoiser as nets
        from veclearn.networks import devices, training

        device = devices.pick_device(self.device)
        noise = None if self.noise is None else Noise.parse(self.noise)
        patches = Patches(*X, noise, run.note)
        for line in (*X[0].remarks, _announcement(patches, self.noise)):
            run.note(line)
        name, batch, plan = self._plan(patches, device.type)
        design: dict[str, Any] = {
            "channels": patches.channels,
            "widths": SIZES[name].widths,
            "blocks": SIZES[name].blocks,
            "gain": _gain(patches),
        }
        with devices.using_threads(thread_count(self.n_jobs)):
            network = devices.built(lambda: nets.DenoiserNetwork(**design), plan.seed).to(device)
            objective = nets.DenoiserObjective(network, lambda rng: patches.batch(rng, batch))
            record = training.Training(objective, plan, run)(run.restore(input=patches.checksum))
        if plan.minutes:
            run.note(
                f"Trained for {record.step:,} steps; "
                f"--steps {record.step} --size {name} gives the same schedule."
            )
        self._keep(network)
        white = noise.kind == "gaussian" if noise else not X[1] and not patches.correlated
        self.settings_ = {
            "learned_from": "clean images" if noise else "pairs" if X[1] else "noisy images",
            "noise": self.noise,
            "estimated_noise": patches.deviation if patches.models else None,
            "white_noise": white,
            "steps": record.step,
            "size": name,
            "network": design,
        }
        self.history_ = record.history

    def _plan(self, patches: Patches, device: str) -> tuple[str, int, "Plan"]:
        """The network's size, the patches in a batch, and the schedule."""
        from veclearn.networks.training import Plan

        speed = 1 if device == "cpu" else GPU_SPEED
        passes = self.epochs or (np.inf if patches.noise else MOST_PASSES)
        minutes = None if self.steps or self.epochs else self.minutes or DEFAULT_MINUTES
        useful = self.steps or passes * patches.pixels / SIZES["medium"].batch_pixels
        budget = min(speed * (minutes or np.inf), useful / STEPS_A_MINUTE)
        name = self.size or ("small" if budget < 2 else "medium" if budget < 30 else "large")
        batch = self.batch_size or SIZES[name].batch_pixels * min(speed, 8) // patches.side**2
        steps = passes * patches.pixels / (batch * patches.side**2)
        plan = Plan(
            learning_rate=self.learning_rate or SIZES[name].learning_rate,
            steps=1 + int(steps) if self.epochs else self.steps,
            minutes=minutes,
            most_steps=None if patches.noise else max(200, int(steps)),
            weight_decay=self.weight_decay,
            seed=plan_seed(seed_of(self.random_state)),
        )
        return name, batch, plan

    @property
    def steps_(self) -> int:
        return int(self.settings_["steps"])

    def network(self) -> "DenoiserNetwork":
        """The PyTorch module. It takes (n, channels, height, width) floats in any units."""
        from veclearn.networks.denoiser import DenoiserNetwork

        return self._built(DenoiserNetwork)

    def denoise(self, images: Any) -> Any:
        """An image, a batch or a list of them, cleaned, in the same shape and type."""
        if files.is_path(images):
            raise InputError(
                "denoise takes arrays. For files and folders, call veclearn.denoise_files(model, "
                "input, output)."
            )
        if isinstance(images, list | tuple):
            return [self.denoise(image) for image in images]
        result = np.array(images)
        self.denoise_in_place(as_frames(result))
        return result

    def denoise_in_place(self, frames: np.ndarray) -> float:
        """Clean (n, height, width, channels). Returns the least share of a change applied."""
        from veclearn.networks.denoiser import clean

        network, design = self.network(), self.settings_["network"]
        return Cleaner(
            partial(clean, network),
            design["channels"],
            network.reach,
            network.multiple,
            ignores_level=not design["gain"],
            white_noise=self.settings_["white_noise"],
        ).in_place(frames)

    def open(self, data: Any, **_: Any) -> Collection:
        return Collection.of(data)

    def trained_columns(self) -> tuple[str, ...]:
        return ()

    def code_chunks(self, X: Any) -> Iterator[Chunk]:
        """As `transform`, some images at a time, with their items."""
        from veclearn.networks.denoiser import pooled_codes

        images, network = self.open(X), self.network()
        for number, name in enumerate(images.names):
            frames = images.frames(number)
            shrink = min(1, CODE_SIDE / max(frames.shape[1:3]))
            height, width = (max(1, round(side * shrink)) for side in frames.shape[1:3])
            for start in range(0, len(frames), step := 1 + 2**18 // frames[0].size):
                some = px.flattened(
                    frames[start : start + step],
                    self.settings_["network"]["channels"],
                    px.full_scale(frames.dtype),
                )
                codes = pooled_codes(
                    network, np.nan_to_num([px.resized(image, height, width) for image in some])
                )
                names = (
                    [name]
                    if len(frames) == 1
                    else [f"{name}#{start + i}" for i in range(len(some))]
                )
                yield Chunk(
                    codes, pl.Series(names) if isinstance(images.stacks[-1], Path) else None
                )

    def transform(self, X: Any) -> np.ndarray:
        """The encoder's pooled code for each image."""
        return np.concatenate([chunk.values for chunk in self.code_chunks(X)])


def _gain(patches: Patches) -> float | None:
    """The targets' brightness over the inputs', where they differ too much to be noise alone."""
    inputs, targets, _ = patches.batch(np.random.default_rng(0), 64)
    if patches.noise and patches.noise.kind == "salt-pepper":
        return 1.0  # black and white are what marks the damaged pixels
    darker = patches.targets or (patches.noise and patches.noise.kind == "multiplicative")
    if darker and abs(inputs.mean() - targets.mean()) > 0.1 * abs(targets.mean()):
        return float(np.abs(targets).mean() / np.abs(inputs).mean())
    return None


def _announcement(patches: Patches, noise: str | None) -> str:
    count = f"{len(patches.images):,} {'colour' if patches.channels == 3 else 'grey'}"
    if noise or patches.targets:
        return f"Learning from {count} " + (
            f"clean image(s), with fresh {noise} noise." if noise else "pair(s)."
        )
    text = (
        f"With no --noise or --targets, learning from the {count} noisy image(s) alone. "
        f"Estimated noise level: {patches.deviation:.1f} in 255ths of their range."
    )
    if patches.correlated:
        text += (
            " It is correlated between pixels, so its grain is copied from the flattest parts; "
            "check the result by eye."
        )
    return text
