"""Joining audits to the surveyed photos, and refusing one that cannot correct them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.labels.answers import CANNOT_TELL
from slrq.labels.audit import Audit, read_audit
from slrq.labels.names import parts_of
from slrq.messages import count, join_names, progress
from slrq.photos.identity import file_id
from slrq_infer.survey.photos import Photo, classes_of

_BY_CHANCE = 0.005  # an overlap of audit and training that is less likely than this was meant
_WORRYING_NON_RESPONSE = 0.15


class Answers(NamedTuple):
    labels: list[str]  # for each photo a class, `NOT_A_LEAF`, or nothing
    drawn_from: np.ndarray  # (photos,): it was there when an audit with answers was drawn
    remarks: list[str]


def read_answers(tables: Sequence[Path], photos: Sequence[Photo], warnings: list[str]) -> Answers:
    photo_ids = _photo_ids(photos) if tables else [""] * len(photos)
    known = classes_of(photos)
    by_id: dict[str, str] = {}
    present: set[str] = set()
    remarks = []
    for table in tables:
        audit = read_audit(table, known)
        census = audit.population.census(photo_ids)
        rows = [row for row in audit.rows if row.photo_id in census.members]
        if not rows:
            raise SlrqError(
                f"{table}: none of its photos is in these results; draw an audit from the folder "
                "that was diagnosed"
            )
        members = {
            own: photo
            for own, photo in zip(photo_ids, photos, strict=True)
            if own in census.members
        }
        learnt = _learnt_from(table, audit, members)
        answered = [row for row in rows if row.responded and row.photo_id not in learnt]
        for row in answered:
            if parts_of(by_id.setdefault(row.photo_id, row.answer)) != parts_of(row.answer):
                raise SlrqError(f"{table}: an earlier audit gives {row.path} another label")
        if answered:
            present |= census.members | census.trained_on
        remarks.append(_describe(table, audit, len(answered), len(audit.rows) - len(rows), learnt))
        warnings += _non_response(table, audit)
    labels = [by_id.get(own, "") for own in photo_ids]
    return Answers(labels, np.array([own in present for own in photo_ids]), remarks)


def _photo_ids(photos: Sequence[Photo]) -> list[str]:
    """The first release's results have none, so their photos are read for them."""
    lacking = [photo.path for photo in photos if photo.readable and not photo.photo_id]
    read = progress(map_in_order(file_id, lacking), len(lacking), "Listing")
    found = dict(zip(lacking, read, strict=True))
    lost = [path for path, photo_id in found.items() if not photo_id]
    if lost:
        raise SlrqError(
            f"the results have no photo_id for {join_names(lost)}, which cannot be read from this "
            "folder. Run the survey where the diagnosis ran"
        )
    return [photo.photo_id or found.get(photo.path, "") for photo in photos]


def _learnt_from(table: Path, audit: Audit, members: dict[str, Photo]) -> set[str]:
    """Audited photos that came into training by chance, as when a reviewer labelled them too."""
    audited = {row.photo_id for row in audit.rows if row.responded} & members.keys()
    for photo in (members[own] for own in sorted(audited)):
        if photo.readable and photo.model != audit.model and not photo.trained_on:
            raise SlrqError(
                f"{table}: it was not drawn for model {photo.model}, and the results do not say "
                "whether that model learned from it. Draw a new audit with that model"
            )
    trained_on = {own for own, photo in members.items() if photo.trained_on == "yes"}
    learnt = audited & trained_on
    expected = len(trained_on) * len(audited) / len(members)
    if learnt and (2 * len(learnt) > len(audited) or _at_least(len(learnt), expected) < _BY_CHANCE):
        raise SlrqError(
            f"{table}: model {members[min(learnt)].model} learned from {len(learnt)} of its "
            "photos, so they no longer show how that model errs. Survey the earlier model's "
            "results, or draw a new audit with `slrq suggest --random`"
        )
    return learnt


def _at_least(events: int, expected: float) -> float:
    """Poisson's upper tail."""
    logs = (k * math.log(expected) - expected - math.lgamma(k + 1) for k in range(events))
    return 1 - sum(map(math.exp, logs))


def _describe(table: Path, audit: Audit, answered: int, elsewhere: int, learnt: set[str]) -> str:
    unsure = sum(row.answer == CANNOT_TELL for row in audit.rows)
    others = {
        "blank": len(audit.non_response) - unsure,
        f'"{CANNOT_TELL}"': unsure,
        "deleted": len(audit.deleted),
        "not in these results": elsewhere,
        "left out as also trained on": len(learnt),
    }
    rest = "".join(f", {number} {kind}" for kind, number in others.items() if number)
    return f"{table.name}: {count(audit.drawn, 'photo')} drawn at random, {answered} answered{rest}"


def _non_response(table: Path, audit: Audit) -> list[str]:
    """Stopping early leaves a random sample. Passing photos over does not."""
    reached = max((row.draw.place for row in audit.rows if row.answer), default=0)
    if not reached:
        return [f"{table.name} has no labels yet. Fill in its `label` column from the top down"]
    passed_over = reached - sum(row.responded for row in audit.rows)
    if passed_over <= _WORRYING_NON_RESPONSE * reached:
        return []
    return [
        f"Non-response: {passed_over} of the first {reached} photos of {table.name} have no "
        "answer. If those were the doubtful ones, the estimates are biased; answer them too"
    ]
