"""From feature maps to an embedding: one function for each `backbone.embedding` of a recipe."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

_SCORE_VALUES = 100  # SLR weighs all values alike, so the few scores are repeated to this many


class Activations(NamedTuple):
    last_map: torch.Tensor  # (photos, channels, height, width)
    stage_statistics: torch.Tensor  # (photos, values)
    symptom_scores: torch.Tensor  # (photos, symptoms)


def moments(stages: list[torch.Tensor]) -> list[torch.Tensor]:
    """For each stage, its channels' means and mean squares: (photos, 2, channels)."""
    maps = (stage.float() for stage in stages)
    return [torch.stack([_mean(each), _mean(each * each)], 1) for each in maps]


def stage_statistics(by_stage: list[torch.Tensor]) -> torch.Tensor:
    """The mean of every channel, and then its standard deviation, from the stages' moments."""
    mean, squares = torch.cat(by_stage, 2).unbind(1)
    return torch.cat([mean, (squares - mean * mean).clamp(min=1e-6).sqrt()], 1)


def log_mean_exp(maps: torch.Tensor) -> torch.Tensor:
    """Between the mean and the maximum, so that one small lesion is not averaged away."""
    return maps.flatten(2).logsumexp(2) - math.log(maps.shape[2] * maps.shape[3])


def _last(found: Activations) -> torch.Tensor:
    return _mean(found.last_map)


def _stages(found: Activations) -> torch.Tensor:
    return found.stage_statistics.clone()  # a graph's outputs must differ


def _symptoms(found: Activations) -> torch.Tensor:
    return found.symptom_scores


def _all(found: Activations) -> torch.Tensor:
    scores = found.symptom_scores
    repeated = scores.repeat(1, math.ceil(_SCORE_VALUES / scores.shape[1]))
    peaks = functional.max_pool2d(found.last_map, found.last_map.shape[2:]).flatten(1)
    return torch.cat([repeated, found.stage_statistics, peaks], 1)


def _mean(maps: torch.Tensor) -> torch.Tensor:
    return maps.mean((2, 3), keepdim=True).flatten(1)


POOLINGS: dict[str, Callable[[Activations], torch.Tensor]] = {
    "last": _last,
    "stages": _stages,
    "symptoms": _symptoms,
    "all": _all,
}
