"""The nightly run: a row for each photo that a lasting record has not seen."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from slrq.cores import map_in_order
from slrq.messages import count, join_names, progress
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.photos.walk import find_photos
from slrq.results.diagnosis import Diagnosis, time_of
from slrq.results.options import DiagnosisOptions
from slrq_infer.run.batch import in_shard
from slrq_infer.run.keys import file_key, photo_keys, row_key
from slrq_infer.run.ledger import Ledger
from slrq_infer.run.record import open_record
from slrq_infer.run.sighting import Sighting, look_at
from slrq_infer.run.tally import Tally

_SECONDS_A_COMMIT = 1


def append(
    model: Model,
    options: DiagnosisOptions,
    paths: Sequence[str],
    files: Iterable[str] = (),
    *,
    out: Path,
    tags: Mapping[str, str],
    shard: tuple[int, int] = (0, 1),
    threads: int | None = None,
    on_row: Callable[[Diagnosis], None] | None = None,
) -> Tally:
    """Add the new photos under `paths` and `files` to the record `out`.

    `on_row` is shown this model's row of each photo that is there now, new or not.
    """
    tally = Tally()
    listing = find_photos(paths, files)
    listing.report()
    with open_record(out, model) as ledger:
        layout = replace(model.layout(options), tags=list(tags))
        ledger.state.layout = ledger.state.layout.joined(layout)
        photos = _identify(in_shard(listing.photos, paths, shard), ledger, threads)
        due = [photo for photo in photos if not _diagnosed_row(photo, ledger)]

        committed = time.monotonic()
        rows = model.stream([photo.path for photo in due], options, threads)
        for row, photo in zip(progress(rows, len(due), "Diagnosing"), due, strict=True):
            # A failure is tried every night, since mending it may change nothing in the file.
            keys = photo_keys(row) or [file_key(photo.path, photo.stamp, photo.photo_id)]
            if not ledger.find(keys[0]):
                row = replace(row, diagnosed=time_of(time.time()), tags=dict(tags))
                ledger.add(row, [*keys, row_key(row)])
                tally.outcomes[row.outcome] += 1
            if time.monotonic() - committed > _SECONDS_A_COMMIT:
                ledger.commit()
                committed = time.monotonic()

        tally.known = len(photos) - tally.outcomes.total()
        tally.rows = len(ledger)
        if on_row:
            for row in _rows_of(photos, ledger, model):
                on_row(row)
                tally.shown += 1
    if not tally.diagnosed and tally.outcomes:
        tally.failure = f"none of {count(tally.outcomes.total(), 'new photo')} could be read"
    elif not tally.diagnosed and listing.closed_folders:
        tally.failure = f"no photo could be read in {join_names(listing.closed_folders)}"
    return tally


def _identify(paths: list[str], ledger: Ledger, threads: int | None) -> list[Sighting]:
    """Each photo with its content id. One that has lain untouched since a run is not opened."""
    photos = list(look_at(paths))
    stamps = list(map(_strict_stamp, photos))
    ids = list(map(ledger.recall_id, (photo.place for photo in photos), stamps, strict=True))
    unread = [k for k, photo_id in enumerate(ids) if not photo_id]
    read = map_in_order(file_id, (paths[k] for k in unread), threads)
    for k, photo_id in zip(unread, progress(read, len(unread), "Checking"), strict=True):
        ids[k] = photo_id
        ledger.remember_id(photos[k].place, stamps[k], photo_id)
    return [
        msgspec.structs.replace(photo, photo_id=photo_id)
        for photo, photo_id in zip(photos, ids, strict=True)
    ]


def _strict_stamp(photo: Sighting) -> str:
    """A camera whose clock has stopped may give another photo the same name, size and time."""
    try:
        status = os.stat(photo.path)
    except OSError, ValueError:
        return ""
    return f"{photo.stamp} {status.st_ino} {status.st_ctime_ns}"


def _diagnosed_row(photo: Sighting, ledger: Ledger) -> int:
    """The row's number, or 0. A row of the first release may know its photo only as a file."""
    if not photo.photo_id:
        return 0
    number = ledger.find(photo.photo_id)
    if not number:
        number = ledger.find(file_key(photo.path, photo.stamp))
        if not number or ledger.row(number).status != "ok":
            return 0
        ledger.index(photo.photo_id, number)
    return number


def _rows_of(photos: list[Sighting], ledger: Ledger, model: Model) -> Iterator[Diagnosis]:
    for photo in photos:
        as_a_file = file_key(photo.path, photo.stamp, photo.photo_id)
        number = _diagnosed_row(photo, ledger) or ledger.find(as_a_file)
        row = ledger.row(number) if number else None
        if row and row.model == model.fingerprint:
            yield replace(row, path=photo.path, photo_id=photo.photo_id)
