"""SLR as a scikit-learn transformer."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval

from slrq_train.estimators.validation import (
    COUNT,
    Constraints,
    new_data,
    training_data,
)
from slrq_train.head.slr import fit_slrs
from slrq_train.recipe import LatentSettings

_DEFAULTS = LatentSettings()


class SLR(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Supervised latent restructuring: PCA, then LDA.

    Parameters
    ----------
    components : int, default=64
        The most that PCA keeps.
    dimensions : int, optional
        The most that LDA keeps. It can give one fewer than the classes.
    shrinkage : float, default=0.3
        Of LDA's within-class scatter towards a sphere, from 0 to 1.
    standardise : bool, default=True
        Whether the features are scaled before PCA.

    Attributes
    ----------
    slr_ : slrq.head.latent.Slr
        The mean and the axes of both steps.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "components": [COUNT],
        "dimensions": [COUNT, None],
        "shrinkage": [Interval(Real, 0, 1, closed="both")],
        "standardise": ["boolean"],
    }

    def __init__(
        self,
        components: int = 64,
        dimensions: int | None = None,
        shrinkage: float = _DEFAULTS.shrinkage,
        standardise: bool = True,
    ) -> None:
        self.components = components
        self.dimensions = dimensions
        self.shrinkage = shrinkage
        self.standardise = standardise

    def fit(self, X: Any, y: Any) -> Self:
        """Fit PCA and LDA.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        data = training_data(self, X, y)
        most = self.dimensions or self.components
        settings = LatentSettings(self.standardise, self.components, self.shrinkage, most)
        self.slr_ = fit_slrs(data, settings).final
        self._n_features_out = self.slr_.lda_axes.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Project onto the latent space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_dimensions)
        """
        x = new_data(self, X)
        return self.slr_(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
