"""Choosing and decoding the unlabelled photos of one fit."""

import os

import numpy as np

from slrq.errors import SlrqError
from slrq.messages import log
from slrq.photos.walk import PathName, find_photos
from slrq_train.data.duplicates import copy_pairs
from slrq_train.data.photos import PhotoReader, Photos


def load_unlabelled(
    folder: PathName | None,
    labelled: Photos,
    size: int,
    rng: np.random.Generator,
    most: int = 20_000,
) -> Photos:
    """The readable photos in `folder`, less any copies of the labelled ones."""
    reader = PhotoReader(size)
    if not folder:
        return reader.finish()
    listing = find_photos([folder])
    listing.report()
    paths = listing.photos
    if len(paths) > most:
        log.info("Drawing %s of the unlabelled photos", f"{most:,}")
        paths = [paths[k] for k in rng.permutation(len(paths))[:most]]
    if not reader.read(paths):
        raise SlrqError(f"{os.fspath(folder)}: no readable photos to use as unlabelled ones")
    photos = reader.finish()
    copies = {k for k, _ in copy_pairs(photos.signatures, labelled.signatures)}
    digests = {photo.digest for photo in labelled}
    copies.update(k for k, photo in enumerate(photos) if photo.digest in digests)
    return photos.only([k for k in range(len(photos)) if k not in copies])
