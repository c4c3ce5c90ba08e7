"""Scoring a model on labelled photos: `trial` diagnoses them, `figures` counts, `text` prints.

`comparison` and `comparison_text` do the same for two models at once.
"""

from collections.abc import Sequence
from typing import Any

from slrq.labels.unseen import unseen_photos
from slrq.messages import log
from slrq.model import Model
from slrq.photos.walk import PathName
from slrq.results.options import DiagnosisOptions
from slrq_infer.evaluation.figures import figures
from slrq_infer.evaluation.trial import run_trial


def evaluate(
    model: Model,
    data: Sequence[PathName],
    tables: Sequence[PathName] = (),
    options: DiagnosisOptions = DiagnosisOptions(),
) -> dict[str, Any]:
    """Every figure that `slrq evaluate --json` prints. Intervals are 95% ones."""
    if model.trained_on is None:
        log.warning(
            "Cannot check whether these photos were trained on: a model of format 1 does not "
            "record its photos. If any were, the scores are too high"
        )
    photos = unseen_photos(data, tables, model.classes, model.trained_on or frozenset())
    return figures(run_trial(model, photos, options))
