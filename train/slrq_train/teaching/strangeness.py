"""Finding the part of the field that no labelled photo is like, which may be a new disease.

One photo's distance says little, but a new disease's photos are each other's neighbours. A
photo's strangeness is the mean distance in its neighbourhood, in spreads of the field's.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from slrq_train.teaching.cotraining import Features

_NEIGHBOURS = 15
_NOISE = 0.1
_KNOWN_KEPT = 0.93


class Strangeness(NamedTuple):
    field: np.ndarray  # (unlabelled photos,)
    held_out: np.ndarray  # of labelled photos that had no part in it

    @classmethod
    def measure(cls, teachers: Sequence[Features], held_out: np.ndarray) -> Self:
        """The distance is the first teacher's. All of them say who is whose neighbour."""
        field = np.hstack([_directions(each.field) for each in teachers])
        known = np.hstack([_directions(each.plain(held_out).x) for each in teachers])
        index = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(field)
        around_field = index.kneighbors(field, return_distance=False)
        around_known = index.kneighbors(known, return_distance=False)

        nearby = _distances(teachers[0], held_out)[around_field].mean(axis=1)
        of_field = nearby[around_field].mean(axis=1)
        of_known = nearby[around_known].mean(axis=1)
        centre = of_field.mean()
        spread = of_field.std() + 1e-12
        return cls((of_field - centre) / spread, (of_known - centre) / spread)

    @classmethod
    def pooled(cls, folds: Sequence[Strangeness], photos: int) -> Self:
        """With no folds, no photo is strange."""
        if not folds:
            return cls(np.zeros(photos), np.zeros(1))
        field = np.mean([fold.field for fold in folds], axis=0)
        return cls(field, np.concatenate([fold.held_out for fold in folds]))

    @property
    def of_known_classes(self) -> np.ndarray:
        """Which unlabelled photos are no stranger than most held-out photos."""
        return self.field <= np.quantile(self.held_out, _KNOWN_KEPT)


def _distances(features: Features, held_out: np.ndarray) -> np.ndarray:
    """How much of each unlabelled photo the fold's labelled photos fail to span."""
    train = _directions(features.plain(np.setdiff1d(features.labelled.photo, held_out)).x)
    field = _directions(features.field)
    scatter = train.T @ train + _NOISE * np.eye(train.shape[1])
    return np.asarray((field * np.linalg.solve(scatter, field.T).T).sum(axis=1))


def _directions(features: np.ndarray) -> np.ndarray:
    return np.asarray(normalize(features[:, :-1]))  # the last value is the constant
