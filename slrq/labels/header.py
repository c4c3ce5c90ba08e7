"""Finding a table's header, and its columns by name."""

import os
import re
from collections.abc import Sequence

from slrq.labels.sheet import Line
from slrq.photos.formats import PHOTO_SUFFIXES

# Both in order of preference.
FILE_WORDS = (
    *("path", "filepath", "imagepath", "photopath", "file", "filename", "imagefile", "image"),
    *("imagename", "imageid", "photo", "photoname", "photoid", "picture", "img", "id", "name"),
    *("imageurl", "photourl", "url"),
)
LABEL_WORDS = (
    *("label", "class", "classes", "diagnosis", "disease", "symptom", "category", "choice"),
)
_HEADER_WITHIN = 50


def split_header(lines: list[Line]) -> tuple[list[str], list[Line]] | None:
    """The header and the lines below it. Titles and notes above it are left behind."""
    top = [cells for _, cells in lines[:_HEADER_WITHIN]]
    first_photo = next((k for k, cells in enumerate(top) if _names_photo(cells)), None)
    above = [k for k, cells in enumerate(top[:first_photo]) if sum(map(bool, cells)) > 1]
    with_file = [k for k in above if column_named(top[k], FILE_WORDS) is not None]
    with_label = [k for k in with_file if column_named(top[k], LABEL_WORDS) is not None]
    if with_label:
        at = with_label[0]
    elif with_file:
        at = max(with_file, key=lambda k: len(top[k]))
    elif first_photo is None:
        return None
    elif above:
        at = above[-1]
    else:
        return _without_header(lines[first_photo:])
    return top[at], lines[at + 1 :]


def column_named(header: list[str], words: Sequence[str]) -> int | None:
    """The column with the earliest of `words` for a name, ignoring case, spacing and plurals."""
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    for word in words:
        for column, key in enumerate(keys):
            if key in (word, word + "s"):
                return column
    return None


def is_one_of(name: str, words: Sequence[str]) -> bool:
    return column_named([name], words) is not None


def is_photo_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in PHOTO_SUFFIXES


def _names_photo(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(is_photo_name, cells))


def _without_header(lines: list[Line]) -> tuple[list[str], list[Line]] | None:
    """Two columns need none: one has the photos, and the other their labels."""
    if max(len(cells) for _, cells in lines) != 2:
        return None
    _, first_row = lines[0]
    header = ["file", "label"] if is_photo_name(first_row[0]) else ["label", "file"]
    return header, lines
