"""The study's statistics, as pure functions."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import eigvalsh
from scipy.stats import t as student

RIDGE = 0.01

_DRAWS_FOR_A_SIGN_TEST = 6  # the fewest in which a clean sweep has a chance below 5%

Bounds = tuple[float, float]


class Estimate(NamedTuple):
    """A mean over draws, and its 95% interval."""

    mean: float
    low: float
    high: float


class Difference(NamedTuple):
    """One head's score less another's, on the same draws."""

    estimate: Estimate
    won: int
    tied: int
    lost: int

    @property
    def outcome(self) -> Literal["wins", "loses", "unclear"]:
        # On few test photos, a few draws can differ by the very same amount through chance alone.
        no_spread = np.isclose(self.estimate.low, self.estimate.high)
        if no_spread and self.won + self.lost < _DRAWS_FOR_A_SIGN_TEST:
            return "unclear"
        if self.estimate.low > 0:
            return "wins"
        return "loses" if self.estimate.high < 0 else "unclear"


def estimate(values: np.ndarray, bounds: Bounds = (0, 1)) -> Estimate:
    """Student's interval, cut to what the measure can be. Draws with NaN are left out."""
    known = values[np.isfinite(values)]
    if len(known) < 2:
        return Estimate(float(known[0]) if len(known) else np.nan, np.nan, np.nan)
    mean = float(known.mean())
    margin = float(student.ppf(0.975, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known)))
    return Estimate(mean, max(mean - margin, bounds[0]), min(mean + margin, bounds[1]))


def paired_difference(ours: np.ndarray, theirs: np.ndarray) -> Difference:
    """For scores (draws,). Pairing cancels the luck of the draw, which both heads share."""
    gains = np.round(ours - theirs, 12)  # equal scores may have been summed in another order
    won, tied, lost = (int(np.sum(np.sign(gains) == sign)) for sign in (1, 0, -1))
    return Difference(estimate(gains, (-1, 1)), won, tied, lost)


def geometric_difference(classical: np.ndarray, quantum: np.ndarray, ridge: float = RIDGE) -> float:
    """g = √‖√Q (C + ridge I)⁻¹ √Q‖, for Gram matrices (N, N) that are each scaled to trace N.

    This is the measure of Huang et al. (2021), with a ridge because C may be singular. The norm
    is the largest λ for which Q v = λ (C + ridge I) v.
    """
    rows = len(classical)
    c, q = (np.asarray(gram, np.float64) for gram in (classical, quantum))
    c, q = (gram * rows / (np.trace(gram) or 1) for gram in (c, q))
    return float(np.sqrt(eigvalsh(q, c + ridge * np.eye(rows))[-1]))
