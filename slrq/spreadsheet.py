"""Writing CSV that a spreadsheet opens correctly and never runs."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from slrq.files import replacing
from slrq.messages import legible

ENCODING = "utf-8-sig"  # without the byte-order mark, Excel assumes a local code page

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def escaped(text: str) -> str:
    return "'" + text if FORMULA.match(text) else text


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write_rows(stream: IO[str], rows: Iterable[Sequence[object]]) -> None:
    plain = csv.writer(stream, lineterminator="\n")
    # Some spreadsheets also split at semicolons and tabs, which could start a formula mid-name.
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        cells = [escaped(legible(cell)) if isinstance(cell, str) else cell for cell in row]
        risky = re.search("[;\t\r]", "".join(cell for cell in cells if isinstance(cell, str)))
        (quoting if risky else plain).writerow(cells)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as partial, partial.open("w", encoding=ENCODING, newline="") as stream:
        write_rows(stream, rows)


def path_from(table: Path, photo: str) -> str:
    """The photo's path as `table` should give it: relative to the table, where that is possible."""
    whole = Path(photo).parent.resolve() / Path(photo).name
    folder = table.parent.resolve()
    return Path(
        os.path.relpath(whole, folder) if whole.anchor == folder.anchor else whole
    ).as_posix()
