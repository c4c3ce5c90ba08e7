"""A label table as rows: each a photo that exists, with its label and group."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from slrq.errors import SlrqError
from slrq.labels.columns import labels_of
from slrq.labels.header import (
    FILE_WORDS,
    column_named,
    file_column,
    is_one_of,
    is_photo_name,
    split_header,
)
from slrq.labels.names import tidy
from slrq.labels.sheet import Line, read_sheets
from slrq.messages import count, join_names, legible, log
from slrq.storage.spreadsheet import unescape_formula

_BOOKKEEPING = (
    *("note", "comment", "remark", "date", "index", "split", "fold", "train", "istrain", "test"),
    *("istest", "valid", "isvalid", "verified", "checked", "reviewed", "confirmed"),
    *("plot", "tree", "site", "location", "crop", "variety", "cultivar", "source"),
)

Locate = Callable[[str], str | None]


@dataclass(frozen=True)
class LabelRecord:
    photo: str
    label: str  # empty if the user left it blank
    group: str
    place: str  # the table and row, for messages


def read_table(path: Path, locate: Locate) -> list[LabelRecord]:
    """The rows whose photo `locate` finds. Those that have none are named in a warning."""
    headed = [found for lines in read_sheets(path) if (found := split_header(lines))]
    if not headed:
        raise SlrqError(
            f"{path}: found no header with a file column (such as `path`, `image` or `id`) and "
            "either a `label` column or one 0/1 column a symptom"
        )
    sheets = [(header, *_located(path, header, body, locate)) for header, body in headed]
    missing = [name for _, _, names in sheets for name in names]
    if not any(found for _, found, _ in sheets):
        such = f", such as {missing[0]}" if missing else ""
        raise SlrqError(f"{path}: no photo was found for any row{such}")
    if missing:
        log.warning(
            "%s: no photo for %s: %s", path, count(len(missing), "row"), join_names(missing)
        )
    return [
        row for header, found, _ in sheets if found for row in _rows(path, header, found, locate)
    ]


class _Found(NamedTuple):
    place: str
    photo: str
    cells: list[str]
    file: int  # the column that named the photo


def _located(
    path: Path, header: list[str], body: list[Line], locate: Locate
) -> tuple[list[_Found], list[str]]:
    """The lines that name a photo, and a description of each that does not."""
    file = file_column(header, body)
    lines = [(n, cells + [""] * (len(header) - len(cells))) for n, cells in body if cells != header]
    photos = [cells[file] and locate(cells[file]) for _, cells in lines]
    agree = [
        photo and _same_folder(cells[file], photo)
        for (_, cells), photo in zip(lines, photos, strict=True)
    ]
    # Where some rows name the photos' own folder, a row that names another means another photo.
    strict = True in agree
    found = []
    missing = []
    for (number, cells), photo, agrees in zip(lines, photos, agree, strict=True):
        if photo and not (strict and agrees is False):
            found.append(_Found(f"{path}, row {number}", photo, cells, file))
        else:
            missing.append(f"{cells[file][:200] or 'no name'} (row {number})")
    return found, missing


def _same_folder(cell: str, photo: str) -> bool | None:
    """None if the cell names no folder."""
    named, actual = (
        PureWindowsPath(tidy(legible(name))).parent
        for name in (unescape_formula(cell), os.path.abspath(photo))
    )
    return None if named.name in ("", "..") else named.name.casefold() == actual.name.casefold()


def _rows(path: Path, header: list[str], found: list[_Found], locate: Locate) -> list[LabelRecord]:
    file = found[0].file
    group = column_named(header, ("group",))
    others = [k for k, name in enumerate(header) if k not in (file, group) and name]
    others = [k for k in others if not is_one_of(header[k], _BOOKKEEPING)]
    for rival in (k for k in others if is_one_of(header[k], FILE_WORDS)):
        # A bare id may be only a row number that happens to be some photo's name.
        bare = [
            (photo, cells[rival])
            for _, photo, cells, _ in found[:20]
            if not is_photo_name(cells[file])
        ]
        if any(other and locate(other) not in (None, photo) for photo, other in bare):
            raise SlrqError(
                f"{path}: both {header[file]} and {header[rival]} name photos, and they disagree; "
                "remove one of those columns"
            )
    labels = labels_of(path, header, others, [(place, cells) for place, _, cells, _ in found])
    return [
        LabelRecord(photo, label, "" if group is None else cells[group], place)
        for (place, photo, cells, _), label in zip(found, labels, strict=True)
    ]
