"""What held-out photos give reason to doubt: the whole model, or single labels."""

from dataclasses import replace

import numpy as np

from slrq.head.calibration import Calibration
from slrq.messages import count, join_names, log
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.head.chain import KernelFit
from slrq_train.head.prior import uniform_prior

_ODDS = 20


def report_chance(fit: KernelFit, calibration: Calibration) -> None:
    if len(fit.held_out_scores) and not calibration.photos:
        log.warning(
            "On held-out photos this model is no better than chance, so it marks every photo for "
            "review. Check the labels, or give more photos a class"
        )


def report_suspects(labelled: LabelledPhotos, fit: KernelFit, calibration: Calibration) -> None:
    """Name the photos to which a model that never saw them gives another class by long odds."""
    classes = labelled.classes
    paths = labelled.photos.paths
    photos = fit.angles.held_out_photos
    y = fit.angles.held_out_labels
    found = replace(calibration, class_prior=uniform_prior(len(classes)))(fit.held_out_scores)
    odds = found.max(axis=1) / (found[np.arange(len(y)), y] + 1e-12)
    suspects = [
        f"{paths[photos[k]]} ({classes[y[k]]}, looks like {classes[found[k].argmax()]})"
        for k in np.argsort(-odds)
        if odds[k] > _ODDS and found[k].max() > 0.5
    ]
    if suspects:
        labels = count(len(suspects), "label")
        log.warning("Check %s that may be wrong: %s", labels, join_names(suspects))
