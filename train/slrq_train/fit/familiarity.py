"""Fitting the distance by which a photo is called unfamiliar."""

from dataclasses import replace

import numpy as np

from slrq.head.familiarity import Familiarity
from slrq_train.fit.latent import principal_axes

_RANK = 64
_FOLDS = 5
_DEVIATIONS = 3.3  # of log distance, which has a long tail: about one familiar photo in fifty


def fit_familiarity(signatures: np.ndarray, groups: np.ndarray) -> Familiarity:
    """The limit comes from each photo's distance to the photos outside its own fold."""
    signatures = signatures.astype(np.float64)
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    if not folds.any():
        folds = np.arange(len(groups)) % _FOLDS
    distances = [
        _fitted(signatures[folds != k]).distance(signatures[folds == k]) for k in np.unique(folds)
    ]
    logs = np.log(np.concatenate(distances) + 1e-9)
    low, middle, high = np.percentile(logs, [16, 50, 84])
    return replace(
        _fitted(signatures), limit=float(np.exp(middle + _DEVIATIONS * (high - low) / 2))
    )


def _fitted(signatures: np.ndarray) -> Familiarity:
    mean, spread = signatures.mean(axis=0), signatures.std(axis=0)
    spread = spread + 0.05 * spread.mean() + 1e-9
    variances, axes = principal_axes((signatures - mean) / spread, _RANK)
    floor = 0.3  # the variance granted to every direction, seen in the training photos or not
    explained = variances / (variances + floor)
    return Familiarity(mean, spread * np.sqrt(floor), axes * np.sqrt(explained), limit=np.inf)
