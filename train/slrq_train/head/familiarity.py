"""Fitting the distance by which a photo is called unfamiliar."""

from dataclasses import replace

import numpy as np

from slrq.head.familiarity import Familiarity
from slrq_train.head.slr import principal_axes

MOST_PHOTOS = 3000  # enough to describe what the photos are like

_RANK = 64
_FOLDS = 5
_DEVIATIONS = 3.3  # of log distance, which has a long tail: about one familiar photo in fifty


def fit_familiarity(statistics: np.ndarray, groups: np.ndarray) -> Familiarity:
    """The limit comes from each photo's distance to the photos outside its own fold."""
    statistics = statistics.astype(np.float64)
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    if not folds.any():
        folds = np.arange(len(groups)) % _FOLDS
    distances = [
        _fit_gaussian(statistics[folds != k]).distance(statistics[folds == k])
        for k in np.unique(folds)
    ]
    logs = np.log(np.concatenate(distances) + 1e-9)
    low, middle, high = np.percentile(logs, [16, 50, 84])
    return replace(
        _fit_gaussian(statistics), limit=float(np.exp(middle + _DEVIATIONS * (high - low) / 2))
    )


def _fit_gaussian(statistics: np.ndarray) -> Familiarity:
    mean = statistics.mean(axis=0)
    spread = statistics.std(axis=0)
    spread = spread + 0.05 * spread.mean() + 1e-9
    variances, axes = principal_axes((statistics - mean) / spread, _RANK)
    floor = 0.3  # the variance granted to every direction, seen in the training photos or not
    explained = variances / (variances + floor)
    return Familiarity(mean, spread * np.sqrt(floor), axes * np.sqrt(explained), limit=np.inf)
