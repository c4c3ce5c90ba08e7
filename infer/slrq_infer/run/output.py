"""Claiming a results file for a run, and writing it from the journal. Nothing is lost unasked."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import legible
from slrq.results.diagnosis import Diagnosis
from slrq.results.names import check_results_path, is_jsonl, refuse_record
from slrq.results.read import read_results
from slrq.results.write import write_file
from slrq.storage.files import atomic_write, checksum, remove_leftovers
from slrq_infer.run import journal as journals
from slrq_infer.run.journal import Header, Journal, Record
from slrq_infer.run.ledger import discard_ledger
from slrq_infer.run.losses import Losses
from slrq_infer.run.matching import Matching, match
from slrq_infer.run.sighting import Sighting, folder_finder

_WAY_OUT = "choose another --out, or pass --overwrite"


@contextmanager
def open_journal(out: Path, header: Header, overwrite: bool) -> Iterator[Journal]:
    """The locked journal of `out`, unless it or `out` is another's. `header` is yet to begin."""
    check_results_path(out, overwrite)
    with journals.writing(out) as journal:
        if overwrite:
            if out.exists():
                journal.written.add(checksum(out))  # an interrupted overwrite can be resumed
            journal.clear()
            discard_ledger(out)
        refuse_record(out)
        # A journal cut short may have lost the checksum. Then the new file is compared instead.
        if journal.listing or not journal.records:
            _refuse_if_edited(out, journal)
        if journal.damaged:
            _recall_damaged_rows(out, journal)
        _refuse_another_run(out, journal, header)
        yield journal


def account_for_rows(
    out: Path,
    journal: Journal,
    photos: Sequence[Sighting],
    other_shards: Sequence[str] = (),
    threads: int | None = None,
) -> Matching:
    """Find each row's photo among `photos`. Names the rows that must go, or refuses to go on."""
    matching = match(journal.records.values(), photos, other_shards, threads)
    if matching.orphans:
        losses = Losses(matching, photos, other_shards)
        objection = losses.objection()
        if objection:
            raise SlrqError(f"{out}: {objection}, {_WAY_OUT}")
        losses.report()
    return matching


def write_results(out: Path, journal: Journal, rows: Iterable[Diagnosis], listing: str) -> None:
    assert journal.header
    remove_leftovers(out)
    with atomic_write(out) as partial:
        write_file(partial, is_jsonl(out), journal.header.layout, rows)
        journal.close_run(checksum(partial), listing)
        _refuse_if_edited(out, journal)


def _recall_damaged_rows(out: Path, journal: Journal) -> None:
    """The results still list them. They are too rounded to keep, but not to be protected."""
    if not out.exists() or checksum(out) not in journal.written:
        return
    known = set(map(legible, journal.records))
    folder_of = folder_finder()
    for row in read_results(out):
        if legible(row.path) not in known:
            journal.models.add(row.model)
            journal.records[row.path] = Record(
                row.path,
                folder_of(row.path),
                stamp="",
                photo_id=row.photo_id,
                folder_is_guessed=True,
                ok=row.status == "ok",
            )


def _refuse_another_run(out: Path, journal: Journal, header: Header) -> None:
    if not journal.records:
        return
    models = journal.models - {header.layout.model}
    if models:
        raise SlrqError(f"{out}: holds the results of another model ({min(models)}); {_WAY_OUT}")
    if journal.shard and journal.shard != header.shard:
        shard = "{}/{}".format(*journal.shard)
        raise SlrqError(f"{out}: holds the results of shard {shard}; {_WAY_OUT}")


def _refuse_if_edited(out: Path, journal: Journal) -> None:
    if out.exists() and checksum(out) not in journal.written:
        raise SlrqError(f"{out}: was edited, or is not slrq's own; move it away, {_WAY_OUT}")
