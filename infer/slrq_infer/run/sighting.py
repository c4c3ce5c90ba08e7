"""A photo's file as a run saw it: enough to know it again without diagnosing it."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import msgspec

from slrq.photos.walk import file_stamp


class Sighting(msgspec.Struct, frozen=True, gc=False):
    path: str  # as the results give it
    folder: str  # absolute and free of links, so the same however the path was spelt
    stamp: str  # empty if there was no such file
    photo_id: str = ""  # empty until the file has been read
    folder_is_guessed: bool = False  # from the path, as if the working folder had not changed

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def place(self) -> str:
        return os.path.join(self.folder, self.name)

    @property
    def size(self) -> str:
        return self.stamp.partition(" ")[0]

    def is_unchanged(self, later: Sighting) -> bool:
        return (self.path, self.folder, self.stamp) == (later.path, later.folder, later.stamp)


def folder_finder() -> Callable[[str], str]:
    """A function from a photo's path to its `folder`, which looks each folder up once."""
    resolve = cache(os.path.realpath)
    return lambda path: resolve(os.path.dirname(path))


def look_at(photos: Iterable[str]) -> Iterator[Sighting]:
    """This opens no file."""
    folder_of = folder_finder()
    for photo in photos:
        yield Sighting(photo, folder_of(photo), file_stamp(photo))
