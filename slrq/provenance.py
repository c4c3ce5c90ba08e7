"""What a model remembers of its training. It is shown to users, and no diagnosis depends on it."""

from dataclasses import dataclass
from typing import Any

from slrq.metrics import Scores


@dataclass(frozen=True)
class HeldOutScores:
    """On photos that neither the backbone nor the head had seen, under a uniform class prior."""

    photos: int
    quantum: Scores
    rbf_control: Scores


@dataclass(frozen=True)
class AlignmentReport:
    before: float  # kernel-target alignment at θ = 0
    after: float
    kept: bool
    note: str


@dataclass(frozen=True)
class Training:
    recipe_name: str
    recipe: dict[str, Any]  # every setting, in the words of the release that trained it
    seed: int
    photos: dict[str, int]  # by class
    unlabelled_photos: int
    fingerprint: str  # of the labelled photos
    libraries: dict[str, str]
    c: float
    held_out: HeldOutScores | None
    alignment: AlignmentReport
    kernel_health: str
