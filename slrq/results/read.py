"""Reading a results file back into rows."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

from slrq.errors import SlrqError
from slrq.results.columns import folded_title
from slrq.results.diagnosis import COLUMNS, Diagnosis
from slrq.results.names import is_jsonl
from slrq.storage.files import cause_of
from slrq.storage.spreadsheet import ENCODING, find_separator, unescape_formula

_NEEDED = ("path", "status", "label", "confidence", "candidates", "review", "note", "model")
_MOST_LINES_TO_HEADER = 20


def read_results(path: str | os.PathLike[str]) -> Iterator[Diagnosis]:
    """Read the results of `slrq diagnose`, one row at a time.

    Parameters
    ----------
    path : path-like
        A .csv or .jsonl file. Text in any further column comes back in each row's `tags`.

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
        raise SlrqError(f"{path}: {cause_of(error, path)}") from error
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
        start, header, lines = _from_header(path, file)
        titles = {name: column.find(name, header) for name, column in COLUMNS.items()}
        taken = set(chain.from_iterable(titles.values()))
        passed_over = {folded_title(title): title for title in header if title not in taken}
        tags = [title for title in header if title.strip() and title not in taken]
        for number, line in enumerate(lines, start):
            if any(map(str.strip, line)):
                cells = dict(zip(header, line, strict=False))
                with _naming_row(path, number):
                    row = _parse(_as_written(cells), titles, tags)
                _refuse_a_stray_class(path, row, passed_over)
                yield row


def _from_header(path: Path, file: IO[str]) -> tuple[int, list[str], Iterator[list[str]]]:
    """The number of the first row, the header, and the rows. A title may stand above them."""
    fewest_missing = list(_NEEDED)
    for number, line in enumerate(islice(file, _MOST_LINES_TO_HEADER), 1):
        separator = find_separator(line)
        is_spaced = f"{separator} status" in line.lower()
        lines = csv.reader(chain([line], file), delimiter=separator, skipinitialspace=is_spaced)
        header = _own_titles(next(lines))
        missing = [name for name in _NEEDED if name not in header]
        if not missing:
            return number + 1, header, lines
        fewest_missing = min(fewest_missing, missing, key=len)
    raise SlrqError(f"{path}: the header lacks {', '.join(fewest_missing)}")


def _own_titles(header: list[str]) -> list[str]:
    """As slrq spells them. A class's name stays as it is, and so does a `Note` beside `note`."""
    if any(title != title.strip() and folded_title(title) == "status" for title in header):
        header = [title.strip() for title in header]
    absent = COLUMNS.keys() - header
    return [folded_title(title) if folded_title(title) in absent else title for title in header]


def _as_written(cells: dict[str, str]) -> dict[str, str]:
    """A name may end in a space, but a status cannot, so it shows whether the row was padded."""
    status = cells.get("status", "")
    is_padded = status != status.strip()
    return {
        title: unescape_formula(cell.strip() if is_padded else cell)
        for title, cell in cells.items()
    }


def _refuse_a_stray_class(path: Path, row: Diagnosis, passed_over: dict[str, str]) -> None:
    """Its column would be taken for one of the user's, and its probabilities lost unsaid."""
    if not passed_over or row.confidence is None:
        return
    for name in row.candidates:
        title = passed_over.get(folded_title(f"p_{name}"))
        if title and name not in row.probabilities:
            raise SlrqError(
                f"{path}: column {title} was renamed or moved; "
                f"call it p_{name}, and keep the p_ columns side by side"
            )


def _parse(cells: dict[str, str], titles: dict[str, list[str]], tags: list[str]) -> Diagnosis:
    values = {
        name: COLUMNS[name].parse({title: cells.get(title, "") for title in own})
        for name, own in titles.items()
        if own
    }
    return Diagnosis.from_dict({title: cells.get(title) for title in tags} | values)


@contextmanager
def _naming_row(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise SlrqError(f"{path}, row {number}: not a row of results ({error})") from error
