"""A timm backbone as a list of feature maps, one a stage."""

import math

import torch
from timm.layers import Conv2dSame
from timm.models import EfficientNet, group_parameters
from torch import nn

from slrq.errors import SlrqError
from slrq_train.backbone.fuse_batchnorm import fuse_batchnorm
from slrq_train.backbone.squeeze_excite import replace_squeeze_excite
from slrq_train.recipe import BackboneSettings

_MOST_STAGES = 5


class EfficientNetTrunk(nn.Module):
    """Every stage of an EfficientNet, and unless only the stages are wanted, its wide last layer.

    A `fine` trunk ends early in the sixth stage and does not halve the map there. Small lesions
    then fall on a grid twice as fine, and the whole costs less than the full network. A `short` one
    ends a block sooner still. An EfficientNet of another build, such as MixNet or the smaller V2s,
    is kept whole.
    """

    def __init__(self, net: EfficientNet, settings: BackboneSettings, adaptable: bool) -> None:
        super().__init__()
        stages = [nn.Sequential(net.conv_stem, net.bn1, net.blocks[0]), *net.blocks[1:]]
        projection = nn.Sequential(net.conv_head, net.bn2)
        if settings.short and _has_fine_form(net):
            projection = nn.Sequential(stages[5][0].conv_pw, stages[5][0].bn1)
            stages = stages[:5]
        elif settings.fine and _has_fine_form(net):
            first, second = stages[5][:2]
            halving = first.conv_dw
            width = halving.out_channels
            side = halving.kernel_size[0]
            first.conv_dw = nn.Conv2d(width, width, side, 1, side // 2, groups=width, bias=False)
            first.conv_dw.weight = halving.weight
            stages = [*stages[:5], first]
            projection = nn.Sequential(second.conv_pw, second.bn1)
        self.stages = nn.ModuleList(stages)
        self.early_stages = 0
        self.final_projection = nn.Identity() if settings.embedding == "stages" else projection
        # Fusing evens out TensorFlow's padding, which moves the last map on by one place.
        self.map_is_shifted = adaptable and isinstance(net.conv_stem, Conv2dSame)
        if adaptable:
            fuse_batchnorm(self)
            replace_squeeze_excite(self)

    def early(self, x: torch.Tensor) -> list[torch.Tensor]:
        """The maps of the frozen stages."""
        return _run_stages(self.stages[: self.early_stages], x)

    def forward(self, x: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        """The other stages' maps and the last layer's, from where `early` ended."""
        maps = _run_stages(self.stages[self.early_stages :], x)
        return maps, self.final_projection(maps[-1] if maps else x)

    def freeze(self, stages: int) -> None:
        self.early_stages = min(stages, len(self.stages))
        for module in [*self.stages, self.final_projection][:stages]:
            module.requires_grad_(False)


def _run_stages(stages: nn.ModuleList, x: torch.Tensor) -> list[torch.Tensor]:
    maps = []
    for stage in stages:
        x = stage(x)
        maps.append(x)
    return maps


def _has_fine_form(net: EfficientNet) -> bool:
    """Seven stages, of which the sixth opens with two blocks of plain depthwise filters."""
    if len(net.blocks) != 7 or len(net.blocks[5]) < 2:
        return False
    halving = getattr(net.blocks[5][0], "conv_dw", None)
    return isinstance(halving, nn.Conv2d) and halving.groups == halving.out_channels


class AnyTrunk(nn.Module):
    """Up to five evenly spaced stages, or transformer blocks, of any other backbone."""

    map_is_shifted = False
    early_stages = 0  # timm runs such a backbone only as a whole

    def __init__(self, net: nn.Module, settings: BackboneSettings) -> None:
        super().__init__()
        if not hasattr(net, "forward_intermediates"):
            raise SlrqError(f"{settings.name}: timm gives no feature maps for this backbone")
        self.net = net

    def early(self, x: torch.Tensor) -> list[torch.Tensor]:
        return []

    def forward(self, x: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        maps = self.net.forward_intermediates(x, norm=True, intermediates_only=True)
        stride = math.ceil(len(maps) / _MOST_STAGES)
        return maps[::-stride][::-1], maps[-1]

    def freeze(self, stages: int) -> None:
        if not stages:
            return
        layers = group_parameters(self.net, self.net.group_matcher(coarse=True))
        for layer in range(stages + 1):  # 0 is the stem
            for name in layers.get(layer, ()):
                self.net.get_parameter(name).requires_grad_(False)


def build_trunk(
    net: nn.Module, settings: BackboneSettings, adaptable: bool
) -> EfficientNetTrunk | AnyTrunk:
    if isinstance(net, EfficientNet):
        return EfficientNetTrunk(net, settings, adaptable)
    return AnyTrunk(net, settings)
