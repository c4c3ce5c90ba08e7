"""Fitting the distances by which a photo is called unfamiliar, or suspected of a new class."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import Ridge

from slrq.head.familiarity import Familiarity, Gaussians, Novelty
from slrq.results.options import REVIEW_BELOW
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.calibration import prior_weights
from slrq_train.head.slr import class_means, principal_axes

_RANK = 64
_FLOOR = 0.3  # the variance granted to every direction, seen in the training photos or not
_FOLDS = 3
_MOST_ROWS = 400
_MOST_FAMILIAR_PHOTOS = 3000  # enough to describe what the photos are like
_RELIT_VIEWS = 120

_UNFAMILIAR_FROM = 3.3  # spreads of held-out photos' log distance, above its median

# The share of the known classes' photos that are sent to review only for being far. Held-out
# photos lie farther from their folds than new ones do from the final fit, so half of it is lost.
_GIVEN_UP = 0.09
_LEAST_SURE_SHARE = 0.2
_PRIOR_PHOTOS = 4  # a mean of few photos is drawn towards that of all, as if by so many more

_STRANGENESS_WEIGHT = 0.25  # in log distance, for each spread of the field's strangeness
_STRANGENESS_RIDGE = 0.1  # for each value of an embedding


class Linear(NamedTuple):
    weights: np.ndarray
    intercept: float = 0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x @ self.weights + self.intercept)


def familiar_photos(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The photos to describe as they are, and those to describe again in other light."""
    relit = np.resize(balanced_subset(labels, _RELIT_VIEWS), min(_RELIT_VIEWS, 3 * len(labels)))
    return balanced_subset(labels, _MOST_FAMILIAR_PHOTOS), relit


def fit_familiarity(plain: Rows, relit: Rows, groups: np.ndarray) -> Familiarity:
    """From the stage statistics of photos as they are, and under other light and focus.

    The limit comes from each plain photo's distance to the photos outside its own fold.
    """
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    if not folds[plain.photo].std():
        folds = np.arange(len(groups)) % _FOLDS
    rows = Rows.join([plain, relit])
    distances = [
        fit_gaussians(rows.x[folds[rows.photo] != k]).distance(plain.x[folds[plain.photo] == k])
        for k in np.unique(folds[plain.photo])
    ]
    median, spread = _median_and_spread(np.log(np.concatenate(distances)))
    return Familiarity(fit_gaussians(rows.x), float(np.exp(median + _UNFAMILIAR_FROM * spread)))


def fit_strangeness(embeddings: np.ndarray, strangeness: np.ndarray) -> Linear:
    """What a photo's neighbours in the field would add to its log distance, from it alone."""
    x = embeddings.astype(np.float64)
    spread = _padded_spread(x)
    ridge = Ridge(_STRANGENESS_RIDGE * x.shape[1])
    ridge.fit(x / spread, _STRANGENESS_WEIGHT * strangeness)
    return Linear((ridge.coef_ / spread).astype(np.float32), float(ridge.intercept_))


def fit_novelty(
    embeddings: Dataset,
    found: np.ndarray,
    prior: np.ndarray,
    strangeness: PerFit[Linear] | None = None,
) -> Novelty | None:
    """A Gaussian for each class, and how far from them the known classes' photos may lie.

    `found` are the held-out photos' probabilities. With none, nothing can be said.
    """

    def fit(rows: Rows) -> Gaussians:
        some = rows[balanced_subset(rows.y, _MOST_ROWS)]
        return fit_gaussians(some.x, some.y)

    if not embeddings.splits:
        return None
    y = embeddings.held_out_labels
    if strangeness is None:
        nothing = Linear(np.zeros(embeddings.final.x.shape[1], np.float32))
        strangeness = embeddings.fit_each(lambda _: nothing)
    final = strangeness.final
    by_split = [
        np.log(fit(split.train).distance(split.held_out.x)) + added(split.held_out.x)
        for split, added in zip(embeddings.splits, [*strangeness.folds, final], strict=False)
    ]
    logs = np.concatenate(by_split)
    offsets = np.array([_shrunk_mean(logs[y == k] - logs.mean()) for k in range(len(prior))])
    logs -= offsets[found.argmax(axis=1)]

    median, spread = _median_and_spread(logs)
    sure = found.max(axis=1) >= REVIEW_BELOW
    sure_share = max(np.mean(prior_weights(y, prior) * sure), _LEAST_SURE_SHARE)
    typical = median + _shrunk_mean(logs[sure] - median)
    limit = typical + spread * ndtri(1 - _GIVEN_UP / sure_share)
    return Novelty(fit(embeddings.final), final.weights, limit + offsets - final.intercept, spread)


def fit_gaussians(x: np.ndarray, y: np.ndarray | None = None) -> Gaussians:
    """One for each class of `y`, or else one for all of x (rows, values)."""
    x = x.astype(np.float64)
    y = np.zeros(len(x), int) if y is None else y
    means = class_means(x, y)
    spread = _padded_spread(x)
    variances, axes = principal_axes((x - means[y]) / spread, _RANK)
    explained = variances / (variances + _FLOOR)
    parts = (means, spread * np.sqrt(_FLOOR), axes * np.sqrt(explained))
    return Gaussians(*(part.astype(np.float32) for part in parts))


def _padded_spread(x: np.ndarray) -> np.ndarray:
    spread = x.std(axis=0)
    return np.asarray(spread + 0.05 * spread.mean() + 1e-9)


def _median_and_spread(values: np.ndarray) -> tuple[float, float]:
    """Robustly, since distances have a long tail."""
    low, median, high = np.percentile(values, [16, 50, 84])
    return float(median), max(float(high - low) / 2, 1e-3)


def _shrunk_mean(deviations: np.ndarray) -> float:
    return float(deviations.sum() / (len(deviations) + _PRIOR_PHOTOS))
