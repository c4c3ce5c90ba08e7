"""Dropout from a generator of the network's own, so that networks can learn side by side."""

import numpy as np
import torch
from timm.layers import DropPath
from torch import nn


class SeededDropout(nn.Module):
    """Drops whole photos' branches (`axes` 1, stochastic depth) or whole channels (`axes` 2)."""

    def __init__(self, rate: float, axes: int) -> None:
        super().__init__()
        self.rate = rate
        self.axes = axes
        self.rng = np.random.default_rng(0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return x
        shape = (*x.shape[: self.axes], *[1] * (x.ndim - self.axes))
        kept = self.rng.random(shape) >= self.rate
        return x * x.new_tensor(kept / (1 - self.rate))


def replace_drop_paths(net: nn.Module) -> None:
    for parent in list(net.modules()):
        for name, child in parent.named_children():
            if isinstance(child, DropPath):
                setattr(parent, name, SeededDropout(child.drop_prob, axes=1))


def seed_dropout(net: nn.Module, rng: np.random.Generator) -> None:
    for module in net.modules():
        if isinstance(module, SeededDropout):
            module.rng = rng
