"""SLR, AALR and the aligned classifier as scikit-learn estimators, for any table of features."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.fit import latent
from slrq_train.fit.alignment import align
from slrq_train.fit.health import kernel_health
from slrq_train.fit.svm import balanced_rows, classes_overlap, fit_capped
from slrq_train.recipe import CircuitSettings, LatentSettings, Recipe

_DEFAULTS = Recipe()


class SLR(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """PCA to `components`, then LDA to one dimension fewer than the classes, or `dimensions`."""

    def __init__(
        self,
        components: int = 64,
        dimensions: int | None = None,
        shrinkage: float = _DEFAULTS.latent.shrinkage,
        standardise: bool = True,
    ) -> None:
        self.components = components
        self.dimensions = dimensions
        self.shrinkage = shrinkage
        self.standardise = standardise

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = _labelled(self, X, y)
        settings = LatentSettings(self.standardise, self.components, self.shrinkage)
        components = latent.components_for(len(x), x.shape[1], len(self.classes_), settings)
        self._n_features_out = min(
            len(self.classes_) - 1, components, self.dimensions or components
        )
        self.slr_ = latent.fit_slr(x, labels, settings, self._n_features_out)
        return self

    def transform(self, X: Any) -> np.ndarray:
        x = _fitted_input(self, X)
        return self.slr_(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class AALR(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Each feature's training range is mapped onto `interval`."""

    def __init__(self, interval: tuple[float, float] = (0.0, 1.0)) -> None:
        self.interval = interval

    def fit(self, X: Any, y: Any = None) -> Self:
        self.aalr_ = latent.fit_aalr(validate_data(self, X, dtype=np.float64), self.interval)
        return self

    def transform(self, X: Any) -> np.ndarray:
        x = _fitted_input(self, X)
        return self.aalr_(x)


class AlignedKernelClassifier(ClassifierMixin, BaseEstimator):
    """An SVM on a quantum kernel whose θ is aligned to the training labels.

    There is one qubit a feature, whatever `circuit.qubits` says. The features are first mapped
    onto the interval at which the kernel's median value is `median`; with None, they are taken as
    angles. Past `max_rows` samples the SVM is fitted through `landmarks` of them.
    """

    def __init__(
        self,
        circuit: Circuit | None = None,
        median: float | None = 0.6,
        objective: Literal["centred", "svc"] = "centred",
        optimiser: Literal["gradient", "spsa"] = "gradient",
        steps: int = _DEFAULTS.alignment.steps,
        learning_rate: float = _DEFAULTS.alignment.learning_rate,
        C: float = 1.0,
        max_rows: int = _DEFAULTS.svm.max_rows,
        landmarks: int = _DEFAULTS.svm.landmarks,
        random_state: Any = 0,
    ) -> None:
        self.circuit = circuit
        self.median = median
        self.objective = objective
        self.optimiser = optimiser
        self.steps = steps
        self.learning_rate = learning_rate
        self.C = C
        self.max_rows = max_rows
        self.landmarks = landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        x, labels = _labelled(self, X, y)
        given = self.get_params()
        recipe = _DEFAULTS.changed(
            alignment={
                k: _plain(given[k]) for k in ("objective", "optimiser", "steps", "learning_rate")
            },
            svm={k: _plain(given[k]) for k in ("max_rows", "landmarks")},
        )
        self.circuit_ = replace(self.circuit or CircuitSettings().on(1), qubits=x.shape[1])
        if self.circuit_.inert and self.steps and not self.circuit_.bandwidth:
            warnings.warn(f"θ cannot affect the kernel: {self.circuit_.inert}", stacklevel=2)
        self.aalr_ = None
        if self.median is not None:
            self.aalr_ = latent.fit_aalr(x, latent.interval_for(self.median, x, self.circuit_))
        angles = self._angles(x)
        seed = int(check_random_state(self.random_state).randint(2**31))
        self.theta_, self.losses_ = align(self.circuit_, [(angles, labels)], recipe.alignment, seed)
        gram = partial(kernel_matrix, self.circuit_, theta=self.theta_)
        self.health_ = kernel_health(gram(angles[balanced_rows(labels, 300)]))
        if self.health_.advice:
            warnings.warn(self.health_.advice, stacklevel=2)
        overlap = classes_overlap(angles, labels)
        self.svm_ = fit_capped(angles, labels, self.C, gram, self.circuit_, recipe.svm, overlap)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _scores(self, X: Any) -> np.ndarray:
        angles = self._angles(_fitted_input(self, X))
        # In double precision a sample's score does not depend on the samples beside it.
        rows = kernel_matrix(
            self.circuit_, angles, self.svm_.support, self.theta_, precision="double"
        )
        return self.svm_.scores(rows)

    def _angles(self, x: np.ndarray) -> np.ndarray:
        return x if self.aalr_ is None else self.aalr_(x)


def _labelled(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    x, y = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(y)
    estimator.classes_, labels = np.unique(y, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError("fitting needs two classes or more, and y has one class")
    return x, labels


def _fitted_input(estimator: Any, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))


def _plain(value: Any) -> Any:
    """A grid search may pass NumPy's numbers."""
    return value.item() if isinstance(value, np.generic) else value
