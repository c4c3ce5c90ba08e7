"""Choosing and decoding the photos of one fit."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from slrq.errors import SlrqError
from slrq.labels.table import Row
from slrq.messages import join_names, log
from slrq.model import MAX_CLASSES
from slrq.photos.walk import PathName, find_photos
from slrq_train.data.copies import copy_pairs
from slrq_train.data.reader import Reader
from slrq_train.data.store import PixelStore
from slrq_train.fit.svm import balanced_rows

MAX_TRAINING_PHOTOS = 50_000  # looking for copies compares every pair
MAX_UNLABELLED_PHOTOS = 20_000

_TYPICAL_PHOTOS = 3000


@dataclass(frozen=True)
class Sample:
    """Labelled photos, each class's in the order drawn."""

    classes: list[str]
    paths: list[str]
    pixels: np.ndarray  # (photos, size, size, 3)
    labels: np.ndarray  # (photos,)
    groups: np.ndarray  # (photos,): copies of a photo, and a table's group, share a number
    sketches: np.ndarray
    fingerprint: str

    @property
    def typical(self) -> np.ndarray:
        """Rows of every class, and few enough to describe what the photos are like."""
        return balanced_rows(self.labels, _TYPICAL_PHOTOS)


def draw(
    rows: Sequence[Row], size: int, shots: int | None, rng: np.random.Generator, quiet: bool = False
) -> Sample:
    """Decode `shots` photos a class, or all. A photo that cannot be read gives way to the next.

    Unless `quiet`, classes with fewer photos than `shots` are named.
    """
    waiting: dict[str, list[Row]] = {name: [] for name in fit_classes([row.label for row in rows])}
    for k in rng.permutation(len(rows)):
        if rows[k].label in waiting:
            waiting[rows[k].label].append(rows[k])
    if sum(len(queue[:shots]) for queue in waiting.values()) > MAX_TRAINING_PHOTOS:
        raise SlrqError(f"more than {MAX_TRAINING_PHOTOS:,} labelled photos; use --shots")

    reader, taken = Reader(size), list[Row]()
    while True:
        have, batch = Counter(row.label for row in taken), list[Row]()
        for name, queue in waiting.items():
            batch += queue[: shots and shots - have[name]]
            del queue[: shots and shots - have[name]]
        if not batch:
            break
        taken += [batch[k] for k in reader.read([row.photo for row in batch])]
    pixels, sketches = reader.finished()

    classes = fit_classes([row.label for row in taken], expected=list(waiting))
    if short := [
        f"{name} ({have[name]})" for name in classes if shots and have[name] < shots and not quiet
    ]:
        log.warning("Fewer than %d photos of %s", shots, join_names(short))
    kept = [k for k, row in enumerate(taken) if row.label in classes]
    if len(kept) < len(taken):
        return draw([taken[k] for k in kept], size, None, rng)
    labels = np.array([classes.index(row.label) for row in taken])
    digest = hashlib.sha256(
        repr(sorted(zip(reader.digests, (r.label for r in taken), strict=True))).encode()
    )
    return Sample(
        classes,
        [row.photo for row in taken],
        pixels,
        labels,
        _groups(taken, sketches, reader.digests),
        sketches,
        digest.hexdigest()[:16],
    )


def unlabelled_pixels(folder: PathName, sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """The readable photos in `folder`, less any copies of the labelled ones."""
    listing = find_photos([folder])
    listing.report()
    paths = listing.photos
    if len(paths) > MAX_UNLABELLED_PHOTOS:
        log.info("Drawing %s of the unlabelled photos", f"{MAX_UNLABELLED_PHOTOS:,}")
        paths = [paths[k] for k in rng.permutation(len(paths))[:MAX_UNLABELLED_PHOTOS]]
    reader = Reader(sample.pixels.shape[1])
    if not reader.read(paths):
        raise SlrqError(f"{os.fspath(folder)}: no readable photos to use as unlabelled ones")
    pixels, sketches = reader.finished()
    if not (copies := {k for k, _ in copy_pairs(sketches, sample.sketches)}):
        return pixels
    store = PixelStore(sample.pixels.shape[1])
    for k in sorted(set(range(len(pixels))) - copies):
        store.add(pixels[k])
    return store.finished()


def fit_classes(labels: list[str], expected: Sequence[str] = ()) -> list[str]:
    counts = Counter(labels)
    if lone := sorted(name for name in {*counts, *expected} if counts[name] < 2):
        log.warning("Set aside, since a class needs two readable photos: %s", join_names(lone))
    classes = sorted((name for name in counts if counts[name] > 1), key=str.casefold)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise SlrqError(
            f"training needs 2 to {MAX_CLASSES} classes of two or more photos, and the data has "
            f"{len(classes)}{': ' if classes else ''}{join_names(classes)}"
        )
    return classes


def _groups(rows: list[Row], sketches: np.ndarray, digests: list[bytes]) -> np.ndarray:
    first: dict[object, int] = {}
    exact = [(first.setdefault(digest, k), k) for k, digest in enumerate(digests)]
    copies = sorted({(a, b) for a, b in exact + copy_pairs(sketches, sketches) if a < b})
    if disputed := [
        f"{rows[a].photo} ({rows[a].label}) and {rows[b].photo} ({rows[b].label})"
        for a, b in copies
        if rows[a].label != rows[b].label
    ]:
        log.warning("The same photo has two labels: %s", join_names(disputed))
    tied = [
        (first.setdefault(row.group.casefold(), k), k) for k, row in enumerate(rows) if row.group
    ]
    ends = np.array(copies + tied, int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(rows), len(rows)))
    groups: np.ndarray = connected_components(graph, directed=False)[1]
    return groups
