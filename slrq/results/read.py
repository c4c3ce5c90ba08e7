"""Reading a results file back into rows."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from slrq.errors import SlrqError
from slrq.results.diagnosis import COLUMNS, Diagnosis
from slrq.results.names import is_jsonl
from slrq.storage.spreadsheet import ENCODING, find_separator, unescape_formula

_NEEDED = ("path", "status", "label", "confidence", "candidates", "review", "note", "model")


def read_results(path: str | os.PathLike[str]) -> Iterator[Diagnosis]:
    """Read the results of `slrq diagnose`, one row at a time.

    Parameters
    ----------
    path : path-like
        A .csv or .jsonl file. Columns that slrq did not write are passed over.

    Yields
    ------
    Diagnosis
        Each row, with its numbers as rounded in the file.

    Raises
    ------
    SlrqError
        If the file is not a results file, with the row at fault.
    """
    path = Path(path)
    try:
        yield from _json_lines(path) if is_jsonl(path) else _table(path)
    except OSError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except (UnicodeError, csv.Error) as error:
        raise SlrqError(f"{path}: not a results file in UTF-8 CSV: {error}") from error


def _json_lines(path: Path) -> Iterator[Diagnosis]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                with _naming_row(path, number):
                    row = Diagnosis.from_dict(json.loads(line))
                yield row


def _table(path: Path) -> Iterator[Diagnosis]:
    """Streamed, since results with embeddings are far larger than any label table."""
    with path.open(encoding=ENCODING, newline="") as file:
        first_line = file.readline()
        lines = csv.reader(chain([first_line], file), delimiter=find_separator(first_line))
        header = next(lines, [])
        if missing := [name for name in _NEEDED if name not in header]:
            raise SlrqError(f"{path}: the first row lacks {', '.join(missing)}")
        titles = {name: column.find(name, header) for name, column in COLUMNS.items()}
        for number, line in enumerate(lines, 2):
            if any(line):
                cells = dict(zip(header, map(unescape_formula, line), strict=False))
                with _naming_row(path, number):
                    row = _parse(cells, titles)
                yield row


def _parse(cells: dict[str, str], titles: dict[str, list[str]]) -> Diagnosis:
    values = {
        name: COLUMNS[name].parse({title: cells.get(title, "") for title in own})
        for name, own in titles.items()
        if own
    }
    return Diagnosis.from_dict(values)


@contextmanager
def _naming_row(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise SlrqError(f"{path}, row {number}: not a row of results ({error})") from error
