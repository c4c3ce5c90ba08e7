"""The labelled photos that can fairly test a model: those whose labels it never saw."""

from collections.abc import Sequence
from typing import NamedTuple

from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.table import LabelRecord
from slrq.messages import count, join_names, log, progress
from slrq.photos.identity import file_id
from slrq.photos.walk import PathName


class UnseenPhotos(NamedTuple):
    records: list[LabelRecord]
    trained_on: int  # how many others were left out


def unseen_photos(
    data: Sequence[PathName],
    tables: Sequence[PathName],
    classes: Sequence[str],
    trained_on: frozenset[str],
) -> UnseenPhotos:
    """The labelled photos whose content ids are not in `trained_on`, spelled as in `classes`."""
    records = labelled_photos(data, tables, known=classes)
    if not trained_on:
        return UnseenPhotos(records, 0)
    unseen = []
    seen = []
    for record in progress(records, len(records), "Checking"):
        if file_id(record.photo) in trained_on:
            seen.append(record.photo)
        else:
            unseen.append(record)
    if not unseen:
        raise SlrqError(
            f"{join_names(list(map(str, data)))}: every labelled photo here was used in "
            "training, so none is left to score. Give photos that were kept out of training"
        )
    if seen:
        log.warning("Left out %s used in training: %s", count(len(seen), "photo"), join_names(seen))
    return UnseenPhotos(unseen, len(seen))
