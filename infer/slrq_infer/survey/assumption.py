"""Testing that a symptom looks alike everywhere, which the correction assumes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from slrq_infer.survey.incidence import Evidence, Incidence
from slrq_infer.survey.photos import FieldPhotos

_FALSE_ALARMS = 0.05  # of surveys in which the assumption holds
_SIMULATIONS = 4000
_MOST_ANSWERS = 1500
_LEAST_VARIANCE = 0.5  # so that one surprising photo in a small group proves nothing


class Contradiction(NamedTuple):
    factor: str
    symptom: str


def find_contradiction(
    field: FieldPhotos, evidence: Evidence, incidence: Incidence, factors: Mapping[str, np.ndarray]
) -> Contradiction | None:
    """Whether the audit finds more of a symptom than was expected at some levels of a factor,
    and less at others. A factor has a level for each group."""
    rows = np.flatnonzero(evidence.audited & ~np.isnan(incidence.chances[:, 0]))
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)[:_MOST_ANSWERS]
    if not len(rows):
        return None
    uniform = rng.random((_SIMULATIONS, len(rows)), np.float32)
    p_values = {}
    for k, symptom in enumerate(field.symptoms):
        chances = incidence.chances[rows, k]
        outcomes = np.vstack([evidence.truth[rows, k], uniform < chances])
        surprises = (outcomes - chances).astype(np.float32)
        for factor, levels in factors.items():
            own = levels[field.group[rows]]
            members = (own[:, None] == np.unique(own)).astype(np.float32)
            variances = chances * (1 - chances) @ members + _LEAST_VARIANCE
            observed, *simulated = ((surprises @ members) ** 2 / variances).sum(axis=1).tolist()
            p_values[Contradiction(factor, symptom)] = np.mean(np.array(simulated) >= observed)
    worst = min(p_values, key=p_values.__getitem__)
    return worst if p_values[worst] * len(p_values) < _FALSE_ALARMS else None
