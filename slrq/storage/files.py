"""Writing files so that a crash leaves the old one or the new one, never a part.

The new file is open to the same people as the old.
"""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slrq.errors import SlrqError

_OWNER_ONLY = 0o600


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block ends well."""
    path = path.resolve()  # write through a link, and leave it a link
    partial = path.with_name(f"{_partial_stem(path)}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            partial.unlink(missing_ok=True)
            partial.touch(_OWNER_ONLY)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            _copy_access(path, partial, stat.S_IMODE(path.stat().st_mode))
        partial.replace(path)
    except OSError as error:
        raise SlrqError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        if partial.exists():
            partial.unlink()


def keep_as_private(companion: Path, like: Path) -> None:
    """Make sure that `companion` exists, and is open to nobody whom `like` is closed to."""
    if not like.exists():
        companion.touch()
        return
    mode = stat.S_IMODE(like.stat().st_mode) & 0o666 | _OWNER_ONLY
    if companion.exists():
        mode &= companion.stat().st_mode
    companion.touch(_OWNER_ONLY)
    _copy_access(like, companion, mode)


def _copy_access(source: Path, target: Path, mode: int) -> None:
    """Give `target` this mode, and the owner and group of `source`, as far as is allowed.

    Only root may give a file away, only a member may choose a group, and a memory card's file
    system has none of the three.
    """
    wanted = source.stat()
    if target.stat().st_gid != wanted.st_gid:
        with suppress(OSError):
            os.chown(target, -1, wanted.st_gid)
    if target.stat().st_gid != wanted.st_gid:
        as_for_others = (mode & stat.S_IRWXO) << 3
        mode &= ~stat.S_IRWXG | as_for_others
    with suppress(OSError):
        target.chmod(mode)
    if target.stat().st_uid != wanted.st_uid:
        with suppress(OSError):
            os.chown(target, wanted.st_uid, -1)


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
