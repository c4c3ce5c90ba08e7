"""Finding the photo of each stored row, wherever it now is and whatever it is called."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from slrq.cores import map_in_order
from slrq.messages import progress
from slrq.photos.identity import file_id
from slrq_infer.run.journal import Record
from slrq_infer.run.sighting import Sighting, look_at


class Pair(NamedTuple):
    record: Record
    photo: Sighting
    certain: bool  # enough to keep the row; otherwise only enough to say that no photo is lost


class Matching(NamedTuple):
    pairs: list[Pair]
    orphans: list[Record]  # failures, and the rows whose photo was not found


def match(
    records: Iterable[Record],
    photos: Sequence[Sighting],
    other_shards: Sequence[str],
    threads: int | None,
) -> Matching:
    """Pair rows and photos one to one, so that each of two identical photos answers for one row.

    Failures are never paired, and so are tried again: mending a permission changes no stamp.
    """
    free = {photo.path: photo for photo in photos if photo.stamp}
    pairs = []
    failures = []
    sought = []
    for record in records:
        photo = free.get(record.path)
        if not record.ok:
            failures.append(record)
        elif photo and record.is_unchanged(photo):
            pairs.append(Pair(record, free.pop(record.path), certain=True))
        else:
            sought.append(record)

    search = _Search(sought, list(free.values()))
    search.run(threads)
    pairs += search.pairs
    if search.records and other_shards:
        # A photo that is renamed may be dealt to another shard, which then diagnoses it.
        known = {record.place for record in sought}
        renamed = [photo for photo in look_at(other_shards) if photo.place not in known]
        search = _Search(search.records, renamed)
        search.run(threads)
        pairs += [pair._replace(certain=False) for pair in search.pairs]
    return Matching(pairs, failures + search.records)


class _Search:
    """Rows and photos leave `records` and `photos` as they are paired, on the best proof first."""

    def __init__(self, records: list[Record], photos: list[Sighting]) -> None:
        self.records = records
        self.photos = photos
        self.pairs: list[Pair] = []

    def run(self, threads: int | None) -> None:
        self._pair(attrgetter("folder", "name", "stamp"), lambda record: record.stamp)
        self._pair_by_content(threads)
        self._pair_by_stamp()

    def _pair_by_content(self, threads: int | None) -> None:
        """Only a photo that could be one of those sought is read."""
        sizes = {record.size for record in self.records if record.photo_id}
        names = {record.name for record in self.records if record.photo_id and not record.stamp}
        unread = [
            index
            for index, photo in enumerate(self.photos)
            if not photo.photo_id and (photo.size in sizes or photo.name in names)
        ]
        ids = map_in_order(file_id, (self.photos[index].place for index in unread), threads)
        for index, photo_id in zip(unread, progress(ids, len(unread), "Checking"), strict=True):
            self.photos[index] = replace(self.photos[index], photo_id=photo_id)
        for fields in (("folder", "name"), ("name",), ()):
            self._pair(attrgetter("photo_id", *fields), lambda record: record.photo_id)

    def _pair_by_stamp(self) -> None:
        """For rows with no id. Moving a file keeps its time, but copying keeps only its size."""
        name_and_stamp = attrgetter("name", "stamp")
        without_id = [record for record in self.records if record.stamp and not record.photo_id]
        namesakes = Counter(map(name_and_stamp, without_id))
        self._pair(name_and_stamp, lambda record: namesakes[name_and_stamp(record)] == 1)
        self._pair(name_and_stamp, lambda record: not record.photo_id, certain=False)
        if len(without_id) > 1 and len({record.size for record in without_id}) == 1:
            return  # a camera's uncompressed photos all have one size
        for fields in (("folder", "name"), ("name",)):
            key = attrgetter("size", *fields)
            self._pair(key, lambda record: record.stamp and not record.photo_id, certain=False)

    def _pair(
        self,
        key: Callable[[Sighting], Hashable],
        applies: Callable[[Record], object],
        certain: bool = True,
    ) -> None:
        waiting = defaultdict[Hashable, list[Record]](list)
        for record in filter(applies, reversed(self.records)):
            waiting[key(record)].append(record)
        if not waiting:
            return
        found = set()
        unpaired = []
        for photo in self.photos:
            alike = waiting.get(key(photo))
            if alike:
                record = alike.pop()
                found.add(record.path)
                self.pairs.append(Pair(record, photo, certain))
            else:
                unpaired.append(photo)
        self.photos = unpaired
        self.records = [record for record in self.records if record.path not in found]
