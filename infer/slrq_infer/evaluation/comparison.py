"""Two models on the same labelled photos, as `slrq compare --json` prints it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from slrq.labels.names import counterparts
from slrq.labels.table import LabelRecord
from slrq.labels.unseen import UnseenPhotos, unseen_photos
from slrq.messages import join_names, log
from slrq.metrics import paired_interval
from slrq.model import Model
from slrq.photos.walk import PathName
from slrq.results.options import DiagnosisOptions
from slrq_infer.evaluation.figures import figures
from slrq_infer.evaluation.trial import Trial, run_trial

_OF_EACH_MODEL = (
    *("model", "accuracy", "accuracy_interval", "macro_f1", "unfamiliar_share", "unflagged"),
    *("diseased_photos", "missed_disease_note"),
)


class Pair(NamedTuple):
    """Whether each model was right about one photo."""

    old: bool
    new: bool


def compare(
    old: Model, new: Model, data: Sequence[PathName], tables: Sequence[PathName] = ()
) -> dict[str, Any]:
    """Score both on the labelled photos whose labels neither saw. Intervals are 95% ones."""
    seen = (old.trained_on or frozenset()) | (new.trained_on or frozenset())
    photos = unseen_photos(data, tables, [*old.classes, *new.classes], seen)
    before = _trial(old, photos.records, "the old model")
    after = _trial(new, _scored(photos.records, before), "the new model")
    records = _scored(photos.records, after)
    shared = {record.photo for record in records}
    before = replace(before, cases=[c for c in before.cases if c.diagnosis.path in shared])

    pairs = [Pair(a.right, b.right) for a, b in zip(before.cases, after.cases, strict=True)]
    by_class = defaultdict(list)
    for record, pair in zip(records, pairs, strict=True):
        by_class[record.label].append(pair)
    return {
        **_change(pairs),
        "old": _of_model(before),
        "new": _of_model(after),
        "classes": {name: _change(by_class[name]) for name in sorted(by_class, key=str.casefold)},
        "audited": sum(record.audited for record in records),
        "chosen": sum(record.chosen and not record.audited for record in records),
        "trained_on": photos.trained_on,
        "repeated": before.repeated,
        "disputed": before.disputed,
        "unreadable": before.unreadable + after.unreadable,
    }


def _trial(model: Model, records: list[LabelRecord], name: str) -> Trial:
    """With each label spelled as this model spells it."""
    spelling = counterparts({record.label for record in records}, model.classes)
    respelled = [f"{label} as {own}" for label, own in sorted(spelling.items()) if label != own]
    if respelled:
        log.info("Taking %s to know %s", name, join_names(respelled))
    own_records = [replace(record, label=spelling[record.label]) for record in records]
    return run_trial(model, UnseenPhotos(own_records, 0), DiagnosisOptions(), name)


def _scored(records: list[LabelRecord], trial: Trial) -> list[LabelRecord]:
    photos = {case.diagnosis.path for case in trial.cases}
    return [record for record in records if record.photo in photos]


def _change(pairs: list[Pair]) -> dict[str, Any]:
    gained = sum(pair.new and not pair.old for pair in pairs)
    lost = sum(pair.old and not pair.new for pair in pairs)
    low, high = paired_interval(gained, lost, len(pairs))
    return {
        "verdict": "better" if low > 0 else "worse" if high < 0 else "cannot tell",
        "difference": (gained - lost) / len(pairs),
        "difference_interval": [low, high],
        "photos": len(pairs),
        "both_right": sum(pair.old and pair.new for pair in pairs),
        "gained": gained,
        "lost": lost,
    }


def _of_model(trial: Trial) -> dict[str, Any]:
    found = figures(trial)
    return {
        **{key: found[key] for key in _OF_EACH_MODEL},
        "training_photos_checked": trial.model.trained_on is not None,
        "lacks": sorted({case.truth for case in trial.cases}.difference(trial.model.classes)),
    }
