"""A photo's content id. It follows the file through any renaming, moving or copying."""

import hashlib
import os

import xxhash

from slrq.photos.walk import PathName

_PREFIX = "x"  # so that no spreadsheet takes an id for a number


def content_id(data: bytes) -> str:
    """The id of a photo file's bytes. Results, journals and models store it, so it is fixed."""
    return _PREFIX + xxhash.xxh3_64_hexdigest(data)


def file_id(path: PathName) -> str:
    """The content id of the file at `path`; empty if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return _PREFIX + hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
    except OSError:
        return ""
