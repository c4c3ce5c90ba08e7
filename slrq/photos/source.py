"""The forms in which a photo can be given, and one kind of file for all that are encoded."""

import io
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, cast

import numpy as np
from PIL import Image

from slrq.photos.budget import FILES
from slrq.photos.formats import format_of, read_head
from slrq.photos.picture import BadPhoto
from slrq.photos.walk import PathName

Bytes = bytes | bytearray | memoryview
Photo = PathName | Bytes | IO[bytes] | Image.Image | np.ndarray

_MOST_HELD = 2**26  # bytes; a larger file is decoded from where it lies


def is_one_photo(photos: object) -> bool:
    """As opposed to an iterable of photos, which bytes, files and arrays would pass for."""
    if isinstance(photos, np.ndarray):
        return photos.dtype.kind in "uif" and photos.ndim < 4
    return isinstance(photos, str | os.PathLike | Bytes | Image.Image) or hasattr(photos, "read")


def path_of(photo: Photo) -> str:
    """Empty unless the photo was given by its path."""
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else ""


@contextmanager
def open_file(photo: Photo) -> Iterator[IO[bytes]]:
    """A seekable file of the photo's bytes. A caller's own file is left open, and where it was."""
    if isinstance(photo, Bytes):
        yield io.BytesIO(photo)
    elif isinstance(photo, str | os.PathLike):
        if not stat.S_ISREG(os.stat(photo).st_mode):  # opening a pipe would wait for ever
            raise BadPhoto("not a regular file")
        with open(photo, "rb") as file, _in_memory(file) as held:
            yield held
    elif hasattr(photo, "read"):
        with _borrowed(cast(IO[bytes], photo)) as borrowed:
            yield borrowed
    else:
        raise BadPhoto(
            f"a value of type {type(photo).__name__}; "
            "expected a path, bytes, a binary file, a PIL image or an array"
        )


@contextmanager
def _in_memory(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """So that one reading of the disk serves the id, the EXIF and the pixels."""
    size = os.fstat(file.fileno()).st_size
    is_picture = format_of(read_head(file)) is not None
    with FILES.reserve(size if is_picture else 0):  # some decoders read all of a file in any case
        file.seek(0)
        yield io.BytesIO(file.read()) if is_picture and size <= _MOST_HELD else file


@contextmanager
def _borrowed(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """All of a file that can seek, or the rest of one that cannot."""
    if getattr(file, "closed", False):
        raise BadPhoto("the file object is closed")
    if isinstance(file, io.TextIOBase):
        raise BadPhoto("the file object gives text; open the photo with mode 'rb'")
    if not (hasattr(file, "seekable") and file.seekable()):
        with _spooled(file) as copy:
            yield copy
        return
    position = file.tell()
    try:
        is_picture = format_of(read_head(file)) is not None
        file.seek(0)
        with _spooled(file) if is_picture else nullcontext(file) as copy:
            yield copy
    finally:
        file.seek(position)


@contextmanager
def _spooled(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A plain copy, since decoders read a file's descriptor, which may be an archive's."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(_MOST_HELD) as copy:
        shutil.copyfileobj(file, copy)
        yield copy._file  # asking the wrapper for a descriptor would send it to the disk
