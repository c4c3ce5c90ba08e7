"""Writing files so that a crash leaves the old one or the new one, never a part."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slrq.errors import SlrqError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block ends well."""
    path = path.resolve()  # write through a link, and leave it a link
    partial = path.with_name(f"{_partial_stem(path)}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise SlrqError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        if partial.exists():
            partial.unlink()


def remove_leftovers(path: Path) -> None:
    """Delete what killed writers of `path` left. Call only with the sole right to write it."""
    path = path.resolve()
    for partial in path.parent.glob(f"{_partial_stem(path)}.*.partial"):
        partial.unlink()


def _partial_stem(path: Path) -> str:
    return f".slrq-{zlib.crc32(os.fsencode(path.name)):08x}"


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse, before any slow work, an output that exists or could not be written."""
    if path.exists() and not path.is_file():
        raise SlrqError(f"{path}: is a folder or a device; name a file")
    if path.exists() and not overwrite:
        raise SlrqError(f"{path}: already exists; choose another name, or pass --overwrite")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SlrqError(f"{path}: cannot be written, since {folder} is not a writable folder")
