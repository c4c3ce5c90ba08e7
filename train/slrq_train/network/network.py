"""The network that is adapted and exported: a trunk, and a map of each symptom over its output."""

import math

import torch
from torch import nn
from torch.nn import functional

from slrq.errors import SlrqError
from slrq_train.network.trunk import trunk_of
from slrq_train.network.weights import pretrained
from slrq_train.recipe import AdaptSettings, BackboneSettings

_DROP_PATH = 0.1
_DROPOUT = 0.2
_WINDOW = 0.75  # of a photo's side: a step sees this much, at half the cost
_SCORE_VALUES = 100  # SLR weighs all values alike, so the few scores are repeated to this many


class Network(nn.Module):
    """Takes pixels from 0 to 255, (photos, 3, size, size)."""

    def __init__(self, settings: BackboneSettings, adapt: AdaptSettings, symptoms: int) -> None:
        super().__init__()
        net = pretrained(settings, _DROP_PATH if adapt.steps else 0)
        self.embedding, self.size = settings.embedding, settings.size
        self.trunk = trunk_of(net, settings, bool(adapt.steps)).eval()
        fixed = net.pretrained_cfg.get("fixed_input_size")
        self.window = (
            self.size if fixed else min(self.size, 32 * math.ceil(_WINDOW * self.size / 32))
        )
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(net.pretrained_cfg[name]).view(3, 1, 1))
        try:
            with torch.no_grad():
                stages, last = self.trunk(torch.zeros(1, 3, self.size, self.size))
        except (RuntimeError, AssertionError) as error:
            raise SlrqError(f"{settings.name} cannot take {self.size} pixels: {error}") from error
        # A frozen network's last map is too coarse to point at a lesion, so a finer one is read.
        fine = [k for k, stage in enumerate(stages) if 16 * stage.shape[-1] >= self.size]
        self._mapped_stage = fine[-1] if fine and not adapt.steps else None
        _, width, *grid = self.mapped(stages, last).shape
        self.register_buffer("baseline", None if adapt.steps else torch.zeros(symptoms, *grid))
        self.head = nn.Conv2d(width, symptoms, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, -1.0)

        self.trunk.freeze(adapt.frozen_stages)
        for module in self.trunk.modules():
            # Their gradients are half of a step's time on a CPU, and few photos cannot teach them.
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.requires_grad_(False)
        self.eval().to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> "Network":
        """Batch norm keeps its pretrained statistics, which a few photos would only spoil."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def feature_maps(self, pixels: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        scaled = (pixels - self.mean) / self.std
        stages, last = self.trunk(scaled.contiguous(memory_format=torch.channels_last))
        return stages, last

    def mapped(self, stages: list[torch.Tensor], last: torch.Tensor) -> torch.Tensor:
        """The feature map that the head reads."""
        return last if self._mapped_stage is None else stages[self._mapped_stage]

    def symptom_scores(self, pixels: torch.Tensor) -> torch.Tensor:
        """Logits, (photos, symptoms)."""
        last = functional.dropout2d(self.feature_maps(pixels)[1], _DROPOUT, self.training)
        return _log_mean_exp(self.head(last).float())

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The fields of `slrq.backbone.Features`."""
        stages, last = self.feature_maps(pixels)
        maps = self.head(self.mapped(stages, last))
        maps = maps.float() if self.baseline is None else maps - self.baseline
        scores = _log_mean_exp(maps)
        if self.trunk.moved:
            maps = functional.pad(maps, (0, 1, 0, 1), "replicate")[..., 1:, 1:]
        stages = [stage.float() for stage in stages]
        means = [_mean(stage) for stage in stages]
        squares = torch.cat([_mean(stage * stage) for stage in stages], 1)
        mean = torch.cat(means, 1)
        signature = torch.cat([mean, (squares - mean * mean).clamp(min=1e-6).sqrt()], 1)
        if self.embedding == "stages":
            return signature.clone(), signature, maps
        if self.embedding == "last":
            return _mean(last), signature, maps
        if self.embedding == "symptoms":
            return scores, signature, maps
        peaks = functional.max_pool2d(last, last.shape[2:]).flatten(1)
        repeated = scores.repeat(1, math.ceil(_SCORE_VALUES / scores.shape[1]))
        return torch.cat([repeated, signature, peaks], 1), signature, maps


def _mean(maps: torch.Tensor) -> torch.Tensor:
    return maps.mean((2, 3), keepdim=True).flatten(1)


def _log_mean_exp(maps: torch.Tensor) -> torch.Tensor:
    """Between the mean and the maximum, so that one small lesion is not averaged away."""
    return maps.flatten(2).logsumexp(2) - math.log(maps.shape[2] * maps.shape[3])
