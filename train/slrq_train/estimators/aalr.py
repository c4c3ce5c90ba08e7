"""AALR as a scikit-learn transformer."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from slrq_train.estimators.validation import (
    Constraints,
    new_data,
)
from slrq_train.head.aalr import fit_aalr


class AALR(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Angle-aware latent rescaling: each feature's training range is mapped onto an interval.

    A feature that is constant in training, up to rounding error, always maps to the low end.

    Parameters
    ----------
    interval : pair of float, default=(0.0, 1.0)
        Its low end and its high end. New samples are not clipped to it.

    Attributes
    ----------
    aalr_ : slrq.head.latent.Aalr
        Each feature's `low` and `high`.
    n_features_in_ : int
    """

    _parameter_constraints: ClassVar[Constraints] = {"interval": ["array-like"]}

    def __init__(self, interval: tuple[float, float] = (0.0, 1.0)) -> None:
        self.interval = interval

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each feature's range.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Classes. They only tell a feature in very small units from a constant one.

        Returns
        -------
        self
        """
        self._validate_params()
        if len(self.interval) != 2 or not self.interval[0] < self.interval[1]:
            raise ValueError(f"interval must be two rising numbers, not {self.interval!r}")
        x = validate_data(self, X, dtype=np.float64)
        has_classes = y is not None and type_of_target(y) in ("binary", "multiclass")
        self.aalr_ = fit_aalr(x, self.interval, y=np.asarray(y).ravel() if has_classes else None)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Rescale to angles.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        x = new_data(self, X)
        return self.aalr_(x)
