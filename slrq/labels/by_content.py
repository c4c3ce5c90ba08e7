"""Finding a table's photos by its `photo_id` column, since a path may come to name another."""

from collections.abc import Sequence
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.header import column_named
from slrq.labels.locate import Locator
from slrq.labels.sheet import Line, cells_of
from slrq.messages import count, join_names, log
from slrq.photos.identity import CONTENT_ID, file_id

PHOTO_ID = "photo_id"


def content_ids(header: list[str], lines: list[Line]) -> list[str]:
    """Each line's content id. Empty where it has none, as when the ids are the user's own."""
    cells = map(str.casefold, cells_of(lines, column_named(header, ("photoid",))))
    return [cell if CONTENT_ID.fullmatch(cell) else "" for cell in cells]


def follow_content(
    table: Path, photos: Sequence[str | None], photo_ids: Sequence[str], locator: Locator
) -> list[str | None]:
    """Each row's photo: the one at its path if that has its id, and else any that has."""
    listed = set(photo_ids)
    followed = []
    changed = []
    for photo, wanted in zip(photos, photo_ids, strict=True):
        found = file_id(photo) if photo and wanted else ""
        if found == wanted:
            followed.append(photo)
            continue
        if found and found in listed:
            raise SlrqError(
                f"{table}: {photo} has the {PHOTO_ID} of another row. Either only some columns "
                "were sorted, or photos have swapped names. Delete the column that is wrong, "
                f"`path` or `{PHOTO_ID}`"
            )
        followed.append(locator.with_content(wanted))
        if photo and not followed[-1]:
            changed.append(photo)
    if changed:
        log.warning(
            "%s: %s changed since it was written; to use them all the same, clear their %s: %s",
            table,
            count(len(changed), "photo"),
            PHOTO_ID,
            join_names(changed),
        )
    return followed
