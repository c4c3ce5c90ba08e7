"""Keeping from the student what it must not learn: junk, and diseases that have no class."""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from slrq.messages import count, log
from slrq_train.backbone.embed import embed
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photos
from slrq_train.embeddings import learn_familiarity
from slrq_train.recipe import Recipe
from slrq_train.run import UNLABELLED, Run
from slrq_train.teaching.cotraining import Features

_NEIGHBOURS = 15
_NOISE = 0.1
_KNOWN_KEPT = 0.93


def drop_unfamiliar(
    unlabelled: Photos, labelled: LabelledPhotos, start: Network, recipe: Recipe, run: Run
) -> Photos:
    """Keep the unlabelled photos that look like the labelled ones. The rest is junk."""

    def familiar_indices() -> np.ndarray:
        plain = Views(start, labelled.photos, low_precision=not recipe.adapt.frozen)
        is_familiar = learn_familiarity(start, plain, labelled, run)
        return np.flatnonzero(is_familiar(embed(start, unlabelled).stage_statistics))

    if not unlabelled:
        return unlabelled
    familiar = unlabelled.only(run.once(UNLABELLED.part("familiar"), familiar_indices))
    if len(familiar) < len(unlabelled):
        junk = count(len(unlabelled) - len(familiar), "unlabelled photo")
        log.info("Left out %s that looked unlike the labelled ones", junk)
    return familiar


def of_known_classes(features: Features, held_out: np.ndarray) -> np.ndarray:
    """Which unlabelled photos lie no farther from the labelled ones than the held-out photos do.

    A new disease's photos are each other's neighbours, so a neighbourhood's mean distance tells
    more than a photo's own.
    """
    photos = features.labelled.photo
    train, field, known = (
        normalize(x[:, :-1])
        for x in (
            features.plain(np.setdiff1d(photos, held_out)).x,
            features.field,
            features.plain(held_out).x,
        )
    )
    scatter = train.T @ train + _NOISE * np.eye(train.shape[1])
    distances = (field * np.linalg.solve(scatter, field.T).T).sum(axis=1)
    index = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(field)

    def around(x: np.ndarray) -> np.ndarray:
        return distances[index.kneighbors(x, return_distance=False)].mean(axis=1)

    return around(field) <= np.quantile(around(known), _KNOWN_KEPT)
