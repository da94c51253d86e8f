"""Where networks run, and how their weights travel to and from arrays."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from veclearn.device import chosen_device
from veclearn.errors import OptionError, option

M = TypeVar("M", bound=nn.Module)


def pick_device(name: str) -> torch.device:
    name = chosen_device.get() if name == "auto" else name
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise OptionError(
            f"{option('device')} {name!r} is not available here. Use auto or cpu."
        ) from error


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def built(make: Callable[[], M], seed: int) -> M:
    """A new network, without touching the caller's random numbers."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return make()


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    state = network.state_dict()
    return {name: value.detach().cpu().numpy().copy() for name, value in state.items()}


def load_weights(network: M, weights: Mapping[str, np.ndarray]) -> M:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network


def tensor(values: np.ndarray, like: nn.Module) -> torch.Tensor:
    """An array on a network's device, with floats as float32."""
    dtype = np.float32 if values.dtype.kind == "f" else np.int64
    array = np.require(values, dtype, ["C_CONTIGUOUS", "WRITEABLE"])
    return torch.from_numpy(array).to(next(like.parameters()).device, non_blocking=True)
