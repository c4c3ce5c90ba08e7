"""The rows that the head is fitted on again: labelled photos, their views, and pseudo-labels."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from slrq.history import PhotoRows
from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import SplitPlan, deal_folds, split
from slrq_train.head.slr import class_means, fit_slr, latent_dimensions
from slrq_train.recipe import LatentSettings
from slrq_train.refit.features import Embedder, occurrences
from slrq_train.refit.job import Job
from slrq_train.refit.past import Past, positions

_ENOUGH_ROWS = 1000  # more rows than these cost seconds, and gain nothing


def plan_folds(job: Job, past: Past) -> SplitPlan:
    """A photo that the network was adapted on stays in every fit."""
    labelled = job.labelled
    if not past.adapted.any():
        return split(labelled, job.recipe.held_out, job.shots)
    return deal_folds(labelled.labels, labelled.groups, job.recipe.held_out.folds, past.adapted)


def rows_a_photo(job: Job, past: Past, photos: int) -> int:
    """Old and new photos get as many rows, so that they weigh the same."""
    settings = job.recipe.svm
    stored = past.history.views
    rows = min(max(_ENOUGH_ROWS, len(stored) + len(set(stored.ids))), settings.max_rows)
    return max(1, min(round(rows / photos), settings.views, settings.max_rows // photos))


def gather_views(past: Past, embedder: Embedder, photos: np.ndarray, each: int) -> Rows:
    """Up to `each` random views of the photos that the network knows too well as they are."""
    labelled = embedder.labelled
    stored = past.history.views
    known = Rows(stored.values, stored.labels, positions(stored.ids, labelled))
    known = known[np.isin(known.photo, photos) & (occurrences(known.photo) < each)]
    have = np.bincount(known.photo, minlength=len(labelled))
    adapted = photos[past.adapted[photos]]
    lacking = np.repeat(adapted, each - have[adapted])
    if not len(lacking):
        return known
    return Rows.join([known, embedder.views(lacking, have[lacking] + occurrences(lacking))])


def assemble(
    job: Job, past: Past, plan: SplitPlan, plain: Rows, views: Rows, each: int
) -> tuple[Dataset, PhotoRows]:
    """The head's rows, and the pseudo-labels that still stand.

    A photo with too few views is repeated: views of a new photo teach less than it does itself.
    """
    repeats = each - np.bincount(views.photo, minlength=len(plain))[plan.final]
    real = Dataset.of(plan, plain, Rows.join([plain[np.repeat(plan.final, repeats)], views]))
    stored = past.history.pseudo_labelled
    pseudo_labelled = Rows(stored.values, stored.labels, len(plain) + np.arange(len(stored)))

    def standing(rows: Rows) -> Rows:
        return _without_new_classes(pseudo_labelled, rows, past.new_classes, job.recipe.latent)

    def join(rows: Rows, taught: Rows) -> Rows:
        """Pseudo-labels give way as real ones grow."""
        some = balanced_subset(taught.y, round(len(taught) / past.growth))
        return Rows.join([rows, taught[some]])

    folds = [Split(join(fold.train, standing(fold.train)), fold.held_out) for fold in real.folds]
    final = standing(real.final)
    embeddings = Dataset(join(real.final, final), folds, real.validation)
    return embeddings, stored[final.photo - len(plain)]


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
