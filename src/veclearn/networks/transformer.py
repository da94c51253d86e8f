"""A transformer's operations in PyTorch, which is how the encoder uses a GPU."""

import threading
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from veclearn.machine import within_gpu_memory

# Not cuDNN's, which takes far longer to plan for each new length of text than to run.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Eager:
    """Products are in half precision on a GPU. Sums and norms stay in float32, as they overflow."""

    def __init__(self, weights: Mapping[str, np.ndarray], device: torch.device) -> None:
        self.device = device
        self.precision = torch.float32 if device.type == "cpu" else torch.float16
        with within_gpu_memory():
            self.weights = {name: torch.tensor(w, device=device) for name, w in weights.items()}
            for name in [n.removesuffix(".scales") for n in weights if n.endswith(".scales")]:
                matrix = self.weights[f"{name}.weight"] * self.weights[f"{name}.scales"][:, None]
                self.weights[f"{name}.weight"] = matrix.to(self.precision)

    def add(self, first: Tensor, second: Tensor) -> Tensor:
        return first + second

    def lookup(self, ids: Tensor, name: str) -> Tensor:
        return self.weights[f"{name}.weight"][ids]

    def add_positions(self, x: Tensor, name: str) -> Tensor:
        return x + self.weights[name][: x.shape[1]]

    def prepend(self, x: Tensor, name: str) -> Tensor:
        return torch.cat([self.weights[name].expand(len(x), -1, -1), x], dim=1)

    def linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.linear(x.to(weight.dtype), weight, bias.to(weight.dtype))

    def layer_norm(self, x: Tensor, name: str, epsilon: float) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(x, weight.shape, weight, bias, epsilon)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def distance_bias(self, x: Tensor, name: str) -> Tensor:
        table, places = self.weights[name], torch.arange(x.shape[1], device=self.device)
        return table[None, :, places - places[:, None] + table.shape[1] // 2]

    def attention(
        self, query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None
    ) -> Tensor:
        query, key, value = (
            x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value)
        )
        mask = None if bias is None else bias.to(query.dtype)
        mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        return mixed.transpose(1, 2).flatten(2)

    def compile(
        self, forward: Callable[["Eager", Tensor], Tensor]
    ) -> Callable[[np.ndarray], np.ndarray]:
        lock = threading.Lock()  # the choice of attention kernels is the whole process's

        def run(batch: np.ndarray) -> np.ndarray:
            with lock, sdpa_kernel(_KERNELS), torch.inference_mode(), within_gpu_memory():
                states = forward(self, torch.from_numpy(batch).to(self.device))
                is_cuda = self.device.type == "cuda"
                arrived = torch.empty(states.shape, dtype=torch.float32, pin_memory=is_cuda)
                return arrived.copy_(states).numpy()

        return run
