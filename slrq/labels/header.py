"""Finding a table's header, and its columns by name."""

import os
import re
from collections.abc import Sequence

from slrq.labels.sheet import Line
from slrq.photos.formats import PHOTO_SUFFIXES

FILE_WORDS = (
    *("path", "filepath", "imagepath", "photopath", "file", "filename", "imagefile", "image"),
    *("imagename", "imageid", "photo", "photoname", "photoid", "picture", "img", "id", "name"),
)
LABEL_WORDS = ("label", "class", "classes", "diagnosis", "disease", "symptom", "category")
_HEADER_WITHIN = 50


def split_header(lines: list[Line]) -> tuple[list[str], list[Line]] | None:
    """The header and the lines below it. Titles and notes above it are left behind."""
    top = [cells for _, cells in lines[:_HEADER_WITHIN]]
    first_photo = next((k for k, cells in enumerate(top) if _names_photo(cells)), None)
    above = [k for k, cells in enumerate(top[:first_photo]) if sum(map(bool, cells)) > 1]
    with_file = [k for k in above if column_named(top[k], FILE_WORDS) is not None]
    with_label = [k for k in with_file if column_named(top[k], LABEL_WORDS) is not None]
    if candidates := with_label[:1] or with_file:
        at = max(candidates, key=lambda k: len(top[k]))
    elif first_photo is None:
        return None
    elif above:
        at = above[-1]
    elif max(len(cells) for _, cells in lines[first_photo:]) == 2:
        file_first = is_photo_name(top[first_photo][0])
        return (["file", "label"] if file_first else ["label", "file"]), lines[first_photo:]
    else:
        return None
    return top[at], lines[at + 1 :]


def file_column(header: list[str], body: list[Line]) -> int:
    def photos(k: int) -> int:
        return sum(k < len(cells) and is_photo_name(cells[k]) for _, cells in body[:200])

    named = column_named(header, FILE_WORDS)
    if named is not None and photos(named):
        return named
    fullest = max(range(len(header)), key=photos)
    return fullest if named is None or photos(fullest) else named


def column_named(header: list[str], words: Sequence[str]) -> int | None:
    """The column with the earliest of `words` for a name, ignoring case, spacing and plurals."""
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    return next((k for w in words for k, key in enumerate(keys) if key in (w, w + "s")), None)


def is_one_of(name: str, words: Sequence[str]) -> bool:
    return column_named([name], words) is not None


def _names_photo(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(is_photo_name, cells))


def is_photo_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in PHOTO_SUFFIXES
