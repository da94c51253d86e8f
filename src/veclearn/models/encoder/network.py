"""A pretrained network, as our transformer or a publisher's ONNX graph, and where it runs."""

import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np

from veclearn.device import chosen_device
from veclearn.errors import OptionError, option
from veclearn.models.encoder.transformer import Transformer

# Special tokens have a few huge activations, and round worst. They make most of the code of a text
# that has no more tokens than this, so it is rounded finely.
FEW_TOKENS = 8


class Machine(NamedTuple):
    device: str
    n_threads: int


@dataclass(frozen=True)
class Runner:
    states: Callable[[np.ndarray], np.ndarray]  # from a batch to (items, tokens, width)
    on_gpu: bool = False


class Network:
    def __init__(self, body: Transformer | np.ndarray) -> None:
        self.body = body  # an array holds the bytes of an ONNX file
        self._runners: dict[str, Runner] = {}

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self), (self.body,)  # sessions can be neither copied nor pickled

    def quantised(self) -> "Network":
        return Network(self.body.quantised()) if isinstance(self.body, Transformer) else self

    def on_gpu(self, machine: Machine) -> bool:
        return self.runner(machine).on_gpu

    def runner(self, machine: Machine) -> Runner:
        device = chosen_device.get() if machine.device == "auto" else machine.device
        if device not in self._runners:
            self._runners[device] = self._new_runner(device)
        return self._runners[device]

    def _new_runner(self, device: str) -> Runner:
        body = self.body
        if not isinstance(body, Transformer):
            from veclearn.runtimes.published import compile_published

            if device not in ("auto", "cpu"):
                raise OptionError(
                    f"A publisher's ONNX file runs on the CPU only. Leave out {option('device')}."
                )
            return Runner(compile_published(body.tobytes()))
        if device != "cpu" and (device != "auto" or _has_gpu()):
            from veclearn.networks.devices import pick_device
            from veclearn.networks.transformer import Eager

            return Runner(Eager(body.weights, pick_device(device)).compile(body.forward), True)
        return Runner(_on_cpu(body))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        body = self.body
        if not isinstance(body, Transformer):
            return {}, {"onnx": body}
        return {"layers": body.layers, "heads": body.heads, "epsilon": body.epsilon}, body.weights

    @classmethod
    def from_saved(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        if "onnx" in arrays:
            return cls(arrays["onnx"])
        return cls(Transformer(meta["layers"], meta["heads"], meta["epsilon"], arrays))


def _on_cpu(body: Transformer) -> Callable[[np.ndarray], np.ndarray]:
    from veclearn.runtimes.graph import Graph

    takes, lock = np.int64 if body.reads_tokens else np.float32, threading.Lock()
    compiled = cache(lambda finely: Graph(body.weights, finely).compile(body.forward, takes))

    def states(batch: np.ndarray) -> np.ndarray:
        with lock:
            run = compiled(batch.shape[1] <= FEW_TOKENS)
        return run(batch)

    return states


def _has_gpu() -> bool:
    """PyTorch takes seconds to import, so it is asked only where NVIDIA's driver is installed."""
    if not (shutil.which("nvidia-smi") and find_spec("torch")):
        return False
    from veclearn.networks.devices import has_cuda

    return has_cuda()
