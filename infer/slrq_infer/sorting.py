"""Copying photos into folders by their result."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from slrq.errors import SlrqError
from slrq.messages import count, join_names, log, progress
from slrq.photos.identity import file_id
from slrq.photos.walk import find_photos, path_key
from slrq.results.diagnosis import Diagnosis
from slrq.results.read import read_results
from slrq.storage.files import atomic_write

# What some file system refuses, reads as a path, or hides.
_UNSAFE = re.compile(r'[<>:"/\\|?*%\x00-\x1f]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)$).', re.I)


def sort_photos(results: Path, into: Path) -> str:
    """Copy each row's photo to `into/RESULT/`, in the folders that it had. Returns a summary.

    A copy that is there already is left, so a stopped run can be repeated.
    """
    rows = _last_results(results)
    if not rows:
        raise SlrqError(f"{results}: holds no results")
    if into.exists() and not into.is_dir():
        raise SlrqError(f"{into}: is not a folder")
    roots = _roots([path for path, _, _ in rows])

    outcomes: Counter[str] = Counter()
    copies = set()
    lost = []
    for path, photo_id, folder in progress(rows, len(rows), "Copying"):
        found = file_id(path)
        if not found or found != (photo_id or found):
            lost.append(path)
            continue
        source = Path(os.path.abspath(path))
        target = _free_name(into / folder / source.relative_to(roots[source.parents[-1]]), found)
        copies.add(path_key(target))
        outcomes["there" if target.exists() else "copied"] += 1
        if not target.exists():
            with atomic_write(target) as partial:
                shutil.copy2(source, partial)

    gone = f"{count(len(lost), 'photo')} changed, or cannot be read from this folder"
    if not copies:
        raise SlrqError(f"{results}: {gone}: {join_names(lost)}. Sort where the diagnosis ran")
    if lost:
        log.warning("Left out: %s: %s", gone, join_names(lost))
    _warn_of_mixing(into, copies, list(roots.values()))
    there = f"; {outcomes['there']:,} were there already" if outcomes["there"] else ""
    return f"Copied {count(outcomes['copied'], 'photo')} into {into}{there}"


def _last_results(results: Path) -> list[tuple[str, str, str]]:
    """Each photo's path, id and folder. A lasting record may have several rows for one photo."""
    folders: dict[tuple[str, str], str] = {}
    for row in read_results(results):
        folders.pop((row.path, ""), None)  # it could not be opened then, or has no id to go by
        folders[row.path, row.photo_id] = _result_folder(row)
    return [(path, photo_id, folder) for (path, photo_id), folder in folders.items()]


def _result_folder(row: Diagnosis) -> str:
    """A flagged photo stands apart, so a class's folder holds only what the model is sure of."""
    label = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", row.label)
    if row.status != "ok":
        return "unreadable"
    if row.review == "unfamiliar":
        return row.review
    return os.path.join(row.review, label)


def _roots(paths: list[str]) -> dict[Path, Path]:
    """The folder that holds all the photos, for each drive."""
    folders = {Path(os.path.abspath(path)).parent for path in paths}
    return {
        drive: Path(os.path.commonpath([each for each in folders if Path(each.anchor) == drive]))
        for drive in {Path(folder.anchor) for folder in folders}
    }


def _free_name(wanted: Path, photo_id: str) -> Path:
    """A name that is free, or that holds this very photo."""
    target = wanted
    number = 1
    while os.path.lexists(target) and file_id(target) != photo_id:
        number += 1
        target = wanted.with_stem(f"{wanted.stem} ({number})")
    return target


def _warn_of_mixing(into: Path, copies: set[str], roots: list[Path]) -> None:
    others = [path for path in find_photos([into]).photos if path_key(path) not in copies]
    if others:
        strangers = count(len(others), "photo")
        log.warning("%s also holds %s that these results did not put there", into, strangers)
    for root in roots:
        if into.resolve().is_relative_to(root.resolve()) and root != Path.cwd():
            log.warning("%s lies within %s, whose next diagnosis will count the copies", into, root)
