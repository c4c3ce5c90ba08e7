"""All that diagnosis takes from a photo, and when each of a caller's photos may be read."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from slrq.photos.capture import Capture, capture_of
from slrq.photos.decode import decode
from slrq.photos.formats import open_header
from slrq.photos.identity import stream_id
from slrq.photos.picture import BadPhoto, failures_as_bad_photo
from slrq.photos.source import Photo, open_file, path_of

_UNCHANGING = (str, os.PathLike, bytes)


@dataclass(frozen=True)
class Reading:
    path: str  # empty unless the photo was given by its path
    photo_id: str  # empty for an image or an array, which have no file
    pixels: np.ndarray | BadPhoto
    capture: Capture


def read_photo(photo: Photo, size: int, exif: bool = False) -> Reading:
    """A photo's id, pixels and, with `exif`, capture, from one reading of its file."""
    path = path_of(photo)
    photo_id = ""
    try:
        if isinstance(photo, Image.Image | np.ndarray):
            return Reading(path, photo_id, decode(photo, size), Capture())
        with failures_as_bad_photo(), open_file(photo) as file:
            photo_id = stream_id(file)
            picture = open_header(file, size)
            pixels = decode(picture, size)
            return Reading(path, photo_id, pixels, capture_of(picture) if exif else Capture())
    except BadPhoto as bad:
        # A fresh error, since this one's traceback holds the file and the pixels.
        return Reading(path, photo_id, BadPhoto(str(bad), bad.status), Capture())


def schedule_reading(
    photos: Iterable[Photo], read: Callable[[Photo], Reading]
) -> Iterator[Callable[[], Reading]]:
    """For each photo, a call that gives its reading on any thread, at any later time.

    A generator may close or refill what it gave as soon as it is asked for more, and two threads
    cannot share one image or file. Such photos are read here, before the next is asked for.
    """
    uses = Counter(map(id, photos)) if isinstance(photos, list | tuple) else Counter()
    for photo in photos:
        can_wait = isinstance(photo, _UNCHANGING) or uses[id(photo)] == 1
        if can_wait or isinstance(photos, np.ndarray):
            yield partial(read, photo)
        else:
            yield partial(_as_read, read(photo))


def _as_read(reading: Reading) -> Reading:
    return reading
