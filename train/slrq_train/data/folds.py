"""Which photos each fold holds out. A group is never split, and no class is ever held out whole."""

import numpy as np

from slrq.messages import join_names, log
from slrq_train.data.sample import Sample
from slrq_train.recipe import HeldOutSettings

MIN_PHOTOS_TO_CALIBRATE = 5

_ENOUGH_HELD_OUT = 1200


def folds_for(sample: Sample, settings: HeldOutSettings, shots: int | None) -> list[np.ndarray]:
    if settings.validation_photos:
        folds = validation_split(
            sample.labels, sample.groups, settings.validation_photos, shots or 2
        )
    else:
        folds = held_out_folds(sample.labels, sample.groups, settings.folds)
    tested = {sample.classes[k] for fold in folds for k in sample.labels[fold]}
    if tested and (untested := [name for name in sample.classes if name not in tested]):
        log.warning(
            "No photo of %s can be held out, so scores say nothing of it", join_names(untested)
        )
    return folds


def held_out_folds(labels: np.ndarray, groups: np.ndarray, folds: int) -> list[np.ndarray]:
    """Masks of held-out photos; none if there are too few to calibrate on.

    A large set is cut finer and only two folds are used, which is enough to calibrate.
    """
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
    return masks if len(masks) > 1 and _can_calibrate(labels, np.any(masks, axis=0)) else []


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
    return [mask] if _can_calibrate(labels, mask) else []


def _can_calibrate(labels: np.ndarray, held: np.ndarray) -> bool:
    """At least two classes must have enough photos, some of them held out."""
    return bool(np.sum(np.bincount(labels)[np.unique(labels[held])] >= MIN_PHOTOS_TO_CALIBRATE) > 1)


def _members(groups: np.ndarray) -> list[np.ndarray]:
    """Each group's photos, the largest group first and otherwise in the order drawn."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return sorted(members, key=lambda photos: (-len(photos), photos[0]))
