"""The surveyed photos, read from results files into one array a column."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from slrq.errors import SlrqError
from slrq.labels.names import HEALTHY, is_healthy, symptom_names, symptoms_of
from slrq.messages import count, join_names
from slrq.results.columns import folded_title
from slrq.results.diagnosis import Diagnosis
from slrq.results.read import read_results
from slrq_infer.survey.grouping import UNTAGGED, Grouping, Place, Tags, folder_of, group_order

MAX_GROUPS = 10_000


class Photo(NamedTuple):
    path: str
    photo_id: str
    place: Place
    model: str
    trained_on: str
    readable: bool
    label: str  # empty if unfamiliar or unreadable
    classes: tuple[str, ...]
    probabilities: tuple[float, ...]
    tags: Tags = ()


@dataclass(frozen=True)
class FieldPhotos:
    names: list[str]  # of `--by`
    groups: list[tuple[str, ...]]
    symptoms: list[str]  # `HEALTHY` is the last
    photos: list[Photo]
    group: np.ndarray  # (photos,): indices of `groups`
    scores: np.ndarray  # (photos, symptoms): the model's probabilities
    counted: np.ndarray  # (photos, symptoms): whether the model's label has it
    judged: np.ndarray  # (photos, symptoms): false where its model lacks what another model has

    @classmethod
    def of(cls, photos: list[Photo], names: list[str], more_classes: Sequence[str] = ()) -> Self:
        """`more_classes` may have symptoms that no model knows."""
        found = {photo.place.group for photo in photos}
        groups = sorted(found, key=lambda group: list(map(group_order, group)))
        if len(groups) > MAX_GROUPS:
            raise SlrqError(f"--by makes {len(groups):,} groups; a survey takes {MAX_GROUPS:,}")
        numbers = {group: k for k, group in enumerate(groups)}
        symptoms = [*symptom_names([*classes_of(photos), *more_classes]), HEALTHY]

        by_classes = defaultdict(list)
        for k, photo in enumerate(photos):
            by_classes[photo.classes].append(k)
        scores = np.zeros((len(photos), len(symptoms)))
        judged = np.zeros(scores.shape, bool)
        for classes, rows in by_classes.items():
            judged[rows] = has_symptoms(classes, symptoms).any(axis=0)
            probabilities = np.array([photos[k].probabilities for k in rows])
            scores[rows] = probabilities @ has_symptoms(classes, symptoms)
        judged[:, ~judged.any(axis=0)] = True

        group = np.array([numbers[photo.place.group] for photo in photos])
        counted = has_symptoms([photo.label for photo in photos], symptoms)
        return cls(names, groups, symptoms, photos, group, scores.clip(0, 1), counted, judged)

    @property
    def readable(self) -> np.ndarray:
        return np.array([photo.readable for photo in self.photos])

    @property
    def unfamiliar(self) -> np.ndarray:
        return np.array([photo.readable and not photo.label for photo in self.photos])

    @property
    def shared_paths(self) -> set[str]:
        """Those that several photos had, at other stations or on other days."""
        uses = Counter(photo.path for photo in self.photos)
        return {path for path, number in uses.items() if number > 1}

    def by_group(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen photos each group has."""
        return np.bincount(self.group[chosen], minlength=len(self.groups))

    def group_name(self, group: int) -> str:
        return "/".join(self.groups[group]) or "all photos"


def classes_of(photos: Sequence[Photo]) -> list[str]:
    lists = dict.fromkeys(photo.classes for photo in photos)
    return list(dict.fromkeys(name for classes in lists for name in classes))


def has_symptoms(labels: Sequence[str], symptoms: Sequence[str]) -> np.ndarray:
    """(labels, symptoms), where the last symptom is health. An empty label has none."""

    @cache
    def row(label: str) -> list[bool]:
        own = symptoms_of(label) if label else frozenset()
        healthy = bool(label) and is_healthy(label)
        return [*(name.casefold() in own for name in symptoms[:-1]), healthy]

    return np.array(list(map(row, labels)), bool).reshape(len(labels), len(symptoms))


def read_photos(results: Sequence[Path], grouping: Grouping, warnings: list[str]) -> list[Photo]:
    """A photo counts once in its group, by its last row."""
    share = cache(lambda values: values)  # one tuple serves all the rows of a model or a station
    rows: list[tuple[Path, Photo]] = []
    for path in results:
        before = len(rows)
        for row in read_results(path):
            photo = _photo(path, row)
            photo = photo._replace(classes=share(photo.classes), tags=share(photo.tags))
            rows.append((path, photo))
        if len(rows) == before:
            raise SlrqError(f"{path}: holds no results")

    grouping = grouping.with_tags(name for _, photo in rows for name, _ in photo.tags)
    place_of = cache(grouping.place)
    placed = []
    for path, photo in rows:
        place = place_of(folder_of(photo.path), photo.tags)
        if place is None:
            raise SlrqError(f"{path}: {photo.path} does not lie in folders {grouping.pattern}")
        placed.append(photo._replace(place=place))

    kept = _each_once(placed)
    if len(rows) > len(kept):
        repeats = count(len(rows) - len(kept), "row")
        warnings.append(f"Left out {repeats} of photos that were in their group already")
    if grouping.names:
        warnings += _odd_places(kept) + _odd_tags(kept, grouping)
    return kept


def _each_once(rows: Sequence[Photo]) -> list[Photo]:
    """A file that was unreadable gives way to a later row at its path, as when it was half copied.

    With no ids, one model's different answers at one path are of different photos.
    """
    photos: dict[object, Photo] = {}
    answers = defaultdict[object, list[tuple[float, ...]]](list)
    for photo in rows:
        file = (photo.path, photo.tags)
        if not photo.readable:
            photos[file] = photo
            continue
        photos.pop(file, None)
        if photo.photo_id:
            photos[photo.place.group, photo.photo_id] = photo
            continue
        given = answers[file, photo.model]
        if photo.probabilities not in given:
            given.append(photo.probabilities)
        photos[file, given.index(photo.probabilities)] = photo
    return list(photos.values())


def _photo(results: Path, row: Diagnosis) -> Photo:
    """It has no place yet, since that depends on which tags any of the rows has."""
    readable = row.status == "ok"
    familiar = readable and row.review != "unfamiliar"
    if familiar and row.label not in row.probabilities:
        raise SlrqError(
            f"{results}: {row.path} is labelled {row.label!r}, which has no p_ column. Survey the "
            "results as slrq wrote them; only an audit corrects them"
        )
    probabilities = row.probabilities if familiar else dict.fromkeys(sorted(row.candidates), 0.0)
    return Photo(
        row.path,
        row.photo_id,
        Place((), ()),
        row.model,
        row.trained_on,
        readable,
        row.label if familiar else "",
        tuple(probabilities),
        tuple(probabilities.values()),
        tuple(sorted((folded_title(name), value) for name, value in row.tags.items())),
    )


def _odd_places(photos: Sequence[Photo]) -> list[str]:
    """Signs that the pattern does not say what the user meant."""
    warnings = []
    depths = Counter(len(photo.place.above) for photo in photos)
    usual = depths.most_common(1)[0][0]
    stray = [photo.path for photo in photos if len(photo.place.above) != usual]
    if stray:
        warnings.append(
            f"Check the groups of {count(len(stray), 'photo')} at another depth than the rest: "
            + join_names(stray)
        )
    places = Counter(place.group for place in {photo.place for photo in photos})
    pooled = sorted("/".join(group) for group, folders in places.items() if folders > 1)
    if pooled:
        warnings.append(
            f"Folders of one name in different places make one group: {join_names(pooled)}. "
            "Add a name to --by to keep them apart"
        )
    homes = Counter(photo.photo_id for photo in photos if photo.photo_id and photo.readable)
    twice = [photo.path for photo in photos if homes[photo.photo_id] > 1]
    if twice:
        warnings.append(f"The same photos count in more than one group: {join_names(twice)}")
    return warnings


def _odd_tags(photos: Sequence[Photo], grouping: Grouping) -> list[str]:
    warnings = []
    for name in sorted(grouping.tag_names):
        position = grouping.names.index(name)
        lacking = sum(photo.place.group[position] == UNTAGGED for photo in photos)
        if lacking:
            warnings.append(f"No {name} is given for {count(lacking, 'photo')}: see {UNTAGGED}")
    values = defaultdict(set)
    for group, tags in {(photo.place.group, photo.tags) for photo in photos}:
        for name, value in tags:
            values[group, name].add(value)
    pooled = sorted({name for (_, name), own in values.items() if len(own) > 1})
    if pooled:
        warnings.append(
            f"Photos that differ in {join_names(pooled)} make one group. "
            f"Add {{{pooled[0]}}} to --by to keep them apart"
        )
    return warnings
