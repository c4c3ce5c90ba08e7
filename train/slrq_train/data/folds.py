"""Which photos each fold holds out. A group is never split, and no class is ever held out whole."""

import numpy as np

from slrq_train.data.sample import Sample
from slrq_train.recipe import HeldOutSettings

MIN_PHOTOS_TO_CALIBRATE = 5

_ENOUGH_HELD_OUT = 1200


def folds_for(sample: Sample, settings: HeldOutSettings, shots: int | None) -> list[np.ndarray]:
    if not settings.validation_photos:
        return held_out_folds(sample.labels, sample.groups, settings.folds)
    return validation_split(sample.labels, sample.groups, settings.validation_photos, shots or 2)


def held_out_folds(labels: np.ndarray, groups: np.ndarray, folds: int) -> list[np.ndarray]:
    """Masks of held-out photos; none if the typical class has too few.

    A large set is cut finer and only two folds are used, which is enough to calibrate.
    """
    if np.median(np.bincount(labels)) < MIN_PHOTOS_TO_CALIBRATE:
        return []
    parts = max(folds, 2 * len(labels) // _ENOUGH_HELD_OUT)
    totals = np.bincount(labels)
    held = np.zeros((parts, len(totals)), int)
    fold_of = np.full(len(labels), -1)
    for members in _members(groups):
        own = np.bincount(labels[members], minlength=len(totals))
        # The fold with least of this group's classes, and of those the smallest.
        fold = np.lexsort((held.sum(axis=1), held @ own))[0]
        if ((totals - held[fold] - own >= 2) | (own == 0)).all():
            held[fold] += own
            fold_of[members] = fold
    masks = [fold_of == k for k in range(parts if parts == folds else 2)]
    masks = [mask for mask in masks if mask.any()]
    return masks if len(masks) > 1 else []


def validation_split(
    labels: np.ndarray, groups: np.ndarray, most: int, keep: int
) -> list[np.ndarray]:
    """The paper's way: one mask of up to `most` photos a class, leaving it at least `keep`."""
    totals = np.bincount(labels)
    room = np.clip(totals - keep, 0, most)
    mask = np.zeros(len(labels), bool)
    for members in reversed(_members(groups)):
        own = np.bincount(labels[members], minlength=len(totals))
        if (own <= room).all():
            room -= own
            mask[members] = True
    return [mask] if mask.any() and np.median(totals) >= MIN_PHOTOS_TO_CALIBRATE else []


def _members(groups: np.ndarray) -> list[np.ndarray]:
    """Each group's photos, the largest group first and otherwise in the order drawn."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return sorted(members, key=lambda photos: (-len(photos), photos[0]))
