"""The journal beside a results file: one line of JSON for each thing that happened.

The first line gives the layout and the shard. Then come photos' results, photos that have gone,
and a closing line for each time the results file was written. Only offsets are held in memory.
"""

import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec
import portalocker

from slrq.errors import SlrqError
from slrq.resultnames import journal_path
from slrq_infer.results import Layout, Record

JOURNAL_VERSION = 1


_SECONDS_A_SYNC = 5


class Header(msgspec.Struct, frozen=True):
    layout: Layout
    shard: tuple[int, int]
    slrq_journal: int = JOURNAL_VERSION


class Journal:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self._file = path, file
        self.header: Header | None = None
        self.offsets: dict[str, int] = {}
        self.written: set[str] = set()  # checksums of the results files that were made from it
        self.listing: str | None = None  # if the last run finished, a digest of all shards' paths
        self._end = 0
        self._synced = time.monotonic()
        self._scan()

    def entry(self, photo: str) -> dict[str, Any]:
        self._file.seek(self.offsets[photo])
        entry: dict[str, Any] = json.loads(self._file.readline())["entry"]
        return entry

    def is_current(self, photo: str, stamp: str) -> bool:
        """Failures are always tried again: mending a permission does not change a file's time."""
        if photo not in self.offsets:
            return False
        entry = self.entry(photo)
        return bool(entry["stamp"] == stamp and entry["result"]["status"] == "ok")

    def restart(self, header: Header) -> None:
        """Forget every result, but not which results files were ours."""
        self.header, self.offsets, self._end = header, {}, 0
        self._file.truncate(0)
        self._append({"header": msgspec.to_builtins(header), "written": sorted(self.written)})

    def add(self, result: Record, stamp: str) -> None:
        self._append({"result": result, "stamp": stamp})

    def forget(self, photo: str) -> None:
        self._append({"gone": photo})

    def close_run(self, checksum: str, listing: str) -> None:
        self._append({"written": [checksum], "listing": listing})
        os.fsync(self._file.fileno())

    def _append(self, entry: dict[str, Any]) -> None:
        line = _line(json.dumps(entry).encode())
        try:
            self._file.seek(self._end)
            self._file.write(line)
            self._file.flush()  # a kill loses no finished row
            if time.monotonic() - self._synced > _SECONDS_A_SYNC:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise SlrqError(
                f"{self.path}: {error.strerror}. Finished rows are kept; the same command resumes"
            ) from error
        self._note(entry, self._end)
        self._end += len(line)

    def _note(self, entry: dict[str, Any], offset: int) -> None:
        self.listing = entry.get("listing")
        self.written.update(entry.get("written", ()))
        if "result" in entry:
            self.offsets[entry["result"]["path"]] = offset
        elif "gone" in entry:
            self.offsets.pop(entry["gone"], None)

    def _scan(self) -> None:
        """A torn or damaged line is as if it had never been written."""
        self._file.seek(0)
        for line in self._file:
            if not line.endswith(b"\n"):
                break
            body = line[len(_line(b"")) - 2 : -2]
            if line != _line(body):
                self.listing = None
            elif "header" in (entry := json.loads(body)):
                if entry["header"]["slrq_journal"] > JOURNAL_VERSION:
                    raise SlrqError(f"{self.path}: written by a newer slrq; upgrade to use it")
                self.header = msgspec.convert(entry["header"], Header)
                self._note(entry, self._end)
            else:
                self._note(entry, self._end)
            self._end += len(line)

    def drop_torn_tail(self) -> None:
        self._file.truncate(self._end)


def _line(body: bytes) -> bytes:
    return b'{"crc32": "%08x", "entry": %b}\n' % (zlib.crc32(body), body)


@contextmanager
def writing(results: Path) -> Iterator[Journal]:
    """The journal of `results`, locked against other runs until this process ends."""
    path = journal_path(results)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with path.open("r+b") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked as error:
            raise SlrqError(f"{results}: another run is writing it now") from error
        except portalocker.LockException as error:
            raise SlrqError(f"{path}: this file system has no locks; write elsewhere") from error
        journal = Journal(path, file)
        journal.drop_torn_tail()
        try:
            yield journal
        finally:
            with suppress(OSError):  # a full disk was reported when the row was written
                file.close()


@contextmanager
def reading(results: Path) -> Iterator[Journal]:
    path = results if results.suffix == ".journal" else journal_path(results)
    if not path.is_file():
        raise SlrqError(f"{results}: its journal, {path}, is missing")
    with path.open("rb") as file:
        yield Journal(path, file)
