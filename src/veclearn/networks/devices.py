"""Where networks run, and how their weights travel to and from arrays."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from veclearn.device import chosen_device
from veclearn.errors import OptionError, option
from veclearn.machine import is_out_of_gpu_memory, within_gpu_memory

M = TypeVar("M", bound=nn.Module)
Device = torch.device


def pick_device(name: str) -> torch.device:
    """The automatic choice is CUDA or the CPU. Any other, Apple's too, has to be named."""
    name = chosen_device.get() if name == "auto" else name
    if name == "auto":
        name = "cuda" if has_cuda() else "cpu"
    try:
        with within_gpu_memory():
            return _probe(name)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = "is not available here"
        if "no kernel image" in str(error):
            cause = "is a card that this build of PyTorch has no kernels for"
        raise OptionError(f"{option('device')} {name!r} {cause}. Use auto or cpu.") from error


def _probe(name: str) -> torch.device:
    """A card that PyTorch has no kernels for is "available" and allocates, but cannot compute."""
    one = torch.ones(1, device=name)
    (one + one).item()
    return one.device


def has_cuda() -> bool:
    with warnings.catch_warnings(action="ignore"):  # about an old card or driver
        if not torch.cuda.is_available():
            return False
        try:
            _probe("cuda")
        except RuntimeError as error:
            return is_out_of_gpu_memory(error)  # a busy card is reported, and not passed over
    return True


@contextmanager
def deterministic_convolutions() -> Iterator[None]:
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before


@contextmanager
def without_tf32() -> Iterator[None]:
    """cuDNN otherwise keeps 10 bits of each input to a float32 convolution."""
    setting: tuple[object, str, object]
    # Newer PyTorch has a new setting, and refuses to read the old one once they differ.
    if hasattr(torch.backends.cudnn, "conv"):
        setting = torch.backends.cudnn.conv, "fp32_precision", "ieee"
    else:
        setting = torch.backends.cudnn, "allow_tf32", False
    owner, name, off = setting
    before = getattr(owner, name)
    setattr(owner, name, off)
    try:
        yield
    finally:
        setattr(owner, name, before)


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


def resident(values: np.ndarray, like: nn.Module) -> torch.Tensor | None:
    """A float32 array on a network's CUDA card, if it leaves most of the free memory free."""
    device = next(like.parameters()).device
    if device.type != "cuda" or values.nbytes > torch.cuda.mem_get_info(device)[0] / 3:
        return None
    return torch.tensor(values, device=device)


def pinned(values: np.ndarray) -> torch.Tensor:
    """A copy, of the type that `tensor` gives, which a card can fetch without being waited for."""
    dtype = torch.float32 if values.dtype.kind == "f" else torch.int64
    copy = torch.empty(values.shape, dtype=dtype, pin_memory=True)
    copy.numpy()[...] = values  # PyTorch's own copy would wake all its threads
    return copy


def tensor(values: np.ndarray, like: nn.Module) -> torch.Tensor:
    """An array on a network's device, with floats as float32."""
    dtype = np.float32 if values.dtype.kind == "f" else np.int64
    array = np.require(values, dtype, ["C_CONTIGUOUS", "WRITEABLE"])
    device = next(like.parameters()).device
    # CUDA has taken its copy when the call returns. MPS reads the array later, when it may be gone.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")
