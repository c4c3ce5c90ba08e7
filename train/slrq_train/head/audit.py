"""Which held-out photos calibrate a model. An audit stands for the field, so it comes first."""

import numpy as np

from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import Rows
from slrq_train.head.chain import KernelFit

_LEAST_PHOTOS = 30  # with fewer, a 90% set could hardly rule any class out


def audit_calibrates(labelled: LabelledPhotos, held_out: np.ndarray) -> bool:
    """Whether enough of these photos are audited, of more than one class, to calibrate alone."""
    labels = labelled.labels[held_out[labelled.audited[held_out]]]
    return len(labels) >= _LEAST_PHOTOS and len(set(labels)) > 1


def held_out_scores(fit: KernelFit) -> Rows:
    return Rows(fit.held_out_scores, fit.angles.held_out_labels, fit.angles.held_out_photos)


def calibrating_scores(labelled: LabelledPhotos, fit: KernelFit) -> Rows:
    """The held-out scores of the audit; or if it is too small, of every photo."""
    scores = held_out_scores(fit)
    if audit_calibrates(labelled, scores.photo):
        return scores[labelled.audited[scores.photo]]
    return scores
