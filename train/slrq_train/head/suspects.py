"""Labels that look wrong."""

import numpy as np

from slrq.head.calibration import probabilities
from slrq.messages import count, join_names, log
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.head.chain import KernelFit
from slrq_train.head.prior import uniform_prior

_ODDS = 20


def report_suspects(labelled: LabelledPhotos, fit: KernelFit, temperature: float) -> None:
    """Name the photos to which a model that never saw them gives another class by long odds."""
    classes = labelled.classes
    paths = labelled.photos.paths
    photos = fit.angles.held_out_photos
    y = fit.angles.held_out_labels
    found = probabilities(fit.held_out_scores, temperature, uniform_prior(len(classes)))
    odds = found.max(axis=1) / (found[np.arange(len(y)), y] + 1e-12)
    suspects = [
        f"{paths[photos[k]]} ({classes[y[k]]}, looks like {classes[found[k].argmax()]})"
        for k in np.argsort(-odds)
        if odds[k] > _ODDS and found[k].max() > 0.5
    ]
    if suspects:
        labels = count(len(suspects), "label")
        log.warning("Check %s that may be wrong: %s", labels, join_names(suspects))
