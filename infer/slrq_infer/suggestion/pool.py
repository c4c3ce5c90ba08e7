"""The photos that are open to labelling, and the worksheet that lists some of them."""

from collections.abc import Sequence
from typing import NamedTuple

from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.messages import count, join_names, log, progress
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.photos.walk import PathName, find_photos


class Pool(NamedTuple):
    photos: dict[str, str]  # one path for each content id whose label the model has not seen
    trained_on: frozenset[str]  # the other content ids


class Worksheet(NamedTuple):
    photos: list[str]
    table: list[list[str]]  # a header, and a row a photo with an empty `label`
    blind: bool  # it is an audit


def gather_pool(model: Model, paths: Sequence[PathName]) -> Pool:
    """This reads every file, and decodes none."""
    listing = find_photos(paths)
    listing.report()
    files = listing.photos
    if not files:
        raise nothing_to_label(paths, "no photos found")
    photo_ids = list(progress(map_in_order(file_id, files), len(files), "Listing"))
    photos: dict[str, str] = {}
    for photo_id, file in zip(photo_ids, files, strict=True):
        if photo_id:
            photos.setdefault(photo_id, file)
    unopened = photo_ids.count("")
    report_left_out(unopened, "that cannot be opened")
    report_left_out(len(files) - unopened - len(photos), "with the same bytes as another")

    if model.trained_on is None:
        log.warning("Cannot leave out training photos: a model of format 1 does not record them")
    trained_on = (model.trained_on or frozenset()).intersection(photos)
    if trained_on and len(trained_on) == len(photos):
        raise nothing_to_label(paths, "every photo here was used in training")
    report_left_out(len(trained_on), "used in training")
    return Pool({key: file for key, file in photos.items() if key not in trained_on}, trained_on)


def report_left_out(photos: int, reason: str) -> None:
    if photos:
        log.info("Left out %s %s", count(photos, "photo"), reason)


def nothing_to_label(paths: Sequence[PathName], cause: str) -> SlrqError:
    return SlrqError(f"{join_names(list(map(str, paths)))}: {cause}")
