"""Adapting a network to photos."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from slrq.cores import map_in_order
from slrq.messages import log, progress
from slrq_train.checkpoint import Checkpoint
from slrq_train.device import has_bf16
from slrq_train.network.augment import augmented, on_device
from slrq_train.network.network import Network
from slrq_train.recipe import AdaptSettings

_HEAD_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.02
_WARM_UP = 0.15


@dataclass(frozen=True)
class Lesson:
    """Photos to learn from, each with a probability for every class."""

    pixels: np.ndarray
    rows: np.ndarray  # which of the pixels
    targets: np.ndarray  # (rows, classes)
    weights: np.ndarray  # (rows,): how often each is shown, relative to the others


@dataclass(frozen=True)
class Run:
    """What all the adaptations of one training run share."""

    has: np.ndarray  # (classes, symptoms)
    seed: int
    device: str
    checkpoint: Checkpoint

    def rng(self, name: str, step: int = 0) -> np.random.Generator:
        """Chance depends on the seed, the stage and the step alone, so a run can be resumed."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode()), step])


def adapt(
    network: Network,
    lessons: Sequence[Lesson],
    settings: AdaptSettings,
    steps: int,
    run: Run,
    name: str,
) -> None:
    """Train in place for one cycle of AdamW. The lessons share every batch equally."""
    trunk = [weight for weight in network.trunk.parameters() if weight.requires_grad]
    groups = [{"params": trunk}, {"params": list(network.head.parameters())}]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    done = 0
    if saved := run.checkpoint.load(name):
        network.load_state_dict(saved["network"])
        if (done := saved["done"]) == steps:
            return
        optimiser.load_state_dict(saved["optimiser"])
        log.info("Resuming %s at step %d of %d", name, done, steps)

    def state(done: int) -> dict[str, Any]:
        going_on = optimiser.state_dict() if done < steps else None
        return {"done": done, "network": network.state_dict(), "optimiser": going_on}

    has = torch.tensor(run.has, dtype=torch.float32, device=run.device)
    batches = map_in_order(
        partial(_batch, lessons, settings.batch, run, name), range(done, steps), 1
    )
    network.train()
    with run.checkpoint.stepping():
        shown = progress(batches, steps - done, f"Adapting ({name})", "step")
        for step, (pixels, targets, rng) in enumerate(shown, done):
            torch.manual_seed(int(rng.integers(2**63)))
            rates = (settings.learning_rate, _HEAD_LEARNING_RATE)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * _one_cycle((step + 0.5) / steps)
            views = augmented(on_device(pixels, run.device, network.size), rng, network.window)
            with torch.autocast(run.device, torch.bfloat16, has_bf16(run.device)):
                scores = network.symptom_scores(views)
            optimiser.zero_grad()
            _loss(scores, has.new_tensor(targets), has, (run.has.sum(axis=1) > 1).any()).backward()
            optimiser.step()
            run.checkpoint.offer(name, partial(state, step + 1))
        run.checkpoint.save(name, state(steps))
    network.eval()


def _batch(
    lessons: Sequence[Lesson], size: int, run: Run, name: str, step: int
) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
    rng, share = run.rng(name, step), size // len(lessons)
    pixels, targets = [], []
    for lesson in lessons:
        chances = lesson.weights / lesson.weights.sum()
        picked = rng.choice(len(chances), share, replace=len(chances) < share, p=chances)
        pixels.append(lesson.pixels[lesson.rows[picked]])
        targets.append(lesson.targets[picked])
    return np.concatenate(pixels), np.concatenate(targets), rng


def _loss(
    scores: torch.Tensor, targets: torch.Tensor, has: torch.Tensor, compound: bool
) -> torch.Tensor:
    """Each symptom is judged alone, so compound classes share examples; plain ones also vie."""
    loss = functional.binary_cross_entropy_with_logits(scores, 0.02 + 0.96 * targets @ has)
    if compound:
        return loss
    return loss + functional.cross_entropy(scores @ has.T, targets, label_smoothing=0.1)


def _one_cycle(done: float) -> float:
    phase = 1 - done / _WARM_UP if done < _WARM_UP else (done - _WARM_UP) / (1 - _WARM_UP)
    return float(1 + np.cos(np.pi * phase)) / 2
