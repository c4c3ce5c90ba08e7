"""Bringing a journal's rows up to date with the photos and the options, with no diagnosis.

A kill at any line leaves a journal that the same command accepts.
"""

from collections.abc import Sequence
from dataclasses import replace

from slrq.messages import progress
from slrq.model import Model
from slrq.photos.formats import first_release_misread
from slrq.photos.identity import file_id
from slrq.results.options import DiagnosisOptions
from slrq_infer.run.journal import Journal, Record
from slrq_infer.run.matching import Matching
from slrq_infer.run.sighting import Sighting


def resume(
    journal: Journal,
    matching: Matching,
    photos: Sequence[Sighting],
    model: Model,
    options: DiagnosisOptions,
) -> list[Sighting]:
    """Keep every row that can be kept. Returns the photos that are still to be diagnosed."""
    by_path = {photo.path: photo for photo in photos}
    pairs = []
    spent = list(matching.orphans)
    for pair in matching.pairs:
        if pair.certain and pair.record.offset is not None:
            pairs.append(pair)
        else:
            spent.append(pair.record)
    for record in spent:
        successor = by_path.get(record.path)
        if not successor or successor.folder != record.folder:
            journal.forget(record.path)

    kept = set()
    for record, photo, _ in progress(pairs, len(pairs), "Resuming"):
        former_path = "" if record.path in by_path else record.path
        if _is_up_to_date(journal, record, photo):
            kept.add(photo.path)
        elif not _needs_diagnosis(journal, record, photo, model):
            photo_id = record.photo_id or file_id(photo.path)
            row = model.decide_again(journal.row(record), options)
            journal.add(replace(row, path=photo.path, photo_id=photo_id), photo, former_path)
            kept.add(photo.path)
        elif not record.is_unchanged(photo):
            journal.copy(journal, record, photo, former_path)
    return [photo for photo in photos if photo.path not in kept]


def _is_up_to_date(journal: Journal, record: Record, photo: Sighting) -> bool:
    is_whole = bool(record.photo_id) and not record.by_first_release
    return is_whole and journal.is_current(record) and record.is_unchanged(photo)


def _needs_diagnosis(journal: Journal, record: Record, photo: Sighting, model: Model) -> bool:
    if journal.lacks_a_column(record):
        return True
    return record.by_first_release and first_release_misread(photo.path, model.backbone.size)
