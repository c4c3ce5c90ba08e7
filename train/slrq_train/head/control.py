"""The classical control that stands beside every quantum score.

It is an RBF kernel on the same angles, under the same SVM, and tuned by the same search.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel

from slrq import metrics
from slrq.provenance import HeldOutScores
from slrq_train.data.rows import Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.chain import KernelFit
from slrq_train.head.search import Candidate
from slrq_train.head.svm import Gram
from slrq_train.recipe import AngleSettings

_ROWS_FOR_A_MEDIAN = 300


@dataclass(frozen=True)
class RbfControl:
    fit: KernelFit
    gram: Gram
    c: float

    def scores(self, train: Rows, angles: np.ndarray) -> np.ndarray:
        """(photos, classes), by an SVM that is fitted on `train`."""
        svm = self.fit.search.trainer.fit(train, self.c, self.gram)
        return svm.scores(self.gram(angles, svm.support))


def tune_control(fit: KernelFit, settings: AngleSettings) -> RbfControl:
    """Its widths give the kernel the median values that the quantum kernel's intervals do."""
    rows = fit.angles.final
    some = rows.x[balanced_subset(rows.y, _ROWS_FOR_A_MEDIAN)]
    typical = np.median(pdist(some, "sqeuclidean")) + 1e-30
    grams = [partial(rbf_kernel, gamma=-np.log(median) / typical) for median in settings.medians]
    best, c = fit.search.grid_search([Candidate(fit.angles, gram) for gram in grams])
    return RbfControl(fit, grams[best], c)


def score_held_out(fit: KernelFit, settings: AngleSettings) -> HeldOutScores | None:
    y = fit.angles.held_out_labels
    if not len(y):
        return None
    control = tune_control(fit, settings)
    scores = [control.scores(split.train, split.held_out.x) for split in fit.angles.splits]
    return HeldOutScores(
        photos=len(y),
        quantum=metrics.scores(y, fit.held_out_scores.argmax(axis=1)),
        rbf_control=metrics.scores(y, np.concatenate(scores).argmax(axis=1)),
    )
