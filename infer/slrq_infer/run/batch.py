"""The batch run: from paths to one row a photo."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names, progress
from slrq.model import Model
from slrq.photos.walk import find_photos, listing_digest
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions
from slrq.results.write import write_table
from slrq_infer.run.journal import Header
from slrq_infer.run.output import account_for_rows, open_journal, write_results
from slrq_infer.run.resuming import resume
from slrq_infer.run.sighting import look_at
from slrq_infer.run.tally import Tally


def run(
    model: Model,
    options: DiagnosisOptions,
    paths: Sequence[str],
    files: Iterable[str] = (),
    *,
    out: Path | None = None,
    tags: Mapping[str, str] | None = None,
    shard: tuple[int, int] = (0, 1),
    overwrite: bool = False,
    threads: int | None = None,
    on_row: Callable[[Diagnosis], None] | None = None,
) -> Tally:
    """Diagnose the photos under `paths` and `files` into `out`, or as CSV to standard output.

    `on_row` is shown each row as it is written.
    """
    tally = Tally()
    listing = find_photos(paths, files)
    listing.report()
    if not listing.photos:
        raise SlrqError(f"{join_names(paths) or 'the list'}: no photos found")
    photos = in_shard(listing.photos, paths, shard)
    tags = dict(tags or {})
    layout = replace(model.layout(options), tags=list(tags))

    def diagnose(wanted: Sequence[str]) -> Iterator[Diagnosis]:
        return progress(model.stream(wanted, options, threads), len(wanted), "Diagnosing")

    def announce(rows: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
        for row in tally.count(rows):
            if on_row:
                on_row(row)
                tally.shown += 1
            yield row

    if out is None:
        tagged = (replace(row, tags=tags) for row in diagnose(photos))
        write_table(sys.stdout, layout, announce(tagged))
        return tally
    header = Header.of(layout, shard, tags)
    with open_journal(out, header, overwrite) as journal:
        # Stamps are taken first, so that a photo which changes during the run is redone later.
        seen = list(look_at(photos))
        other_shards = sorted(set(listing.photos).difference(photos))
        matching = account_for_rows(out, journal, seen, other_shards, threads)
        journal.begin(header)
        due = resume(journal, matching, seen, model, options)
        tally.resumed = len(photos) - len(due)
        for row, photo in zip(diagnose([photo.path for photo in due]), due, strict=True):
            journal.add(row, photo)
        rows = announce(journal.row(journal.records[photo]) for photo in photos)
        write_results(out, journal, rows, listing_digest(listing.photos))
    return tally


def in_shard(photos: list[str], roots: Sequence[str], shard: tuple[int, int]) -> list[str]:
    """Photos are dealt by a hash of their path below the folder that was given."""
    index, shards = shard
    if shards == 1:
        return photos
    folders = sorted({os.path.join(root, "") for root in roots if os.path.isdir(root)}, key=len)

    def shard_of(photo: str) -> int:
        folder = next((folder for folder in folders if photo.startswith(folder)), "")
        relative = photo.removeprefix(folder).replace(os.sep, "/")
        return int.from_bytes(hashlib.sha256(os.fsencode(relative)).digest()[:8]) % shards

    return [photo for photo in photos if shard_of(photo) == index]
