"""Keeping junk among the unlabelled photos from the student."""

import numpy as np

from slrq.messages import count, log
from slrq_train.backbone.embed import embed
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photos
from slrq_train.embeddings import learn_familiarity
from slrq_train.recipe import Recipe
from slrq_train.run import UNLABELLED, Run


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
