"""Muon (Jordan et al. 2024) for the inner weight matrices, and AdamW for the rest.

Muon evens out the singular values of each matrix's step. In a few minutes on a CPU it takes these
small networks about as far as Adam does in several times that. PyTorch's own takes no convolutions.
"""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.adamw import adamw

from veclearn.networks.devices import has_bfloat16

MOMENTUM = 0.95
ADAM_RMS = 0.2  # the typical size of an entry of Adam's step, which Muon's is scaled to
NARROWEST = 16  # rows or columns of a matrix that Muon steps


class Optimiser:
    """A parameter that AdamW steps can have a `rate_share`, to take less than the whole rate."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        # Matrices of one shape are stepped together, as most of a small product's time is its call.
        alike: dict[torch.Size, list[torch.Tensor]] = {}
        layers: list[Any] = list(filter(_is_inner, network.modules()))
        for layer in layers:
            alike.setdefault(layer.weight.shape, []).append(layer.weight)
        self.groups = list(alike.values())
        self.momenta = [torch.zeros_like(_stacked(group)) for group in self.groups]
        inner = {id(weight) for group in self.groups for weight in group}
        self.others = [p for p in network.parameters() if p.requires_grad and id(p) not in inner]
        self.adam = [_adam_state(parameter) for parameter in self.others]
        self.by_share: dict[float, list[int]] = {}
        for i, parameter in enumerate(self.others):
            self.by_share.setdefault(getattr(parameter, "rate_share", 1), []).append(i)
        self.weight_decay = weight_decay
        self.dtype = torch.bfloat16 if has_bfloat16(self.others[0].device) else torch.float32

    @torch.no_grad()
    def step(self, rate: float | torch.Tensor) -> None:
        """In a CUDA graph the rate is a tensor, as a number would be fixed for good."""
        for share, numbers in self.by_share.items():
            self._adam_step([i for i in numbers if self.others[i].grad is not None], rate * share)
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            gradients = _stacked([weight.grad for weight in group])
            momentum.lerp_(gradients, 1 - MOMENTUM)
            steps = self._orthogonal(gradients.lerp_(momentum, MOMENTUM))
            steps = steps.float() * (ADAM_RMS * max(steps.shape[1:]) ** 0.5 * rate)
            shrink = 1 - rate * self.weight_decay
            for weight, step in zip(group, steps, strict=True):
                weight.mul_(shrink).sub_(step.reshape(weight.shape))
                weight.grad = None

    def _adam_step(self, numbers: list[int], rate: float | torch.Tensor) -> None:
        """By the function, as PyTorch's class imports its compiler, which takes a second."""
        parameters: list[Any] = [self.others[i] for i in numbers]
        adamw(
            parameters,
            [parameter.grad for parameter in parameters],
            exp_avgs=[self.adam[i]["exp_avg"] for i in numbers],
            exp_avg_sqs=[self.adam[i]["exp_avg_sq"] for i in numbers],
            max_exp_avg_sqs=[],
            state_steps=[self.adam[i]["step"] for i in numbers],
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=rate,
            weight_decay=self.weight_decay,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
        )
        for parameter in parameters:
            parameter.grad = None

    def _orthogonal(self, matrices: torch.Tensor) -> torch.Tensor:
        """Newton-Schulz iterations, which bring every singular value near 1."""
        tall = matrices.shape[1] > matrices.shape[2]
        x = matrices.mT if tall else matrices
        x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-20)).to(self.dtype).contiguous()
        for _ in range(4):
            gram = x @ x.mT
            factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            x = torch.baddbmm(x, factor, x, beta=3.4445)
        return x.mT if tall else x

    def _tensors(self) -> dict[str, torch.Tensor]:
        tensors = {f"muon.{i}": momentum for i, momentum in enumerate(self.momenta)}
        for i, entry in enumerate(self.adam):
            tensors |= {f"adam.{i}.{name}": value for name, value in entry.items()}
        return tensors

    def state(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self._tensors().items()}

    def load_state(self, arrays: dict[str, np.ndarray]) -> None:
        tensors = self._tensors()
        for name, value in arrays.items():
            tensors[name].copy_(torch.tensor(value))


def _adam_state(parameter: torch.Tensor) -> dict[str, torch.Tensor]:
    return {
        "step": torch.zeros((), dtype=torch.float32, device=parameter.device),
        "exp_avg": torch.zeros_like(parameter),
        "exp_avg_sq": torch.zeros_like(parameter),
    }


def _is_inner(layer: Any) -> bool:
    """Whether Muon steps it. A network marks the layers that meet the data as `outer`."""
    return (
        isinstance(layer, nn.Linear | nn.Conv2d)
        and layer.weight.requires_grad
        and min(layer.weight.flatten(1).shape) >= NARROWEST
        and not getattr(layer, "outer", False)
    )


def _stacked(weights: list[Any]) -> torch.Tensor:
    return torch.stack([weight.flatten(1) for weight in weights])
