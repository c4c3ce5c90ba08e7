"""Features that did not vary in training. Scaled to their spread, they would swamp the rest."""

import numpy as np
from scipy.stats import kruskal

_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_SHARE_OF_WIDEST = 1e-4
_SIGNIFICANCE = 0.01


def constant_features(x: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    """A mask (features,) for x (rows, features).

    A feature is constant if its range is within rounding error, and is negligible beside the
    widest feature's. If it still differs between the classes of y, it is only in small units.
    """
    ranges = np.ptp(x, axis=0)
    rounding = _ROUNDING * np.abs(x).max(axis=0).clip(min=1)
    constant = ranges <= np.minimum(rounding, _SHARE_OF_WIDEST * ranges.max())
    if y is not None:
        for feature in np.flatnonzero(constant & (ranges > 0)):
            by_class = [x[y == label, feature] for label in np.unique(y)]
            constant[feature] = len(by_class) < 2 or kruskal(*by_class).pvalue > _SIGNIFICANCE
    return np.asarray(constant)
