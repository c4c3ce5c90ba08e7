"""The classical control that stands beside every quantum score."""

import numpy as np
from sklearn.svm import SVC

from slrq import metrics
from slrq.provenance import HeldOutScores
from slrq_train.data.rows import Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.chain import KernelFit


def score_held_out(fit: KernelFit) -> HeldOutScores | None:
    """The control is an RBF SVM on the same latents, with the best of the same values of C."""
    y = fit.angles.held_out_labels
    if not len(y):
        return None
    settings = fit.search.trainer.settings

    def predict(split: Split, c: float) -> np.ndarray:
        some = split.train[balanced_subset(split.train.y, settings.max_rows)]
        svc = SVC(C=c, class_weight="balanced").fit(some.x, some.y)
        return np.asarray(svc.predict(split.held_out.x))

    controls = [
        metrics.scores(y, np.concatenate([predict(split, c) for split in fit.latents.splits]))
        for c in settings.c
    ]
    best = max(controls, key=lambda scores: scores.macro_f1)
    return HeldOutScores(len(y), metrics.scores(y, fit.held_out_scores.argmax(axis=1)), best)
