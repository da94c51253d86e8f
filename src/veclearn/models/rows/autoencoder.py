"""An autoencoder that restores its input and keeps neighbours together."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from veclearn.errors import OptionError, option, require_choice, require_count, require_number
from veclearn.features.moments import Survey, survey
from veclearn.features.pixels import PixelFeatures
from veclearn.features.rows import Rows
from veclearn.machine import require_memory, thread_count
from veclearn.models.network import Networked, plan_seed
from veclearn.models.rows.base import RowModel, default_dim, filled
from veclearn.models.rows.neighbour_graph import likeness_points, partners
from veclearn.models.rows.pca import PCA
from veclearn.run import Run

if TYPE_CHECKING:
    from veclearn.networks.autoencoder import AutoencoderNetwork, Examples
    from veclearn.networks.training import Plan

MAIN_NUMBERS = 5  # of a long code, which are given over to keeping neighbours together
# Of the squared error as a share of PCA's, against a neighbour weight of 1, for codes of two
# numbers. Longer codes have room for both aims, and are wanted more for restoring.
ERROR_WEIGHT = 5.0


@dataclass(eq=False, repr=False)
class Autoencoder(Networked, RowModel):
    """Nonlinear codes with a way back, for a table, an array or images. Needs PyTorch.

    n_components: None is 32 for wide data, and a third of the features for narrow data.
    hidden: the widths of the encoder's dense layers, which the decoder mirrors.
    architecture: "dense" or "convolutional"; "auto" convolves images of 16 x 16 or more.
    neighbour_weight: how much it counts that neighbours get near codes. A larger one gives
        tighter clusters and worse restorations; 0 is the classic autoencoder.
    noise: Gaussian noise on the input while training, as a share of the data's deviation.
    epochs: passes over the data. None suits its size.

    The other options are `RowModel`'s. A twentieth of the rows is held out; training stops when
    their loss no longer falls, and `history_` holds both losses for each epoch.
    """

    kind = "autoencoder"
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
        require_choice("architecture", self.architecture, ("auto", "dense", "convolutional"))
        if self.hidden is not None and (np.ndim(self.hidden) != 1 or not len(self.hidden)):
            raise OptionError(f"{option('hidden')} must list the layers' widths, such as 256,128.")
        for width in () if self.hidden is None else self.hidden:
            require_count(1, 2**16, hidden=width)

    def _design(self, rows: Rows) -> dict[str, Any]:
        shape = self.features_.shape if isinstance(self.features_, PixelFeatures) else None
        if self.architecture == "convolutional" and shape is None:
            raise OptionError(
                f"{option('architecture')} convolutional is for images, and {rows.source.name} is "
                f"{rows.source.noun}."
            )
        convolve = self.architecture == "convolutional" or (
            self.architecture == "auto" and shape and min(shape[:2]) >= 16
        )
        usual = (
            [256, 256]
            if convolve
            else [256] * 3
            if rows.width > 32 and rows.n > 5000
            else [128, 128]
        )
        hidden = usual if self.hidden is None else list(map(int, self.hidden))
        dim = int(self.n_components or default_dim(rows.width))
        require_memory(
            40 * rows.width * (dim + (0 if convolve else hidden[0])),
            "This network",
            f"Lower {option('hidden')} or {option('n_components')}.",
        )
        return {
            "width": rows.width,
            "dim": dim,
            "hidden": hidden,
            "shape": shape if convolve else None,
            "main": MAIN_NUMBERS if dim >= 24 and self.neighbour_weight else dim,
        }

    def _learn(self, rows: Rows, run: Run, seed: int | None) -> np.ndarray:
        self._check_options()
        from veclearn.networks import autoencoder as nets
        from veclearn.networks import devices, training

        design, device = self._design(rows), devices.pick_device(self.device)
        # The split and the graph repeat even without a seed, so that any run can be resumed.
        rng = np.random.default_rng(seed or 0)
        found = survey(rows, min(10_000, 2**23 // rows.width + 2), rng)
        self.mean_, self.unit_ = found.mean, np.array(np.sqrt(found.variance.mean()) or 1.0)
        self.settings_["unit_range"] = self.features_.kind != "table" and _are_pixels(found.sample)
        examples, sample = self._examples(rows, found, rng)
        linear = PCA(min(design["dim"], *sample.shape)).fit(sample)
        unexplained = max(1 - float(linear.explained_variance_ratio_.sum()), 1e-3)
        error_weight = ERROR_WEIGHT * max(1, design["dim"] / 2) ** 0.3 / unexplained
        batch, plan = self._plan(len(examples.trained), rows.width, seed)
        batch = max(batch // run.team.size, min(batch, 32))
        with devices.using_threads(thread_count(self.n_jobs)):
            network = devices.built(lambda: nets.AutoencoderNetwork(**design), plan.seed).to(device)
            network.start_from(linear.components_, linear.explained_variance_)
            objective = nets.AutoencoderObjective(
                network, examples, batch, error_weight, self.neighbour_weight, self.noise
            )
            loop = training.Training(objective, plan, run)
            record = loop(run.restore(input=zlib.crc32(examples.values.data)))
        self._keep(network)
        self.shown_ = examples.values[objective.shown()] + self.mean_
        self.snapshots_ = np.stack(loop.snapshots)
        self.settings_ |= {
            "network": design,
            "steps": record.step,
            "batch_size": batch,
            "learning_rate": plan.learning_rate,
        }
        self.history_ = record.history
        return found.sample

    def _examples(
        self, rows: Rows, found: Survey, rng: np.random.Generator
    ) -> tuple["Examples", np.ndarray]:
        """What to train on, and a sample of it without gaps, in the network's units."""
        from veclearn.networks.autoencoder import Examples

        values, unit = rows.matrix(np.float32, self.mean_), float(self.unit_)
        held = min(rows.n // 20, 2048) if rows.n >= 200 else 0
        held_out, trained = np.split(rng.permutation(rows.n), [held])
        # A start that had seen the held-out rows would score too well on them, and be kept.
        sample = np.nan_to_num(values[trained[: len(found.sample)]]) / np.float32(unit)
        graph = None
        if self.neighbour_weight:
            shape = self.features_.shape if isinstance(self.features_, PixelFeatures) else None
            points = likeness_points(values, sample, self.mean_, unit, shape)
            graph = partners(points, trained, held_out)
        if (limits := self._limits()) is not None:
            limits = (limits[:, None] - self.mean_) / unit
        return Examples(values, unit, found.has_gaps, trained, held_out, graph, limits), sample

    def _plan(self, n: int, width: int, seed: int | None) -> tuple[int, "Plan"]:
        """The batch size and the schedule, for n rows."""
        from veclearn.networks.training import Plan

        usual = 256 if width <= 2048 else int(np.clip(n // 4, 64, 256))  # wide rows are slow
        batch = min(self.batch_size or usual, n)
        return batch, Plan(
            learning_rate=self.learning_rate or 4e-3,
            steps=-(-self.epochs * n // batch) if self.epochs else default_steps(n),
            epochs=min(self.epochs or 20, 100),
            weight_decay=self.weight_decay,
            patience=12,
            bfloat16=width > 128,
            seed=plan_seed(seed),
        )

    def _limits(self) -> np.ndarray | None:
        """Black and white, for images whose type has them and for floats that look like them."""
        bounded = isinstance(self.features_, PixelFeatures) and self.features_.dtype in (
            "uint8",
            "uint16",
            "bool",
        )
        return np.array([0.0, 1.0]) if bounded or self.settings_["unit_range"] else None

    def network(self) -> "AutoencoderNetwork":
        """The PyTorch module. It takes rows less `mean_`, divided by `unit_`."""
        from veclearn.networks.autoencoder import AutoencoderNetwork

        return self._built(AutoencoderNetwork)

    def encode_rows(self, values: np.ndarray) -> np.ndarray:
        from veclearn.networks.autoencoder import apply

        return apply(self.network(), "encode", filled(values, self.mean_) / float(self.unit_))

    def decode_rows(self, codes: np.ndarray) -> np.ndarray:
        from veclearn.networks.autoencoder import apply

        restored = apply(self.network(), "decode", codes) * self.unit_ + self.mean_
        limits = self._limits()
        return restored if limits is None else restored.clip(*limits)


def _are_pixels(sample: np.ndarray) -> bool:
    """Whether these are wide rows from 0 to 1 with much pure black or white."""
    inside = np.nanmin(sample) >= 0 and np.nanmax(sample) <= 1
    return bool(inside and sample.shape[1] > 32 and np.mean((sample == 0) | (sample == 1)) > 0.05)


def default_steps(n: int) -> int:
    """From 800 steps for up to 3,000 rows to 3,400 for 60,000; more rows bring few more."""
    return int(np.clip(14 * n**0.5, 800, 12_000))
