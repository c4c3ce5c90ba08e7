"""Keeping a sampler's finished jobs, so that work which failed is not paid for twice."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from slrq_train.head.backend import Usage

if TYPE_CHECKING:
    from slrq_train.checkpoint import Checkpoint


class KeptJobs:
    """The results of attempts that have not yet ended well.

    A job's name is a digest of what it measures, and how often that was measured before. A failed
    attempt is not counted, so its retry asks for the same names. Any other repeat of a job has a
    new name, and so gets noise of its own.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._results: dict[str, tuple[np.ndarray, Usage]] = {}
        self._settled: Counter[str] = Counter()
        self._in_attempt: Counter[str] = Counter()
        self._named: set[str] = set()
        self._attempting = False
        self._checkpoint: Checkpoint | None = None

    @property
    def unclaimed(self) -> Usage:
        """What a retry may yet take from memory."""
        kept = (usage for name, (_, usage) in self._results.items() if name not in self._named)
        return sum(kept, Usage())

    @contextmanager
    def attempt(self, checkpoint: Checkpoint | None = None) -> Iterator[None]:
        """Work that is retried as a whole. An attempt within another is a part of that one."""
        if self._attempting:
            yield
            return
        self._attempting = True
        self._checkpoint = checkpoint
        try:
            yield
            self._settled.update(self._in_attempt)
            for name in self._named:
                self._results.pop(name, None)
        finally:
            self._attempting = False
            self._checkpoint = None
            self._in_attempt.clear()
            self._named.clear()

    def next_name(self, description: str, values: np.ndarray) -> str:
        digest = hashlib.sha256(description.encode() + values.tobytes()).hexdigest()
        name = f"{digest}-{self._settled[digest] + self._in_attempt[digest]}"
        self._in_attempt[digest] += 1
        self._named.add(name)
        return name

    def find(self, name: str) -> np.ndarray | None:
        if name in self._results:
            return self._results[name][0]
        saved = self._checkpoint.load(self._on_disk(name)) if self._checkpoint else None
        return None if saved is None else np.array(saved)

    def keep(self, name: str, result: np.ndarray, usage: Usage) -> None:
        self._results[name] = (result, usage)
        if self._checkpoint:
            self._checkpoint.save(self._on_disk(name), result.tolist())

    def _on_disk(self, name: str) -> str:
        """The next run may have another sampler, so a file is named for its source as well."""
        return "job-" + hashlib.sha256(f"{self._source} {name}".encode()).hexdigest()[:32]
