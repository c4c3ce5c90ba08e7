"""Making sense of a label table: its header, its file column, and its labels."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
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
_BOOKKEEPING = (
    *("note", "comment", "remark", "date", "index", "split", "fold", "train", "istrain", "test"),
    *("istest", "valid", "isvalid", "verified", "checked", "reviewed", "confirmed"),
)
_NO_LABEL = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})
_MARKS = {"true": 1, "yes": 1, "y": 1, "x": 1, "✓": 1, "✔": 1, "false": 0, "no": 0, "n": 0, "-": 0}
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
    others = [k for k in others if not _is_one_of(header[k], _BOOKKEEPING)]
    for rival in (k for k in others if _is_one_of(header[k], _FILE_WORDS)):
        # A bare id may be only a row number that happens to be some photo's name.
        bare = [
            (photo, cells[rival])
            for _, photo, cells in found[:20]
            if not _is_photo_name(cells[file])
        ]
        if any(other and locate(other) not in (None, photo) for photo, other in bare):
            raise SlrqError(
                f"{path}: both {header[file]} and {header[rival]} name photos, and they disagree; "
                "remove one of those columns"
            )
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
        filled = [cells[k] for _, cells in rows if cells[k] not in ("", "-")]
        return sum(_mark(cell) is not None for cell in filled) / max(len(filled), 1)

    def looks_like_grades(k: int) -> bool:
        values = {cells[k] for _, cells in rows}
        return len(values) <= 10 and max(map(len, values)) <= 2 and bool(values & {"", "0"})

    filled = [k for k in others if any(cells[k] for _, cells in rows)]
    marked = [k for k in filled if share_of_marks(k) > 0.5]
    text = [k for k in filled if k not in marked]
    called_label = [k for k in others if _is_one_of(header[k], ("label",))]
    named = [
        k for k in (text if len(marked) > 1 else others) if _is_one_of(header[k], _LABEL_WORDS)
    ]
    if marked and not (called_label or named):
        marked += filter(looks_like_grades, text)  # so that the first grade is refused by name
        unused = [header[k] for k in text if k not in marked]
        if len(marked) > 1 or not unused:
            log.info("%s: symptoms from the columns %s", path, listed([header[k] for k in marked]))
            if unused:
                log.warning("%s: not 0/1 columns, and so not symptoms: %s", path, listed(unused))
            return [_marked_label(place, header, marked, cells) for place, cells in rows]
    choices = called_label or (named + marked if len(marked) > 1 else named) or filled
    if len(choices) != 1:
        raise SlrqError(
            f"{path}: cannot tell which column holds the labels"
            f"{' among ' + listed([header[k] for k in choices]) if choices else ''}; "
            "name exactly one column `label`, or keep only the 0/1 columns"
        )
    column = choices[0]
    for place, cells in rows:
        if len(cells) > len(header):
            raise SlrqError(f"{place}: more cells than the header has; join symptoms with +")
    return ["" if cells[column].casefold() in _NO_LABEL else cells[column] for _, cells in rows]


def _marked_label(place: str, header: list[str], marked: list[int], cells: list[str]) -> str:
    """Blanks mean 0 only in a row that has no 0; beside a 0, a blank may be a forgotten 1."""
    marks = {k: _mark(cells[k]) for k in marked}
    if len(cells) > len(header):
        raise SlrqError(f"{place}: more cells than the header has")
    for k, mark in marks.items():
        if mark is None and (cells[k] or 0 in marks.values()):
            raise SlrqError(f"{place}: {header[k]} is {cells[k]!r}, where 0 or 1 is expected")
    if present := [header[k] for k, mark in marks.items() if mark]:
        return "+".join(present)
    says_healthy = 0 in marks.values() and all(header[k].casefold() != HEALTHY for k in marked)
    return HEALTHY if says_healthy else ""


def _mark(cell: str) -> int | None:
    with suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    return _MARKS.get(cell.casefold())


def _named(header: list[str], words: Sequence[str]) -> int | None:
    """The column with the earliest of `words` for a name, ignoring case, spacing and plurals."""
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    return next((k for w in words for k, key in enumerate(keys) if key in (w, w + "s")), None)


def _is_one_of(name: str, words: Sequence[str]) -> bool:
    return _named([name], words) is not None


def _names_photo(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_is_photo_name, cells))


def _is_photo_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in PHOTO_SUFFIXES
