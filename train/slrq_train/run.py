"""What every stage of one training run shares: its seed, its device and its checkpoint."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from slrq_train.checkpoint import Checkpoint


@dataclass(frozen=True)
class Stage:
    """A piece of work.

    `key` seeds its chance and names its checkpoint, so changing one changes the trained model.
    `label` is what users read, and may be reworded freely.
    """

    key: str
    label: str

    def part(self, key: str, label: str = "") -> Stage:
        return Stage(f"{self.key}, {key}", f"{label} of {self.label}" if label else self.label)


LABELLED = Stage("labelled", "the labelled photos")
UNLABELLED = Stage("unlabelled", "the unlabelled photos")
STUDENT = Stage("student", "the network")
TAUGHT = Stage("taught", "the folds to the field")
FINAL = Stage("final", "the final network")


def fold_stage(index: int, folds: int) -> Stage:
    return Stage(f"fold {index + 1} of {folds}", f"fold {index + 1}/{folds}")


@dataclass(frozen=True)
class Run:
    seed: int = 0
    device: str = "cpu"
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    def rng(self, stage: Stage, step: int = 0) -> np.random.Generator:
        """Chance depends on the seed, the stage and the step alone, so a run can be resumed."""
        return np.random.default_rng([self.seed, zlib.crc32(stage.key.encode()), step])

    def once(self, stage: Stage, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The stage's saved result, or else a computed one, which is saved."""
        saved = self.checkpoint.load(stage.key)
        if saved is not None:
            return np.asarray(saved)
        result = compute()
        self.checkpoint.save(stage.key, torch.from_numpy(result))
        return result
