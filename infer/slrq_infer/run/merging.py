"""Joining the shards of a run into the file that one run would have written."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import join_names
from slrq.photos.walk import listing_digest, path_order
from slrq.results.names import journal_path
from slrq_infer.run.journal import Header, Journal, reading
from slrq_infer.run.output import open_journal, write_results
from slrq_infer.run.tally import Tally


def merge(parts: Sequence[Path], out: Path, overwrite: bool = False) -> Tally:
    """Refuses missing, doubled and unfinished shards, and any mix of models or settings."""
    tally = Tally()
    # A shell pattern may name each shard twice: as results and as journal.
    sources = {part if part.suffix == ".journal" else journal_path(part): part for part in parts}
    if journal_path(out).resolve() in map(Path.resolve, sources):
        raise SlrqError(f"{out}: is also one of the files to merge")
    with ExitStack() as stack:
        shards = [stack.enter_context(reading(part)) for part in sources.values()]
        header = _common_header(shards)
        owners = {photo: shard for shard in shards for photo in shard.offsets}
        photos = sorted(owners, key=path_order)
        listing = listing_digest(photos)
        if any(shard.listing != listing for shard in shards):
            names = join_names([str(part) for part in parts])
            raise SlrqError(
                f"{names}: together these are not one whole run: "
                "the photos changed between shards, or a journal is damaged. Run every shard "
                "again; only what is missing is redone"
            )
        roots = sorted({Path(photo).absolute().anchor for photo in photos})  # the shards checked
        with open_journal(out, header, photos, roots, overwrite) as journal:
            for photo in photos:
                entry = owners[photo].entry(photo)
                merged = journal.reusable(photo, entry.stamp)
                if not (merged and merged.is_current):
                    journal.add(entry.row, entry.stamp)
            rows = (journal.entry(photo).row for photo in photos)
            write_results(out, journal, tally.count(rows), listing)
    return tally


def _common_header(shards: list[Journal]) -> Header:
    by_index: dict[int, Journal] = {}
    first = shards[0]
    for shard in shards:
        if not (shard.header and first.header and shard.listing):
            raise SlrqError(f"{shard.path}: that run has not finished; run it again")
        own = shard.header
        wanted = first.header
        if own.layout.model != wanted.layout.model:
            raise SlrqError(
                f"{first.path} and {shard.path} come from different models "
                f"({wanted.layout.model} and {own.layout.model})"
            )
        if own.layout != wanted.layout or own.shard[1] != wanted.shard[1]:
            raise SlrqError(f"{first.path} and {shard.path} differ in settings or number of shards")
        twin = by_index.setdefault(own.shard[0], shard)
        if twin is not shard:
            raise SlrqError(f"{twin.path} and {shard.path} are both shard {own.shard[0]}")
    total = wanted.shard[1]
    if missing := [f"{k}/{total}" for k in range(total) if k not in by_index]:
        raise SlrqError(f"{first.path.parent}: missing shard {join_names(missing)}")
    return Header.of(wanted.layout, (0, 1))
