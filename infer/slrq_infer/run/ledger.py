"""The ledger beside a lasting record: every row, and an index of the photos that have one.

It is an SQLite database, so that a night's run looks up its own photos and reads nothing else,
and so that a kill leaves a row and its index entries together or not at all.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from slrq.errors import SlrqError
from slrq.results.columns import Layout
from slrq.results.diagnosis import Diagnosis, widened
from slrq.results.names import ledger_path
from slrq.results.options import DiagnosisOptions
from slrq.storage.files import keep_as_private

LEDGER_VERSION = 1

_TABLES = """
    CREATE TABLE IF NOT EXISTS rows (number INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS keys (key BLOB PRIMARY KEY, number INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS files (place BLOB PRIMARY KEY, stamp TEXT, id TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, json TEXT);
"""


class Edition(msgspec.Struct):
    """The results file as it was last written."""

    layout: Layout
    rows: int
    stamp: str


class State(msgspec.Struct):
    layout: Layout  # wide enough for every row
    edition: Edition | None = None
    checksums: list[str] = []  # of other whole files that hold nothing but what is here


class Ledger:
    """Rows are numbered from 1, and never change. Nothing lasts until `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        stored = database.execute("SELECT json FROM state").fetchone()
        self.is_new = not stored
        self.state = State(Layout("", [], [], 0, DiagnosisOptions(), timed=True))
        if stored:
            self.state = msgspec.convert(json.loads(stored[0]), State)

    def __len__(self) -> int:
        return self._database.execute("SELECT max(number) FROM rows").fetchone()[0] or 0

    def add(self, row: Diagnosis, keys: list[str]) -> None:
        """Any of `keys` finds the row, unless it finds an earlier one."""
        cursor = self._database.execute(
            "INSERT INTO rows (json) VALUES (?)", [json.dumps(row.to_dict())]
        )
        assert cursor.lastrowid
        for key in keys:
            self.index(key, cursor.lastrowid)
        self.state.layout = widened(self.state.layout, row)

    def index(self, key: str, number: int) -> None:
        self._database.execute(
            "INSERT OR IGNORE INTO keys VALUES (?, ?)", [os.fsencode(key), number]
        )

    def find(self, key: str) -> int:
        """The number of the key's row, or 0."""
        query = "SELECT number FROM keys WHERE key = ?"
        found = self._database.execute(query, [os.fsencode(key)]).fetchone()
        return found[0] if found else 0

    def row(self, number: int) -> Diagnosis:
        query = "SELECT json FROM rows WHERE number = ?"
        (text,) = self._database.execute(query, [number]).fetchone()
        return Diagnosis.from_dict(json.loads(text))

    def rows(self, after: int = 0) -> Iterator[Diagnosis]:
        return map(self.row, range(after + 1, len(self) + 1))

    def recall_id(self, place: str, stamp: str) -> str:
        """The file's content id, if it has not changed since `remember_id`."""
        query = "SELECT id FROM files WHERE place = ? AND stamp = ?"
        found = self._database.execute(query, [os.fsencode(place), stamp]).fetchone()
        return found[0] if found else ""

    def remember_id(self, place: str, stamp: str, photo_id: str) -> None:
        self._database.execute(
            "REPLACE INTO files VALUES (?, ?, ?)", [os.fsencode(place), stamp, photo_id]
        )

    def commit(self) -> None:
        state = json.dumps(msgspec.to_builtins(self.state))
        self._database.execute("REPLACE INTO state VALUES (1, ?)", [state])
        self._database.commit()
        self.is_new = False


@contextmanager
def open_ledger(results: Path) -> Iterator[Ledger]:
    """Call this with the journal's lock. A ledger that was never committed is not left behind."""
    path = ledger_path(results)
    keep_as_private(path, like=results)
    ledger = None
    try:
        with closing(sqlite3.connect(path)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > LEDGER_VERSION:
                raise SlrqError(f"{path}: written by a newer slrq; upgrade to use it")
            if not version:
                database.executescript(
                    f"BEGIN; {_TABLES} PRAGMA user_version = {LEDGER_VERSION}; COMMIT;"
                )
            ledger = Ledger(database)
            yield ledger
    except sqlite3.OperationalError as error:
        raise SlrqError(
            f"{path}: {error}. Finished rows are kept; the same command resumes"
        ) from error
    except (sqlite3.DatabaseError, json.JSONDecodeError, msgspec.ValidationError) as error:
        raise SlrqError(
            f"{path}: damaged ({error}). Move it away, and the next run rebuilds it from {results}"
        ) from error
    finally:
        if ledger is not None and ledger.is_new:
            path.unlink()


def discard_ledger(results: Path) -> None:
    """SQLite's own rollback file goes too, or it would be played into the next ledger."""
    path = ledger_path(results)
    path.with_name(path.name + "-journal").unlink(missing_ok=True)
    path.unlink(missing_ok=True)
