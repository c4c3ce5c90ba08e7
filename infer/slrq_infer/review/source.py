"""The review page's entries, from a results file."""

import csv
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from slrq.errors import SlrqError
from slrq.model import Model
from slrq.resultnames import is_jsonl
from slrq.spreadsheet import ENCODING, unescaped
from slrq_infer.results import FIRST_COLUMNS, Record
from slrq_infer.review.page import Entry

Rows = Iterator[tuple[int, Callable[[], Record]]]  # parsed later, so that an error names its row


def read_entries(results: Path, model: Model) -> list[Entry]:
    entries = []
    for number, record in (_json_lines if is_jsonl(results) else _table)(results):
        try:
            entries.append(Entry.of(record(), model))
        except SlrqError as error:
            raise SlrqError(f"{results}: {error}") from error
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise SlrqError(f"{results}, row {number}: not a row of results ({error})") from error
    if not entries:
        raise SlrqError(f"{results}: holds no results")
    return entries


def _json_lines(results: Path) -> Rows:
    with results.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield number, partial(json.loads, line)


def _table(results: Path) -> Rows:
    """Streamed, since results with embeddings are far larger than any label table."""
    try:
        with results.open(encoding=ENCODING, newline="") as file:
            first = file.readline()
            separator = max(",;\t", key=first.count)
            header = next(csv.reader([first], delimiter=separator), [])
            if not set(FIRST_COLUMNS) <= set(header):
                raise SlrqError(f"{results}: the first row lacks {', '.join(FIRST_COLUMNS)}")
            for number, cells in enumerate(csv.reader(file, delimiter=separator), 2):
                if any(cells):
                    named = dict(zip(header, map(unescaped, cells), strict=False))
                    yield number, partial(_record, named)
    except (UnicodeError, csv.Error) as error:
        raise SlrqError(f"{results}: not a results file in UTF-8 CSV: {error}") from error


def _record(cells: dict[str, str]) -> Record:
    """A spreadsheet may have saved the numbers with decimal commas."""
    chances = {k[2:]: float(v.replace(",", ".")) for k, v in cells.items() if k[:2] == "p_" and v}
    if not all(0 <= chance <= 1 for chance in chances.values()):
        raise ValueError("a probability is not between 0 and 1")
    return cells | {"candidates": cells["candidates"].split("|"), "probabilities": chances}
