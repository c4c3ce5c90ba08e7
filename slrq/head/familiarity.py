"""Telling photos unlike any that the model was trained on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Familiarity:
    """A Mahalanobis distance from the training photos' signatures, and its limit.

    The covariance is kept as its leading axes; every other direction has variance 1 after scaling.
    """

    mean: np.ndarray  # (signature,)
    scale: np.ndarray  # (signature,)
    axes: np.ndarray  # (signature, rank), each shortened by the share of distance that it explains
    limit: float

    def distance(self, signatures: np.ndarray) -> np.ndarray:
        scaled = (signatures - self.mean) / self.scale
        squared = (scaled**2).sum(axis=-1) - ((scaled @ self.axes) ** 2).sum(axis=-1)
        return np.sqrt(np.maximum(squared, 0) / len(self.mean))
