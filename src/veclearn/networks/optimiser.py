"""Muon (Jordan et al. 2024) for the inner weight matrices, and AdamW for the rest.

Muon evens out the singular values of each matrix's step. In a few minutes on a CPU it takes these
small networks about as far as Adam does in several times that. PyTorch's own takes no convolutions.
"""

import numpy as np
import torch
from torch import nn

from veclearn.networks.devices import has_bfloat16

MOMENTUM = 0.95


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        layers = [
            m
            for m in network.modules()
            if isinstance(m, nn.Linear | nn.Conv2d) and m.weight.requires_grad
        ]
        self.matrices = [
            m.weight
            for m in layers
            if min(len(m.weight), m.weight[0].numel()) >= 16 and not getattr(m, "outer", False)
        ]
        self.momenta = [torch.zeros_like(weight) for weight in self.matrices]
        inner = set(map(id, self.matrices))
        self.others = [p for p in network.parameters() if p.requires_grad and id(p) not in inner]
        self.adam = torch.optim.AdamW(
            self.others, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True
        )
        self.weight_decay = weight_decay
        self.dtype = torch.bfloat16 if has_bfloat16(self.others[0].device) else torch.float32

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        self.adam.zero_grad()
        for weight, momentum in zip(self.matrices, self.momenta, strict=True):
            if weight.grad is None:
                continue
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            ahead, weight.grad = weight.grad.lerp_(momentum, MOMENTUM), None
            step = self._orthogonal(ahead.flatten(1))
            weight.mul_(1 - rate * self.weight_decay)
            weight.sub_(
                step.reshape(weight.shape), alpha=0.2 * rate * max(step.shape) ** 0.5
            )  # as long as Adam's

    def _orthogonal(self, matrix: torch.Tensor) -> torch.Tensor:
        """Newton-Schulz iterations, which bring every singular value near 1."""
        tall = matrix.shape[0] > matrix.shape[1]
        x = matrix.T if tall else matrix
        x = (x / (x.norm() + 1e-20)).to(self.dtype).contiguous()
        for _ in range(4):
            gram = x @ x.T
            x = torch.addmm(
                x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
            )
        return x.T if tall else x

    def state(self) -> dict[str, np.ndarray]:
        arrays = {f"muon.{i}": momentum for i, momentum in enumerate(self.momenta)}
        for i, entry in self.adam.state_dict()["state"].items():
            arrays |= {f"adam.{i}.{name}": value for name, value in entry.items()}
        return {name: value.cpu().numpy() for name, value in arrays.items()}

    def load_state(self, arrays: dict[str, np.ndarray]) -> None:
        adam: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in arrays.items():
            owner, i, *name = key.split(".")
            if owner == "muon":
                self.momenta[int(i)].copy_(torch.tensor(value))
            else:
                like = self.others[int(i)] if name[0] != "step" else torch.zeros(())
                adam.setdefault(int(i), {})[name[0]] = torch.empty_like(like).copy_(
                    torch.tensor(value)
                )
        self.adam.load_state_dict(self.adam.state_dict() | {"state": adam})
