"""Choosing a kernel's width and the SVM's C on held-out photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq import metrics
from slrq_train.data.rows import Dataset, PerFit
from slrq_train.head.calibration import calibrated_log_losses
from slrq_train.head.svm import Gram, SvmTrainer

_VALUES_TO_TUNE = 1000**2  # in the Gram matrices of all the splits together


class Candidate(NamedTuple):
    """A kernel, and the angles that it is to be tried on."""

    angles: Dataset
    gram: Gram


@dataclass(frozen=True)
class Search:
    trainer: SvmTrainer
    class_prior: np.ndarray

    def best_candidate(self, candidates: Sequence[Candidate]) -> int:
        """The one that does best on held-out photos at any C; with none, the middle one."""
        if len(candidates) == 1 or not candidates[0].angles.splits:
            return len(candidates) // 2
        costs = [self._costs(angles, [gram] * len(angles.splits)) for angles, gram in candidates]
        return int(np.argmin(np.min(costs, axis=1)))

    def best_c(self, angles: Dataset, gram: Gram, thetas: PerFit[np.ndarray]) -> float:
        """The C that does best on held-out photos, each at its own fit's θ; or the middle one."""
        cs = self.trainer.settings.c
        if len(cs) == 1 or not angles.splits:
            return cs[len(cs) // 2]
        return cs[np.argmin(self._costs(angles, _by_split(angles, gram, thetas)))]

    def improves_held_out(self, angles: Dataset, gram: Gram, thetas: PerFit[np.ndarray]) -> bool:
        """Whether, against θ = 0, the log loss falls by more than its standard error, with no more
        photos wrong."""
        y = angles.held_out_labels
        zeros = angles.fit_each(lambda _: np.zeros_like(thetas.final))
        c = self.best_c(angles, gram, zeros)
        (old,) = self.held_out_scores(angles, _by_split(angles, gram, zeros), [c])
        (new,) = self.held_out_scores(angles, _by_split(angles, gram, thetas), [c])
        gains = self._log_losses(old, y) - self._log_losses(new, y)
        as_accurate = np.sum(new.argmax(axis=1) == y) >= np.sum(old.argmax(axis=1) == y)
        return bool(as_accurate and gains.mean() > gains.std() / np.sqrt(len(y)))

    def held_out_scores(
        self, angles: Dataset, grams: Sequence[Gram], cs: Sequence[float]
    ) -> np.ndarray:
        """(values of C, held-out photos, classes), with a kernel for each split."""
        rows = math.isqrt(_VALUES_TO_TUNE // len(angles.splits))
        by_split = [
            self.trainer.trial_scores(split, cs, gram, rows)
            for split, gram in zip(angles.splits, grams, strict=True)
        ]
        return np.concatenate(by_split, axis=1)

    def _costs(self, angles: Dataset, grams: Sequence[Gram]) -> list[float]:
        """One for each C."""
        scores = self.held_out_scores(angles, grams, self.trainer.settings.c)
        return [self._cost(own, angles.held_out_labels) for own in scores]

    def _cost(self, scores: np.ndarray, y: np.ndarray) -> float:
        if self.trainer.settings.choose_by == "macro_f1":
            return -metrics.scores(y, scores.argmax(axis=1)).macro_f1
        return float(self._log_losses(scores, y).mean())

    def _log_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return calibrated_log_losses(scores, y, self.class_prior)


def _by_split(angles: Dataset, gram: Gram, thetas: PerFit[np.ndarray]) -> list[Gram]:
    """A validation set is held out from the final fit."""
    own = [*thetas.folds, thetas.final] if angles.validation else thetas.folds
    return [partial(gram, theta=theta) for theta in own]
