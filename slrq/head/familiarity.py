"""Telling photos that are out of distribution: of another kind, or of a class that is new."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The most confidence that a photo may have, by its excess. Stored models' answers depend on these.
_EXCESSES = (-0.2, 0.0, 5.0)
_CEILINGS = (1.0, 0.7, 0.3)
_LEAST_LEAD = 0.05  # over an even share, so that the label is still the likeliest class


@dataclass(frozen=True)
class Gaussians:
    """One or more Gaussians with a shared covariance.

    The covariance is kept as its leading axes; every other direction has variance 1 after scaling.
    """

    means: np.ndarray  # (Gaussians, values)
    scale: np.ndarray  # (values,)
    axes: np.ndarray  # (values, rank), each shortened by the share of distance that it explains

    def distance(self, x: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance from the nearest mean, per value, for x (..., values)."""
        centre, means, projected_means, lengths = self._scaled_means
        scaled = (x - centre) / self.scale
        projected = scaled @ self.axes
        own = (scaled**2).sum(axis=-1) - (projected**2).sum(axis=-1)
        shared = scaled @ means.T - projected @ projected_means.T
        squared = own + (lengths - 2 * shared).min(axis=-1)
        return np.sqrt(np.maximum(squared, 1e-12) / len(self.scale))

    @cached_property
    def _scaled_means(self) -> tuple[np.ndarray, ...]:
        centre = self.means.mean(axis=0)
        means = (self.means - centre) / self.scale
        projected = means @ self.axes
        return centre, means, projected, (means**2).sum(axis=1) - (projected**2).sum(axis=1)


@dataclass(frozen=True)
class Familiarity:
    """Whether a photo's stage statistics are like any training photo's."""

    gaussian: Gaussians
    limit: float

    def __call__(self, statistics: np.ndarray) -> np.ndarray:
        return self.gaussian.distance(statistics) <= self.limit


@dataclass(frozen=True)
class Novelty:
    """A photo that lies far from every known class may be of a new one, whatever its scores."""

    classes: Gaussians
    strangeness: np.ndarray  # (values,): towards field photos that no labelled one was like, or 0
    limits: np.ndarray  # (classes,): the log distance past which each label is in doubt
    spread: float  # of held-out photos' log distances

    def log_distance(self, embeddings: np.ndarray) -> np.ndarray:
        return np.log(self.classes.distance(embeddings)) + embeddings @ self.strangeness

    def excess(self, embeddings: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """By how many spreads each photo lies past its label's limit."""
        return (self.log_distance(embeddings) - self.limits[labels]) / self.spread

    def temper(self, probabilities: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """Even out a far photo's probabilities, (..., classes), which leaves their order."""
        excess = self.excess(embeddings, probabilities.argmax(axis=-1))
        ceiling = np.interp(excess, _EXCESSES, _CEILINGS)[..., None]
        even = 1 / len(self.limits)
        room = np.maximum(ceiling - even, _LEAST_LEAD)
        lead = probabilities.max(axis=-1, keepdims=True) - even
        evened = even + (probabilities - even) * room / np.maximum(lead, room)
        return np.where(lead > room, evened, probabilities)
