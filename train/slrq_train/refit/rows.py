"""The rows that the head is fitted on again: labelled photos, their views, and pseudo-labels."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.splits import SplitPlan, deal_folds, split
from slrq_train.head.slr import class_means, fit_slr, latent_dimensions
from slrq_train.recipe import LatentSettings
from slrq_train.refit.features import Embedder, occurrences
from slrq_train.refit.job import Job
from slrq_train.refit.past import Past, positions

_ENOUGH_ROWS = 1000  # more views than these cost seconds, and gain nothing


def plan_folds(job: Job, past: Past) -> SplitPlan:
    """A photo that the network was adapted on stays in every fit."""
    labelled = job.labelled
    if not past.adapted.any():
        return split(labelled, job.recipe.held_out, job.shots)
    return deal_folds(labelled.labels, labelled.groups, job.recipe.held_out.folds, past.adapted)


def gather_views(job: Job, past: Past, embedder: Embedder, photos: np.ndarray) -> list[Rows]:
    """Old and new photos get as many views, so they weigh the same. Stored ones are used first."""
    settings = job.recipe.svm
    stored = past.history.views
    rows = min(max(_ENOUGH_ROWS, len(stored) + len(set(stored.ids))), settings.max_rows)
    further = int(np.clip(rows // len(photos), 1, settings.views)) - 1

    known = Rows(stored.values, stored.labels, positions(stored.ids, job.labelled))
    known = known[np.isin(known.photo, photos) & (occurrences(known.photo) < further)]
    have = np.bincount(known.photo, minlength=len(job.labelled))
    lacking = np.repeat(photos, further - have[photos])
    if not len(lacking):
        return [known]
    return [known, embedder.views(lacking, have[lacking] + occurrences(lacking))]


def assemble(job: Job, past: Past, plan: SplitPlan, plain: Rows, views: list[Rows]) -> Dataset:
    real = Dataset.of(plan, plain, Rows.join([plain[plan.final], *views]))
    stored = past.history.pseudo_labelled
    pseudo_labelled = Rows(stored.values, stored.labels, len(plain) + np.arange(len(stored)))

    def with_pseudo_labels(rows: Rows) -> Rows:
        kept = _without_new_classes(pseudo_labelled, rows, past.new_classes, job.recipe.latent)
        return Rows.join([rows, kept])

    folds = [Split(with_pseudo_labels(fold.train), fold.held_out) for fold in real.folds]
    return Dataset(with_pseudo_labels(real.final), folds, real.validation)


def _without_new_classes(
    pseudo_labelled: Rows, real: Rows, new_classes: np.ndarray, settings: LatentSettings
) -> Rows:
    """The field's photos of a class that was unknown were pseudo-labelled as some other."""
    if not len(new_classes) or not len(pseudo_labelled):
        return pseudo_labelled
    dimensions = latent_dimensions(len(real), real.x.shape[1], real.y.max() + 1, settings)
    slr = fit_slr(real.x, real.y, settings, dimensions)
    nearest = pairwise_distances_argmin(slr(pseudo_labelled.x), class_means(slr(real.x), real.y))
    return pseudo_labelled[~np.isin(nearest, new_classes)]
