"""Choosing a kernel's width and the SVM's C on held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slrq import metrics
from slrq_train.data.rows import Dataset
from slrq_train.head.calibration import calibrated_log_losses
from slrq_train.head.svm import Gram, SvmTrainer


class Candidate(NamedTuple):
    """A kernel, and the angles that it is to be tried on."""

    angles: Dataset
    gram: Gram


class Hyperparameters(NamedTuple):
    candidate: int
    c: float


@dataclass(frozen=True)
class Search:
    trainer: SvmTrainer
    class_prior: np.ndarray

    def grid_search(self, candidates: Sequence[Candidate]) -> Hyperparameters:
        """The candidate and C that do best on held-out photos; with none, the middle ones."""
        cs = self.trainer.settings.c
        y = candidates[0].angles.held_out_labels
        if not len(y) or len(candidates) == len(cs) == 1:
            return Hyperparameters(len(candidates) // 2, cs[len(cs) // 2])
        costs = {}
        for index, (angles, gram) in enumerate(candidates):
            scores = self.held_out_scores(angles, [gram] * len(angles.splits), cs)
            for c, own in zip(cs, scores, strict=True):
                costs[Hyperparameters(index, c)] = self._cost(own, y)
        return min(costs, key=costs.__getitem__)

    def improves_held_out(
        self, angles: Dataset, c: float, before: Sequence[Gram], after: Sequence[Gram]
    ) -> bool:
        """Whether the log loss falls by more than its standard error, with no more photos wrong."""
        y = angles.held_out_labels
        (old,) = self.held_out_scores(angles, before, [c])
        (new,) = self.held_out_scores(angles, after, [c])
        gains = self._log_losses(old, y) - self._log_losses(new, y)
        as_accurate = np.sum(new.argmax(axis=1) == y) >= np.sum(old.argmax(axis=1) == y)
        return bool(as_accurate and gains.mean() > gains.std() / np.sqrt(len(y)))

    def held_out_scores(
        self, angles: Dataset, grams: Sequence[Gram], cs: Sequence[float]
    ) -> np.ndarray:
        """(values of C, held-out photos, classes), with a kernel for each split."""
        by_split = [
            self.trainer.trial_scores(split, cs, gram)
            for split, gram in zip(angles.splits, grams, strict=True)
        ]
        return np.concatenate(by_split, axis=1)

    def _cost(self, scores: np.ndarray, y: np.ndarray) -> float:
        if self.trainer.settings.choose_by == "macro_f1":
            return -metrics.scores(y, scores.argmax(axis=1)).macro_f1
        return float(self._log_losses(scores, y).mean())

    def _log_losses(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        return calibrated_log_losses(scores, y, self.class_prior)
