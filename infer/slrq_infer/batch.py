"""The batch run: from paths to one row a photo."""

import hashlib
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import count, listed, progress
from slrq.model import Model
from slrq.photos.walk import find_photos, listing_digest, stamp
from slrq_infer.journal import Header
from slrq_infer.output import claimed, publish
from slrq_infer.results import Layout, Record, record, write_csv


@dataclass
class Tally:
    """What a run came to, for its closing message."""

    outcomes: Counter[str] = field(default_factory=Counter)
    resumed: int = 0
    watch: Callable[[Record], None] | None = None  # is shown each row as it is written
    started: float = field(default_factory=time.monotonic)

    def counted(self, records: Iterable[Record]) -> Iterator[Record]:
        for row in records:
            self.outcomes[row["review"] or row["status"]] += 1
            if self.watch:
                self.watch(row)
            yield row

    def __str__(self) -> str:
        words = {"ok": "diagnosed with no flag", "too_large": "too large"}
        order = ("ok", "uncertain", "unfamiliar", "unreadable", "too_large")
        parts = [f"{self.outcomes[k]:,} {words.get(k, k)}" for k in order if self.outcomes[k]]
        kept = f" ({self.resumed:,} kept from an earlier run)" if self.resumed else ""
        photos, seconds = count(self.outcomes.total(), "photo"), time.monotonic() - self.started
        return f"{photos} in {seconds:.1f} s{kept}{': ' if parts else ''}{', '.join(parts)}"


def run(
    model: Model,
    layout: Layout,
    paths: Sequence[str],
    files: Iterable[str] = (),
    out: Path | None = None,
    shard: tuple[int, int] = (0, 1),
    overwrite: bool = False,
    threads: int | None = None,
    watch: Callable[[Record], None] | None = None,
) -> Tally:
    """Diagnose the photos under `paths` and `files` into `out`, or as CSV to standard output."""
    tally = Tally(watch=watch)
    listing = find_photos(paths, files)
    listing.report()
    if not listing.photos:
        raise SlrqError(f"{listed(paths) or 'the list'}: no photos found")
    photos = in_shard(listing.photos, paths, shard)

    def diagnosed(wanted: Sequence[str]) -> Iterator[Record]:
        stream = progress(model.stream(wanted, layout.asked, threads), len(wanted), "Diagnosing")
        return (record(diagnosis, layout) for diagnosis in stream)

    if out is None:
        write_csv(sys.stdout, layout, tally.counted(diagnosed(photos)))
        return tally
    with claimed(out, Header(layout, shard), photos, paths, overwrite) as journal:
        # Stamps are taken first, so that a photo which changes during the run is redone later.
        stamps = ((photo, stamp(photo)) for photo in photos)
        due = {photo: now for photo, now in stamps if not journal.is_current(photo, now)}
        tally.resumed = len(photos) - len(due)
        for row in diagnosed(list(due)):
            journal.add(row, due.pop(row["path"]))
        records = (journal.entry(photo)["result"] for photo in photos)
        publish(out, journal, tally.counted(records), listing_digest(listing.photos))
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
