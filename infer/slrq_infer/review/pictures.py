"""The pictures that a page shows. They lie in one folder beside it, named by content id.

Every page in a folder shares them, so a photo is decoded for its first page only.
"""

import os
import re
import stat
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote

from PIL import Image

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.messages import progress
from slrq.pages import at_most, encode_picture
from slrq.photos.decode import open_photo
from slrq.photos.formats import format_of, open_header, read_head
from slrq.photos.identity import CONTENT_ID, content_id, file_id, stream_id
from slrq.photos.picture import BadPhoto, failures_as_bad_photo
from slrq.photos.source import open_file
from slrq.photos.walk import file_stamp
from slrq.storage.spreadsheet import path_from

FOLDER = "@thumbs"  # a name that the search for photos passes over, so none is ever diagnosed

_LONGEST_SIDE = 1200
_SHORTEST_DECODED = 560  # a camera's JPEG is then decoded at a quarter of its size
_LONGEST_ZOOMED = 4096
_NOTE = re.compile(rb"slrq (\d+) ([01]) ([01]) (\w+)")


class Pictured(NamedTuple):
    """What a page can show of a photo. Addresses are relative to the page, and may be empty."""

    photo_id: str
    address: str = ""  # an upright JPEG of at most 1,200 pixels a side, with no metadata
    zoomed: str = ""  # the photo in full, if that is larger: a stored copy, or else its own file
    pixels: int = 0  # how many its own file should have, if `zoomed` is that
    found: bool = False  # the photo is still at its path


class _Note(NamedTuple):
    """What a stored picture says of its photo, to spare opening that again."""

    pixels: int
    is_jpeg: bool
    reduced: bool
    stamp: str


def make_pictures(
    page: Path,
    photos: Sequence[tuple[str, str]],
    hide_names: bool = False,
    threads: int | None = None,
) -> list[Pictured]:
    """A picture for each path and content id, in order. An empty id is read from the file.

    A photo that is gone or has changed keeps the picture that it had, and otherwise gets none.
    With `hide_names`, no address leads to a photo's own file.
    """
    made = map_in_order(partial(_picture, page, hide_names), photos, threads)
    return list(progress(made, len(photos), "Picturing"))


def stored_address(photo_id: str, ending: str) -> str:
    return f"{FOLDER}/slrq-{photo_id}{ending}"


def is_stored(page: Path, address: str) -> bool:
    file = page.parent / address
    return file.is_file() and file.stat().st_size > 0  # a power cut may leave an empty one


def store(page: Path, address: str, data: bytes) -> None:
    """Add a file whole or not at all. Waiting for the disk would cost more than making it again."""
    file = page.parent / address
    unfinished = file.with_name(f".slrq-{uuid.uuid4().hex}.partial")
    try:
        if not is_stored(page, address):
            file.parent.mkdir(_folder_mode(page), parents=True, exist_ok=True)
            unfinished.write_bytes(data)
            unfinished.replace(file)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        if is_stored(page, address):
            return  # another thread stored a copy of this photo, and Windows lets only one win
        raise SlrqError(f"{file.parent}: cannot hold the pictures: {error.strerror}") from error


def _folder_mode(page: Path) -> int:
    """Closed to those who may not read the page."""
    if not page.exists():
        return 0o777
    mode = stat.S_IMODE(page.stat().st_mode)
    return mode | (mode & 0o444) >> 2 | stat.S_IRWXU


def _picture(page: Path, hide_names: bool, photo: tuple[str, str]) -> Pictured:
    path, photo_id = photo
    if not CONTENT_ID.fullmatch(photo_id):
        photo_id = file_id(path)
    if not photo_id:
        return Pictured("")
    address = stored_address(photo_id, ".jpg")
    copy = stored_address(photo_id, "-full.jpg")

    note = _read_note(page.parent / address)
    if note is None or (_needs_copy(note, hide_names) and not is_stored(page, copy)):
        encoded = _encode(path, photo_id, hide_names)
        found = encoded is not None
        if encoded:
            note, small, full = encoded
            store(page, address, small)
            if full:
                store(page, copy, full)
    else:
        found = note.stamp == _stamp(path) or file_id(path) == photo_id

    if note is None:
        return Pictured(photo_id, address if is_stored(page, address) else "")
    if note.reduced and is_stored(page, copy):
        return Pictured(photo_id, address, copy, found=found)
    if note.reduced and found and not _needs_copy(note, hide_names):
        return Pictured(photo_id, address, own_address(page, path), note.pixels, found)
    return Pictured(photo_id, address, found=found)


def _needs_copy(note: _Note, hide_names: bool) -> bool:
    """Only a JPEG looks the same in every browser. The others are decoded in full in any case."""
    return note.reduced and (hide_names or not note.is_jpeg)


def _encode(path: str, photo_id: str, hide_names: bool) -> tuple[_Note, bytes, bytes] | None:
    """The note, the picture and any copy to zoom into. None unless the file is that photo."""
    stamp = _stamp(path)
    with suppress(BadPhoto), failures_as_bad_photo(), open_file(path) as file:
        if stream_id(file) == photo_id:
            return _encode_file(file, stamp, hide_names)
    return None


def _encode_file(file: IO[bytes], stamp: str, hide_names: bool) -> tuple[_Note, bytes, bytes]:
    is_jpeg = format_of(read_head(file)) == "JPEG"
    at_least = _LONGEST_ZOOMED // 2 if hide_names else _SHORTEST_DECODED
    header = open_header(file, at_least)
    with open_photo(header, at_least) as image:
        small = at_most(image, _LONGEST_SIDE)
        note = _Note(header.pixels, is_jpeg, small.width * small.height < header.pixels, stamp)
        full = _jpeg(at_most(image, _LONGEST_ZOOMED)) if _needs_copy(note, hide_names) else b""
    comment = f"slrq {note.pixels} {note.is_jpeg:d} {note.reduced:d} {note.stamp}"
    return note, _jpeg(small, comment), full


def _jpeg(image: Image.Image, comment: str = "") -> bytes:
    return encode_picture(image, "JPEG", quality=85, comment=comment)


def _read_note(picture: Path) -> _Note | None:
    try:
        with picture.open("rb") as file:
            match = _NOTE.search(file.read(256))
    except OSError:
        return None
    if not match:
        return None
    return _Note(int(match[1]), match[2] == b"1", match[3] == b"1", match[4].decode())


def _stamp(path: str) -> str:
    """A digest, since a file's time tells when the photo was taken."""
    return content_id(f"{os.path.basename(path)!a} {file_stamp(path)}".encode())


def own_address(page: Path, photo: str) -> str:
    relative = path_from(page, photo)
    return Path(relative).as_uri() if os.path.isabs(relative) else quote(os.fsencode(relative))
