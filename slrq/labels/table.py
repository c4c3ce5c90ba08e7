"""Making sense of a label table: its header, its file column, and its labels."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.names import HEALTHY
from slrq.labels.sheet import Line, read_sheets
from slrq.messages import count, listed, log
from slrq.photos.formats import PHOTO_SUFFIXES

_FILE_WORDS = (
    *("path", "filepath", "imagepath", "photopath", "file", "filename", "imagefile", "image"),
    *("imagename", "imageid", "photo", "photoname", "photoid", "picture", "img", "id", "name"),
)
_LABEL_WORDS = ("label", "class", "classes", "diagnosis", "disease", "symptom", "category")
_NO_LABEL = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})
_SET = frozenset({"1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "y", "x"})
_UNSET = frozenset({"0", "0.0", "0,0", "0.00", "0,00", "false", "no", "n"})
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Row:
    photo: str
    label: str  # empty if the user left it blank
    group: str
    place: str  # the table and row, for messages


def read_table(path: Path, locate: Callable[[str], str | None]) -> list[Row]:
    """The rows whose photo `locate` finds. Those that have none are named in a warning."""
    headed = [found for lines in read_sheets(path) if (found := _split_header(lines))]
    if not headed:
        raise SlrqError(
            f"{path}: found no header with a file column (such as `path`, `image` or `id`) and "
            "either a `label` column or one 0/1 column a symptom"
        )
    return [row for header, body in headed for row in _rows(path, header, body, locate)]


def _rows(
    path: Path, header: list[str], body: list[Line], locate: Callable[[str], str | None]
) -> list[Row]:
    file, group = _file_column(header, body), _named(header, ("group",))
    found, missing = [], []
    for number, cells in body:
        padded = cells + [""] * (len(header) - len(cells))
        if photo := padded[file] and locate(padded[file]):
            found.append((f"{path}, row {number}", photo, padded))
        elif cells != header:
            missing.append(f"{padded[file][:200] or 'no name'} (row {number})")
    if not found:
        such = f", such as {missing[0]}" if missing else ""
        raise SlrqError(f"{path}: no photo was found for any row{such}")
    if missing:
        log.warning("%s: no photo for %s: %s", path, count(len(missing), "row"), listed(missing))
    others = [k for k, name in enumerate(header) if k not in (file, group) and name]
    labels = _labels(path, header, others, [(place, cells) for place, _, cells in found])
    return [
        Row(photo, label, "" if group is None else cells[group], place)
        for (place, photo, cells), label in zip(found, labels, strict=True)
    ]


def _split_header(lines: list[Line]) -> tuple[list[str], list[Line]] | None:
    """The header and the lines below it. Titles and notes above it are left behind."""
    top = [cells for _, cells in lines[:_HEADER_WITHIN]]
    first_photo = next((k for k, cells in enumerate(top) if _names_photo(cells)), None)
    above = [k for k, cells in enumerate(top[:first_photo]) if sum(map(bool, cells)) > 1]
    with_file = [k for k in above if _named(top[k], _FILE_WORDS) is not None]
    with_label = [k for k in with_file if _named(top[k], _LABEL_WORDS) is not None]
    if candidates := with_label[:1] or with_file:
        at = max(candidates, key=lambda k: len(top[k]))
    elif first_photo is None:
        return None
    elif above:
        at = above[-1]
    elif max(len(cells) for _, cells in lines[first_photo:]) == 2:
        file_first = _is_photo_name(top[first_photo][0])
        return (["file", "label"] if file_first else ["label", "file"]), lines[first_photo:]
    else:
        return None
    return top[at], lines[at + 1 :]


def _file_column(header: list[str], body: list[Line]) -> int:
    def photos(k: int) -> int:
        return sum(k < len(cells) and _is_photo_name(cells[k]) for _, cells in body[:200])

    named = _named(header, _FILE_WORDS)
    if named is not None and photos(named):
        return named
    fullest = max(range(len(header)), key=photos)
    return fullest if named is None or photos(fullest) else named


def _labels(
    path: Path, header: list[str], others: list[int], rows: list[tuple[str, list[str]]]
) -> list[str]:
    def share_of_marks(k: int) -> float:
        filled = [cells[k].casefold() for _, cells in rows if cells[k]]
        return sum(cell in _SET or cell in _UNSET for cell in filled) / max(len(filled), 1)

    named = [k for k in others if _named([header[k]], _LABEL_WORDS) is not None]
    named = [k for k in named if _named([header[k]], ("label",)) is not None] or named
    marked = [k for k in others if share_of_marks(k) > 0.5]
    filled = [k for k in others if any(cells[k] for _, cells in rows)]
    if marked and not named:
        log.info("%s: symptoms from the columns %s", path, listed([header[k] for k in marked]))
        return [_marked_label(place, header, marked, cells) for place, cells in rows]
    if len(choices := named or filled) != 1:
        raise SlrqError(
            f"{path}: cannot tell which column holds the labels"
            f"{' among ' + listed([header[k] for k in choices]) if choices else ''}; "
            "name exactly one column `label`"
        )
    column = choices[0]
    for place, cells in rows:
        if len(cells) > len(header):
            raise SlrqError(f"{place}: more cells than the header has; join symptoms with +")
    return ["" if cells[column].casefold() in _NO_LABEL else cells[column] for _, cells in rows]


def _marked_label(place: str, header: list[str], marked: list[int], cells: list[str]) -> str:
    marks = {header[k]: cells[k].casefold() for k in marked}
    if len(cells) > len(header):
        raise SlrqError(f"{place}: more cells than the header has")
    for name, mark in marks.items():
        if mark not in _SET and mark not in _UNSET and mark not in ("", "-"):
            raise SlrqError(f"{place}: {name} is {mark!r}, where 0 or 1 is expected")
    if present := [name for name, mark in marks.items() if mark in _SET]:
        return "+".join(present)
    says_healthy = any(marks.values()) and HEALTHY not in map(str.casefold, marks)
    return HEALTHY if says_healthy else ""


def _named(header: list[str], words: Sequence[str]) -> int | None:
    """The column with the earliest of `words` for a name, ignoring case, spacing and plurals."""
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    return next((k for w in words for k, key in enumerate(keys) if key in (w, w + "s")), None)


def _names_photo(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_is_photo_name, cells))


def _is_photo_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in PHOTO_SUFFIXES
