"""Joining the shards of a run into the file that one run would have written."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from slrq.errors import SlrqError
from slrq.messages import join_names, log
from slrq.ordering import path_order
from slrq.photos.formats import first_release_misread
from slrq.photos.identity import file_id
from slrq.photos.walk import file_stamp, listing_digest
from slrq.results.names import journal_path, ledger_path
from slrq_infer.run.journal import Header, Journal, Record, reading
from slrq_infer.run.output import account_for_rows, open_journal, write_results
from slrq_infer.run.stations import merge_stations
from slrq_infer.run.tally import Tally


def merge(parts: Sequence[Path], out: Path, overwrite: bool = False) -> Tally:
    """Shards become one run's results. Anything else is gathered into a lasting record."""
    join = _merge_shards if _are_shards(parts, out) else merge_stations
    return join(parts, out, overwrite)


def _are_shards(parts: Sequence[Path], out: Path) -> bool:
    """Only a journal can tell. A lone run with no tag is the one shard of a small job."""
    journals = dict.fromkeys(map(_journal_of, parts))
    is_alone = len(journals) == 1 and not ledger_path(out).exists()
    for path in filter(Path.is_file, journals):
        with reading(path) as journal:
            if journal.shard and journal.shard[1] > 1:
                return True
            if is_alone and journal.header and not journal.header.tags:
                return True
    return False


def _journal_of(part: Path) -> Path:
    return part if part.suffix == ".journal" else journal_path(part)


def _merge_shards(parts: Sequence[Path], out: Path, overwrite: bool) -> Tally:
    """Refuses missing, doubled and unfinished shards, and any mix of models or settings."""
    tally = Tally()
    # A shell pattern may name each shard twice: as results and as journal.
    sources = {_journal_of(part): part for part in parts}
    if journal_path(out).resolve() in map(Path.resolve, sources):
        raise SlrqError(f"{out}: is also one of the files to merge")
    with ExitStack() as stack:
        shards = [stack.enter_context(reading(part)) for part in sources.values()]
        header = _common_header(shards)
        owners = {photo: shard for shard in shards for photo in shard.records}
        photos = sorted(owners, key=path_order)
        listing = listing_digest(photos)
        if not all(_is_whole(shard, listing) for shard in shards):
            names = join_names([str(part) for part in parts])
            raise SlrqError(
                f"{names}: together these are not one whole run: "
                "the photos changed between shards, or a journal is damaged. Run every shard "
                "again; only what is missing is redone"
            )
        records = [owners[photo].records[photo] for photo in photos]
        _refuse_mixed_folders(records)
        seen = [_with_id(record) for record in records]
        with open_journal(out, header, overwrite) as journal:
            account_for_rows(out, journal, seen)
            journal.begin(header)
            for photo in sorted(journal.records.keys() - owners.keys()):
                journal.forget(photo)
            for record in seen:
                if not _holds(journal, record):
                    journal.copy(owners[record.path], record, record)
            rows = (journal.row(journal.records[photo]) for photo in photos)
            write_results(out, journal, tally.count(rows), listing)
    _warn_of_misread_photos(seen)
    return tally


def _is_whole(shard: Journal, listing: str) -> bool:
    """Where a line is damaged, an older row of its photo may be standing in for it."""
    return shard.listing == listing and all(map(shard.is_current, shard.records.values()))


def _refuse_mixed_folders(records: Sequence[Record]) -> None:
    """Shards may have run on copies of one folder, but not on two that share only their names."""
    first_seen: dict[str, str] = {}
    for record in records:
        folder = first_seen.setdefault(os.path.dirname(record.path), record.folder)
        if record.photo_id and folder != record.folder:
            namesake = file_id(os.path.join(folder, record.name))
            if namesake and namesake != record.photo_id:
                raise SlrqError(
                    f"{folder} and {record.folder} hold different photos, and the shards ran on "
                    "both. Run every shard on one folder"
                )


def _with_id(record: Record) -> Record:
    """A row of version 1 gets its id here, if its photo is in sight and unchanged."""
    if record.photo_id or not record.by_first_release or file_stamp(record.place) != record.stamp:
        return record
    return replace(record, photo_id=file_id(record.place), folder_is_guessed=False)


def _warn_of_misread_photos(records: Sequence[Record]) -> None:
    """A merge has no model to redo them with. They stay marked, for the next run that has."""
    misread = [
        record.path
        for record in records
        if record.by_first_release and first_release_misread(record.place)
    ]
    if misread:
        log.warning(
            "An earlier slrq may have misread %s; run the shards again, which redoes only these",
            join_names(misread),
        )


def _holds(journal: Journal, record: Record) -> bool:
    """Whether an earlier merge stored this very row."""
    merged = journal.records.get(record.path)
    if not (merged and record.ok and journal.is_current(merged)):
        return False
    return replace(merged, offset=record.offset) == record


def _common_header(shards: list[Journal]) -> Header:
    by_index: dict[int, Journal] = {}
    first = shards[0]
    for shard in shards:
        if not (shard.header and first.header and shard.listing):
            fault = "is damaged" if shard.damaged else "that run has not finished"
            raise SlrqError(f"{shard.path}: {fault}; run it again")
        own = shard.header
        wanted = first.header
        if own.layout.model != wanted.layout.model:
            raise SlrqError(
                f"{first.path} and {shard.path} come from different models "
                f"({wanted.layout.model} and {own.layout.model})"
            )
        if (own.layout, own.tags, own.shard[1]) != (wanted.layout, wanted.tags, wanted.shard[1]):
            raise SlrqError(f"{first.path} and {shard.path} differ in settings or number of shards")
        twin = by_index.setdefault(own.shard[0], shard)
        if twin is not shard:
            raise SlrqError(f"{twin.path} and {shard.path} are both shard {own.shard[0]}")
    total = wanted.shard[1]
    if missing := [f"{k}/{total}" for k in range(total) if k not in by_index]:
        raise SlrqError(f"{first.path.parent}: missing shard {join_names(missing)}")
    return Header.of(wanted.layout, (0, 1), wanted.tags)
