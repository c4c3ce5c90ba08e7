"""Taking results that have no ledger into one: a plain run's, or a record's that came alone."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import legible
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.photos.walk import file_stamp
from slrq.results.diagnosis import Diagnosis, time_of
from slrq.results.options import DiagnosisOptions
from slrq.results.read import read_results
from slrq.storage.files import checksum
from slrq_infer.run.journal import Journal, Record
from slrq_infer.run.keys import file_key, photo_keys, with_row_keys
from slrq_infer.run.ledger import Ledger
from slrq_infer.run.sighting import look_at

_TOLERANCE = 1e-3


def adopt(out: Path, journal: Journal, ledger: Ledger, model: Model | None) -> None:
    """Every row of `out`, and those that a stopped run left in its journal."""
    if out.exists():
        ledger.state.checksums.append(checksum(out))
        if journal.listing and ledger.state.checksums[-1] not in journal.written:
            raise SlrqError(
                f"{out}: was edited; move it away, and its rows are taken from {journal.path}"
            )
    records = {legible(path): record for path, record in journal.records.items()}
    for row, key in with_row_keys(_earlier_rows(out, journal, records)):
        keys = [key]
        record = records.get(legible(row.path))
        if row.status != "ok":
            path = record.path if record else row.path
            stamps = {file_stamp(path), record.stamp} if record else {file_stamp(path)}
            photo_id = row.photo_id or file_id(path)
            keys += [file_key(path, stamp, photo_id) for stamp in stamps]
        elif not row.photo_id:
            row = replace(row, photo_id=_lost_id(row, record, out, model))
            if record and not row.photo_id:
                keys.append(file_key(record.path, record.stamp))  # it may only have been moved
        ledger.add(row, [*keys, *photo_keys(row)])


def read_whole(results: Path) -> Iterator[Diagnosis]:
    """Rows that are fit to keep for good."""
    row = None
    for row in read_results(results):
        # The first release gave an unfamiliar photo a label.
        yield replace(row, label="") if row.review == "unfamiliar" else row
    if row and "diagnosed" in row.columns:
        with results.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() not in b"\r\n":
                raise SlrqError(f"{results}: ends in the middle of a row; copy it again")


def _earlier_rows(out: Path, journal: Journal, records: dict[str, Record]) -> Iterator[Diagnosis]:
    """A plain run's rows have no time of their own, so they take that of their file."""
    written = {}
    if out.exists() and out.stat().st_size:
        time = time_of(out.stat().st_mtime)
        for row in read_whole(out):
            written[legible(row.path)] = row
            yield row if "diagnosed" in row.columns else replace(row, diagnosed=time)
    time = time_of(journal.path.stat().st_mtime)
    ids = {key for row in written.values() for key in photo_keys(row)}
    for path, record in records.items():
        twin = written.get(path)
        is_written = (
            twin and twin.photo_id in ("", record.photo_id) and (twin.status == "ok") == record.ok
        )
        if not is_written and record.photo_id not in ids:
            yield replace(journal.row(record), diagnosed=time)


def _lost_id(row: Diagnosis, record: Record | None, out: Path, model: Model | None) -> str:
    """The first release stored no ids. The file at the row's path gives one, if it is the same."""
    (photo,) = look_at([record.path if record else row.path])
    if not photo.stamp or (record and record.size != photo.size):
        return ""
    if record and record.stamp == photo.stamp:
        is_same = True
    elif model and model.fingerprint == row.model:
        is_same = _agree(row, model.diagnose_one(photo.path, DiagnosisOptions()))
    else:
        is_same = bool(record) or os.path.getmtime(photo.path) <= out.stat().st_mtime
    return file_id(photo.path) if is_same else ""


def _agree(old: Diagnosis, new: Diagnosis) -> bool:
    if not (old.probabilities and new.probabilities):
        return old.candidates == new.candidates and old.outcome == new.outcome
    return all(
        abs(probability - new.probabilities.get(name, 0)) <= _TOLERANCE
        for name, probability in old.probabilities.items()
    )
