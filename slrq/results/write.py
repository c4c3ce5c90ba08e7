"""Writing rows as CSV or JSON Lines."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from slrq.results.columns import Layout
from slrq.results.diagnosis import Diagnosis, columns_of
from slrq.storage.spreadsheet import ENCODING, write_rows


def write_file(path: Path, jsonl: bool, layout: Layout, rows: Iterable[Diagnosis]) -> None:
    write = write_json_lines if jsonl else write_table
    with path.open("w", encoding="ascii" if jsonl else ENCODING, newline="") as stream:
        write(stream, layout, rows)


def append_rows(path: Path, jsonl: bool, layout: Layout, rows: Iterable[Diagnosis]) -> None:
    """Add to a file that `write_file` wrote with this layout."""
    with path.open("a", encoding="utf-8", newline="") as stream:
        if jsonl:
            write_json_lines(stream, layout, rows)
        else:
            write_rows(stream, islice(_lines(layout, rows), 1, None))
        stream.flush()
        os.fsync(stream.fileno())


def write_json_lines(stream: IO[str], layout: Layout, rows: Iterable[Diagnosis]) -> None:
    columns = columns_of(layout)
    for row in rows:
        values = {name: column.rounded(getattr(row, name)) for name, column in columns.items()}
        stream.write(json.dumps(values | row.tags) + "\n")


def write_table(stream: IO[str], layout: Layout, rows: Iterable[Diagnosis]) -> None:
    write_rows(stream, _lines(layout, rows))


def _lines(layout: Layout, rows: Iterable[Diagnosis]) -> Iterator[list[object]]:
    columns = columns_of(layout).items()
    titles = [title for name, column in columns for title in column.titles(name, layout)]
    yield [*titles, *layout.tags]
    for row in rows:
        cells = [cell for name, kind in columns for cell in kind.cells(getattr(row, name), layout)]
        yield [*cells, *(row.tags.get(name, "") for name in layout.tags)]
