"""Diagnosing labelled photos, and keeping one case for each that can be scored."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from slrq.errors import SlrqError
from slrq.labels.unseen import UnseenPhotos
from slrq.messages import count, join_names, log, progress
from slrq.model import Model
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions


class Case(NamedTuple):
    """One photo's true class, and what the model said of it."""

    truth: str
    diagnosis: Diagnosis

    @property
    def right(self) -> bool:
        return self.diagnosis.label == self.truth

    @property
    def covered(self) -> bool:
        return self.truth in self.diagnosis.candidates


@dataclass(frozen=True)
class Trial:
    """A case for each distinct, readable photo, and the numbers of files that were left out."""

    model: Model
    options: DiagnosisOptions
    cases: list[Case]
    trained_on: int
    unreadable: int
    repeated: int
    disputed: int


def run_trial(
    model: Model, photos: UnseenPhotos, options: DiagnosisOptions, name: str = "the model"
) -> Trial:
    """Diagnose the photos. Whatever is left out is named in a warning, and the model as `name`."""
    records = photos.records
    _check_classes(model, {record.label for record in records}, name)
    stream = model.stream([record.photo for record in records], options)
    diagnoses = progress(stream, len(records), "Diagnosing")
    cases = [Case(record.label, found) for record, found in zip(records, diagnoses, strict=True)]
    readable = _readable(cases)
    agreed = _undisputed(readable)
    distinct = _once_each(agreed)
    return Trial(
        model,
        options,
        distinct,
        trained_on=photos.trained_on,
        unreadable=len(cases) - len(readable),
        disputed=len(readable) - len(agreed),
        repeated=len(agreed) - len(distinct),
    )


def _check_classes(model: Model, labels: set[str], name: str) -> None:
    unknown = sorted(labels.difference(model.classes))
    if len(unknown) == len(labels):
        raise SlrqError(f"{name} knows none of these photos' labels: {join_names(unknown)}")
    if unknown:
        log.warning(
            "%s has no class %s; those photos count as errors",
            name.capitalize(),
            join_names(unknown),
        )


def _readable(cases: list[Case]) -> list[Case]:
    bad = [f"{found.path} ({found.note})" for _, found in cases if found.status != "ok"]
    if bad:
        log.warning("Could not read %s: %s", count(len(bad), "photo"), join_names(bad))
    if len(bad) == len(cases):
        raise SlrqError("none of the labelled photos could be read")
    return [case for case in cases if case.diagnosis.status == "ok"]


def _undisputed(cases: list[Case]) -> list[Case]:
    """Copies of one photo under two labels have no truth to be scored against."""
    labels = defaultdict(set)
    for truth, found in cases:
        labels[found.photo_id].add(truth)
    disputed = [
        f"{found.path} ({truth})" for truth, found in cases if len(labels[found.photo_id]) > 1
    ]
    if disputed:
        log.warning(
            "Left out %s whose copies have other labels: %s",
            count(len(disputed), "photo"),
            join_names(disputed),
        )
    if len(disputed) == len(cases):
        raise SlrqError("every photo has a copy with another label, so none is left to score")
    return [case for case in cases if len(labels[case.diagnosis.photo_id]) == 1]


def _once_each(cases: list[Case]) -> list[Case]:
    first: dict[str, Case] = {}
    repeats = []
    for case in cases:
        original = first.setdefault(case.diagnosis.photo_id, case)
        if original is not case:
            repeats.append(f"{case.diagnosis.path} (as {original.diagnosis.path})")
    if repeats:
        log.warning("Left out %s: %s", count(len(repeats), "repeated photo"), join_names(repeats))
    return list(first.values())
