"""Finding the photos that a table's cells name."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from slrq.errors import SlrqError
from slrq.labels.namesakes import PhotoIndex, path_parts
from slrq.messages import join_names, progress
from slrq.photos.identity import file_id
from slrq.storage.spreadsheet import unescape_formula

_URL = re.compile(r"[a-z][a-z0-9]+://([^?#]*)", re.IGNORECASE)
_FLOAT_ID = re.compile(r"^(\d+)[.,]0+$")  # a data frame saves the id 50 as 50.0
# Label Studio serves a local file through a query, and gives an uploaded one a random prefix.
_SERVED = re.compile(r"/data/local-files/?\?d=([^&]*)")
_UPLOADED = re.compile(r"(?:^|/)upload/(?:\d+/)?(?P<prefix>[0-9a-f]{8})-(?P<name>[^/]+)$")


class _Match(NamedTuple):
    photos: list[str]  # all that the cell fits
    certain: bool = False  # it is a path from the table or from the working folder


class Locator:
    """Resolves a name against the table, the data folders and the working folder, then loosely."""

    def __init__(self, photos_by_folder: dict[str, list[str]]) -> None:
        self._photos_by_folder = photos_by_folder
        self._real_folder = cache(os.path.realpath)

    def find(self, table: Path, cells: Sequence[str], strict: bool = True) -> list[str | None]:
        """The photo of each cell of a column. One that fits two is refused, or else has none."""
        matches = {cell: self._match(table, cell) for cell in dict.fromkeys(cells) if cell}
        matches = self._keep_to_own_station(table, matches)
        for cell, match in matches.items():
            if strict and len(match.photos) > 1:
                raise SlrqError(
                    f"{table}: {cell!r} could be any of {join_names(match.photos)}; "
                    "give more of its path, or put each table in the folder of its own photos"
                )
        photos = {
            cell: match.photos[0] for cell, match in matches.items() if len(match.photos) == 1
        }
        # Rows from another computer and rows added here say nothing of each other's folders.
        for absolute in (True, False):
            alike = {
                cell: photo for cell, photo in photos.items() if _is_absolute(cell) == absolute
            }
            for cell in _meaning_a_namesake(alike):
                del photos[cell]
        return [photos.get(cell) for cell in cells]

    def with_content(self, photo_id: str) -> str | None:
        """A photo in the data folders that has this content id."""
        return self._by_content.get(photo_id)

    def real_path(self, photo: str) -> str:
        """One name for a photo, whichever links lead to its folder."""
        folder, name = os.path.split(photo)
        return os.path.join(self._real_folder(folder), name)

    @cached_property
    def _by_content(self) -> dict[str, str]:
        photos = [photo for inside in self._photos_by_folder.values() for photo in inside]
        return {file_id(photo): photo for photo in progress(photos, len(photos), "Matching")}

    @cached_property
    def _index(self) -> PhotoIndex:
        return PhotoIndex(self._photos_by_folder)

    @cached_property
    def _upload_index(self) -> PhotoIndex:
        return PhotoIndex(self._photos_by_folder, respell=_as_uploaded)

    def _match(self, table: Path, cell: str) -> _Match:
        path = _path_in(cell)
        for spelling in dict.fromkeys([path, path.replace("\\", "/")]):
            beside_table = _files(spelling, [str(table.parent)])
            if beside_table:
                return _Match(beside_table, certain=True)
            in_data = _files(spelling, list(self._photos_by_folder))
            if in_data:
                return _Match(self._distinct(in_data))
            # Results and the review page give paths from the working folder.
            if "/" in spelling and os.path.isfile(spelling):
                return _Match(_files(spelling, [""]), certain=True)

        photos = self._index.ending_like(path_parts(path))
        photos = photos or self._index.ending_like([_FLOAT_ID.sub(r"\1", path)])
        uploaded = _UPLOADED.search(path)
        if uploaded and not photos:
            photos = self._upload_index.ending_like(path_parts(_as_uploaded(uploaded["name"])))
        return _Match(self._distinct(photos) or _files(path, [""]))

    def _real_prefix(self, folder: str) -> str:
        return os.path.join(self._real_folder(folder), "")

    def _distinct(self, photos: list[str]) -> list[str]:
        """Data folders may overlap, and a photo in two of them is still one."""
        if len(photos) < 2:
            return photos
        first: dict[str, str] = {}
        for photo in photos:
            first.setdefault(self.real_path(photo), photo)
        return list(first.values())

    def _keep_to_own_station(self, table: Path, matches: dict[str, _Match]) -> dict[str, _Match]:
        """Where other folders use the same names, a table speaks only for the one it lies in."""
        home = self._real_prefix(str(table.parent))
        lies_in_data = home.startswith(tuple(map(self._real_prefix, self._photos_by_folder)))

        def at_home(photo: str) -> bool:
            return self.real_path(photo).startswith(home)

        def also_fits_elsewhere(cell: str) -> bool:
            photos, certain = matches[cell]
            if not (certain or lies_in_data):
                return False
            namesakes = self._index.ending_like(path_parts(_path_in(cell)))
            return any(map(at_home, photos)) and not all(map(at_home, photos + namesakes))

        if not any(map(also_fits_elsewhere, matches)):
            return matches
        return {
            cell: m if m.certain else m._replace(photos=list(filter(at_home, m.photos)))
            for cell, m in matches.items()
        }


def _path_in(cell: str) -> str:
    """The cell as a path, without what a spreadsheet or a web address puts around one."""
    text = unescape_formula(cell)
    address = _SERVED.search(text) or _URL.match(text)
    if address:
        return unquote(address[1])
    return unquote(text) if _UPLOADED.search(text) else text


def _files(path: str, folders: list[str]) -> list[str]:
    """The files that `path` leads to from each of the folders."""
    files = filter(os.path.isfile, (os.path.join(folder, path) for folder in folders))
    # After a link, .. leads elsewhere than normpath supposes.
    return [file if ".." in path else os.path.normpath(file) for file in files]


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def _is_absolute(cell: str) -> bool:
    return bool(re.match(r"[\\/]|\w+:[\\/]", cell))


def _meaning_a_namesake(photos: dict[str, str]) -> list[str]:
    """The cells that probably mean another photo than the one of that name that they found."""
    folders = {cell: _folder_named(cell) for cell in photos}
    with_folder = [cell for cell in photos if folders[cell]]
    moved = [cell for cell in with_folder if folders[cell] != _folder_of(photos[cell])]
    if len(moved) < len(with_folder):
        return moved  # other cells name the photos' own folders, so nothing was moved
    origins = defaultdict(set)
    for cell in moved:
        origins[photos[cell]].add(folders[cell])
    return [cell for cell in moved if len(origins[photos[cell]]) > 1]


def _folder_named(cell: str) -> str:
    """The innermost one, if any. An upload's prefix tells namesakes apart, as a folder does."""
    path = _path_in(cell)
    uploaded = _UPLOADED.search(path)
    if uploaded:
        return uploaded["prefix"]
    folders = path_parts(path)[:-1]
    return folders[-1] if folders and folders[-1] != ".." else ""


def _folder_of(photo: str) -> str:
    return "".join(path_parts(os.path.abspath(photo))[-2:-1])
