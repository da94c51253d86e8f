"""An autoencoder that restores its input and keeps neighbours together."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from veclearn import store
from veclearn.errors import OptionError, option, require_choice, require_count, require_number
from veclearn.features.array import ArrayFeatures
from veclearn.features.moments import Survey, survey
from veclearn.features.rows import Rows, filled
from veclearn.machine import require_memory, thread_count, within_gpu_memory
from veclearn.models.network import LazyNetwork, plan_seed, require_pytorch
from veclearn.models.rows import autoencoder_design as designs
from veclearn.models.rows.autoencoder_design import Design
from veclearn.models.rows.decoding import DecodingModel
from veclearn.run import Run

if TYPE_CHECKING:
    from veclearn.networks.autoencoder import Coder, Examples
    from veclearn.networks.training import Plan

ARCHITECTURES = ("auto", "dense", "convolutional")
SMALLEST_PICTURE = 16  # pixels a side; smaller images have too few patches, and are taken as rows
PIXELS_A_STEP = 2**17  # so that a step takes about as long, whatever the images' size
# Moved copies make few images worth the steps of this many times as many, up to a limit.
COPIES_WORTH, MOST_WORTH = 25, 12_000


@dataclass(eq=False, repr=False)
class Autoencoder(DecodingModel):
    """Nonlinear codes with a way back, for a table, an array or images. Needs PyTorch.

    n_components: None is 32 to 128 for images, by their size. Rows get a third of their features
        or, if they are few, enough for 99% of their variance; but at most 32.
    hidden: the widths of the encoder's dense layers, which the decoder mirrors.
    architecture: "dense" or "convolutional"; "auto" convolves images of 16 x 16 or more.
    neighbour_weight: how much it counts that neighbours get near codes. A larger one gives
        tighter clusters and worse restorations; 0 is the classic autoencoder. For images it also
        sets how much of a code says what they are like: an eighth at 1.
    noise: Gaussian noise on the input while training, as a share of the data's deviation.
    epochs: passes over the data. None suits its size. A twentieth of the rows is held out;
        training stops when their loss no longer falls, and `history_` holds both losses.
    batch_size, learning_rate, weight_decay: of training. None suits the data.
    device: "cpu", "cuda" and so on. "auto" is CUDA if it works, or else the CPU.
    """

    kind = "autoencoder"
    resumable = distributable = True
    _arrays = ("mean", "unit", "shown", "snapshots")

    n_components: int | None = None
    hidden: Sequence[int] | None = None
    architecture: str = "auto"
    neighbour_weight: float = 1.0
    noise: float = 0.0
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float = 0.01
    device: str = "auto"

    def _check_options(self) -> None:
        require_pytorch()
        require_count(
            n_components=self.n_components, epochs=self.epochs, batch_size=self.batch_size
        )
        require_number(learning_rate=self.learning_rate)
        require_number(
            zero=True,
            neighbour_weight=self.neighbour_weight,
            noise=self.noise,
            weight_decay=self.weight_decay,
        )
        require_choice("architecture", self.architecture, ARCHITECTURES)
        if self.hidden is not None and (np.ndim(self.hidden) != 1 or not len(self.hidden)):
            raise OptionError(f"{option('hidden')} must list the layers' widths, such as 256,128.")
        for width in () if self.hidden is None else self.hidden:
            require_count(1, 2**16, hidden=width)

    def _has_pictures(self) -> bool:
        shape = self.features_.image_shape
        return shape is not None and min(shape[:2]) >= SMALLEST_PICTURE

    def _convolves(self, rows: Rows) -> bool:
        if self.architecture == "convolutional" and self.features_.image_shape is None:
            raise OptionError(
                f"{option('architecture')} convolutional is for images, and {rows.source.name} is "
                f"{rows.source.noun}."
            )
        if self.architecture == "auto":
            return self._has_pictures()
        return self.architecture == "convolutional"

    def _design(self, rows: Rows, sample: np.ndarray, convolves: bool) -> Design:
        usual = designs.default_hidden(rows.width, rows.n, convolves)
        hidden = usual if self.hidden is None else list(map(int, self.hidden))
        dim = int(self.n_components or designs.default_dim(sample, rows.n, convolves))
        require_memory(
            40 * rows.width * (dim + (0 if convolves else hidden[0])),
            "This network",
            f"Lower {option('hidden')} or {option('n_components')}.",
        )
        main = designs.main_numbers(dim, rows.n, convolves, self.neighbour_weight)
        if not convolves:
            return Design(rows.width, dim, hidden, None, main)
        shape = self.features_.image_shape
        return Design(rows.width, dim, hidden, shape, main, designs.PATTERNS, designs.MAPS)

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        from veclearn.models.rows.autoencoder_setup import Setup
        from veclearn.networks import devices, training
        from veclearn.networks.autoencoder import Aims

        convolves, device = self._convolves(rows), devices.pick_device(self.device)
        # The split and the graph repeat even without a seed, so that any run can be resumed.
        rng = np.random.default_rng(seed or 0)
        found = survey(rows, min(10_000, 2**23 // rows.width + 2), rng)
        self.mean_, self.unit_ = found.mean, np.array(np.sqrt(found.variance.mean()) or 1.0)
        self.clips_ = self.features_.is_bounded(found.sample)
        examples = self._examples(rows, found, rng)
        # A start that had seen the held-out rows would score too well on them, and be kept.
        sample = examples.rows(examples.trained[: len(found.sample)])
        design = self._design(rows, sample, convolves)
        state = run.restore(input=zlib.crc32(examples.values.data), network=design.to_meta())
        batch, plan = self._plan(len(examples.trained), design, seed)
        batch = max(batch // run.team.size, min(batch, 32))
        with devices.using_threads(thread_count(self.n_jobs)), within_gpu_memory():
            network = devices.built(design.build, plan.seed).to(device)
            aims = Aims(self.neighbour_weight, self.noise)
            setup = Setup(examples, sample, self.mean_, design.dim, batch, aims, run, rng)
            if convolves:
                objective = setup.for_images(network, state)
            else:
                pictures = self.features_.image_shape if self._has_pictures() else None
                objective = setup.for_rows(network, pictures, self._anchor(rows.n))
            loop = training.Training(objective, plan, run)
            record = loop(state)
        self.network_ = LazyNetwork.trained(design, network)
        self.shown_ = examples.values[objective.shown()] + self.mean_
        self.snapshots_ = np.stack(loop.snapshots)
        self.settings_ |= {
            "network": design.to_meta(),
            "steps": record.step,
            "batch_size": batch,
            "learning_rate": plan.learning_rate,
        }
        self.history_ = record.history
        return found.sample

    def _examples(self, rows: Rows, found: Survey, rng: np.random.Generator) -> "Examples":
        from veclearn.networks.autoencoder import Examples

        values, unit = rows.matrix(np.float32, self.mean_), float(self.unit_)
        held = min(rows.n // 20, 2048) if rows.n >= 200 else 0
        held_out, trained = np.split(rng.permutation(rows.n), [held])
        limits = (np.array([[0.0], [1.0]]) - self.mean_) / unit if self.clips_ else None
        return Examples(values, unit, found.has_gaps, trained, held_out, limits)

    def _anchor(self, n: int) -> float:
        """How firmly codes are held to PCA's. Like a prior, it fades as rows become many."""
        is_map = self.n_components is not None and self.n_components <= designs.MAP
        return 0.0 if is_map or self._has_pictures() else (designs.FEW_ROWS / n) ** 2

    def _plan(self, n: int, design: Design, seed: int | None) -> tuple[int, "Plan"]:
        """The batch size and the schedule, for n rows."""
        from veclearn.networks.training import Plan

        width = design.width
        usual = 256 if width <= 2048 else int(np.clip(n // 4, 64, 256))  # wide rows are slow
        worth = n
        if design.shape:
            usual = int(np.clip(PIXELS_A_STEP // width, 32, 96))
            worth = max(n, min(COPIES_WORTH * n, MOST_WORTH))
        batch = min(self.batch_size or usual, n)
        return batch, Plan(
            learning_rate=self.learning_rate or 4e-3,
            steps=-(-self.epochs * n // batch) if self.epochs else default_steps(worth),
            epochs=min(self.epochs or 20, 100),
            weight_decay=self.weight_decay,
            patience=12,
            bfloat16=width > 128,
            seed=plan_seed(seed),
        )

    def network(self) -> "Coder":
        """The PyTorch module. It takes rows less `mean_`, divided by `unit_`."""
        self._require_fitted()
        return self.network_.module(self.device)

    def _apply(self, half: str, values: np.ndarray) -> np.ndarray:
        from veclearn.networks.autoencoder import apply

        return apply(self.network_.module(self.device), half, values)

    def encode_rows(self, values: np.ndarray) -> np.ndarray:
        return self._apply("encode", filled(values, self.mean_) / float(self.unit_))

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        restored = self._apply("decode", codes) * self.unit_ + self.mean_
        return restored.clip(0, 1) if self.clips_ else restored

    def losses(self) -> list[dict[str, float]]:
        self._require_fitted()
        return self.history_

    def training_stages(self) -> dict[str, np.ndarray]:
        epochs = np.unique(np.geomspace(1, len(self.snapshots_), 4).round().astype(int))
        stages = {f"epoch {e}": self.snapshots_[e - 1] * self.unit_ + self.mean_ for e in epochs}
        return {"original": self.shown_, **stages}

    def write_onnx(self, path: Path) -> None:
        """The encoder, with its input described in the metadata."""
        from veclearn.networks.onnx_export import write_encoder

        features = self.features_
        about = {"input": features.kind, **features.to_meta()}
        if features.roles().trained:
            about["features"] = features.feature_names()
        mean, unit = self.mean_, self.unit_
        if isinstance(features, ArrayFeatures) and features.scales is not None:
            mean, unit = features.decode(mean), unit * np.array(features.scales)
            about |= {"centres": None, "scales": None}  # nothing is left for the caller to do
        write_encoder(self.network(), mean, unit, json.dumps(about), path)

    def _to_saved(self) -> store.Saved:
        saved = super()._to_saved()
        saved.meta["state"] = {"clips": self.clips_}
        self.network_.add_to(saved)
        return saved

    def _from_saved(self, saved: store.Saved) -> None:
        super()._from_saved(saved)
        self.clips_ = saved.meta["state"]["clips"]
        self.network_ = LazyNetwork.from_saved(Design.from_meta(saved.meta["network"]), saved)


def default_steps(n: int) -> int:
    """From 800 steps for up to 3,000 rows to 3,400 for 60,000; more rows bring few more."""
    return int(np.clip(14 * n**0.5, 800, 12_000))
