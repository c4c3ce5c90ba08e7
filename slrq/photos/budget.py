"""Limits on the memory that all threads together spend on photos."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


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
            with self._released:
                self._reserved -= amount
                self._released.notify()


# A thread reserves its file before its pixels, never the other way round, so none waits for ever.
FILES = Budget(2**28)
DECODING = Budget(2**30)
