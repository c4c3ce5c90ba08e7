"""What the survey says of its own limits, and of how to get further."""

from collections import defaultdict

import numpy as np

from slrq.messages import count, join_names
from slrq_infer.survey.answers import Answers
from slrq_infer.survey.incidence import Evidence, Incidence
from slrq_infer.survey.photos import FieldPhotos, classes_of, has_symptoms

NO_AUDIT = (
    "These are counts of the model's labels, which pull every group towards the middle. For "
    "corrected figures with intervals, run `slrq suggest MODEL FOLDER --random --count 120 --out "
    "audit.csv --report audit.html`, label those photos, and add `--audit audit.csv`"
)

_ENOUGH_ANSWERS = 60
_ENOUGH_CASES = 3
_MANY_UNFAMILIAR = 0.05


def limits(
    field: FieldPhotos, answers: Answers, evidence: Evidence, incidence: Incidence
) -> list[str]:
    """Warnings, for a survey whose audit has answers."""
    return [
        *_too_small(field, evidence, incidence),
        *_unknown_symptoms(field),
        *_outside_the_audit(field, answers, evidence, incidence),
        *_unfamiliar(field, evidence),
    ]


def differing_models(field: FieldPhotos) -> list[str]:
    """Warnings, with or without an audit."""
    lacking = defaultdict(set)
    for photo, symptom in np.argwhere(~field.judged & field.readable[:, None]).tolist():
        lacking[field.photos[photo].model].add(field.symptoms[symptom])
    return [
        f"Model {model} does not know {join_names(sorted(symptoms))}. Its photos are left out of "
        "those counts, and only an audit speaks for them; it may call such a leaf healthy"
        for model, symptoms in lacking.items()
    ]


def how_to_halve(evidence: Evidence, incidence: Incidence) -> list[str]:
    """Doubt about the model's errors falls as 1 / answers. The rest falls only as photos become
    known, each of which also says something of its neighbours in the group."""
    groups = incidence.corrected
    photos = int(incidence.photos[groups].sum())
    answers = int((evidence.audited & evidence.correctable).sum())
    squares = incidence.photos[groups, None] ** 2
    variance = (incidence.cases[:, groups].var(axis=0) / squares).sum()
    if not (answers and variance):
        return []
    own = min((incidence.own_variance[groups] / squares).sum() / variance, 1)
    totals = np.arange(answers, photos + 1)
    unknown = (photos - totals) / (photos - answers)
    left = unknown * (own * (1 + unknown) / 2 + (1 - own) * answers / totals)
    more = int(np.argmax(left <= 1 / 4))
    rounded = min(int(float(f"{more:.2g}")), photos - answers)
    return [f"About {count(rounded, 'more random label')} would halve the groups' intervals"]


def _too_small(field: FieldPhotos, evidence: Evidence, incidence: Incidence) -> list[str]:
    answers = int(evidence.audited.sum())
    if answers == evidence.correctable.sum():
        return []
    if answers < _ENOUGH_ANSWERS:
        return [
            f"The audit is too small: {count(answers, 'answer')} say little of how the model "
            f"errs, and cannot test the correction. Label {_ENOUGH_ANSWERS} at least"
        ]
    cases = np.nansum(evidence.truth, axis=0)
    seen = incidence.counted_cases.sum(axis=0)
    rare = [name for k, name in enumerate(field.symptoms) if seen[k] and cases[k] < _ENOUGH_CASES]
    if not rare:
        return []
    return [
        f"The audit is too small to show how often the model misses {join_names(rare)}: it has "
        f"fewer than {_ENOUGH_CASES} such photos"
    ]


def _unknown_symptoms(field: FieldPhotos) -> list[str]:
    known = has_symptoms(classes_of(field.photos), field.symptoms).sum(axis=0)
    new = [name for name, is_known in zip(field.symptoms[:-1], known, strict=False) if not is_known]
    if not new:
        return []
    return [
        f"The audit names {join_names(new)}, which the model does not know, so those figures rest "
        "on the audited photos alone. If that is a slip of spelling, correct the audit"
    ]


def _outside_the_audit(
    field: FieldPhotos, answers: Answers, evidence: Evidence, incidence: Incidence
) -> list[str]:
    warnings = []
    later = evidence.counts & ~answers.drawn_from
    if later.any():
        warnings.append(
            f"The audit's population lacks {count(int(later.sum()), 'photo')}, which came later "
            "or from another folder. It speaks for them only where most of their group was there"
        )
    models = np.array([photo.model for photo in field.photos])
    for model in np.setdiff1d(models[evidence.counts], models[evidence.audited]):
        warnings.append(f"No audited photo is among the rows of model {model}")
    left = np.flatnonzero((incidence.photos > 0) & ~incidence.corrected).tolist()
    if left:
        warnings.append(
            f"Counted but not corrected: {join_names([field.group_name(k) for k in left])}. "
            "Draw an audit from their folders, and give it as a further --audit"
        )
    return warnings


def _unfamiliar(field: FieldPhotos, evidence: Evidence) -> list[str]:
    unfamiliar = field.unfamiliar & evidence.correctable
    if unfamiliar.sum() <= _MANY_UNFAMILIAR * evidence.correctable.sum():
        return []
    return [
        f"{count(int(unfamiliar.sum()), 'photo')} are unfamiliar to the model, and may be the "
        f"worst leaves. Only the {(unfamiliar & evidence.audited).sum()} audited ones among them "
        "speak for them, which widens their groups' intervals"
    ]
