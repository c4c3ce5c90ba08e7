"""The network that is fine-tuned and exported: a trunk, and a map of each symptom over it."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from slrq.errors import SlrqError
from slrq_train.backbone.dropout import SeededDropout, replace_drop_paths
from slrq_train.backbone.pooling import (
    POOLINGS,
    Activations,
    log_mean_exp,
    moments,
    stage_statistics,
)
from slrq_train.backbone.trunk import build_trunk
from slrq_train.backbone.weights import load_pretrained
from slrq_train.recipe import AdaptSettings, BackboneSettings

_DROP_PATH = 0.1
_DROPOUT = 0.2
_WINDOW = 0.75  # of a photo's side: a step sees this much, at half the cost
_EVIDENCE_STRIDE = 16


class Early(NamedTuple):
    """What the frozen first stages make of photos. Every fit from one start can share it."""

    moments: torch.Tensor  # (photos, 2, channels of those stages)
    maps: torch.Tensor  # the last one's, or the scaled pixels if there is none


class Network(nn.Module):
    """Takes pixels from 0 to 255, (photos, 3, size, size).

    An `adaptable` one learns its symptom maps in fine-tuning. A frozen one has them fitted
    afterwards, by `evidence.fit_maps`.
    """

    def __init__(self, settings: BackboneSettings, symptoms: int, adaptable: bool = False) -> None:
        super().__init__()
        net = load_pretrained(settings, _DROP_PATH if adaptable else 0)
        replace_drop_paths(net)
        self.name = settings.name
        self.size = settings.size
        self.window = _window(self.size, net.pretrained_cfg.get("fixed_input_size", False))
        self.pool = POOLINGS[settings.embedding]
        self.trunk = build_trunk(net, settings, adaptable).eval()
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(net.pretrained_cfg[name]).view(3, 1, 1))

        stages, last = self._try_trunk()
        # A frozen network's last map is too coarse to point at a lesion, so a finer one is read.
        fine = [k for k, s in enumerate(stages) if _EVIDENCE_STRIDE * s.shape[-1] >= self.size]
        self._evidence_stage = fine[-1] if fine and not adaptable else None
        _, width, *grid = (last if self._evidence_stage is None else stages[fine[-1]]).shape
        if self._evidence_stage is not None:
            self.trunk.freeze(self._evidence_stage + 1)
        self.register_buffer("baseline", None if adaptable else torch.zeros(symptoms, *grid))
        self.dropout = SeededDropout(_DROPOUT, axes=2)
        self.symptom_conv = nn.Conv2d(width, symptoms, 1)
        nn.init.zeros_(self.symptom_conv.weight)
        nn.init.constant_(self.symptom_conv.bias, -1.0)
        self.eval().to(memory_format=torch.channels_last)

    @property
    def device(self) -> str:
        return str(self.symptom_conv.weight.device.type)

    @property
    def architecture(self) -> Hashable:
        """All that decides what it computes, but for its weights."""
        return self.name, self.size, self.pool, self.trunk.early_stages, repr(self)

    def freeze(self, stages: int) -> None:
        """Fix the first stages, and every depthwise or grouped filter.

        Those filters' gradients are half of a step's time on a CPU, and few photos cannot teach
        them.
        """
        self.trunk.freeze(stages)
        for module in self.trunk.modules():
            if getattr(module, "groups", 1) > 1:
                module.requires_grad_(False)

    def train(self, mode: bool = True) -> Network:
        """Batch norm keeps its pretrained statistics, which a few photos would only spoil."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.eval()
        return self

    def early(self, pixels: torch.Tensor) -> Early:
        scaled = ((pixels - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        stages = self.trunk.early(scaled)
        if not stages:
            return Early(scaled.new_zeros(len(scaled), 2, 0), scaled)
        return Early(torch.cat(moments(stages), 2), stages[-1])

    def evidence_features(self, early: Early) -> torch.Tensor:
        """The feature map that the symptom maps are made from."""
        if self._evidence_stage == self.trunk.early_stages - 1:
            return early.maps
        return self._evidence_among(early, *self.trunk(early.maps))

    def symptom_scores(self, early: Early) -> torch.Tensor:
        """Logits, (photos, symptoms)."""
        _, last = self.trunk(early.maps)
        return log_mean_exp(self.symptom_conv(self.dropout(last)).float())

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The fields of `slrq.backbone.Features`."""
        return self.finish(self.early(pixels))

    def finish(self, early: Early) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        stages, last = self.trunk(early.maps)
        maps = self.symptom_conv(self._evidence_among(early, stages, last))
        maps = maps.float() if self.baseline is None else maps - self.baseline
        early_moments = [early.moments] if self.trunk.early_stages else []
        statistics = stage_statistics([*early_moments, *moments(stages)])
        embedding = self.pool(Activations(last, statistics, log_mean_exp(maps)))
        if self.trunk.map_is_shifted:
            maps = functional.pad(maps, (0, 1, 0, 1), "replicate")[..., 1:, 1:]
        return embedding, statistics, maps

    def _evidence_among(
        self, early: Early, stages: list[torch.Tensor], last: torch.Tensor
    ) -> torch.Tensor:
        if self._evidence_stage is None:
            return last
        return [early.maps, *stages][self._evidence_stage - self.trunk.early_stages + 1]

    @torch.no_grad()
    def _try_trunk(self) -> tuple[list[torch.Tensor], torch.Tensor]:
        try:
            stages, last = self.trunk(torch.zeros(1, 3, self.size, self.size))
        except (RuntimeError, AssertionError) as error:
            raise SlrqError(f"{self.name} cannot take {self.size} pixels: {error}") from error
        return stages, last


def _window(size: int, fixed: bool) -> int:
    return size if fixed else min(size, 32 * math.ceil(_WINDOW * size / 32))


def pretrained_network(
    backbone: BackboneSettings, adapt: AdaptSettings, symptoms: int, device: str
) -> Network:
    """The start of every fit, with its first stages frozen."""
    network = Network(backbone, symptoms, adaptable=not adapt.frozen)
    if not adapt.frozen:
        network.freeze(adapt.frozen_stages)
    return network.to(device)
