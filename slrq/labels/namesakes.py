"""An index of photos by the ends of their paths, for names that lead to no file as they stand."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from slrq.messages import legible


def path_parts(path: str) -> list[str]:
    """The folders and the name of any system's path, in a form that ignores case."""
    folded = unicodedata.normalize("NFC", legible(path)).casefold()
    return [part for part in re.split(r"[\\/]", folded) if part not in ("", ".")]


class _Entry(NamedTuple):
    photo: str
    folders: list[str]  # innermost first, up to the root
    depth: int  # how many of them lie below the data folder


class _Namesakes:
    """Photos that share their name and their `level` innermost folders: a node of a lazy trie."""

    def __init__(self, level: int = 0) -> None:
        self.level = level
        self.entries: list[_Entry] = []

    @cached_property
    def photos(self) -> list[str]:
        return sorted({entry.photo for entry in self.entries})

    @cached_property
    def fully_named(self) -> list[str]:
        """Those whose whole path below the data folder is in the shared part."""
        return sorted({entry.photo for entry in self.entries if entry.depth <= self.level})

    @cached_property
    def by_next_folder(self) -> dict[str, _Namesakes]:
        children: dict[str, _Namesakes] = defaultdict(lambda: _Namesakes(self.level + 1))
        for entry in self.entries:
            if self.level < len(entry.folders):
                children[entry.folders[self.level]].entries.append(entry)
        return children


class PhotoIndex:
    """Each photo under its name, as `respell` gives it, with and without the extension."""

    def __init__(
        self, photos_by_folder: dict[str, list[str]], respell: Callable[[str], str] = str
    ) -> None:
        self._by_name: dict[str, _Namesakes] = defaultdict(_Namesakes)
        for data_folder, photos in photos_by_folder.items():
            above = len(path_parts(os.path.abspath(data_folder)))
            for photo in photos:
                *folders, name = path_parts(os.path.abspath(photo))
                entry = _Entry(photo, folders[::-1], len(folders) - above)
                name = respell(name)
                for key in {name, os.path.splitext(name)[0]}:
                    self._by_name[key].entries.append(entry)

    def ending_like(self, parts: Sequence[str]) -> list[str]:
        """The photos that agree longest with the end of a path, given as `path_parts`.

        They agree with all of it, or it agrees with all of their path below the data folder.
        """
        if not parts or parts[-1] not in self._by_name:
            return []
        namesakes = self._by_name[parts[-1]]
        best: list[str] = []
        for folder in reversed(parts[:-1]):
            best = namesakes.fully_named or best
            if folder not in namesakes.by_next_folder:
                return best
            namesakes = namesakes.by_next_folder[folder]
        return namesakes.photos
