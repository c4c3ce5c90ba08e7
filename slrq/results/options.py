"""What a user may ask of a diagnosis. The commands' help shows these, so this imports little."""

from dataclasses import dataclass

from slrq.errors import SlrqError

COVERAGE = 0.9
REVIEW_BELOW = 0.7


@dataclass(frozen=True)
class DiagnosisOptions:
    """Two thresholds, and the optional columns. `Model.diagnose` describes each."""

    coverage: float = COVERAGE
    review_below: float = REVIEW_BELOW
    embedding: bool = False
    evidence: bool = False
    exif: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.coverage < 1 and 0 <= self.review_below <= 1):
            raise SlrqError("coverage must lie between 0 and 1, and review_below from 0 to 1")
