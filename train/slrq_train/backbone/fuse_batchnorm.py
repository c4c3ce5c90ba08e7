"""Batch norm fused with the convolution before it, which spares a pass over every map."""

from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d
from torch import nn
from torch.nn import functional


class FusedConvNorm(nn.Module):
    """Both stay trainable, with the norm's statistics fixed.

    Padding is the same on all sides: TensorFlow's uneven kind would cost a copy of the map.
    """

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.conv = conv
        self.norm = norm
        self.padding = conv.dilation[0] * (conv.kernel_size[0] // 2)
        self.groups = conv.groups  # a grouped filter's norm is frozen along with it

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        conv = self.conv
        norm = self.norm
        scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
        offset = (0 if conv.bias is None else conv.bias) - norm.get_buffer("running_mean")
        bias = norm.bias + offset * scale
        weight = conv.weight * scale[:, None, None, None]
        options = (conv.stride, self.padding, conv.dilation, conv.groups)
        if x.requires_grad and x.is_cpu and conv.groups > 1 and conv.stride != (1, 1):
            with torch.autocast("cpu", enabled=False):  # in bf16 this gradient is 30 times slower
                return functional.conv2d(x.float(), weight, bias, *options).to(x.dtype)
        return functional.conv2d(x, weight, bias, *options)


def fuse_batchnorm(net: nn.Module) -> None:
    """For an EfficientNet, whose blocks list each norm straight after its convolution."""
    for parent in list(net.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, BatchNormAct2d):
                setattr(parent, first, FusedConvNorm(conv, norm))
                setattr(parent, second, norm.act)
