"""Saving a run's progress, so that a stopped job ends with the model of an unbroken one."""

import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from slrq.messages import log
from slrq.storage.files import atomic_write

_SECONDS_A_SAVE = 120


class Stopped(BaseException):
    """A signal asked the run to stop, and its progress is saved."""


class Checkpoint:
    """Named pieces of state in a folder, kept apart by `key`. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None = None, key: str = "") -> None:
        self._folder = folder and folder / key
        self._saved = time.monotonic()
        self._in_loop = False
        self.stopping = False

    def load(self, name: str) -> Any:
        path = self._folder and self._folder / f"{name}.pt"
        if not (path and path.exists()):
            return None
        try:
            return torch.load(path, "cpu", weights_only=True)
        except Exception:  # torch.load raises many kinds
            log.warning("%s is damaged; that step is done again", path)
            return None

    def save(self, name: str, state: Any) -> None:
        if self._folder:
            with atomic_write(self._folder / f"{name}.pt") as partial, partial.open("wb") as file:
                torch.save(state, file)
            self._saved = time.monotonic()

    def offer(self, name: str, state: Callable[[], Any]) -> None:
        """Call between the steps of a long loop: saves now and then, and stops if asked to."""
        if self.stopping or time.monotonic() - self._saved > _SECONDS_A_SAVE:
            self.save(name, state())
        if self.stopping:
            raise Stopped

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """In this block a signal waits for the next `offer`. Elsewhere it stops the run at once."""
        self._in_loop = True
        try:
            yield
        finally:
            self._in_loop = False
        if self.stopping:
            raise Stopped

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            first = not self.stopping
            self.stopping = True
            if first and not self._in_loop:
                raise Stopped

        on_main = threading.current_thread() is threading.main_thread()
        names = ("SIGTERM", "SIGUSR1") if self._folder and on_main else ()
        numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
        before = [signal.signal(number, stop) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    def discard(self) -> None:
        if self._folder and self._folder.exists():
            shutil.rmtree(self._folder)
            if not any(self._folder.parent.iterdir()):
                self._folder.parent.rmdir()
