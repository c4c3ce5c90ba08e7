"""Fine-tuning a network on photos. Recipes call it adapting."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional

from slrq.messages import log, progress
from slrq_train.backbone.dropout import seed_dropout
from slrq_train.backbone.network import Early, Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.sampling import balanced_weights
from slrq_train.device import mixed_precision, repeatable_gradients
from slrq_train.recipe import AdaptSettings
from slrq_train.run import Run, Stage
from slrq_train.side_by_side import side_by_side

_SYMPTOM_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.02
_WARM_UP = 0.15
_STEPS_A_ROUND = 16  # between rounds, progress can be saved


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


class Course(NamedTuple):
    """What one network is to learn, and for how long."""

    start: Network
    sets: Sequence[TrainingSet]
    steps: int
    stage: Stage


def fine_tune(
    courses: Sequence[Course],
    class_maps: np.ndarray,
    settings: AdaptSettings,
    run: Run,
    stage: Stage,
) -> list[Network]:
    """A copy of each start after one cycle of AdamW. Their first stages are frozen already."""
    learners = [_Learner(course, class_maps, settings, run) for course in courses]
    steps = max(course.steps for course in courses)
    done = 0
    if saved := run.checkpoint.load(stage.key):
        done = saved["done"]
        for learner, own in zip(learners, saved["learners"], strict=True):
            learner.restore(own)
        if done == steps:
            return [learner.network.eval() for learner in learners]
        log.info("Resuming %s at step %d of %d", stage.label, done, steps)

    def state(done: int) -> dict[str, Any]:
        return {"done": done, "learners": [learner.state(done) for learner in learners]}

    for course in courses:
        for photos in course.sets:
            photos.windows.prepare()
    starts = range(done, steps, _STEPS_A_ROUND)
    with run.checkpoint.stepping(), repeatable_gradients(run.device):
        for start in progress(starts, len(starts), f"Adapting {stage.label}", "round"):
            end = min(start + _STEPS_A_ROUND, steps)
            learn = partial(_Learner.learn, start=start, end=end)
            list(side_by_side(learn, learners, run.device, at_once=len(learners)))
            run.checkpoint.offer(stage.key, partial(state, end))
        run.checkpoint.save(stage.key, state(steps))
    return [learner.network.eval() for learner in learners]


def average_weights(networks: Sequence[Network]) -> Network:
    """Networks fine-tuned from one start lie close enough together to be averaged."""
    mean = copy.deepcopy(networks[0])
    states = [network.state_dict() for network in networks]
    for name, value in mean.state_dict().items():
        if value.is_floating_point():
            value.copy_(torch.stack([state[name] for state in states]).mean(0))
    return mean


class _Learner:
    def __init__(
        self, course: Course, class_maps: np.ndarray, settings: AdaptSettings, run: Run
    ) -> None:
        self.network = copy.deepcopy(course.start).train()
        self._course = course
        self._class_maps = class_maps
        self._run = run
        trunk = [weight for weight in self.network.trunk.parameters() if weight.requires_grad]
        symptoms = list(self.network.symptom_conv.parameters())
        groups = [
            {"params": trunk, "peak_lr": settings.learning_rate},
            {"params": symptoms, "peak_lr": _SYMPTOM_LEARNING_RATE},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def learn(self, start: int, end: int) -> None:
        for step in range(start, min(end, self._course.steps)):
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak_lr"] * _one_cycle((step + 0.5) / self._course.steps)
            self._take_step(self._run.rng(self._course.stage, step))

    def state(self, done: int) -> dict[str, Any]:
        going_on = self._optimiser.state_dict() if done < self._course.steps else None
        return {"network": self.network.state_dict(), "optimiser": going_on}

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        if state["optimiser"]:
            self._optimiser.load_state_dict(state["optimiser"])

    def _take_step(self, rng: np.random.Generator) -> None:
        views, targets = zip(*(each.draw(rng) for each in self._course.sets), strict=True)
        batch = Early(*(torch.cat(parts) for parts in zip(*views, strict=True)))
        seed_dropout(self.network, rng)
        with mixed_precision(self.network.device):
            scores = self.network.symptom_scores(batch)
        self._optimiser.zero_grad()
        _loss(scores, scores.new_tensor(np.concatenate(targets)), self._class_maps).backward()
        self._optimiser.step()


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
