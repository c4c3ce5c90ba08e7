"""What a model remembers of its training. It is shown to users, and no diagnosis depends on it."""

from dataclasses import dataclass
from typing import Any, Literal

from slrq.metrics import Scores

# Held-out photos of this fit, those of an audit alone, or what an earlier model had found.
CalibratedBy = Literal["held_out", "audit", "earlier"]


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
    weights: dict[str, str]  # each pretrained network's revision and hash; empty for format 1
    c: float
    held_out: HeldOutScores | None
    alignment: AlignmentReport
    kernel_health: str
    made_from: str | None  # the fingerprint of the model whose network it kept
    calibrated_by: CalibratedBy
    mix_audit_photos: int  # how many audited photos set the class prior
