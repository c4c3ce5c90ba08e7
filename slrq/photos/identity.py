"""A photo's content id. It follows the file through any renaming, moving or copying."""

import io
import os
import re
from functools import partial
from typing import IO

import xxhash

from slrq.photos.walk import PathName

_PREFIX = "x"  # so that no spreadsheet takes an id for a number
CONTENT_ID = re.compile(_PREFIX + "[0-9a-f]{16}")


def content_id(data: bytes) -> str:
    """The id of a photo file's bytes. Results, journals and models store it, so it is fixed."""
    return _PREFIX + xxhash.xxh3_64_hexdigest(data)


def stream_id(file: IO[bytes]) -> str:
    """The content id of all of a seekable file."""
    if isinstance(file, io.BytesIO):
        return content_id(file.getvalue())
    digest = xxhash.xxh3_64()
    file.seek(0)
    for block in iter(partial(file.read, 2**20), b""):
        digest.update(block)
    return _PREFIX + digest.hexdigest()


def file_id(path: PathName) -> str:
    """The content id of the file at `path`; empty if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return stream_id(file)
    except OSError:
        return ""
