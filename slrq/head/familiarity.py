"""Telling photos that are out of distribution: unlike any that the model was trained on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Familiarity:
    """A Mahalanobis distance from the training photos' stage statistics, and its limit.

    The covariance is kept as its leading axes; every other direction has variance 1 after scaling.
    """

    mean: np.ndarray  # (statistics,)
    scale: np.ndarray  # (statistics,)
    axes: np.ndarray  # (statistics, rank), each shortened by the share of distance that it explains
    limit: float

    def distance(self, statistics: np.ndarray) -> np.ndarray:
        scaled = (statistics - self.mean) / self.scale
        squared = (scaled**2).sum(axis=-1) - ((scaled @ self.axes) ** 2).sum(axis=-1)
        return np.sqrt(np.maximum(squared, 0) / len(self.mean))
