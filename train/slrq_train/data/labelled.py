"""Choosing and decoding the labelled photos of one fit."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from slrq.errors import SlrqError
from slrq.labels.names import HEALTHY, class_parts, is_healthy, part_names, symptom_names
from slrq.labels.table import LabelRecord
from slrq.messages import join_names, log
from slrq.model import MAX_CLASSES
from slrq_train.data.duplicates import copy_pairs
from slrq_train.data.photos import PhotoReader, Photos

MAX_TRAINING_PHOTOS = 50_000  # looking for copies compares every pair


@dataclass(frozen=True)
class LabelledPhotos:
    """Each class's photos stand in the order drawn."""

    classes: list[str]
    photos: Photos
    labels: np.ndarray  # (photos,)
    groups: np.ndarray  # (photos,): copies of a photo, and a table's group, share a number

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels)

    @cached_property
    def map_names(self) -> list[str]:
        """What a network has a map for: each symptom, and healthy classes to be told apart."""
        if sum(map(is_healthy, self.classes)) < 2:
            return symptom_names(self.classes)
        return [part for part in part_names(self.classes) if part.casefold() != HEALTHY]

    @cached_property
    def class_maps(self) -> np.ndarray:
        """Which maps speak for each class: (classes, maps)."""
        return class_parts(self.classes, self.map_names)

    @property
    def fingerprint(self) -> str:
        names = [self.classes[k] for k in self.labels]
        pairs = sorted(zip((photo.digest for photo in self.photos), names, strict=True))
        return hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]


def load_labelled(
    records: Sequence[LabelRecord], size: int, shots: int | None, rng: np.random.Generator
) -> LabelledPhotos:
    """Draw `shots` photos a class, or all. A photo that cannot be read gives way to the next."""
    candidates = trainable_classes([record.label for record in records])
    queues: dict[str, list[LabelRecord]] = {name: [] for name in candidates}
    for k in rng.permutation(len(records)):
        if records[k].label in queues:
            queues[records[k].label].append(records[k])
    if sum(len(queue[:shots]) for queue in queues.values()) > MAX_TRAINING_PHOTOS:
        raise SlrqError(f"more than {MAX_TRAINING_PHOTOS:,} labelled photos; use --shots")

    drawn, photos = _read_from(queues, size, shots or len(records))
    classes = trainable_classes([record.label for record in drawn], expected=candidates)
    photos = photos.only([k for k, record in enumerate(drawn) if record.label in classes])
    drawn = [record for record in drawn if record.label in classes]
    labels = np.array([classes.index(record.label) for record in drawn])
    return LabelledPhotos(classes, photos, labels, _groups(drawn, photos))


def trainable_classes(labels: list[str], expected: Sequence[str] = ()) -> list[str]:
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


def _read_from(
    queues: dict[str, list[LabelRecord]], size: int, wanted: int
) -> tuple[list[LabelRecord], Photos]:
    """Take from each class's queue until it has given `wanted` readable photos, or is empty."""
    reader = PhotoReader(size)
    drawn: list[LabelRecord] = []
    while True:
        have = Counter(record.label for record in drawn)
        batch = []
        for name, queue in queues.items():
            lacking = wanted - have[name]
            batch += queue[:lacking]
            del queue[:lacking]
        if not batch:
            return drawn, reader.finish()
        drawn += [batch[k] for k in reader.read([record.photo for record in batch])]


def _groups(records: list[LabelRecord], photos: Photos) -> np.ndarray:
    first: dict[object, int] = {}
    exact = [(first.setdefault(photo.digest, k), k) for k, photo in enumerate(photos)]
    alike = copy_pairs(photos.signatures, photos.signatures)
    copies = sorted({(a, b) for a, b in exact + alike if a < b})
    disputed = [
        f"{records[a].photo} ({records[a].label}) and {records[b].photo} ({records[b].label})"
        for a, b in copies
        if records[a].label != records[b].label
    ]
    if disputed:
        log.warning("The same photo has two labels: %s", join_names(disputed))
    tied = [
        (first.setdefault(record.group.casefold(), k), k)
        for k, record in enumerate(records)
        if record.group
    ]
    ends = np.array(copies + tied, int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(records), len(records)))
    groups: np.ndarray = connected_components(graph, directed=False)[1]
    return groups
