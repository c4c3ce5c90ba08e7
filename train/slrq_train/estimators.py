"""SLR, AALR and the aligned classifier as scikit-learn estimators, for any table of features."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from slrq.head.classifier import QuantumSvm
from slrq.head.latent import Aalr
from slrq.quantum.circuit import Circuit
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.head.aalr import fit_aalr, interval_for
from slrq_train.head.chain import fit_kernel_svm
from slrq_train.head.prior import uniform_prior
from slrq_train.head.slr import fit_slrs
from slrq_train.recipe import AlignmentSettings, LatentSettings, Recipe, SvmSettings

_DEFAULTS = Recipe()
_COUNT = Interval(Integral, 1, None, closed="left")
_WHOLE = Interval(Integral, 0, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")

Constraints = dict[str, list[Any]]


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
        "components": [_COUNT],
        "dimensions": [_COUNT, None],
        "shrinkage": [Interval(Real, 0, 1, closed="both")],
        "standardise": ["boolean"],
    }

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
        """Fit PCA and LDA.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        data = _training_data(self, X, y)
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
        x = _new_data(self, X)
        return self.slr_(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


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
        x = _new_data(self, X)
        return self.aalr_(x)


class AlignedKernelClassifier(ClassifierMixin, BaseEstimator):
    """An SVM on a quantum kernel whose θ is aligned to the training labels.

    Parameters
    ----------
    circuit : slrq.Circuit, optional
        There is one qubit a feature, whatever `circuit.qubits` says. By default, the recipes'.
    median : float or None, default=0.6
        The features are mapped onto the interval at which the kernel has this median value.
        With None they are taken as angles.
    objective : {"centred", "svc"}, default="centred"
        Kernel-target alignment, or the multiclass SVC loss.
    optimiser : {"gradient", "spsa"}, default="gradient"
    steps : int, default=20
    learning_rate : float, default=0.02
    C : float, default=1.0
        The SVM's penalty.
    max_rows : int, default=2000
        Past this many samples, the SVM is fitted through landmarks.
    landmarks : int, default=512
        With 0, it is fitted on a subset of `max_rows` samples.
    random_state : int, RandomState or None, default=0
        For mini-batches and SPSA.

    Attributes
    ----------
    circuit_ : slrq.Circuit
    theta_ : ndarray of shape (circuit_.parameters,)
    losses_ : list of float
        The objective before each step, and after the last.
    aalr_ : slrq.head.latent.Aalr
        From features to angles.
    svm_ : slrq.head.svm.Svm
        The support vectors, as angles, and their coefficients.
    health_ : Health
        The Gram matrix's median value and effective rank.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "circuit": [Circuit, None],
        "median": [Interval(Real, 0, 1, closed="neither"), None],
        "objective": [StrOptions({"centred", "svc"})],
        "optimiser": [StrOptions({"gradient", "spsa"})],
        "steps": [_WHOLE],
        "learning_rate": [_POSITIVE],
        "C": [_POSITIVE],
        "max_rows": [Interval(Integral, 4, None, closed="left")],
        "landmarks": [_WHOLE],
        "random_state": ["random_state"],
    }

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
        """Rescale the features, align θ and fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        data = _training_data(self, X, y)
        circuit = replace(self.circuit or _DEFAULTS.circuit.on(1), qubits=self.n_features_in_)
        if self.steps and not circuit.trainable:
            warnings.warn(f"θ cannot affect the kernel: {circuit.inert}", stacklevel=2)
        aalrs = [PerFit(self._fit_aalr(data.final, circuit), [])]
        seed = int(check_random_state(self.random_state).randint(2**31))
        prior = uniform_prior(data.classes)
        fit = fit_kernel_svm(data, aalrs, circuit, prior, self._recipe(), seed=seed)

        self.circuit_ = circuit
        self.theta_ = fit.quantum_svm.theta
        self.losses_ = fit.alignment.losses
        self.aalr_ = fit.aalr
        self.svm_ = fit.quantum_svm.svm
        self.health_ = fit.health
        if self.health_.advice:
            warnings.warn(self.health_.advice, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The SVM's scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            For two classes, of shape (n_samples,): positive for the second.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _scores(self, X: Any) -> np.ndarray:
        x = _new_data(self, X)
        # In double precision a sample's score does not depend on the samples beside it.
        quantum_svm = QuantumSvm(self.circuit_, self.theta_, self.svm_, precision="double")
        return quantum_svm.scores(self.aalr_(x))

    def _fit_aalr(self, rows: Rows, circuit: Circuit) -> Aalr:
        if self.median is None:
            return Aalr.identity(rows.x.shape[1])
        interval = interval_for(self.median, rows.x, circuit, y=rows.y)
        return fit_aalr(rows.x, interval, y=rows.y)

    def _recipe(self) -> Recipe:
        alignment = AlignmentSettings(
            objective=self.objective,
            optimiser=self.optimiser,
            on="training",
            steps=self.steps,
            learning_rate=self.learning_rate,
        )
        svm = SvmSettings(c=(self.C,), max_rows=self.max_rows, landmarks=self.landmarks)
        return Recipe(alignment=alignment, svm=svm)


def _training_data(estimator: Any, X: Any, y: Any) -> Dataset:
    estimator._validate_params()
    x, y = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(y)
    estimator.classes_, labels = np.unique(y, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError("fitting needs two classes or more, and y has one class")
    return Dataset(Rows.one_a_photo(x, labels))


def _new_data(estimator: Any, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))
