"""The classical control that stands beside every quantum score.

It is an RBF kernel on the same angles, under the same SVM, and tuned by the same search. Where
the circuit has trainable bandwidths, so has the control, and they are aligned in the same way.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist

from slrq import metrics
from slrq.provenance import HeldOutScores
from slrq.quantum.arrays import Array, constant, namespace
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.chain import KernelFit
from slrq_train.head.search import Candidate
from slrq_train.head.svm import Gram
from slrq_train.head.theta import BANDWIDTH_DEVIATION
from slrq_train.recipe import AngleSettings

_ROWS_FOR_A_MEDIAN = 300


@dataclass(frozen=True)
class RbfControl:
    fit: KernelFit
    features: Dataset  # what it was tuned on
    gram: Gram
    c: float
    bandwidths: PerFit[np.ndarray]  # the logarithm of each feature's stretch

    def scores(self, train: Rows, x: np.ndarray) -> np.ndarray:
        """(photos, classes), by an SVM that is fitted on `train`, at the final bandwidths."""
        return self._scores(train, x, self.bandwidths.final)

    def held_out_scores(self) -> np.ndarray:
        """(held-out photos, classes), in the order of the splits."""
        features = self.features
        scores = [
            self._scores(fold.train, fold.held_out.x, bandwidths)
            for fold, bandwidths in zip(features.folds, self.bandwidths.folds, strict=True)
        ]
        if features.validation:
            scores.append(self.scores(features.final, features.validation.x))
        return np.concatenate(scores)

    def _scores(self, train: Rows, x: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
        gram = partial(self.gram, theta=bandwidths)
        svm = self.fit.search.trainer.fit(train, self.c, gram)
        return svm.scores(gram(x, svm.support))


def rbf_kernel(
    x: np.ndarray, y: np.ndarray | None = None, theta: Array = None, *, gamma: float
) -> Array:
    """exp(-gamma Σ_i exp(2 θ_i) (x_i - y_i)²). A tensor, with gradients, if θ is one."""
    theta = np.zeros(x.shape[1]) if theta is None else theta
    xp = namespace(theta)
    stretch = gamma**0.5 * xp.exp(theta)
    mean = x.mean(axis=0)  # small distances survive the expansion of the square
    a = stretch * constant(x - mean, theta)
    b = a if y is None else stretch * constant(y - mean, theta)
    return xp.exp(2 * a @ b.T - xp.sum(a * a, axis=1)[:, None] - xp.sum(b * b, axis=1))


def tune_control(
    fit: KernelFit, settings: AngleSettings, features: Dataset | None = None
) -> RbfControl:
    """Its widths give the kernel the median values that the quantum kernel's intervals do.

    `features` describe the same photos as the fit's angles, which are the default.
    """
    features = features or fit.angles
    some = features.final.x[balanced_subset(features.final.y, _ROWS_FOR_A_MEDIAN)]
    typical = np.median(pdist(some, "sqeuclidean")) + 1e-30
    grams = [partial(rbf_kernel, gamma=-np.log(median) / typical) for median in settings.medians]
    gram = grams[fit.search.best_candidate([Candidate(features, gram) for gram in grams])]

    circuit = fit.quantum_svm.circuit
    deviations = np.full(some.shape[1], BANDWIDTH_DEVIATION)
    trainer = replace(fit.alignment.trainer, exact=gram, measured=gram, deviations=deviations)
    if circuit.bandwidth:
        bandwidths = trainer.fit(features, fit.search).thetas
    else:
        bandwidths = trainer.untrained(features, "the circuit has no bandwidths").thetas
    c = fit.search.best_c(features, gram, bandwidths)
    return RbfControl(fit, features, gram, c, bandwidths)


def score_held_out(fit: KernelFit, settings: AngleSettings) -> HeldOutScores | None:
    y = fit.angles.held_out_labels
    if not len(y):
        return None
    control_scores = tune_control(fit, settings).held_out_scores()
    return HeldOutScores(
        photos=len(y),
        quantum=metrics.scores(y, fit.held_out_scores.argmax(axis=1)),
        rbf_control=metrics.scores(y, control_scores.argmax(axis=1)),
    )
