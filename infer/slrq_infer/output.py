"""Claiming a results file for a run, and writing it from the journal. Nothing is lost unasked."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError
from slrq.files import check_writable, remove_leftovers, replacing
from slrq.messages import log
from slrq.resultnames import is_jsonl, journal_path
from slrq_infer import journal as journals
from slrq_infer.journal import Header, Journal
from slrq_infer.results import Record, write_file

_WAY_OUT = "choose another --out, or pass --overwrite"


@contextmanager
def claimed(
    out: Path, header: Header, photos: Sequence[str], roots: Sequence[str], overwrite: bool
) -> Iterator[Journal]:
    """The locked journal of `out`, holding only results that this run may keep."""
    is_jsonl(out)
    check_writable(out, overwrite or journal_path(out).exists())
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
        inside = tuple(os.path.join(root, "") for root in roots)
        # A photo deleted from a folder leaves its results; a folder that is left out does not.
        others = [photo for photo in gone if not photo.startswith(inside) or os.path.exists(photo)]
        if others or len(gone) == len(journal.offsets):
            raise SlrqError(
                f"{out}: holds results for other photos, such as {min(others or gone)}; name "
                f"those too, {_WAY_OUT}"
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
