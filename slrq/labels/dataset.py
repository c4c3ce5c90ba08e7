"""Labelled photos, gathered from class folders and tables."""

import os
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from slrq.errors import SlrqError
from slrq.labels.answers import non_class_answer
from slrq.labels.copies import find_copies
from slrq.labels.folders import check_class_folders, folder_labels
from slrq.labels.locate import Locator
from slrq.labels.names import parts_of, symptoms_of
from slrq.labels.precedence import RealPath, decide_labels
from slrq.labels.table import LabelRecord, read_table
from slrq.messages import count, join_names, log
from slrq.ordering import path_order
from slrq.photos.walk import PathName, find_photos


def labelled_photos(
    data: Sequence[PathName], tables: Sequence[PathName] = (), known: Sequence[str] = ()
) -> list[LabelRecord]:
    """One record a labelled photo, in path order, with its class's name as its label.

    Classes in `known` keep that spelling. Everything that is left out is counted or named.
    """
    folders = {os.fspath(folder): _photos_in(os.fspath(folder)) for folder in data}
    locator = Locator(folders)
    real_path = cache(locator.real_path)
    inside = {real_path(photo): photo for photos in folders.values() for photo in photos}

    by_table = []
    for table in tables:
        by_table += _in_scope(read_table(Path(table), locator), inside.keys(), real_path)
    by_folder = _class_folder_labels(folders, list(chain(*by_table)), known, real_path)
    classes = [*known, *(record.label for record in by_folder)]
    by_table = [_with_own_classes(records, classes) for records in by_table]
    rows = [record for records in by_table for record in records]
    decided = decide_labels(by_folder, by_table, known, real_path)

    said = by_folder + rows
    _report_unlabelled(said, inside, real_path, "row in a table" if tables else "class folder")
    if not any(record.label for record in said):
        raise SlrqError(
            f"{join_names(list(folders))}: no labelled photos. Put photos in one folder a class, "
            "or give their labels in a table with --labels"
        )
    return [decided[photo] for photo in sorted(decided, key=path_order)]


def _photos_in(folder: str) -> list[str]:
    listing = find_photos([folder])  # first, since it has the better word for an archive
    if os.path.isfile(folder):
        raise SlrqError(f"{folder}: not a folder of photos; a label table goes after --labels")
    listing.report()
    return listing.photos


def _in_scope(
    rows: list[LabelRecord], inside: Set[str], real_path: RealPath
) -> list[list[LabelRecord]]:
    """The rows of a table that count, and after them any that serve only as corrections.

    A table may add photos from elsewhere. But one that labels the data itself, and more besides,
    probably covers a test folder too, which must not be mixed in.
    """
    own = [row for row in rows if real_path(row.photo) in inside]
    outside = [row for row in rows if real_path(row.photo) not in inside]
    if not outside or 2 * len(own) <= len(inside):
        return [rows]
    others = {real_path(row.photo) for row in outside}
    copies = [same for same in find_copies(others, inside) if not inside.isdisjoint(same)]
    if others <= set().union(*copies):
        return [own, outside]
    log.warning(
        "Left out %s outside the folders given; give their folder too to use them: %s",
        count(len(outside), "photo"),
        join_names([row.photo for row in outside]),
    )
    return [own]


def _class_folder_labels(
    folders: dict[str, list[str]],
    rows: list[LabelRecord],
    known: Sequence[str],
    real_path: RealPath,
) -> list[LabelRecord]:
    """The labels from those data folders whose subfolders are classes, and not plots or dates.

    They are if the tables leave the folder alone, or only correct a few of its photos.
    """
    listed = {real_path(row.photo) for row in rows}
    labelled = {real_path(row.photo) for row in rows if row.label}
    table_parts = {
        part for name in {*known, *(row.label for row in rows)} for part in parts_of(name)
    }
    by_folder = []
    for folder, photos in folders.items():
        records = folder_labels(folder, photos)
        names = sorted({record.label for record in records if record.label})
        like_classes = any(symptoms_of(name) <= table_parts for name in names)
        in_classes = {real_path(record.photo) for record in records if record.label}
        corrected = like_classes and 2 * len(in_classes & labelled) < len(in_classes)
        if corrected or listed.isdisjoint(map(real_path, photos)):
            check_class_folders(folder, records, known)
            by_folder += records
            if rows and names and not like_classes:
                log.warning("%s: its folders are taken as classes: %s", folder, join_names(names))
    return by_folder


def _with_own_classes(rows: list[LabelRecord], classes: Sequence[str]) -> list[LabelRecord]:
    """An answer such as "not a leaf" makes no class, but the user may keep one of that name."""
    own = {non_class_answer(name): name for name in dict.fromkeys(classes)}
    return [
        replace(row, label=own[row.non_class], non_class="")
        if row.non_class and row.non_class in own
        else row
        for row in rows
    ]


def _report_unlabelled(
    said: list[LabelRecord], inside: dict[str, str], real_path: RealPath, lacking: str
) -> None:
    named = {real_path(record.photo) for record in said}
    labelled = {real_path(record.photo) for record in said if record.label}
    answers = {real_path(record.photo): record.non_class for record in said if record.non_class}
    skipped = Counter(answers.get(photo, "") for photo in named - labelled)
    for answer, photos in sorted(skipped.items()):
        reason = f'marked "{answer}"' if answer else "with no label"
        log.info("Skipped %s %s", count(photos, "photo"), reason)
    unnamed = [photo for real, photo in inside.items() if real not in named]
    if unnamed and any(record.audited for record in said):  # an audit is meant to be a sample
        log.info("Left out %s with no %s", count(len(unnamed), "photo"), lacking)
    elif unnamed and named:
        log.warning(
            "Left out %s with no %s: %s", count(len(unnamed), "photo"), lacking, join_names(unnamed)
        )
