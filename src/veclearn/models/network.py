"""A model's network, kept as arrays so that opening the model loads no PyTorch."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from veclearn import store
from veclearn.machine import within_gpu_memory


class Design(Protocol):
    """A network's shape."""

    def build(self) -> Any:
        """A new PyTorch module."""

    def to_meta(self) -> dict[str, Any]: ...


D = TypeVar("D", bound=Design)


class LazyNetwork(Generic[D]):
    def __init__(self, design: D, weights: Mapping[str, np.ndarray]) -> None:
        self.design, self.weights = design, weights
        self._module: Any = None

    @classmethod
    def trained(cls, design: D, module: Any) -> Self:
        from veclearn.networks.devices import weights_of

        network = cls(design, weights_of(module))
        network._module = module
        return network

    @classmethod
    def from_saved(cls, design: D, saved: store.Saved) -> Self:
        return cls(design, store.part("weights", saved.arrays))

    def add_to(self, saved: store.Saved) -> None:
        saved.meta["network"] = self.design.to_meta()
        saved.arrays |= store.prefixed("weights", self.weights)

    def module(self, device: str) -> Any:
        from veclearn.networks import devices

        if self._module is None:
            try:
                module = devices.load_weights(devices.built(self.design.build, 0), self.weights)
            except (RuntimeError, TypeError, IndexError) as error:
                raise store.damaged("This", "its weights do not fit its network") from error
            with within_gpu_memory():
                self._module = module.to(devices.pick_device(device)).eval()
        return self._module

    def __getstate__(self) -> dict[str, Any]:
        """The module is not pickled, as it may be on a GPU."""
        return vars(self) | {"_module": None}


def require_pytorch() -> None:
    import_module("veclearn.networks")  # whose error says how to install it


def plan_seed(seed: int | None) -> int:
    """A seed for a network's training, which is drawn afresh for None."""
    return int(np.random.default_rng(seed).integers(2**31))
