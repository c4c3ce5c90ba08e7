"""Claiming a results file for a run, and writing it from the journal. Nothing is lost unasked."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names, log
from slrq.results.diagnosis import Diagnosis
from slrq.results.names import check_results_path, is_jsonl
from slrq.results.write import write_file
from slrq.storage.files import atomic_write, remove_leftovers
from slrq_infer.run import journal as journals
from slrq_infer.run.journal import Header, Journal

_WAY_OUT = "choose another --out, or pass --overwrite"


@contextmanager
def open_journal(
    out: Path, header: Header, photos: Sequence[str], roots: Sequence[str], overwrite: bool
) -> Iterator[Journal]:
    """The locked journal of `out`, holding only results that this run may keep."""
    check_results_path(out, overwrite)
    with journals.writing(out) as journal:
        gone = journal.offsets.keys() - photos
        if overwrite:
            if out.exists():
                journal.written.add(_checksum(out))  # an interrupted overwrite can be resumed
            journal.clear()
        else:
            _refuse_a_loss(out, journal, header, gone, roots)
            if gone:
                log.warning("Dropped the rows of deleted photos: %s", join_names(sorted(gone)))
            for photo in sorted(gone):
                journal.forget(photo)
        journal.begin(header)
        yield journal


def write_results(out: Path, journal: Journal, rows: Iterable[Diagnosis], listing: str) -> None:
    assert journal.header
    remove_leftovers(out)
    with atomic_write(out) as partial:
        write_file(partial, is_jsonl(out), journal.header.layout, rows)
        journal.close_run(_checksum(partial), listing)
        _refuse_if_edited(out, journal)


def _refuse_a_loss(
    out: Path, journal: Journal, header: Header, gone: set[str], roots: Sequence[str]
) -> None:
    if journal.header and journal.offsets:
        model = journal.header.layout.model
        if model != header.layout.model:
            raise SlrqError(f"{out}: holds the results of another model ({model}); {_WAY_OUT}")
        if journal.header.shard != header.shard:
            shard = "{}/{}".format(*journal.header.shard)
            raise SlrqError(f"{out}: holds the results of shard {shard}; {_WAY_OUT}")
        inside = tuple(os.path.join(os.path.abspath(root), "") for root in roots)

        def was_deleted(photo: str) -> bool:
            """Not so if its whole folder is missing or closed, as when a card is not mounted."""
            in_sight = os.access(os.path.dirname(photo) or ".", os.R_OK | os.X_OK)
            return (
                in_sight and os.path.abspath(photo).startswith(inside) and not os.path.exists(photo)
            )

        others = [photo for photo in gone if not was_deleted(photo)]
        if others or len(gone) == len(journal.offsets):
            raise SlrqError(
                f"{out}: holds results for other photos, such as {min(others or gone)}; bring "
                f"those in too, {_WAY_OUT}"
            )
    # A journal cut short may have lost the checksum. Then the finished file is compared instead.
    if journal.listing or not journal.offsets:
        _refuse_if_edited(out, journal)


def _refuse_if_edited(out: Path, journal: Journal) -> None:
    if out.exists() and _checksum(out) not in journal.written:
        raise SlrqError(f"{out}: was edited, or is not slrq's own; {_WAY_OUT}")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
