"""From scores to probabilities and conformal sets."""

from dataclasses import dataclass
from typing import Self

import numpy as np


def probabilities(scores: np.ndarray, temperature: float, class_prior: np.ndarray) -> np.ndarray:
    """softmax(scores / temperature + log prior), for the scores of a balanced fit."""
    logits = scores / temperature + np.log(class_prior)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, what else held-out photos showed, and split-conformal prediction."""

    temperature: float
    offsets: np.ndarray  # (classes,), in logits: undo the fit's lean towards well-stocked classes
    confusion: np.ndarray  # (classes, classes): shares out classes that cannot be told apart
    class_prior: np.ndarray  # (classes,): the share of each class expected in the field
    true_class_probabilities: np.ndarray  # (held-out photos,), rising: the conformity scores
    weights: np.ndarray  # (held-out photos,), mean 1: what makes them stand for the prior

    @classmethod
    def plain(cls, temperature: float, class_prior: np.ndarray) -> Self:
        """With no corrections, and no held-out photos."""
        classes = len(class_prior)
        nothing = np.empty(0)
        return cls(temperature, np.zeros(classes), np.eye(classes), class_prior, nothing, nothing)

    @property
    def photos(self) -> int:
        """How many held-out photos calibrated the model; 0 if it cannot be trusted at all."""
        return len(self.true_class_probabilities)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        shifted = scores + self.temperature * self.offsets
        return probabilities(shifted, self.temperature, self.class_prior) @ self.confusion

    def threshold(self, coverage: float) -> float:
        """The least probability of a class in a set that aims to hold the truth this often.

        For n equally weighted photos the textbook rank is ⌊(1 - coverage)(n + 1)⌋. This is one
        rank lower, because the same photos chose the temperature and the head's settings. With
        too few photos for the aim it is 0, and no class can be ruled out.
        """
        if not self.photos:
            return 0.0
        unseen = float(np.mean(self.weights**2))  # the expected weight of a new photo
        below = unseen + np.cumsum(self.weights)
        allowed = below <= (1 - coverage) * (self.photos + unseen) + 1e-9
        return float(self.true_class_probabilities[allowed].max(initial=0.0))
