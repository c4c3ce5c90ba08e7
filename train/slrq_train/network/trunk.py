"""A timm backbone as a list of feature maps, one a stage."""

import torch
from timm.models import EfficientNet, group_parameters
from torch import nn

from slrq.errors import SlrqError
from slrq_train.recipe import BackboneSettings

_MOST_STAGES = 5


class EfficientNetTrunk(nn.Module):
    """Every stage of an EfficientNet, and unless only the stages are wanted, its wide last layer.

    A `fine` trunk ends early in the sixth stage and does not halve the map there. Small lesions
    then fall on a grid twice as fine, and the whole costs less than the full network.
    """

    def __init__(self, net: EfficientNet, settings: BackboneSettings) -> None:
        super().__init__()
        stages = [nn.Sequential(net.conv_stem, net.bn1, net.blocks[0]), *net.blocks[1:]]
        widen = nn.Sequential(net.conv_head, net.bn2)
        if settings.fine:
            if len(stages) != 7 or len(stages[5]) < 2 or not hasattr(stages[5][0], "conv_dw"):
                raise SlrqError(f"{settings.name}: `fine` needs an EfficientNet of seven stages")
            first, second = stages[5][:2]
            halving = first.conv_dw
            width, side = halving.out_channels, halving.kernel_size[0]
            first.conv_dw = nn.Conv2d(width, width, side, 1, side // 2, groups=width, bias=False)
            first.conv_dw.weight = halving.weight
            stages, widen = [*stages[:5], first], nn.Sequential(second.conv_pw, second.bn1)
        self.stages = nn.ModuleList(stages)
        self.widen = nn.Identity() if settings.embedding == "stages" else widen

    def forward(self, x: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        maps = []
        for stage in self.stages:
            maps.append(x := stage(x))
        return maps, self.widen(x)

    def freeze(self, stages: int) -> list[nn.Module]:
        """Fix the first stages' weights, and return the modules that hold them."""
        frozen = [*self.stages, self.widen][:stages]
        return [module.requires_grad_(False) for module in frozen]


class AnyTrunk(nn.Module):
    """Up to five evenly spaced stages, or transformer blocks, of any other backbone."""

    def __init__(self, net: nn.Module, settings: BackboneSettings) -> None:
        super().__init__()
        if not hasattr(net, "forward_intermediates"):
            raise SlrqError(f"{settings.name}: timm gives no feature maps for this backbone")
        self.net = net

    def forward(self, x: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        maps = self.net.forward_intermediates(x, norm=True, intermediates_only=True)
        return maps[:: -((len(maps) - 1) // _MOST_STAGES + 1)][::-1], maps[-1]

    def freeze(self, stages: int) -> list[nn.Module]:
        if not stages:
            return []
        layers = group_parameters(self.net, self.net.group_matcher(coarse=True))
        names = [name for layer in range(stages + 1) for name in layers.get(layer, ())]  # 0: stem
        for name in names:
            self.net.get_parameter(name).requires_grad_(False)
        return [self.net.get_submodule(name.rpartition(".")[0]) for name in names if "." in name]


def trunk_of(net: nn.Module, settings: BackboneSettings) -> EfficientNetTrunk | AnyTrunk:
    return (EfficientNetTrunk if isinstance(net, EfficientNet) else AnyTrunk)(net, settings)
