"""CSV as spreadsheets have it. What slrq writes, they open correctly and never run."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from slrq.messages import legible
from slrq.storage.files import atomic_write

ENCODING = "utf-8-sig"  # without the byte-order mark, Excel assumes a local code page

FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def escape_formula(text: str) -> str:
    return "'" + text if FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def find_separator(text: str) -> str:
    """The one that splits most of the first lines, and of those the one that gives most cells."""

    def splits(separator: str) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        widths = [len(cells) for cells in islice(rows, 500)]
        return sum(width > 1 for width in widths), sum(widths)

    return max("\t;,|", key=splits)


def write_rows(stream: IO[str], rows: Iterable[Sequence[object]]) -> None:
    plain = csv.writer(stream, lineterminator="\n")
    # Some spreadsheets also split at semicolons and tabs, which could start a formula mid-name.
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        cells = [escape_formula(legible(cell)) if isinstance(cell, str) else cell for cell in row]
        risky = re.search("[;\t\r]", "".join(cell for cell in cells if isinstance(cell, str)))
        (quoting if risky else plain).writerow(cells)


def write_csv(path: Path, rows: Iterable[Sequence[object]], encoding: str = ENCODING) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding=encoding, newline="") as stream:
        write_rows(stream, rows)


def path_from(table: Path, photo: str) -> str:
    """The photo's path as `table` should give it: relative to the table, where that is possible."""
    whole = Path(photo).parent.resolve() / Path(photo).name
    folder = table.parent.resolve()
    if whole.anchor != folder.anchor:  # another drive
        return whole.as_posix()
    return Path(os.path.relpath(whole, folder)).as_posix()
