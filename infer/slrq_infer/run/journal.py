"""The journal beside a results file: one line of JSON for each thing that happened.

A header gives the layout, its columns and the shard, and holds for the rows below it. Then come
photos' rows, photos that have gone, and a closing line for each time the results file was written.
Only offsets are held in memory.
"""

import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

import msgspec
import portalocker

from slrq.errors import SlrqError
from slrq.results.columns import Layout
from slrq.results.diagnosis import COLUMNS, Diagnosis, columns_of
from slrq.results.names import journal_path

JOURNAL_VERSION = 2

_SECONDS_A_SYNC = 5

Json = dict[str, Any]


class Header(msgspec.Struct, frozen=True):
    layout: Layout
    columns: list[str]
    shard: tuple[int, int]
    slrq_journal: int

    @classmethod
    def of(cls, layout: Layout, shard: tuple[int, int]) -> Self:
        return cls(layout, list(columns_of(layout)), shard, JOURNAL_VERSION)


@dataclass(frozen=True)
class Entry:
    """A photo's exact row."""

    values: Json
    stamp: str
    is_current: bool  # whether it was decided under the newest header

    @cached_property
    def row(self) -> Diagnosis:
        return Diagnosis.from_dict(self.values)


class Journal:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path = path
        self.header: Header | None = None  # the newest
        self.offsets: dict[str, int] = {}  # of each photo's newest row
        self.written: set[str] = set()  # checksums of the results files that were made from it
        self.listing: str | None = None  # if the last run finished, a digest of all shards' paths
        self._file = file
        self._header_offset: int | None = None  # None if a damaged line may have been a header
        self._end = 0
        self._synced = time.monotonic()
        self._scan()

    def entry(self, photo: str) -> Entry:
        offset = self.offsets[photo]
        self._file.seek(offset)
        stored = json.loads(self._file.readline())["entry"]
        is_current = self._header_offset is not None and offset > self._header_offset
        return Entry(stored["result"], stored["stamp"], is_current)

    def reusable(self, photo: str, stamp: str) -> Entry | None:
        """The photo's entry, unless the photo has to be read again.

        Failures are always tried again: mending a permission does not change a file's time.
        """
        assert self.header
        if photo not in self.offsets:
            return None
        entry = self.entry(photo)
        lacking = (name for name in self.header.columns if name not in entry.values)
        if any(COLUMNS[name].from_photo for name in lacking):
            return None
        return entry if entry.stamp == stamp and entry.values["status"] == "ok" else None

    def begin(self, header: Header) -> None:
        """Rows that were written under another header stay, but are no longer current."""
        if header != self.header or self._header_offset is None:
            self._append({"header": msgspec.to_builtins(header), "written": sorted(self.written)})

    def clear(self) -> None:
        """Forget every row, but not which results files were ours."""
        self.header = None
        self.offsets = {}
        self._end = 0
        self._file.truncate(0)

    def add(self, row: Diagnosis, stamp: str) -> None:
        assert self.header
        values = {name: COLUMNS[name].exact(getattr(row, name)) for name in self.header.columns}
        self._append({"result": values, "stamp": stamp})

    def forget(self, photo: str) -> None:
        self._append({"gone": photo})

    def close_run(self, checksum: str, listing: str) -> None:
        self._append({"written": [checksum], "listing": listing})
        os.fsync(self._file.fileno())

    def drop_torn_tail(self) -> None:
        self._file.truncate(self._end)

    def _append(self, entry: Json) -> None:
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
        self._note(entry)
        self._end += len(line)

    def _scan(self) -> None:
        """A torn or damaged line is as if it had never been written."""
        self._file.seek(0)
        for line in self._file:
            if not line.endswith(b"\n"):
                break
            body = line[_BODY_START : -len(b"}\n")]
            if line == _line(body):
                self._note(json.loads(body))
            else:
                self.listing = None
                self._header_offset = None
            self._end += len(line)

    def _note(self, entry: Json) -> None:
        """Take account of the line that starts at the present end."""
        self.listing = entry.get("listing")
        self.written.update(entry.get("written", ()))
        if "result" in entry:
            self.offsets[entry["result"]["path"]] = self._end
        elif "gone" in entry:
            self.offsets.pop(entry["gone"], None)
        elif "header" in entry:
            self.header = self._read_header(entry["header"])
            self._header_offset = self._end

    def _read_header(self, stored: Json) -> Header:
        if stored["slrq_journal"] > JOURNAL_VERSION:
            raise SlrqError(f"{self.path}: written by a newer slrq; upgrade to use it")
        if stored["slrq_journal"] == 1:
            stored = _from_version_1(stored)
        return msgspec.convert(stored, Header)


def _from_version_1(header: Json) -> Json:
    """Version 1 listed no columns, and called the options `asked`, with `exif` beside them."""
    layout = header["layout"]
    options = layout["asked"] | {"exif": layout["exif"]}
    return header | {"layout": layout | {"options": options}, "columns": []}


def _line(body: bytes) -> bytes:
    return b'{"crc32": "%08x", "entry": %b}\n' % (zlib.crc32(body), body)


_BODY_START = len(_line(b"")) - len(b"}\n")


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
