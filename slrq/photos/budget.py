"""Limits on the memory that all threads together spend on photos."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE = 2**26  # bytes


class Budget:
    """Bytes that threads reserve in turn. A need beyond the whole budget is met alone."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._reserved = 0
        self._released = threading.Condition()
        self._turn = threading.Lock()  # so that small needs cannot keep a large one waiting

    @contextmanager
    def reserve(self, amount: int) -> Iterator[None]:
        amount = min(amount, self.total)
        with self._turn, self._released:
            self._released.wait_for(lambda: self._reserved + amount <= self.total)
            self._reserved += amount
        try:
            yield
        finally:
            if amount > _LARGE:
                _return_freed_memory()
            with self._released:
                self._reserved -= amount
                self._released.notify()


def _return_freed_memory() -> None:
    """glibc keeps what a thread frees for that thread, so each would hold its largest photo."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


# A thread reserves its file before its pixels, never the other way round, so none waits for ever.
FILES = Budget(2**28)
DECODING = Budget(2**30)
