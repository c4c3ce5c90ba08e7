"""The split plan: which photos each fit learns from, and which are held out from it.

A group is never split, and no class is ever held out whole.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from slrq.messages import join_names, log
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.recipe import HeldOutSettings

MIN_PHOTOS_TO_CALIBRATE = 5

_ENOUGH_HELD_OUT = 1200


class Fold(NamedTuple):
    train: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class SplitPlan:
    """Indices of photos. With too few to calibrate on, there are no folds and no validation set."""

    final: np.ndarray  # what the exported model learns from
    folds: list[Fold] = field(default_factory=list)  # each has a whole fit of its own
    validation: np.ndarray = field(default_factory=lambda: np.arange(0))  # the paper's way

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate([*(fold.held_out for fold in self.folds), self.validation])


def split(labelled: LabelledPhotos, settings: HeldOutSettings, shots: int | None) -> SplitPlan:
    if settings.validation_photos:
        plan = hold_out(labelled.labels, labelled.groups, settings.validation_photos, shots or 2)
    else:
        plan = cross_validation(labelled.labels, labelled.groups, settings.folds)
    if _can_calibrate(labelled.labels, plan, labelled.distinct_counts):
        return plan
    return SplitPlan(np.arange(len(labelled)))


def report_untested(labelled: LabelledPhotos, plan: SplitPlan) -> None:
    tested = set(labelled.labels[plan.held_out])
    untested = [name for k, name in enumerate(labelled.classes) if k not in tested]
    if tested and untested:
        names = join_names(untested)
        log.warning("No photo of %s can be held out, so scores say nothing of it", names)


def cross_validation(labels: np.ndarray, groups: np.ndarray, folds: int) -> SplitPlan:
    plan = deal_folds(labels, groups, folds, kept_in=np.zeros(len(labels), bool))
    return plan if _can_calibrate(labels, plan, np.bincount(labels)) else SplitPlan(plan.final)


def deal_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, kept_in: np.ndarray
) -> SplitPlan:
    """A large set is cut finer and only two folds are used, which is enough to calibrate.

    No group with a photo that is `kept_in` is held out.
    """
    parts = max(folds, 2 * int(np.sum(~kept_in)) // _ENOUGH_HELD_OUT)
    totals = np.bincount(labels)
    held = np.zeros((parts, len(totals)), int)
    fold_of = np.full(len(labels), -1)
    for members in _members(groups):
        if kept_in[members].any():
            continue
        own = np.bincount(labels[members], minlength=len(totals))
        # The fold with least of this group's classes, and of those the smallest.
        fold = np.lexsort((held.sum(axis=1), held @ own))[0]
        if ((totals - held[fold] - own >= 2) | (own == 0)).all():
            held[fold] += own
            fold_of[members] = fold

    everyone = np.arange(len(labels))
    used = [k for k in range(parts if parts == folds else 2) if held[k].any()]
    plan = SplitPlan(everyone, [Fold(everyone[fold_of != k], everyone[fold_of == k]) for k in used])
    return plan if len(used) > 1 else SplitPlan(everyone)


def hold_out(labels: np.ndarray, groups: np.ndarray, most: int, keep: int) -> SplitPlan:
    """Set up to `most` photos a class aside for good, leaving it at least `keep`."""
    totals = np.bincount(labels)
    room = np.clip(totals - keep, 0, most)
    aside = np.zeros(len(labels), bool)
    for members in reversed(_members(groups)):
        own = np.bincount(labels[members], minlength=len(totals))
        if (own <= room).all():
            room -= own
            aside[members] = True

    everyone = np.arange(len(labels))
    plan = SplitPlan(everyone[~aside], validation=everyone[aside])
    return plan if _can_calibrate(labels, plan, totals) else SplitPlan(everyone)


def can_calibrate(counts: np.ndarray) -> bool:
    """At least two classes must have enough photos."""
    return bool(np.sum(counts >= MIN_PHOTOS_TO_CALIBRATE) > 1)


def _can_calibrate(labels: np.ndarray, plan: SplitPlan, counts: np.ndarray) -> bool:
    """Only the classes that have held-out photos count."""
    return can_calibrate(counts[np.unique(labels[plan.held_out])])


def _members(groups: np.ndarray) -> list[np.ndarray]:
    """Each group's photos, the largest group first and otherwise in the order drawn."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return sorted(members, key=lambda photos: (-len(photos), photos[0]))
