"""From scores to probabilities and conformal sets."""

from dataclasses import dataclass

import numpy as np


def probabilities(scores: np.ndarray, temperature: float, class_prior: np.ndarray) -> np.ndarray:
    """softmax(scores / temperature + log prior), for the scores of a balanced fit."""
    logits = scores / temperature + np.log(class_prior)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, and weighted split-conformal prediction."""

    temperature: float
    class_prior: np.ndarray  # (classes,): the share of each class expected in the field
    true_class_probabilities: np.ndarray  # (held-out photos,), rising: the conformity scores
    weights: np.ndarray  # (held-out photos,), mean 1: what makes them stand for the prior

    @property
    def photos(self) -> int:
        """How many held-out photos calibrated the model; 0 if it is uncalibrated."""
        return len(self.true_class_probabilities)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores, self.temperature, self.class_prior)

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
