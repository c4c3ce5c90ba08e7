"""The journal beside a results file: one line of JSON for each thing that happened.

A header gives the layout, its columns and the shard, and holds for the rows below it. Then come
photos' rows, photos that have gone, and a closing line for each time the results file was written.
Each row says whose it is and where its photo was, so that no refusal hangs on one line. Only a
short `Record` of each is held in memory.
"""

import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import msgspec

from slrq.errors import SlrqError
from slrq.results.columns import Layout
from slrq.results.diagnosis import COLUMNS, Diagnosis, columns_of
from slrq.results.names import journal_path
from slrq.storage.files import keep_as_private
from slrq.storage.lock import sole_writer
from slrq_infer.run.sighting import Sighting, folder_finder

JOURNAL_VERSION = 2

_SECONDS_A_SYNC = 5

Json = dict[str, Any]


class Header(msgspec.Struct, frozen=True):
    layout: Layout
    columns: list[str]
    shard: tuple[int, int]
    slrq_journal: int
    tags: dict[str, str] = {}

    @classmethod
    def of(cls, layout: Layout, shard: tuple[int, int], tags: dict[str, str]) -> Self:
        return cls(layout, list(columns_of(layout)), shard, JOURNAL_VERSION, tags)


class Record(Sighting, frozen=True, gc=False):
    """A photo's newest row: the file that it was made from, and where the journal has it."""

    ok: bool = True
    offset: int | None = None  # None if its line is damaged
    stale: bool = False  # copied from under an older header
    by_first_release: bool = False  # and not yet checked against the fixes since


class Journal:
    def __init__(
        self, path: Path, file: IO[bytes], confirm_lock: Callable[[], None] = lambda: None
    ) -> None:
        self.path = path
        self.header: Header | None = None  # the newest
        self.records: dict[str, Record] = {}  # by path
        self.models: set[str] = set()  # the fingerprints in its rows
        self.shard: tuple[int, int] | None = None
        self.written: set[str] = set()  # checksums of the results files that were made from it
        self.listing: str | None = None  # if the last run finished, a digest of all shards' paths
        self.damaged = False
        self._file = file
        self._confirm_lock = confirm_lock
        self._folder_of = folder_finder()
        self._header_offset: int | None = None  # None if a damaged line may have been a header
        self._end = 0
        self._synced = time.monotonic()
        self._scan()

    def row(self, record: Record) -> Diagnosis:
        """The photo's exact row, with the newest header's tags."""
        tags = self.header.tags if self.header else {}
        return Diagnosis.from_dict(self._values(record) | tags)

    def is_current(self, record: Record) -> bool:
        """Whether the row was decided under the newest header."""
        if record.stale or record.offset is None or self._header_offset is None:
            return False
        return record.offset > self._header_offset

    def lacks_a_column(self, record: Record) -> bool:
        """Whether the newest header asks for something that only the photo can give."""
        assert self.header
        needed = {name for name in self.header.columns if COLUMNS[name].from_photo}
        return bool(needed and needed - self._values(record).keys())

    def begin(self, header: Header) -> None:
        """Rows that were written under another header stay, but are no longer current."""
        if header != self.header or self._header_offset is None:
            self._append({"header": msgspec.to_builtins(header), "written": sorted(self.written)})

    def clear(self) -> None:
        """Forget every row, but not which results files were ours."""
        self.header = None
        self.records = {}
        self.models = set()
        self.damaged = False
        self._end = 0
        self._file.truncate(0)

    def add(self, row: Diagnosis, photo: Sighting, former_path: str = "") -> None:
        """The row at `former_path` goes in the same line, so that a kill cannot leave both."""
        assert self.header
        values = {name: COLUMNS[name].exact(getattr(row, name)) for name in self.header.columns}
        self._append_row(values, photo, gone=former_path)

    def copy(self, source: Journal, record: Record, photo: Sighting, former_path: str = "") -> None:
        """Store a row of `source` for `photo` as it is, no more current than it was."""
        photo_id = photo.photo_id or record.photo_id
        self._append_row(
            source._values(record) | {"path": photo.path, "photo_id": photo_id},
            photo,
            gone=former_path,
            stale=not source.is_current(record),
            by_first_release=record.by_first_release,
        )

    def forget(self, photo: str) -> None:
        self._append({"gone": photo})

    def close_run(self, checksum: str, listing: str) -> None:
        """The checksum stands twice, since without it good results would seem to be edited."""
        self._append({"written": [checksum]})
        self._append({"written": [checksum], "listing": listing})
        os.fsync(self._file.fileno())

    def drop_torn_tail(self) -> None:
        self._file.truncate(self._end)

    def _values(self, record: Record) -> Json:
        assert record.offset is not None
        self._file.seek(record.offset)
        values: Json = json.loads(self._file.readline())["entry"]["result"]
        if values["review"] == "unfamiliar":
            values["label"] = ""  # version 1 gave such a photo one
        return values

    def _append_row(self, values: Json, photo: Sighting, **marks: object) -> None:
        entry = {
            "result": values,
            "stamp": photo.stamp,
            "folder": "" if photo.folder_is_guessed else photo.folder,
            "shard": self.shard,
        }
        self._append(entry | {name: mark for name, mark in marks.items() if mark})

    def _append(self, entry: Json) -> None:
        line = _line(json.dumps(entry).encode())
        self._confirm_lock()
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
                self.damaged = True
                self.listing = None
                self._header_offset = None
            self._end += len(line)

    def _note(self, entry: Json) -> None:
        """Take account of the line that starts at the present end."""
        self.listing = entry.get("listing")
        self.written.update(entry.get("written", ()))
        if "gone" in entry:
            self.records.pop(entry["gone"], None)
        if "result" in entry:
            self._note_row(entry)
        if "header" in entry:
            self.header = self._read_header(entry["header"])
            self.shard = self.header.shard
            self._header_offset = self._end

    def _note_row(self, entry: Json) -> None:
        """A row of version 1 has only its `result`, with no id, and its `stamp`."""
        values = entry["result"]
        path = values["path"]
        folder = entry.get("folder")
        self.models.add(values["model"])
        if "shard" in entry:
            self.shard = tuple(entry["shard"])
        self.records[path] = Record(
            path,
            sys.intern(folder) if folder else self._folder_of(path),
            entry["stamp"],
            values.get("photo_id", ""),
            folder_is_guessed=not folder,
            ok=values["status"] == "ok",
            offset=self._end,
            stale="stale" in entry,
            by_first_release="by_first_release" in entry or "photo_id" not in values,
        )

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
    keep_as_private(path, like=results)
    with path.open("r+b") as file, sole_writer(file, results) as confirm_lock:
        journal = Journal(path, file, confirm_lock)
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
