"""The survey's page: the answer, the treatments, the plots, and the photos behind each figure."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slrq.messages import count, log
from slrq.pages import write_page
from slrq_infer.review.cards import shown_path
from slrq_infer.review.pictures import is_stored, make_pictures, own_address, stored_address
from slrq_infer.survey import Survey, verdicts
from slrq_infer.survey.charts import or_counted, progress_charts
from slrq_infer.survey.incidence import Figure
from slrq_infer.survey.photos import FieldPhotos
from slrq_infer.survey.trial import AUDPC

_MOST_NEW_PICTURES = 1000  # the others are shown from their own files, or from a review page's


class GroupRow(NamedTuple):
    number: int
    name: str
    treatment: str
    photos: int
    figures: list[Figure]
    counted: list[float]


def write_report(out: Path, found: Survey) -> None:
    trial = found.trial
    write_page(
        out,
        Path(__file__).with_name("survey.html"),
        found=found,
        symptoms=found.field.symptoms,
        verdicts=verdicts,
        treatment_verdicts=verdicts.treatment_verdicts(found, trial) if trial else [],
        comparisons=sorted(trial.comparisons if trial else [], key=lambda c: c.measure != AUDPC),
        charts=progress_charts(found),
        rows=[_group_row(found, k) for k in range(len(found.field.groups))],
        isnan=math.isnan,
        data=_photo_data(out, found),
    )


def _group_row(found: Survey, group: int) -> GroupRow:
    field = found.field
    incidence = found.incidence
    treatment = ""
    if found.trial:
        design = found.trial.design
        number = design.treatment_number(field.groups[group][field.names.index(design.key)])
        treatment = design.treatments[number] if number >= 0 else ""
    counted = incidence.counted(np.array([group])).tolist()
    figures = or_counted(incidence.group_figures[group], counted)
    photos = int(incidence.photos[group])
    return GroupRow(group, field.group_name(group), treatment, photos, figures, counted)


def _photo_data(page: Path, found: Survey) -> dict[str, Any]:
    """A list for each group. Each photo is [path, picture, label, audit's label, per cents]."""
    field = found.field
    addresses = _addresses(page, field)
    percents = (100 * field.scores).round().astype(int).tolist()
    groups: list[list[object]] = [[] for _ in field.groups]
    for k, photo in enumerate(field.photos):
        label = photo.label or ("unfamiliar" if photo.readable else "unreadable")
        scores = percents[k] if photo.label else None
        path = shown_path(photo.path)
        groups[field.group[k]].append([path, addresses[k], label, found.audit_labels[k], scores])
    return {"symptoms": field.symptoms, "groups": groups}


def _addresses(page: Path, field: FieldPhotos) -> list[str]:
    addresses = [stored_address(photo.photo_id, ".jpg") for photo in field.photos]
    lacking = np.array([not is_stored(page, address) for address in addresses]) & field.readable
    order = _first_shown(field)
    new = order[lacking[order]][:_MOST_NEW_PICTURES].tolist()
    made = make_pictures(page, [(field.photos[k].path, field.photos[k].photo_id) for k in new])
    pictured = {k: picture.address for k, picture in zip(new, made, strict=True)}
    shared = field.shared_paths
    for k in np.flatnonzero(lacking).tolist():
        path = field.photos[k].path
        if k in pictured:
            addresses[k] = pictured[k]
        else:  # of several photos that had one path, it is not known which lies there
            addresses[k] = "" if path in shared else own_address(page, path)
    lost = sum(not address for address in pictured.values())
    if lost:
        log.warning("No picture for %s that cannot be read from here", count(lost, "photo"))
    return [
        address if readable else ""
        for address, readable in zip(addresses, field.readable, strict=True)
    ]


def _first_shown(field: FieldPhotos) -> np.ndarray:
    """The photos in the order of their best rank within their group, for any symptom."""
    starts = np.concatenate([[0], np.bincount(field.group).cumsum()])
    best = np.full(len(field.photos), len(field.photos))
    for scores in field.scores.T:
        places = np.argsort(np.lexsort((-scores, field.group)))
        best = np.minimum(best, places - starts[field.group])
    return np.argsort(best, kind="stable")
