"""The autoencoder's network for rows, and its loss. `images/` has those for images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import resident, tensor, without_tf32
from veclearn.networks.objective import Batch, StaticObjective

# The neighbour loss wants clusters several units apart. It shapes the `main` numbers;
# the rest are kept small, so that the detail that they restore hardly counts in distances.
MAIN_SPREAD, DETAIL_SPREAD = 4.0, 0.2
CHANNELS = 32
MAIN_ERROR_WEIGHT = 0.3  # the share of the squared error's gradient that reaches the main numbers
WIDE = 1000  # features
SHOWN = 8  # rows whose restorations are kept from each epoch
AT_LIMIT = 1e-4  # how near to black or white a pixel must be to count as that
ROWS_AT_ONCE = 1024
NOISY_WIDTH = 256  # features, from which drawing their noise outlasts a GPU's step


def dense_layers(sizes: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise(sizes):
        layers += [nn.Linear(a, b), nn.ReLU(True)]
    return nn.Sequential(*layers[:-1])


class _Shaped(nn.Module):
    """Rows of pixels as images, in the memory layout that is fastest on a CPU."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.size = height, width

    def forward(self, rows: Tensor) -> Tensor:
        return rows.unflatten(1, (*self.size, -1)).permute(0, 3, 1, 2)


class _Rows(nn.Module):
    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.height, self.width = height, width

    def forward(self, images: Tensor) -> Tensor:
        return images[:, :, : self.height, : self.width].permute(0, 2, 3, 1).flatten(1)


def _convolutional(
    shape: Sequence[int], hidden: Sequence[int], dim: int
) -> tuple[nn.Sequential, nn.Sequential]:
    """Convolutions down to about 4 x 4, dense layers, and the mirror of both.

    No fit makes these, but saved models of images hold them.
    """
    height, width, channels = shape
    small = [math.ceil(height / 4), math.ceil(width / 4)]
    down = [_Shaped(height, width), nn.Conv2d(channels, CHANNELS, 7, 4, 3), nn.ReLU(True)]
    up = [nn.ReLU(True), nn.Conv2d(CHANNELS, 16 * channels, 3, 1, 1), nn.PixelShuffle(4)]
    while max(small) > 5:
        small = [math.ceil(side / 2) for side in small]
        down += [nn.Conv2d(CHANNELS, CHANNELS, 3, 1, 1), nn.ReLU(True)]
        down += [nn.Conv2d(CHANNELS, CHANNELS, 3, 2, 1), nn.ReLU(True)]
        up = [nn.ReLU(True), nn.Conv2d(CHANNELS, 4 * CHANNELS, 3, 1, 1), nn.PixelShuffle(2), *up]
    flat = small[0] * small[1] * CHANNELS
    dense_down = dense_layers([flat, *hidden, dim])
    dense_up = dense_layers([dim, *hidden[::-1], flat])
    encoder = nn.Sequential(*down, _Rows(*small), *dense_down)
    decoder = nn.Sequential(*dense_up, _Shaped(*small), *up, _Rows(height, width))
    return encoder, decoder


class Coder(nn.Module):
    """It takes rows less their mean, in units of their deviation."""

    def encode(self, rows: Tensor) -> Tensor:  # (n, width) -> (n, dim)
        raise NotImplementedError

    def decode(self, codes: Tensor) -> Tensor:
        raise NotImplementedError


class AutoencoderNetwork(Coder):
    """PCA, plus an encoder and a decoder that start at zero and learn what it misses."""

    def __init__(
        self, width: int, dim: int, hidden: Sequence[int], shape: Sequence[int] | None, main: int
    ) -> None:
        super().__init__()
        if shape:
            self.encoder, self.decoder = _convolutional(shape, hidden, dim)
        else:
            self.encoder = dense_layers([width, *hidden, dim])
            self.decoder = dense_layers([dim, *hidden[::-1], width])
        self.project = nn.Parameter(torch.zeros(width, dim))
        self.expand = nn.Parameter(torch.zeros(dim, width))
        # Neighbouring features move together, so on wide rows Adam's steps add up and diverge.
        for linear in (self.project, self.expand):
            linear.rate_share = min(1, WIDE / width) ** 2  # type: ignore[attr-defined]
        self.units = nn.Buffer(torch.where(torch.arange(dim) < main, MAIN_SPREAD, DETAIL_SPREAD))
        self.main = main
        self.spread = nn.Buffer(torch.ones(()))
        for half in (self.encoder, self.decoder):
            last = [layer for layer in half if hasattr(layer, "weight")][-1]
            last.outer = True  # type: ignore[assignment]
            for parameter in last.parameters():
                nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def start_from(self, axes: np.ndarray, variances: np.ndarray) -> None:
        spread = float(np.sqrt(variances.sum())) or 1.0
        with torch.no_grad():
            self.project[:, : len(axes)] = tensor(axes.T / spread, self)
            self.expand[: len(axes)] = tensor(axes, self)
        self.spread.fill_(spread)

    def encode(self, rows: Tensor) -> Tensor:
        inner = self.encoder[:-1](rows)
        with torch.autocast(rows.device.type, enabled=False):  # bfloat16 is too coarse for codes
            return self.units * (self.encoder[-1](inner.float()) + rows @ self.project)

    def decode(self, codes: Tensor) -> Tensor:
        codes = codes / self.units
        with torch.autocast(codes.device.type, enabled=False):
            inner = self.decoder[0](codes * 2)
            linear = codes @ self.expand * self.spread
        return self.decoder[1:](inner).float() + linear


def neighbour_loss(codes: Tensor, partners: Tensor, has_detail: bool) -> Tensor:
    """InfoNCE with a Cauchy kernel (Damrich et al. 2023): the batch's other partners repel.

    Where other numbers restore the detail, they repel half as much, which gives tighter clusters.
    """
    repulsion = 0.5 if has_detail else 1
    with torch.autocast(codes.device.type, enabled=False):
        lengths = codes.square().sum(1, keepdim=True) + partners.square().sum(1)
        squared_distances = lengths - 2 * codes @ partners.T  # (n, n)
        normaliser = (1 / (1 + squared_distances.clamp_min(0))).sum(1)
        attraction = torch.log1p((codes - partners).square().sum(1))
        return (attraction + repulsion * normaliser.log()).mean()


@dataclass(frozen=True)
class Examples:
    values: np.ndarray  # (n, width), centred, with NaN for missing cells
    unit: float  # that values are divided by
    has_gaps: bool
    trained: np.ndarray  # rows
    held_out: np.ndarray
    limits: np.ndarray | None  # (2, width): black and white, which restorations are clipped to
    neighbours: np.ndarray | None = None  # (n, k) rows that are trained on

    def rows(self, which: np.ndarray | slice) -> np.ndarray:
        """In the network's units, with the mean for missing cells."""
        return np.nan_to_num(self.values[which]) / np.float32(self.unit)


@dataclass(frozen=True)
class Aims:
    neighbour_weight: float
    noise: float  # on the input, in the examples' units
    error_weight: float = 1.0


class RestoringObjective(StaticObjective):
    """A subclass fills in `_batch` and `_losses`."""

    network: Coder

    def __init__(self, network: Coder, examples: Examples, batch_size: int, aims: Aims) -> None:
        super().__init__()
        self.network = network
        self.examples = examples
        self.batch_size = batch_size
        self.aims = aims
        self.draws_slowly = aims.noise > 0 and examples.values.shape[1] > NOISY_WIDTH
        self.values = resident(examples.values, network)
        self.limits = None if examples.limits is None else tensor(examples.limits, network)

    def _fetch(self, rows: np.ndarray) -> Batch:
        """Rows that are on the device already need only be named."""
        if self.values is not None:
            return {"rows": rows}
        return {"rows": rows, "values": self.examples.values[rows]}

    def _targets(self, batch: dict[str, Tensor]) -> Tensor:
        values = batch["values"] if self.values is None else self.values[batch["rows"]]
        return values / self.examples.unit

    def _with_partners(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows, and then a neighbour of each."""
        neighbours = self.examples.neighbours
        if neighbours is None:
            return rows
        chosen = rng.integers(neighbours.shape[1], size=len(rows))
        return np.concatenate([rows, neighbours[rows, chosen]])

    def _batch(self, rows: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> Batch:
        """A batch that restores `rows`, which are from `pool`."""
        raise NotImplementedError

    def _inputs(self, targets: Tensor, batch: dict[str, Tensor]) -> Tensor:
        inputs = targets.nan_to_num() if self.examples.has_gaps else targets
        return inputs + self.aims.noise * batch["noise"] if "noise" in batch else inputs

    def _losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The mean squared error, and the whole loss."""
        raise NotImplementedError

    def _error(self, restored: Tensor, targets: Tensor) -> Tensor:
        """The mean squared error. Missing cells cost nothing, nor does being blacker than black."""
        examples = self.examples
        if examples.has_gaps:
            targets = targets.where(~targets.isnan(), restored.detach())
        if self.limits is not None:
            black, white = self.limits
            past_black = (targets < black + AT_LIMIT) & (restored < black)
            past_white = (targets > white - AT_LIMIT) & (restored > white)
            targets = targets.where(~(past_black | past_white), restored.detach())
        return F.mse_loss(restored, targets)

    def draw(self, rng: np.random.Generator) -> Batch:
        trained = self.examples.trained
        batch = self._batch(rng.choice(trained, self.batch_size, replace=False), trained, rng)
        if self.aims.noise:
            shape = len(batch["rows"]), self.examples.values.shape[1]
            batch["noise"] = rng.standard_normal(shape, np.float32)
        return batch

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        return self._losses(batch)[1]

    def held_out(self) -> dict[str, float]:
        rows = self.examples.held_out
        if not len(rows):
            return {}
        rng = np.random.default_rng(0)
        # Batches of the training size, so that the two losses can be compared.
        n_batches = math.ceil(len(rows) / self.batch_size)
        losses = []
        for some in np.resize(rows, (n_batches, self.batch_size)):
            batch = self.tensors(self._batch(some, rows, rng))
            losses.append(torch.stack(self._losses(batch)))
        error, loss = np.mean(torch.stack(losses).tolist(), axis=0)
        return {"held_out_loss": float(loss), "held_out_mse": float(error * self.examples.unit**2)}

    def shown(self) -> np.ndarray:
        return np.concatenate([self.examples.held_out, self.examples.trained])[:SHOWN]

    def snapshot(self) -> np.ndarray:
        rows = self._targets(self.tensors(self._fetch(self.shown()))).nan_to_num()
        restored = self.network.decode(self.network.encode(rows))
        return restored.cpu().numpy().astype(np.float16)


class AutoencoderObjective(RestoringObjective):
    """`anchor` is the cost of a code's squared distance from where PCA put it at the start."""

    network: AutoencoderNetwork

    def __init__(
        self,
        network: AutoencoderNetwork,
        examples: Examples,
        batch_size: int,
        aims: Aims,
        anchor: float,
    ) -> None:
        super().__init__(network, examples, batch_size, aims)
        self.anchor = anchor
        self.start = network.project.detach().clone()

    def _batch(self, rows: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> Batch:
        return self._fetch(self._with_partners(rows, rng))

    def _losses(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        n = self.batch_size
        targets = self._targets(batch)
        codes = self.network.encode(self._inputs(targets, batch))  # the rows', then their partners'
        main = self.network.main
        has_detail = main < codes.shape[1]
        own_codes = codes[:n]
        if has_detail:
            # The values stay as they are; only the gradient is scaled.
            leading = own_codes[:, :main]
            leading = torch.lerp(leading.detach(), leading, MAIN_ERROR_WEIGHT)
            own_codes = torch.cat([leading, own_codes[:, main:]], 1)
        error = self._error(self.network.decode(own_codes), targets[:n])
        loss = self.aims.error_weight * error
        if self.anchor:
            with torch.autocast(codes.device.type, enabled=False):
                drift = codes / self.network.units - targets.nan_to_num() @ self.start
            loss = loss + self.anchor * drift.square().sum(1).mean()
        if self.examples.neighbours is not None:
            contrast = neighbour_loss(codes[:n, :main], codes[n:, :main], has_detail)
            loss = loss + self.aims.neighbour_weight * contrast
        return error, loss


def apply(network: Coder, half: str, values: np.ndarray) -> np.ndarray:
    """`encode` or `decode` on an array."""
    method = getattr(network, half)
    parts = np.array_split(values, 1 + len(values) // ROWS_AT_ONCE)
    with torch.no_grad(), within_gpu_memory(), without_tf32():
        return np.concatenate([method(tensor(part, network)).cpu().numpy() for part in parts])
