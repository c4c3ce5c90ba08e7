"""Labelled photos, gathered from class folders and tables."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.locate import Locator
from slrq.labels.names import HEALTHY, class_names, lookalikes, parts_of
from slrq.labels.table import LabelRecord, read_table
from slrq.messages import count, join_names, log
from slrq.photos.walk import PathName, find_photos, path_order

MAX_SPELLINGS = 1000


def labelled_photos(
    data: Sequence[PathName], tables: Sequence[PathName] = (), known: Sequence[str] = ()
) -> list[LabelRecord]:
    """One row a labelled photo, in path order, with its class's name as its label.

    Classes in `known` keep that spelling. Everything that is left out is named in a warning.
    """
    folders = {os.fspath(folder): _photos_in(os.fspath(folder)) for folder in data}
    locator = Locator(folders if tables else {})
    written = [read_table(table, partial(locator.find, table)) for table in map(Path, tables)]
    identity = _Identity()
    inside = {identity(photo) for photos in folders.values() for photo in photos}
    written = [_in_scope(rows, inside, identity) for rows in written]
    listed_in_tables = {identity(row.photo) for rows in written for row in rows}
    labelled = {identity(row.photo): row.label for rows in written for row in rows if row.label}
    table_symptoms = {s for label in {*labelled.values(), *known} for s in parts_of(label)} | {
        HEALTHY
    }

    by_folder = []
    for folder, photos in folders.items():
        rows = _folder_labels(folder, photos)
        names = sorted({row.label for row in rows})
        like_classes = any(parts_of(name) <= table_symptoms for name in names)
        unlisted = [photo for photo in photos if identity(photo) not in listed_in_tables]
        # A table that labels a few photos of class folders corrects them; else it is the source.
        corrected = like_classes and 2 * sum(identity(p) in labelled for p in photos) < len(photos)
        if len(unlisted) == len(photos) or corrected:
            by_folder += rows
            unlisted = sorted(set(unlisted) - {row.photo for row in rows})
            if tables and names and not like_classes:
                log.warning("%s: its folders are taken as classes: %s", folder, join_names(names))
        if unlisted and (rows or tables):
            reason = "no row in a table" if tables else "no class folder"
            log.warning(
                "Left out %s with %s: %s",
                count(len(unlisted), "photo"),
                reason,
                join_names(unlisted),
            )

    sources = [[row for row in rows if row.label] for rows in (by_folder, *written)]
    if blank := sum(not row.label for rows in written for row in rows):
        log.info("Skipped %s with a blank label", count(blank, "row"))
    if not any(sources):
        raise SlrqError(
            f"{join_names(list(folders))}: no labelled photos. Put photos in one folder a class, "
            "or give their labels in a table with --labels"
        )
    return _merged(sources, known, identity)


class _Identity:
    """One name for a photo, whichever links lead to its folder."""

    def __init__(self) -> None:
        self._real = cache(os.path.realpath)

    def __call__(self, photo: str) -> str:
        folder, name = os.path.split(photo)
        return os.path.join(self._real(folder), name)


def _in_scope(rows: list[LabelRecord], inside: set[str], identity: _Identity) -> list[LabelRecord]:
    """A table may add photos from elsewhere. But one that labels the data itself, and more
    besides, probably covers a test folder too, which must not be mixed in."""
    own = [row for row in rows if identity(row.photo) in inside]
    if len(own) == len(rows) or 2 * len(own) <= len(inside):
        return rows
    outside = [row.photo for row in rows if identity(row.photo) not in inside]
    log.warning(
        "Left out %s outside the folders given; give their folder too to use them: %s",
        *(count(len(outside), "photo"), join_names(outside)),
    )
    return own


def _photos_in(folder: str) -> list[str]:
    if os.path.isfile(folder):
        raise SlrqError(f"{folder}: not a folder of photos; a label table goes after --labels")
    listing = find_photos([folder])
    listing.report()
    return listing.photos


def _folder_labels(folder: str, photos: list[str]) -> list[LabelRecord]:
    rows = []
    for photo in photos:
        name, below, _ = photo[len(folder) :].lstrip("/" + os.sep).partition(os.sep)
        if below:
            rows.append(LabelRecord(photo, name, "", os.path.join(folder, name)))
    return rows


def _merged(
    sources: list[list[LabelRecord]], known: Sequence[str], identity: _Identity
) -> list[LabelRecord]:
    """Later sources override earlier ones; a photo that one source labels twice is left out."""
    places = {row.label: row.place for rows in sources for row in rows}
    if len(places) > MAX_SPELLINGS:
        place = next(reversed(places.values()))
        raise SlrqError(
            f"{place}: over {MAX_SPELLINGS:,} different labels; is this the right column?"
        )
    names = class_names(places, known)
    merged: dict[str, LabelRecord] = {}
    for rows in sources:
        own: dict[str, LabelRecord] = {}
        disputed = set()
        for row in rows:
            key = identity(row.photo)
            row = replace(row, label=names[row.label])
            if (first := own.setdefault(key, row)).label != row.label:
                disputed.add(key)
                log.warning(
                    "Left out %s: it is both %s (%s) and %s (%s)",
                    *(row.photo, first.label, first.place, row.label, row.place),
                )
        changed = []
        for key, row in own.items():
            earlier = merged.pop(key, row)
            if key not in disputed:
                merged[key] = replace(row, group=row.group or earlier.group)
                if earlier.label != row.label:
                    changed.append(f"{row.photo} from {earlier.label} to {row.label} ({row.place})")
        if changed:
            log.warning("Relabelled %s: %s", count(len(changed), "photo"), join_names(changed))
    for a, b in lookalikes({*known, *names.values()}):
        log.warning("%r and %r look like one name spelled two ways; they count as two", a, b)
    return [merged[key] for key in sorted(merged, key=path_order)]
