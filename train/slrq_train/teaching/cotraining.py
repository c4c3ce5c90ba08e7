"""Co-training: teachers label the field together, and each then learns from the joint answer.

A teacher here is a ridge regression on one network's features. Its score for an unlabelled photo
comes from the fit that leaves that photo out, so no pseudo-label can vouch for itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from slrq_train.data.rows import Rows
from slrq_train.head.calibration import prior_weights
from slrq_train.head.slr import damped_spread, principal_axes

_COMPONENTS = 384
_RIDGE = 0.1
_TEMPERATURE = 0.45  # in spreads of a teacher's scores
_SHARES = (0.5, 0.75, 1, 1, 1, 1)  # of each class's pseudo-labels, the surest first, in each round
_SHARPEN = 2
_BALANCE = 0.6  # between 0, where every photo counts alike, and 1, where every class does
_SYMPTOM_WEIGHT = 0.25
_WEIGHT_DEVIATION = 0.3  # of the prior of a teacher's log weight


class Features(NamedTuple):
    """What one network makes of the photos."""

    labelled: Rows  # a photo's first row is the photo as it is
    field: np.ndarray  # (unlabelled photos, values)

    @classmethod
    def reduced(cls, labelled: Rows, field: np.ndarray) -> Self:
        """The leading principal components of standardised values, and a constant."""
        x = np.concatenate([labelled.x, field])
        _, axes = principal_axes(x, _COMPONENTS)
        components = np.column_stack([x @ axes, np.ones(len(x))]).astype(np.float64)
        own, others = np.vsplit(components, [len(labelled)])
        return cls(Rows(own, labelled.y, labelled.photo), others)

    def plain(self, photos: np.ndarray) -> Rows:
        numbers, first_rows = np.unique(self.labelled.photo, return_index=True)
        return self.labelled[first_rows[np.isin(numbers, photos)]]

    def without(self, photos: np.ndarray) -> Features:
        return Features(self.labelled.without(photos), self.field)


def standardise(x: np.ndarray) -> np.ndarray:
    """Every value counts about alike, and a row's mean square length is 1."""
    scaled = (x - x.mean(axis=0)) / damped_spread(x)
    return scaled / (np.sqrt((scaled**2).sum(axis=1).mean()) + 1e-12)


@dataclass(frozen=True)
class CoTraining:
    class_symptoms: np.ndarray  # (classes, symptoms)
    class_prior: np.ndarray

    def label(
        self, teachers: Sequence[Features], weights: np.ndarray, usable: np.ndarray
    ) -> np.ndarray:
        """Sharpened probabilities, (unlabelled photos, classes); all 0 unless `usable`."""
        targets = np.zeros((len(usable), len(self.class_prior)))
        for share in _SHARES:
            found = self._answer(teachers, weights, targets)
            targets = _sharpen(found) * _surest(found, usable, share)[:, None]
        return targets

    def held_out_logits(self, teacher: Features, held_out: np.ndarray) -> np.ndarray:
        """For labelled photos that the teacher's network has not seen, from the labels alone."""
        photos = np.concatenate([teacher.plain(held_out).x, teacher.field])
        alone = Features(teacher.labelled.without(held_out), photos)
        logits = self._logits(alone, np.zeros((len(photos), len(self.class_prior))))
        return logits[: -len(teacher.field)]

    def weigh(self, logits: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The teachers' weights that fit held-out logits (teachers, photos, classes) best."""
        counts = prior_weights(y, self.class_prior)

        def cost(log_weights: np.ndarray) -> float:
            joint = np.tensordot(np.exp(log_weights) / len(logits), logits, 1)
            of_truth = log_softmax(joint + np.log(self.class_prior), axis=1)[np.arange(len(y)), y]
            return float(
                np.var(log_weights) * len(logits) / _WEIGHT_DEVIATION**2 / 2 - counts @ of_truth
            )

        return softmax(minimize(cost, np.zeros(len(logits)), bounds=[(-4, 4)] * len(logits)).x)

    def _answer(
        self, teachers: Sequence[Features], weights: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        logits = np.tensordot(weights, [self._logits(each, targets) for each in teachers], 1)
        return softmax(logits + np.log(self.class_prior), axis=1)

    def _logits(self, teacher: Features, targets: np.ndarray) -> np.ndarray:
        """`targets` are the pseudo-labels, with a row of zeros for a photo that has none."""
        rows = teacher.labelled
        photos = len(np.unique(rows.photo))
        x = np.concatenate([rows.x, teacher.field])
        y = np.concatenate([np.eye(targets.shape[1])[rows.y], targets])
        weights = np.concatenate([np.full(len(rows), photos / len(rows)), targets.sum(axis=1)])
        mass = weights @ y
        weights *= y @ (mass.mean() / mass) ** _BALANCE

        y = y @ self._kinship()
        penalty = _RIDGE * np.sqrt(weights.sum() / photos) * np.eye(x.shape[1])
        solved = np.linalg.solve((x.T * weights) @ x + penalty, teacher.field.T).T
        fitted = solved @ ((x.T * weights) @ y)
        leverage = (weights[len(rows) :] * (solved * teacher.field).sum(axis=1))[:, None]
        left_out = (fitted - leverage * y[len(rows) :]) / (1 - leverage)
        left_out -= left_out.mean(axis=1, keepdims=True)
        return left_out / (_TEMPERATURE * left_out.std() + 1e-12)

    def _kinship(self) -> np.ndarray:
        """A photo also speaks a little for the compound classes that share its symptoms."""
        has = self.class_symptoms.astype(float)
        is_compound = (has.sum(axis=1) > 1).any()
        return np.eye(len(has)) + is_compound * _SYMPTOM_WEIGHT * (has - has.mean(axis=0)) @ has.T


def _sharpen(probabilities: np.ndarray) -> np.ndarray:
    return softmax(_SHARPEN * np.log(probabilities + 1e-12), axis=1)


def _surest(probabilities: np.ndarray, usable: np.ndarray, share: float) -> np.ndarray:
    labels = probabilities.argmax(axis=1)
    kept = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        own = np.flatnonzero((labels == label) & usable)
        kept[own[np.argsort(-probabilities[own, label])[: int(share * len(own))]]] = True
    return kept
