"""What a model says of one photo."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Status = Literal["ok", "unreadable", "too_large"]
Review = Literal["", "uncertain", "unfamiliar"]


@dataclass(frozen=True)
class Diagnosis:
    """The columns of a results row. Unless `status` is `ok`, `note` gives the cause."""

    path: str  # empty for a picture that was passed in memory
    status: Status
    label: str = ""
    confidence: float | None = None  # None for an unfamiliar photo
    candidates: tuple[str, ...] = ()
    review: Review = ""
    note: str = ""
    model: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    symptoms: dict[str, float] = field(default_factory=dict)  # for compound labels only
    embedding: np.ndarray | None = field(default=None, compare=False, repr=False)
    evidence: np.ndarray | None = field(default=None, compare=False, repr=False)
