"""Claiming a results file for a run, and writing it from the journal. Nothing is lost unasked."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError
from slrq.files import remove_leftovers, replacing
from slrq.messages import listed, log
from slrq.resultnames import check_results_path, is_jsonl
from slrq_infer import journal as journals
from slrq_infer.journal import Header, Journal
from slrq_infer.results import Record, write_file

_WAY_OUT = "choose another --out, or pass --overwrite"


@contextmanager
def claimed(
    out: Path, header: Header, photos: Sequence[str], roots: Sequence[str], overwrite: bool
) -> Iterator[Journal]:
    """The locked journal of `out`, holding only results that this run may keep."""
    check_results_path(out, overwrite)
    with journals.writing(out) as journal:
        gone = journal.offsets.keys() - photos
        if not overwrite:
            _refuse_a_loss(out, journal, header, gone, roots)
        if overwrite or journal.header != header:
            if journal.offsets and not overwrite:
                log.info("The settings have changed, so every photo is diagnosed again")
            if overwrite and out.exists():
                journal.written.add(_checksum(out))  # an interrupted overwrite can be resumed
            journal.restart(header)
        else:
            if gone:
                log.warning("Dropped the rows of deleted photos: %s", listed(sorted(gone)))
            for photo in sorted(gone):
                journal.forget(photo)
        yield journal


def publish(out: Path, journal: Journal, records: Iterable[Record], listing: str) -> None:
    assert journal.header
    remove_leftovers(out)
    with replacing(out) as partial:
        write_file(partial, is_jsonl(out), journal.header.layout, records)
        journal.close_run(_checksum(partial), listing)
        _refuse_if_edited(out, journal)


def _refuse_a_loss(
    out: Path, journal: Journal, header: Header, gone: set[str], roots: Sequence[str]
) -> None:
    if journal.header and journal.offsets:
        if (model := journal.header.layout.model) != header.layout.model:
            raise SlrqError(f"{out}: holds the results of another model ({model}); {_WAY_OUT}")
        if journal.header.shard != header.shard:
            shard = "{}/{}".format(*journal.header.shard)
            raise SlrqError(f"{out}: holds the results of shard {shard}; {_WAY_OUT}")
        inside = tuple(os.path.join(os.path.abspath(root), "") for root in roots)

        def deleted(photo: str) -> bool:
            """Not so if its whole folder is missing or closed, as when a card is not mounted."""
            in_sight = os.access(os.path.dirname(photo) or ".", os.R_OK | os.X_OK)
            return (
                in_sight and os.path.abspath(photo).startswith(inside) and not os.path.exists(photo)
            )

        others = [photo for photo in gone if not deleted(photo)]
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
