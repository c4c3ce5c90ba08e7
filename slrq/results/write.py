"""Writing rows as CSV or JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from slrq.results.columns import Layout
from slrq.results.diagnosis import Diagnosis, columns_of
from slrq.storage.spreadsheet import ENCODING, write_rows


def write_file(path: Path, jsonl: bool, layout: Layout, rows: Iterable[Diagnosis]) -> None:
    write = write_json_lines if jsonl else write_table
    with path.open("w", encoding="ascii" if jsonl else ENCODING, newline="") as stream:
        write(stream, layout, rows)


def write_json_lines(stream: IO[str], layout: Layout, rows: Iterable[Diagnosis]) -> None:
    columns = columns_of(layout)
    for row in rows:
        values = {name: column.rounded(getattr(row, name)) for name, column in columns.items()}
        stream.write(json.dumps(values) + "\n")


def write_table(stream: IO[str], layout: Layout, rows: Iterable[Diagnosis]) -> None:
    write_rows(stream, _lines(layout, rows))


def _lines(layout: Layout, rows: Iterable[Diagnosis]) -> Iterator[list[object]]:
    columns = columns_of(layout).items()
    yield [title for name, column in columns for title in column.titles(name, layout)]
    for row in rows:
        yield [cell for name, kind in columns for cell in kind.cells(getattr(row, name), layout)]
