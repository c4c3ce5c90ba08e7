"""Writing files so that a crash leaves the old one or the new one, never a part.

The new file is open to the same people as the old.
"""

import errno
import hashlib
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slrq.errors import SlrqError

_OWNER_ONLY = 0o600
_SHARING_VIOLATION = 32  # Windows' error code
_HELD_OPEN = "it is open in another program, such as Excel. Close it, and run this command again"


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
        _sync(partial)
        if path.exists():
            _copy_access(path, partial, stat.S_IMODE(path.stat().st_mode))
        partial.replace(path)
    except OSError as error:
        raise SlrqError(f"{path}: cannot be written: {cause_of(error, path)}") from error
    finally:
        if partial.exists():
            _delete(partial)


def _sync(path: Path) -> None:
    """Windows syncs only a file that is open for writing, and a copy may be read-only."""
    mode = path.stat().st_mode
    is_read_only = not mode & stat.S_IWUSR
    if is_read_only:
        os.chmod(path, mode | stat.S_IWUSR)  # Path.chmod opens the file, which Wine then refuses
    with path.open("rb+") as written:
        os.fsync(written.fileno())
    if is_read_only:
        path.chmod(mode)


def _delete(path: Path) -> None:
    if sys.platform == "win32":
        os.chmod(path, _OWNER_ONLY)  # it deletes no read-only file
    path.unlink()


def exists(path: str | os.PathLike[str]) -> bool:
    """Unlike `Path.exists`, it does not take a closed folder or a failing disk for absence."""
    try:
        os.stat(path)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    except OSError as error:
        if error.errno == errno.EINVAL:  # a name that Windows does not allow
            return False
        raise SlrqError(f"{path}: {error.strerror}") from error
    return True


def is_file(path: str | os.PathLike[str]) -> bool:
    return exists(path) and os.path.isfile(path)


def cause_of(error: OSError, path: str | os.PathLike[str] | None) -> str:
    """In the user's terms. Windows reports a file that Excel has open as a lack of permission."""
    if path and isinstance(error, PermissionError) and _is_held_open(path):
        return _HELD_OPEN
    return error.strerror or str(error)


def _is_held_open(path: str | os.PathLike[str]) -> bool:
    """Giving a file its own name changes nothing, and needs the same access as replacing it."""
    if sys.platform == "win32" and os.path.isfile(path):
        try:
            os.rename(path, path)
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
    return False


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
        _delete(partial)


def _partial_stem(path: Path) -> str:
    return f".slrq-{zlib.crc32(os.fsencode(path.name)):08x}"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse, before any slow work, an output that exists or could not be written."""
    is_there = exists(path)
    if is_there and not path.is_file():
        raise SlrqError(f"{path}: is a folder or a device; name a file")
    if is_there and not overwrite:
        raise SlrqError(f"{path}: already exists; choose another name, or pass --overwrite")
    if _is_held_open(path):
        raise SlrqError(f"{path}: cannot be written: {_HELD_OPEN}")
    if sys.platform == "win32" and is_there and not os.access(path, os.W_OK):
        raise SlrqError(f"{path}: cannot be written: it is read-only")
    whole = path.resolve()
    folder = next((parent for parent in whole.parents if os.path.exists(parent)), None)
    if folder is None:
        raise SlrqError(f"{path}: cannot be written, since there is no {whole.drive}")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise SlrqError(f"{path}: cannot be written, since {folder} is not a writable folder")
