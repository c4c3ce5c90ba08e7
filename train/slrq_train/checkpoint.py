"""Saving a run's progress, so that a stopped job ends with the model of an unbroken one."""

import hashlib
import io
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from slrq.errors import SlrqError
from slrq.messages import log
from slrq.storage.files import atomic_write

_SECONDS_A_SAVE = 120
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Stopped(BaseException):
    """A signal asked the run to stop, and its progress is saved."""


class Checkpoint:
    """Named pieces of state in a folder, kept apart by `key`. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None = None, key: str = "") -> None:
        self._folder = folder and folder / key
        self._saved = time.monotonic()
        self._in_loop = False
        self._stop: type[BaseException] | None = None  # what to raise, once a signal has come

    def load(self, name: str) -> Any:
        """None if nothing whole was saved under this name."""
        path = self._folder and self._folder / f"{name}.pt"
        if not (path and path.exists()):
            return None
        saved = path.read_bytes()
        contents = saved[:-_CHECKSUM_BYTES]
        if hashlib.sha256(contents).digest() != saved[-_CHECKSUM_BYTES:]:
            log.warning("%s is damaged; that step is done again", path)
            return None
        return torch.load(io.BytesIO(contents), "cpu", weights_only=True)

    def save(self, name: str, state: Any) -> None:
        """A checksum ends the file, since torch checks none when it loads."""
        if not self._folder:
            return
        contents = io.BytesIO()  # writing to a file, torch would hide why the disk refused
        torch.save(state, contents)
        contents.write(hashlib.sha256(contents.getvalue()).digest())
        try:
            with atomic_write(self._folder / f"{name}.pt") as partial:
                partial.write_bytes(contents.getvalue())
        except SlrqError as error:
            raise SlrqError(
                f"{error}. Once that is put right, the same command resumes from the last save"
            ) from error
        self._saved = time.monotonic()

    def offer(self, name: str, state: Callable[[], Any]) -> None:
        """Call between the steps of a long loop: saves now and then, and stops if asked to."""
        stop = self._stop  # a signal that comes later must wait for a save of its own
        if stop is KeyboardInterrupt:
            log.info("Saving progress; a second Ctrl-C stops at once")
        if stop or time.monotonic() - self._saved > _SECONDS_A_SAVE:
            self.save(name, state())
        if stop:
            raise stop

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """In this block a signal waits for the next `offer`. Elsewhere it stops the run at once."""
        self._in_loop = True
        try:
            yield
        finally:
            self._in_loop = False
        if self._stop:
            raise self._stop

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Save before stopping: with `KeyboardInterrupt` for Ctrl-C, else with `Stopped`."""
        on_main = threading.current_thread() is threading.main_thread()
        numbers = _stop_signals() if self._folder and on_main else []
        before = [signal.signal(number, self._on_signal) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if not self._stop:
            self._stop = KeyboardInterrupt if number == signal.SIGINT else Stopped
            if not self._in_loop:
                raise self._stop
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    def discard(self) -> None:
        if self._folder and self._folder.exists():
            shutil.rmtree(self._folder)
            if not any(self._folder.parent.iterdir()):
                self._folder.parent.rmdir()


def checkpoint_folder(model: Path) -> Path:
    return model.with_name(model.name + ".checkpoint")


def _stop_signals() -> list[int]:
    """A program that ignores Ctrl-C, or handles it itself, goes on doing so."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGUSR1") if hasattr(signal, name)]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        numbers.append(signal.SIGINT)
    return numbers
