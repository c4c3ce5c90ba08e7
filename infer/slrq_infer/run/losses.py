"""What became of the photos that were not found, and whether their rows may go unasked.

Editing or deleting some photos is a folder's ordinary life. Anything else means that the run is
looking at other photos than the results are of.
"""

import os
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache

from slrq.messages import join_names, log
from slrq_infer.run.folders import count_below, new_homes
from slrq_infer.run.journal import Record
from slrq_infer.run.matching import Matching
from slrq_infer.run.sighting import Sighting, folder_finder


class Fate(Enum):
    TRIED_AGAIN = auto()
    CHANGED = auto()
    DELETED = auto()
    LEFT_OUT = auto()
    OUT_OF_SIGHT = auto()


class Losses:
    def __init__(
        self, matching: Matching, photos: Sequence[Sighting], other_shards: Sequence[str]
    ) -> None:
        self._pairs = matching.pairs
        self._homes = new_homes(matching)
        self._folder_of = folder_finder()
        self._has_files = cache(_has_files)
        names = {record.name for record in matching.orphans}
        self._listed = {photo.place: photo for photo in photos if photo.name in names}
        self._shared_folders = set(map(self._folder_of, other_shards))
        # A merge may run where the photos cannot be seen; its shards saw them.
        self._seen_folders = {photo.folder for photo in photos if photo.stamp}
        self._records: dict[Fate, list[Record]] = {fate: [] for fate in Fate}
        for record in matching.orphans:
            self._records[self._fate(record)].append(record)

    def objection(self) -> str:
        """Why the run must not go on; empty if it may."""
        left_out = self._records[Fate.LEFT_OUT]
        if left_out:
            return f"holds results for other photos, such as {_first(left_out)}; bring those in too"
        unseen = self._records[Fate.OUT_OF_SIGHT]
        if unseen:
            return (
                "holds results for other photos, whose folder is missing, empty or closed, "
                f"such as {_first(unseen)}; bring it back"
            )
        swapped = self._swapped_as_a_whole() or self._swapped_in_one_folder()
        if swapped:
            return (
                f"holds results for other photos than are there now: {_first(swapped)} and most "
                "of its folder have gone or changed; bring them back"
            )
        return ""

    def report(self) -> None:
        deleted = sorted(record.path for record in self._records[Fate.DELETED])
        if deleted:
            log.warning("Dropped the rows of deleted photos: %s", join_names(deleted))
        changed = sorted(record.path for record in self._records[Fate.CHANGED] if record.stamp)
        if changed:
            log.warning("Replacing the rows of changed photos: %s", join_names(changed))

    def _fate(self, record: Record) -> Fate:
        home = self._homes[record.folder]
        place = os.path.join(home, record.name)
        listed = self._listed.get(place)
        if listed and not record.ok:
            return Fate.TRIED_AGAIN
        if listed and listed.stamp:
            return Fate.CHANGED
        if not listed and os.path.exists(place):
            return Fate.LEFT_OUT
        # Part of a folder, copied or moved elsewhere, does not speak for what stayed behind.
        is_elsewhere = home not in (record.folder, self._folder_of(record.path))
        if is_elsewhere and os.path.exists(record.place):
            return Fate.LEFT_OUT
        if not record.ok or home in self._seen_folders:
            return Fate.DELETED
        if not os.access(home, os.R_OK | os.X_OK) or (listed and not self._has_files(home)):
            return Fate.OUT_OF_SIGHT
        return Fate.DELETED

    def _swapped_as_a_whole(self) -> list[Record]:
        """As when a card is replaced by another, which numbers its photos from 1 again."""
        changed = self._records[Fate.CHANGED]
        lost = changed + self._diagnosed_and_deleted()
        if self._pairs:
            return changed if len(changed) > len(self._pairs) else []
        if len(lost) == 1 and not lost[0].folder_is_guessed and (changed or self._shared_folders):
            return []  # the only photo was edited, or the only one of this shard deleted
        return lost

    def _swapped_in_one_folder(self) -> list[Record]:
        """The rows of folders that had several photos and have none of them left."""
        lost = self._records[Fate.CHANGED] + [
            record
            for record in self._diagnosed_and_deleted()
            if self._homes[record.folder] not in self._shared_folders
        ]
        kept = count_below(pair.record.folder for pair in self._pairs)
        for folder, number in count_below(record.folder for record in lost).items():
            if number > 1 and not kept[folder]:
                inside = os.path.join(folder, "")
                return [record for record in lost if record.place.startswith(inside)]
        return []

    def _diagnosed_and_deleted(self) -> list[Record]:
        return [record for record in self._records[Fate.DELETED] if record.ok]


def _has_files(folder: str) -> bool:
    """A drive that is unplugged leaves the empty folder that it was mounted on."""
    return os.path.isdir(folder) and bool(os.listdir(folder))


def _first(records: list[Record]) -> str:
    """By its whole path where that is known, since every farm may have a `field/IMG_0001.JPG`."""
    return min(record.path if record.folder_is_guessed else record.place for record in records)
