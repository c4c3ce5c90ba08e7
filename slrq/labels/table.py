"""A label table as records: each a photo that exists, with its label and group."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.answers import non_class_answer
from slrq.labels.by_content import content_ids, follow_content
from slrq.labels.columns import Column, read_labels
from slrq.labels.draw import DRAW, read_draw
from slrq.labels.header import FILE_WORDS, column_named, is_one_of, is_photo_name, split_header
from slrq.labels.locate import Locator
from slrq.labels.sheet import Line, cells_of, read_sheets
from slrq.messages import count, join_names, log

_ROWS_SAMPLED = 200
_REVIEW_DOWNLOAD = "slrq-labels"

Find = Callable[[Sequence[str]], list[str | None]]  # from a column's cells to their photos


@dataclass(frozen=True)
class LabelRecord:
    photo: str
    label: str  # empty if the user gave none
    group: str
    place: str  # the class folder, or the table and row, for messages
    source: str = ""  # the data folder or the table, for messages
    by_folder: bool = False  # a class folder gave the label, and not a table
    audited: bool = False  # the photo was drawn at random, and this is the audit's label for it
    chosen: bool = False  # the photo is known to have been picked as a hard or an odd one
    non_class: str = ""  # what the user answered in place of a label, such as "cannot tell"


def read_table(path: Path, locator: Locator) -> list[LabelRecord]:
    """The rows that name a photo, from every sheet. The others are named in a warning."""
    sheets = [sheet for sheet in map(split_header, read_sheets(path)) if sheet]
    if not sheets:
        raise SlrqError(
            f"{path}: found no header with a file column (such as `path`, `image` or `id`) and "
            "either a `label` column or one 0/1 column a symptom"
        )
    records = []
    missing = []
    for header, body in sheets:
        lines = [(number, cells) for number, cells in body if cells != header]
        photo_ids = content_ids(header, lines)
        find = partial(locator.find, path, strict=not any(photo_ids))  # ids tell namesakes apart
        file, photos = _file_column(path, header, lines, find)
        photos = follow_content(path, photos, photo_ids, locator)
        found = []
        for line, name, photo in zip(lines, cells_of(lines, file), photos, strict=True):
            if photo:
                found.append(line)
            else:
                missing.append(f"{name[:200] or 'no name'} (row {line[0]})")
        if found:
            records += _records(path, header, found, file, list(filter(None, photos)))
    if not records:
        example = f", such as {missing[0]}" if missing else ""
        raise SlrqError(f"{path}: no photo was found for any row{example}")
    if missing:
        log.warning(
            "%s: no photo for %s: %s", path, count(len(missing), "row"), join_names(missing)
        )
    return records


def _records(
    path: Path, header: list[str], lines: list[Line], file: int, photos: list[str]
) -> list[LabelRecord]:
    places = [f"{path}, row {number}" for number, _ in lines]
    group = column_named(header, ("group",))
    others = [
        Column(name, cells_of(lines, k)) for k, name in enumerate(header) if k not in (file, group)
    ]
    labels = read_labels(path, others, places)
    for place, (_, cells) in zip(places, lines, strict=True):
        if len(cells) > len(header):
            raise SlrqError(f"{place}: more cells than the header has; join symptoms with +")
    groups = cells_of(lines, group)
    draws = list(map(read_draw, cells_of(lines, column_named(header, (DRAW,)))))
    from_suggest = any(draws) or any(content_ids(header, lines))
    chosen = _lists_chosen_photos(path, header)
    records = []
    for k, photo in enumerate(photos):
        answer = non_class_answer(labels[k]) if from_suggest else ""
        label = "" if answer else labels[k]
        records.append(
            LabelRecord(
                photo,
                label,
                groups[k],
                places[k],
                source=os.fspath(path),
                audited=draws[k] is not None,
                chosen=chosen,
                non_class=answer,
            )
        )
    return records


def _lists_chosen_photos(path: Path, header: list[str]) -> bool:
    """Whether plain `suggest` wrote it, or the review page. Results have `candidates` too."""
    suggested = "candidates" in header and "status" not in header
    return suggested or path.stem.startswith(_REVIEW_DOWNLOAD)


def _file_column(
    path: Path, header: list[str], lines: list[Line], find: Find
) -> tuple[int, list[str | None]]:
    """The column that names the photos, and each line's photo."""
    file = _likeliest_file_column(header, lines)
    photos = find(cells_of(lines, file))
    rivals = [k for k, name in enumerate(header) if k != file and is_one_of(name, FILE_WORDS)]
    if not any(map(is_photo_name, cells_of(lines[:_ROWS_SAMPLED], file))):
        # A bare id may be only a row number that happens to be some photo's name.
        for rival in rivals:
            pairs = zip(photos, find(cells_of(lines[:_ROWS_SAMPLED], rival)), strict=False)
            if any(photo and other and photo != other for photo, other in pairs):
                raise SlrqError(
                    f"{path}: both {header[file]} and {header[rival]} name photos, and they "
                    "disagree; remove one of those columns"
                )
    # Downloaded photos are often named by an id, and not by the address beside it.
    for rival in rivals:
        cells = cells_of(lines, rival)
        if 2 * _found(photos) < len(lines) and not _numbers_the_rows(cells):
            others = find(cells)
            if _found(others) > 2 * _found(photos):
                file = rival
                photos = others
    return file, photos


def _likeliest_file_column(header: list[str], lines: list[Line]) -> int:
    def photo_names(column: int) -> int:
        return sum(map(is_photo_name, cells_of(lines[:_ROWS_SAMPLED], column)))

    named = column_named(header, FILE_WORDS)
    if named is not None and photo_names(named):
        return named
    fullest = max(range(len(header)), key=photo_names)
    return fullest if named is None or photo_names(fullest) else named


def _numbers_the_rows(cells: list[str]) -> bool:
    return any(all(cell == str(k) for k, cell in enumerate(cells, first)) for first in (0, 1))


def _found(photos: list[str | None]) -> int:
    return len(set(photos) - {None})
