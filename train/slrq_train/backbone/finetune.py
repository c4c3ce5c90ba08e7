"""Fine-tuning a network on photos. Recipes call it adapting."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch.nn import functional

from slrq.messages import log, progress
from slrq_train.backbone.network import Early, Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.sampling import balanced_weights
from slrq_train.device import mixed_precision
from slrq_train.recipe import AdaptSettings
from slrq_train.run import Run, Stage

_SYMPTOM_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.02
_WARM_UP = 0.15


@dataclass(frozen=True)
class TrainingSet:
    """Photos to learn from, each with a probability for every class."""

    windows: Views
    indices: np.ndarray  # which of the photos
    targets: np.ndarray  # (indices, classes)
    weights: np.ndarray  # (indices,): how often each is shown, relative to the others
    batch: int  # how many of them a step sees

    @classmethod
    def of(cls, labelled: LabelledPhotos, windows: Views, indices: np.ndarray, batch: int) -> Self:
        labels = labelled.labels[indices]
        targets = np.eye(len(labelled.classes))[labels]
        return cls(windows, indices, targets, balanced_weights(labels), batch)

    def draw(self, rng: np.random.Generator) -> tuple[Early, np.ndarray]:
        photos = len(self.indices)
        picked = rng.choice(
            photos, self.batch, photos < self.batch, self.weights / self.weights.sum()
        )
        rows = self.windows.random_rows(self.indices[picked], rng)
        return self.windows.batch(rows), self.targets[picked]


def fine_tune(
    start: Network,
    sets: Sequence[TrainingSet],
    class_maps: np.ndarray,
    settings: AdaptSettings,
    steps: int,
    run: Run,
    stage: Stage,
) -> Network:
    """A copy of `start` after one cycle of AdamW. Its first stages are frozen already."""
    network = copy.deepcopy(start)
    optimiser = _optimiser(network, settings)
    done = 0
    if saved := run.checkpoint.load(stage.key):
        network.load_state_dict(saved["network"])
        done = saved["done"]
        if done == steps:
            return network
        optimiser.load_state_dict(saved["optimiser"])
        log.info("Resuming %s at step %d of %d", stage.label, done, steps)

    def state(done: int) -> dict[str, Any]:
        going_on = optimiser.state_dict() if done < steps else None
        return {"done": done, "network": network.state_dict(), "optimiser": going_on}

    network.train()
    with run.checkpoint.stepping():
        for step in progress(range(done, steps), steps - done, f"Adapting {stage.label}", "step"):
            for group in optimiser.param_groups:
                group["lr"] = group["peak_lr"] * _one_cycle((step + 0.5) / steps)
            _take_step(network, optimiser, sets, class_maps, run.rng(stage, step))
            run.checkpoint.offer(stage.key, partial(state, step + 1))
        run.checkpoint.save(stage.key, state(steps))
    return network.eval()


def average_weights(networks: Sequence[Network]) -> Network:
    """Networks fine-tuned from one start lie close enough together to be averaged."""
    mean = copy.deepcopy(networks[0])
    states = [network.state_dict() for network in networks]
    for name, value in mean.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.stack([state[name] for state in states]).mean(0))
    return mean


def _optimiser(network: Network, settings: AdaptSettings) -> torch.optim.Optimizer:
    trunk = [weight for weight in network.trunk.parameters() if weight.requires_grad]
    groups = [
        {"params": trunk, "peak_lr": settings.learning_rate},
        {"params": list(network.symptom_conv.parameters()), "peak_lr": _SYMPTOM_LEARNING_RATE},
    ]
    return torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)


def _take_step(
    network: Network,
    optimiser: torch.optim.Optimizer,
    sets: Sequence[TrainingSet],
    class_maps: np.ndarray,
    rng: np.random.Generator,
) -> None:
    views, targets = zip(*(each.draw(rng) for each in sets), strict=True)
    batch = Early(*(torch.cat(parts) for parts in zip(*views, strict=True)))
    torch.manual_seed(int(rng.integers(2**63)))  # for dropout
    with mixed_precision(network.device):
        scores = network.symptom_scores(batch)
    optimiser.zero_grad()
    _loss(scores, scores.new_tensor(np.concatenate(targets)), class_maps).backward()
    optimiser.step()


def _loss(scores: torch.Tensor, targets: torch.Tensor, class_maps: np.ndarray) -> torch.Tensor:
    """Each symptom is judged alone, so compound classes share examples; plain ones also vie."""
    table = scores.new_tensor(class_maps)
    loss = functional.binary_cross_entropy_with_logits(scores, 0.02 + 0.96 * targets @ table)
    if (class_maps.sum(axis=1) > 1).any():
        return loss
    return loss + functional.cross_entropy(scores @ table.T, targets, label_smoothing=0.1)


def _one_cycle(done: float) -> float:
    phase = 1 - done / _WARM_UP if done < _WARM_UP else (done - _WARM_UP) / (1 - _WARM_UP)
    return float(1 + np.cos(np.pi * phase)) / 2
