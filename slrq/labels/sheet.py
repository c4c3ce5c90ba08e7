"""The cells of a CSV file or an .xlsx workbook, as text."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from slrq.errors import SlrqError
from slrq.storage.files import cause_of
from slrq.storage.spreadsheet import find_separator
from slrq.storage.text import decode_text

MAX_TABLE_BYTES = 100 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 4096

Line = tuple[int, list[str]]  # its number, and its cells up to the last filled one


def read_sheets(path: Path) -> Iterator[list[Line]]:
    """The filled lines of a text table, or of each sheet of a workbook."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise SlrqError(f"{path}: {cause_of(error, path)}") from error
    _check_size(path, len(data))
    if path.suffix.lower() in (".xls", ".ods", ".numbers") and data[:2] in (b"PK", b"\xd0\xcf"):
        raise SlrqError(f"{path}: this format is not read; save the table as .xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        yield from _workbook(path, data)
    else:
        yield _delimited(path, data)


def cells_of(lines: list[Line], column: int | None) -> list[str]:
    """Each line's cell in a column. They are empty if there is no such column."""
    return [
        cells[column] if column is not None and column < len(cells) else "" for _, cells in lines
    ]


def _delimited(path: Path, data: bytes) -> list[Line]:
    try:
        text = decode_text(data)
    except UnicodeError as error:
        raise SlrqError(
            f"{path}: not text, or in an encoding that cannot be told for sure; "
            "save as UTF-8 CSV or as .xlsx"
        ) from error

    def rows(separator: str, strict: bool = False) -> Iterator[list[str]]:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    try:
        separator = find_separator(text)
        lines = _filled(path, rows(separator))
    except csv.Error as error:
        raise SlrqError(f"{path}: not a readable table: {error}") from error
    for number, cells in lines:
        if any("\n" in cell and separator in cell.split("\n", 1)[1] for cell in cells):
            # Either a note of several lines, or an open quote that swallowed the rows after it.
            try:
                _filled(path, rows(separator, strict=True))
            except csv.Error as error:
                raise SlrqError(f"{path}, row {number}: a quote is never closed") from error
            break
    return lines


def _workbook(path: Path, data: bytes) -> list[list[Line]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        return [
            _filled(path, (map(_text, row) for row in sheet.iter_rows(values_only=True)))
            for sheet in sheets
            if sheet.sheet_state == "visible"
        ]
    except SlrqError:
        raise
    except Exception as error:  # a damaged workbook fails in any of several parsers
        raise SlrqError(f"{path}: not a readable .xlsx workbook: {error}") from error


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _filled(path: Path, rows: Iterable[Iterable[str]]) -> list[Line]:
    lines: list[Line] = []
    for number, row in enumerate(rows, 1):
        cells = [cell.strip().strip("\ufeff\u200b") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if len(lines) >= MAX_ROWS or number > 2 * MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise SlrqError(f"{path}: more than {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns")
        if cells:
            lines.append((number, cells))
    return lines


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise SlrqError(f"{path}: larger than the {MAX_TABLE_BYTES >> 20} MB that a table may be")
