"""From results and an audit to each plot's incidence. `survey` is the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slrq.labels.answers import NOT_A_LEAF
from slrq.photos.walk import PathName
from slrq_infer.survey import advice
from slrq_infer.survey.answers import read_answers
from slrq_infer.survey.assumption import find_contradiction
from slrq_infer.survey.dates import Calendar
from slrq_infer.survey.design import Design, read_design
from slrq_infer.survey.grouping import Grouping
from slrq_infer.survey.incidence import Evidence, Incidence, estimate_incidence
from slrq_infer.survey.light import unequal_light
from slrq_infer.survey.photos import FieldPhotos, read_photos
from slrq_infer.survey.trial import Trial, analyse_trial

_TREATMENT = "treatment"
_WHOLE_FIELD = ""
_MOST_DIVISIONS = 16


@dataclass(frozen=True)
class Survey:
    """All that `slrq survey` finds.

    Attributes
    ----------
    field : FieldPhotos
        The photos, with their `groups` and `symptoms`.
    audit_labels : list of str
        Each photo's answer in an audit, if it has one.
    incidence : Incidence
        Its `counted` and `figures` pool any of the groups.
    calendar : Calendar
        The dates among the groups' names.
    trial : Trial or None
        The comparisons of treatments, if there was a design.
    remarks, warnings : list of str
        What the figures rest on, and reasons to doubt them.
    """

    field: FieldPhotos
    audit_labels: list[str]
    incidence: Incidence
    calendar: Calendar
    trial: Trial | None
    remarks: list[str]
    warnings: list[str]


def survey(
    results: Sequence[PathName],
    by: str = "",
    audits: Sequence[PathName] = (),
    design: PathName | None = None,
) -> Survey:
    """Estimate each group's incidence of each symptom, as `slrq survey` does.

    Parameters
    ----------
    results : sequence of path-like
        Results of `slrq diagnose`.
    by : str, optional
        Names the folders just above each photo, as in "{date}/{plot}". A name that is a tag takes
        the tag's value, and no folder. By default all the photos are one group.
    audits : sequence of path-like, optional
        Labelled tables of `slrq suggest --random`. Without one, labels are only counted.
    design : path-like, optional
        A table of each plot's treatment and block.

    Raises
    ------
    SlrqError
        If a file cannot be used, or an audit cannot correct these results.
    """
    warnings: list[str] = []
    grouping = Grouping.parse(by)
    photos = read_photos(list(map(Path, results)), grouping, warnings)
    answers = read_answers(list(map(Path, audits)), photos, warnings)
    audited_classes = sorted(set(answers.labels) - {"", NOT_A_LEAF})
    field = FieldPhotos.of(photos, grouping.names, audited_classes)
    warnings += advice.differing_models(field)
    calendar = Calendar.of(field.names, field.groups)
    plots = read_design(Path(design), field.names, field.groups, warnings) if design else None

    evidence = Evidence.of(field, answers)
    incidence = _estimate_and_test(field, evidence, plots, warnings)
    trial = analyse_trial(field, incidence, plots, calendar, warnings) if plots else None

    if evidence.audited.any():
        warnings += advice.limits(field, answers, evidence, incidence)
        remarks = [*answers.remarks, *advice.how_to_halve(evidence, incidence)]
    else:
        remarks = [*answers.remarks, advice.NO_AUDIT]
    return Survey(field, answers.labels, incidence, calendar, trial, remarks, warnings)


def _estimate_and_test(
    field: FieldPhotos, evidence: Evidence, design: Design | None, warnings: list[str]
) -> Incidence:
    """All groups share the model's errors, unless the photos or the audit speak against that."""
    factors = _factors(field, design)
    unequal = unequal_light(field, factors[_TREATMENT]) if design else None
    if design and unequal:
        dark, light = (design.treatments[number] for number in unequal)
        warnings.append(
            f"The light differs by treatment: the photos of {dark} are darker than those of "
            f"{light}, so the model may err differently on them. Each treatment is corrected by "
            "its own audited photos alone"
        )
        return estimate_incidence(field, evidence, factors[_TREATMENT] + 1)

    incidence = estimate_incidence(field, evidence, factors[_WHOLE_FIELD])
    contradiction = find_contradiction(field, evidence, incidence, factors)
    if not contradiction:
        return incidence
    factor, symptom = contradiction
    lead = f"The audit contradicts the assumption that {symptom} looks alike in every "
    levels = np.unique(factors[factor], return_inverse=True)[1]
    if not 0 < levels.max() < _MOST_DIVISIONS:
        warnings.append(f"{lead}{factor or 'group'}, so the intervals may be too narrow")
        return incidence
    warnings.append(f"{lead}{factor}, so each is corrected by its own audited photos alone")
    return estimate_incidence(field, evidence, levels)


def _factors(field: FieldPhotos, design: Design | None) -> dict[str, np.ndarray]:
    """Ways to divide the groups, each with a level for every group."""
    factors = {_WHOLE_FIELD: np.zeros(len(field.groups), int)}
    for k, name in enumerate(field.names):
        factors[name] = np.unique([group[k] for group in field.groups], return_inverse=True)[1]
    if design:
        key = field.names.index(design.key)
        factors[_TREATMENT] = np.array(
            [design.treatment_number(each[key]) for each in field.groups]
        )
    return factors
