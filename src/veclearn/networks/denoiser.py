"""The denoiser's network and its loss. `runtimes/denoiser.py` has the same network for cleaning."""

import timeit
from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from veclearn.machine import within_gpu_memory
from veclearn.networks.devices import has_bfloat16, tensor, without_tf32
from veclearn.networks.objective import Batch, Objective, StaticObjective
from veclearn.networks.training import Plan, Training
from veclearn.run import Run, State

CODE_GRID = 3
BLUR_TAPS = (1.0, 2.0, 3.0, 2.0, 1.0)  # as wide as the first layer sees around every pixel
QUIET_START = 0.1  # of the usual weights, so that untrained branches do not drown that blur
INNER_SCALE = 4  # of the values inside the network, against the image's. Saved models depend on it.


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, 1, 1, bias=False) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x)


def _stage(width: int, n_blocks: int) -> nn.Sequential:
    return nn.Sequential(*(_Residual(width) for _ in range(n_blocks)))


class DenoiserNetwork(nn.Module):
    """A residual U-Net that starts at half size and has no biases (Mohan et al. 2020).

    So scaling an image scales the result, and one model serves every depth. Unless `gain` is set,
    the first layer sees only differences, so adding a constant adds it to the result too.
    With several `slices`, the channels of a frame's neighbours follow its own.
    """

    def __init__(
        self,
        channels: int,
        widths: Sequence[int],
        blocks: Sequence[int],
        gain: float | None,
        slices: int = 1,
    ) -> None:
        super().__init__()
        self.channels, self.gain = channels, gain
        self.multiple = 2 ** len(widths)  # the side of a cell of the deepest scale
        self.head = nn.Conv2d(slices * channels, widths[0], 6, 2, bias=False)
        self.tail = nn.Conv2d(widths[0], 4 * channels, 3, 1, 1, bias=False)
        self.head.outer = self.tail.outer = True  # type: ignore[assignment]
        nn.init.zeros_(self.tail.weight)
        levels = list(zip(widths, blocks, strict=True))
        self.encoders = nn.ModuleList(_stage(*level) for level in levels)
        self.decoders = nn.ModuleList(_stage(*level) for level in levels[:-1])
        pairs = list(pairwise(widths))
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, 2, bias=False) for a, b in pairs)
        self.ups = nn.ModuleList(nn.Conv2d(b, 4 * a, 1, bias=False) for a, b in pairs)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def start_as_blur(self) -> None:
        """Set the outer layers to take away each pixel's difference from its neighbours.

        Where noise outweighs detail, nearly all of it must cancel, which a network that starts by
        changing nothing learns slowly.
        """
        taps = torch.tensor(BLUR_TAPS) / sum(BLUR_TAPS)
        detail = -torch.outer(taps, taps)
        detail[2, 2] += 1
        # In the order of `pixel_shuffle`: a feature for each channel and pixel of a 2 x 2 cell.
        places = product(range(self.channels), range(2), range(2))
        for feature, (channel, row, column) in enumerate(places):
            self.head.weight[feature] = 0
            self.head.weight[feature, channel, row : row + 5, column : column + 5] = detail
            self.tail.weight[feature, feature, 1, 1] = -1
        for branch in (*self.ups, *(m.second for m in self.modules() if isinstance(m, _Residual))):
            branch.get_parameter("weight").mul_(QUIET_START)

    def _padded(self, side: int, device: torch.device) -> Tensor:
        """The places of an axis, mirrored up to whole cells, with the first layer's margin.

        Repeating the edge that far would turn its noise into lines.
        """
        whole = side + (self.multiple - side % self.multiple) % self.multiple
        places = torch.arange(-2, whole + 2, device=device)
        places = torch.minimum(places, places[-3])  # the margin repeats the last whole place
        return torch.minimum(places, 2 * side - 2 - places).clamp_min(0)

    def encode(self, images: Tensor) -> list[Tensor]:
        """Features at each scale, for (n, channels, height, width)."""
        for axis in (2, 3):
            images = images.index_select(axis, self._padded(images.shape[axis], images.device))
        weight = self.head.weight
        # bfloat16 and TF32 would round faint noise away.
        with torch.autocast(images.device.type, enabled=False), without_tf32():
            weight = weight * self.gain if self.gain else weight - weight.mean((2, 3), keepdim=True)
            x = F.conv2d(images, INNER_SCALE * weight, stride=2)
        if torch.is_autocast_enabled(images.device.type):
            x = x.to(torch.get_autocast_dtype(images.device.type))
        scales = [self.encoders[0](x.contiguous(memory_format=torch.channels_last))]
        for down, encoder in zip(self.downs, self.encoders[1:], strict=True):
            scales.append(encoder(down(scales[-1])))
        return scales

    def forward(self, images: Tensor) -> Tensor:
        *skips, x = self.encode(images)
        for i in reversed(range(len(skips))):
            x = self.decoders[i](F.pixel_shuffle(self.ups[i](x), 2) + skips[i])
        change = F.pixel_shuffle(self.tail(x), 2)[:, :, : images.shape[2], : images.shape[3]]
        return images[:, : self.channels] * (self.gain or 1) + change.float() / INNER_SCALE


def _images(values: np.ndarray, network: nn.Module) -> Tensor:
    return tensor(values, network).permute(0, 3, 1, 2)


class DenoiserObjective(StaticObjective):
    draws_slowly = True

    def __init__(
        self, network: DenoiserNetwork, batch: Callable[[np.random.Generator], Batch]
    ) -> None:
        super().__init__()
        self.network = network
        self.batch = batch

    def draw(self, rng: np.random.Generator) -> Batch:
        return self.batch(rng)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        inputs, targets, weights = (
            batch[name].permute(0, 3, 1, 2) for name in ("inputs", "targets", "weights")
        )
        if "simulated" in batch:  # there the input is only noise, and the target a noisy image
            simulated = batch["simulated"].permute(0, 3, 1, 2)
            cleaned = self._cleaned_off_grid(targets, batch["rows"], batch["columns"])
            inputs, targets = inputs + simulated * cleaned, targets.lerp(cleaned, simulated)
        return ((self.network(inputs) - targets).square() * weights).mean() * 255**2

    def _cleaned_off_grid(self, images: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Shifted, cleaned and shifted back.

        A network that is taught by its own results, in their own place, paints its grid into them.
        """
        shifted = images.index_select(2, rows[0]).index_select(3, columns[0])
        cleaned: Tensor = self.network(shifted).detach()
        return cleaned.index_select(2, rows[1]).index_select(3, columns[1])


class DenoiserTraining(Training):
    """Its checkpoints hold the size and the batch, which another device would choose otherwise."""

    def __init__(self, objective: Objective, plan: Plan, run: Run, size: str, batch: int) -> None:
        super().__init__(objective, plan, run)
        self.sizing = size, batch

    def _state(self) -> State:
        meta, arrays = super()._state()
        return meta | {"sizing": self.sizing}, arrays

    def _restore(self, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore({name: meta[name] for name in meta if name != "sizing"}, arrays)


@within_gpu_memory()
def seconds_a_step(network: DenoiserNetwork, count: int, side: int) -> float:
    """The time that the gradient takes for so many square images, here and now."""
    images = _images(np.zeros((count, side, side, network.channels)), network)
    in_bfloat16 = has_bfloat16(images.device)

    def step() -> None:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=in_bfloat16):
            loss = network(images).mean()
        loss.backward()
        network.head.weight.sum().item()  # waits for a GPU

    return min(timeit.repeat(step, number=1, repeat=4))


def saved_sizing(state: State | None) -> tuple[str, int] | None:
    """The network's size and the patches in a batch, if a checkpoint holds them."""
    if state is None or "sizing" not in state[0]:
        return None
    size, batch = state[0]["sizing"]
    return size, batch


@within_gpu_memory()
@without_tf32()
@torch.no_grad()
def clean(network: DenoiserNetwork, images: np.ndarray) -> np.ndarray:
    """The channels come last, in and out."""
    return network(_images(images, network)).permute(0, 2, 3, 1).cpu().numpy()


@within_gpu_memory()
@without_tf32()
@torch.no_grad()
def pooled_codes(network: DenoiserNetwork, images: np.ndarray) -> np.ndarray:
    """The deepest features, averaged over each cell of a coarse grid, at unit length."""
    features = network.encode(_images(images, network))[-1].cpu()
    pooled = F.adaptive_avg_pool2d(features.relu(), CODE_GRID).flatten(1)
    return F.normalize(pooled.sqrt()).numpy()
