"""Choosing and decoding the labelled photos of one fit."""

import hashlib
from collections import Counter, defaultdict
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
from slrq_train.data.duplicates import copy_links
from slrq_train.data.photos import Photo, PhotoReader, Photos

MAX_TRAINING_PHOTOS = 50_000


@dataclass(frozen=True)
class LabelledPhotos:
    """Each class's photos stand in the order drawn."""

    classes: list[str]
    photos: Photos
    labels: np.ndarray  # (photos,)
    originals: np.ndarray  # (photos,): copies of a photo share a number
    groups: np.ndarray  # (photos,): so do they here, and so does a table's group
    audit: Sequence[LabelRecord] = ()  # every audited photo of these classes, drawn or not

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels)

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array([photo.id for photo in self.photos])

    @cached_property
    def audited(self) -> np.ndarray:
        """(photos,): whether each was drawn at random from the field."""
        return np.isin(self.photos.paths, [record.photo for record in self.audit])

    @property
    def audit_counts(self) -> np.ndarray:
        counts = Counter(record.label for record in self.audit)
        return np.array([counts[name] for name in self.classes])

    @property
    def distinct_counts(self) -> np.ndarray:
        """Each class's photos, counting the copies of one as one."""
        distinct = np.unique([self.labels, self.originals], axis=1)
        return np.bincount(distinct[0])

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
    """Draw `shots` photos a class, or all.

    A photo that cannot be read gives way to the next, and so does a copy while others are left.
    """
    candidates = trainable_classes([record.label for record in records])
    queues: dict[str, list[LabelRecord]] = {name: [] for name in candidates}
    for k in rng.permutation(len(records)).tolist():
        if records[k].label in queues:
            queues[records[k].label].append(records[k])
    if sum(len(queue[:shots]) for queue in queues.values()) > MAX_TRAINING_PHOTOS:
        raise SlrqError(f"more than {MAX_TRAINING_PHOTOS:,} labelled photos; use --shots")

    wanted = shots or len(records)
    reader = PhotoReader(size)
    read, originals = _read_distinct(reader, queues, wanted)
    classes = trainable_classes([record.label for record in read], expected=candidates)
    _report_disputed(read, originals)
    kept = [k for k in _choose(read, originals, wanted) if read[k].label in classes]
    drawn = [read[k] for k in kept]
    labels = np.array([classes.index(record.label) for record in drawn])
    groups = _groups(drawn, originals[kept])
    audit = [record for record in records if record.audited and record.label in classes]
    photos = reader.finish().only(kept)
    return LabelledPhotos(classes, photos, labels, originals[kept], groups, audit)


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


def _read_distinct(
    reader: PhotoReader, queues: dict[str, list[LabelRecord]], wanted: int
) -> tuple[list[LabelRecord], np.ndarray]:
    """Read until each class has `wanted` distinct photos, or no more. Also gives the originals."""
    read: list[LabelRecord] = []
    quotas = dict.fromkeys(queues, wanted)
    while True:
        read += _read_from(reader, queues, quotas)
        originals = _originals(reader.photos)
        labels = [record.label for record in read]
        distinct = Counter(label for label, _ in set(zip(labels, originals, strict=True)))
        # Doubling, so that thousands of copies take few rounds.
        have = Counter(labels)
        quotas = {name: have[name] for name in queues if queues[name] and distinct[name] < wanted}
        if not quotas or len(read) + sum(quotas.values()) > MAX_TRAINING_PHOTOS:
            return read, originals


def _read_from(
    reader: PhotoReader, queues: dict[str, list[LabelRecord]], quotas: dict[str, int]
) -> list[LabelRecord]:
    """Take from each class's queue until it has given its quota of readable photos, or is empty."""
    read: list[LabelRecord] = []
    while True:
        have = Counter(record.label for record in read)
        batch = []
        for name, quota in quotas.items():
            lacking = quota - have[name]
            batch += queues[name][:lacking]
            del queues[name][:lacking]
        if not batch:
            return read
        read += [batch[k] for k in reader.read([record.photo for record in batch])]


def _choose(records: list[LabelRecord], originals: np.ndarray, wanted: int) -> list[int]:
    """Rising indices of `wanted` photos a class: one of each original before a second of any."""
    seen = Counter[tuple[str, int]]()
    ranked: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for k, (record, original) in enumerate(zip(records, originals, strict=True)):
        seen[record.label, original] += 1
        ranked[record.label].append((seen[record.label, original], k))
    return sorted(k for photos in ranked.values() for _, k in sorted(photos)[:wanted])


def _originals(photos: Sequence[Photo]) -> np.ndarray:
    first: dict[bytes, int] = {}
    exact = [(first.setdefault(photo.digest, k), k) for k, photo in enumerate(photos)]
    unique = list(first.values())
    altered = [(unique[a], unique[b]) for a, b in copy_links([photos[k].signature for k in unique])]
    return _components(exact + altered, len(photos))


def _report_disputed(records: list[LabelRecord], originals: np.ndarray) -> None:
    """Names one copy for each label, however many there are."""
    examples: dict[int, dict[str, str]] = defaultdict(dict)
    for record, original in zip(records, originals, strict=True):
        examples[original].setdefault(record.label, f"{record.photo} ({record.label})")
    disputed = [" and ".join(named.values()) for named in examples.values() if len(named) > 1]
    if disputed:
        log.warning("The same photo has two labels: %s", join_names(disputed))


def _groups(records: list[LabelRecord], originals: np.ndarray) -> np.ndarray:
    first: dict[int | str, int] = {}
    copies = [(first.setdefault(original, k), k) for k, original in enumerate(originals)]
    tied = [
        (first.setdefault(record.group.casefold(), k), k)
        for k, record in enumerate(records)
        if record.group
    ]
    return _components(copies + tied, len(records))


def _components(links: list[tuple[int, int]], photos: int) -> np.ndarray:
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(photos, photos))
    return np.asarray(connected_components(graph, directed=False)[1])
