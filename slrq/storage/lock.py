"""One writer at a time, also on a file system with no locks, as some Lustre and NFS mounts are."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

import portalocker

from slrq.errors import SlrqError
from slrq.messages import log

_LEASE_SECONDS = 30.0
_LEASES_TO_WAIT = 1.5  # only by watching a whole lease go unrenewed is its holder known to be dead


def sole_writer(file: IO[bytes], subject: Path) -> AbstractContextManager[Callable[[], None]]:
    """Lock the open `file`, which stands for `subject`, or refuse. A killed holder blocks nobody.

    The block is given a function to call before each write, which raises if the lock was lost.
    """
    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked as error:
        raise _taken(subject) from error
    except portalocker.LockException:
        return _leased(Path(f"{file.name}.lease"), subject)
    return nullcontext(lambda: None)  # the system keeps it until the file is closed


@contextmanager
def _leased(marker: Path, subject: Path) -> Iterator[Callable[[], None]]:
    """A marker file that its holder keeps fresh. Its holder may be on any node."""
    from filelock import SoftFileLease, Timeout  # here, since few runs need it

    lease = SoftFileLease(marker, lease_duration=_LEASE_SECONDS)
    patience = _LEASES_TO_WAIT * _LEASE_SECONDS
    if marker.exists():
        log.info("%s: waiting up to %.0f s to see if another run still has it", subject, patience)
    try:
        held = lease.acquire(timeout=patience)
    except Timeout as error:
        raise _taken(subject) from error
    with held:
        ours = marker.stat()

        def confirm() -> None:
            """A run that was suspended must not wake and write over its successor."""
            if not (marker.exists() and os.path.samestat(marker.stat(), ours)):
                raise SlrqError(f"{subject}: another run took it over while this one stood still")

        yield confirm


def _taken(subject: Path) -> SlrqError:
    return SlrqError(f"{subject}: another run is writing it now")
