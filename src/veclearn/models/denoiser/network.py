"""The denoiser's network: its shape, and what runs it."""

import ctypes
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from veclearn import store
from veclearn.device import chosen_device
from veclearn.models.network import LazyNetwork

if TYPE_CHECKING:
    from veclearn.networks.denoiser import DenoiserNetwork

Cleaning = Callable[[np.ndarray], np.ndarray]  # of images with their channels last


@dataclass(frozen=True)
class Design:
    channels: int
    widths: list[int]
    blocks: list[int]
    gain: float | None
    slices: int

    @property
    def multiple(self) -> int:
        """The side of a cell of the deepest scale."""
        return int(2 ** len(self.widths))

    @property
    def reach(self) -> int:
        """How many pixels away the input can change the output."""
        reach = 4  # the first and last layers
        for level, n_blocks in enumerate(self.blocks):
            cell = 2 ** (level + 1)
            stages = 1 if cell == self.multiple else 2  # all but the deepest have a decoder too
            convolutions = 2 * n_blocks * stages
            reach += cell * (convolutions + 1)  # and one cell for the change of scale
        return reach

    def build(self) -> "DenoiserNetwork":
        from veclearn.networks.denoiser import DenoiserNetwork

        return DenoiserNetwork(self.channels, self.widths, self.blocks, self.gain, self.slices)

    def to_meta(self) -> dict[str, Any]:
        return {
            "channels": self.channels,
            "widths": self.widths,
            "blocks": self.blocks,
            "gain": self.gain,
            "slices": self.slices,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(
            meta["channels"], meta["widths"], meta["blocks"], meta["gain"], meta.get("slices", 1)
        )


class Network(LazyNetwork[Design]):
    def __init__(self, design: Design, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(design, weights)
        self._graphs: dict[int, Cleaning] = {}  # by their threads

    def cleaning(self, device: str, n_threads: int) -> Cleaning:
        """By ONNX Runtime on a CPU, if it is installed, and otherwise by PyTorch."""
        if not (find_spec("onnxruntime") and _is_cpu(device)):
            from veclearn.networks.denoiser import clean

            return partial(clean, self.module(device))
        if n_threads not in self._graphs:
            from veclearn.runtimes.denoiser import compile_denoiser

            design = self.design
            try:
                graph = compile_denoiser(self.weights, design.blocks, design.gain, n_threads)
                graph(np.zeros((1, 1, 1, design.slices * design.channels)))
            except Exception as error:  # ONNX Runtime's have no class in common
                raise store.damaged("This", "its weights do not fit its network") from error
            self._graphs[n_threads] = graph
        return self._graphs[n_threads]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_graphs": {}}


def _is_cpu(device: str) -> bool:
    """PyTorch is asked only where there may be a card."""
    name = chosen_device.get() if device == "auto" else device
    if name == "cpu" or (name == "auto" and not (_has_gpu_driver() and find_spec("torch"))):
        return True
    from veclearn.networks.devices import pick_device

    return pick_device(name).type == "cpu"


@cache
def _has_gpu_driver() -> bool:
    """NVIDIA's, or AMD's, which PyTorch calls CUDA too."""
    for library in ("libcuda.so.1", "nvcuda.dll", "amdhip64.dll"):
        with suppress(OSError):
            ctypes.CDLL(library)
            return True
    return any(map(os.path.exists, ("/dev/kfd", "/dev/dxg")))
