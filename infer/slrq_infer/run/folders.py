"""What the pairs of rows and photos say of whole folders."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from slrq_infer.run.matching import Matching


def lineage(folder: str) -> list[str]:
    """The folder and those above it, nearest first."""
    return [folder, *map(str, PurePath(folder).parents)]


def count_below(folders: Iterable[str]) -> Counter[str]:
    """For each folder, how many of `folders` are it or lie anywhere below it."""
    totals = Counter[str]()
    for folder, number in Counter(folders).items():
        for above in lineage(folder):
            totals[above] += number
    return totals


def new_homes(matching: Matching) -> dict[str, str]:
    """Where each orphan's folder is now.

    A folder has moved to where most of its photos were found. One with no such place goes with
    the folder above it. A few shared photos thus do not make one farm's folder another's.
    """
    records = [pair.record for pair in matching.pairs] + matching.orphans
    rows = count_below(record.folder for record in records if record.ok)
    moves = Counter((pair.record.folder, pair.photo.folder) for pair in matching.pairs)
    found_in = defaultdict[str, Counter[str]](Counter)
    for (old, new), number in moves.items():
        for was, now in zip(lineage(old), lineage(new), strict=False):
            found_in[was][now] += number
            if os.path.basename(was) != os.path.basename(now):
                break
    moved_to = {
        was: now
        for was, places in found_in.items()
        for now, number in places.items()
        if 2 * number > rows[was]
    }

    def home(folder: str) -> str:
        for above in lineage(folder):
            if above in moved_to:
                return str(moved_to[above] / PurePath(folder).relative_to(above))
        return folder

    return {folder: home(folder) for folder in {record.folder for record in matching.orphans}}
