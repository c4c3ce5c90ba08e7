"""What the old model's history says of the photos and the classes at hand."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from slrq.history import History, PhotoRows
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import Rows
from slrq_train.head.slr import damped_spread
from slrq_train.refit.job import Job

_MOST_GROWTH = 4.0


@dataclass(frozen=True)
class Past:
    history: History  # with the labels of today, but the old model's columns of scores
    successors: np.ndarray  # (old classes,): the class that each has become, or -1
    adapted: np.ndarray  # (photos,): those that may never be held out
    new_classes: np.ndarray  # the classes that succeed none

    @property
    def growth(self) -> float:
        """How many times over the labels have grown since the network was adapted."""
        if not self.adapted.any():
            return 1.0
        return min(len(self.adapted) / int(self.adapted.sum()), _MOST_GROWTH)


def recall(job: Job, plain: Rows) -> Past:
    labelled = job.labelled
    old = job.old.history or _empty_history(plain.x.shape[1], len(job.old.classes))
    successors = _successors(job.old.classes, old.held_out, labelled)

    def relabel(rows: PhotoRows) -> PhotoRows:
        photos = positions(rows.ids, labelled)
        inherited = np.where(rows.labels >= 0, successors[rows.labels], -1)
        return replace(rows, labels=np.where(photos >= 0, labelled.labels[photos], inherited))

    is_adapted = np.array([photo in job.adapted_on for photo in labelled.ids])
    is_adapted[_stand_ins(old.adapted, labelled, plain, is_adapted)] = True
    copies = np.isin(labelled.originals, labelled.originals[is_adapted])
    pseudo_labelled = relabel(old.pseudo_labelled)
    still_unlabelled = positions(pseudo_labelled.ids, labelled) < 0
    held_out = relabel(old.held_out)
    history = History(
        adapted_on=job.adapted_on | set(labelled.ids[copies].tolist()),
        adapted=relabel(old.adapted),
        views=relabel(old.views),
        pseudo_labelled=pseudo_labelled[still_unlabelled & (pseudo_labelled.labels >= 0)],
        held_out=held_out[held_out.labels >= 0],
    )
    adapted = np.isin(labelled.groups, labelled.groups[copies])
    new_classes = np.setdiff1d(np.arange(len(labelled.classes)), successors)
    return Past(history, successors, adapted, new_classes)


def positions(ids: np.ndarray, labelled: LabelledPhotos) -> np.ndarray:
    """Where each photo stands among the labelled ones, or -1."""
    index = {photo: k for k, photo in enumerate(labelled.ids)}
    return np.array([index.get(photo, -1) for photo in ids], int)


def _successors(classes: list[str], known: PhotoRows, labelled: LabelledPhotos) -> np.ndarray:
    """A class goes where most of its photos went, so it may be renamed or merged; or by name."""
    photos = positions(known.ids, labelled)
    successors = []
    for k, name in enumerate(classes):
        own = known.labels == k
        votes = np.bincount(labelled.labels[photos[own & (photos >= 0)]], minlength=1)
        if 2 * votes.max() > own.sum():
            successors.append(int(votes.argmax()))
        else:
            successors.append(labelled.classes.index(name) if name in labelled.classes else -1)
    return np.array(successors)


def _stand_ins(
    adapted: PhotoRows, labelled: LabelledPhotos, plain: Rows, known: np.ndarray
) -> np.ndarray:
    """A photo that has gone may be here as a resized or edited copy. With no picture left to
    compare, the unknown photo whose embedding lies nearest is taken for it."""
    gone = adapted[positions(adapted.ids, labelled) < 0]
    unknown = np.flatnonzero(~known)
    if not len(gone) or not len(unknown):
        return np.arange(0)
    scale = damped_spread(plain.x)
    return unknown[pairwise_distances_argmin(gone.values / scale, plain.x[unknown] / scale)]


def _empty_history(width: int, classes: int) -> History:
    nothing = PhotoRows.empty(width)
    return History(frozenset(), nothing, nothing, nothing, PhotoRows.empty(classes))
