"""Labels that look wrong."""

import numpy as np

from slrq.head.calibration import probabilities
from slrq.messages import count, join_names, log
from slrq_train.data.sample import Sample

_ODDS = 20


def report_suspects(
    sample: Sample, held: np.ndarray, scores: np.ndarray, temperature: float
) -> None:
    """Name the photos to which a model that never saw them gives another class by long odds."""
    chances = probabilities(scores, temperature, np.ones(len(sample.classes)))
    odds = chances.max(axis=1) / (chances[np.arange(len(held)), sample.labels[held]] + 1e-12)
    suspects = [
        f"{sample.paths[held[k]]} ({sample.classes[sample.labels[held[k]]]}, "
        f"looks like {sample.classes[chances[k].argmax()]})"
        for k in np.argsort(-odds)
        if odds[k] > _ODDS and chances[k].max() > 0.5
    ]
    if suspects:
        log.warning(
            "Check %s that may be wrong: %s", count(len(suspects), "label"), join_names(suspects)
        )
