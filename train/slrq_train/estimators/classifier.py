"""The SVM on an aligned quantum kernel, as a scikit-learn classifier."""

import warnings
from dataclasses import fields, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from slrq.errors import SlrqError
from slrq.head.calibration import Calibration
from slrq.head.classifier import QuantumSvm
from slrq.head.latent import Aalr
from slrq.messages import count
from slrq.quantum.circuit import Circuit
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.quantum.kernel import kernel_matrix
from slrq.quantum.qiskit_import import as_circuit
from slrq_train.data.rows import Dataset, PerFit, Rows, Split
from slrq_train.estimators.validation import (
    POSITIVE,
    WHOLE,
    new_data,
    weighted_data,
)
from slrq_train.head.aalr import fit_aalr, interval_for
from slrq_train.head.calibration import HeldOut, temperature_scaling
from slrq_train.head.chain import KernelFit, fit_kernel_svm
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import AlignmentSettings, Recipe, SvmSettings

_DEFAULTS = Recipe()
_NESTED = "circuit__"
_FOLDS = 3


class AlignedKernelClassifier(ClassifierMixin, BaseEstimator):
    """An SVM on a quantum kernel whose θ is aligned to the training labels.

    Parameters
    ----------
    circuit : slrq.Circuit, slrq.GateCircuit or qiskit.QuantumCircuit, optional
        By default, the recipes'. A `slrq.Circuit` gets one qubit a feature, whatever its `qubits`
        says, and its fields are nested parameters such as `circuit__reps`. Any other circuit needs
        one data parameter a feature.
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
    class_weight : "balanced", dict or None, default="balanced"
        As in scikit-learn, for alignment and the SVM. "balanced" makes the classes weigh the same.
    training_parameters : sequence of Parameter or str, optional
        Those of a Qiskit circuit that make θ. The others take the features, x2 before x10.

    Attributes
    ----------
    circuit_ : slrq.Circuit or slrq.GateCircuit
    theta_ : ndarray of shape (circuit_.parameters,)
    losses_ : list of float
        The objective before each step, and after the last.
    aalr_ : slrq.head.latent.Aalr
        From features to angles.
    svm_ : slrq.head.svm.Svm
        The support vectors, as angles, and their coefficients.
    calibration_ : slrq.head.calibration.Calibration
        From scores to probabilities, by its `temperature`.
    health_ : Health
        The Gram matrix's median value and effective rank.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "circuit": [Circuit, GateCircuit, HasMethods("assign_parameters"), None],
        "median": [Interval(Real, 0, 1, closed="neither"), None],
        "objective": [StrOptions({"centred", "svc"})],
        "optimiser": [StrOptions({"gradient", "spsa"})],
        "steps": [WHOLE],
        "learning_rate": [POSITIVE],
        "C": [POSITIVE],
        "max_rows": [Interval(Integral, 4, None, closed="left")],
        "landmarks": [WHOLE],
        "random_state": ["random_state"],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "training_parameters": "no_validation",
    }

    def __init__(
        self,
        circuit: Any = None,
        median: float | None = 0.6,
        objective: Literal["centred", "svc"] = "centred",
        optimiser: Literal["gradient", "spsa"] = "gradient",
        steps: int = _DEFAULTS.alignment.steps,
        learning_rate: float = _DEFAULTS.alignment.learning_rate,
        C: float = 1.0,
        max_rows: int = _DEFAULTS.svm.max_rows,
        landmarks: int = _DEFAULTS.svm.landmarks,
        random_state: Any = 0,
        class_weight: Literal["balanced"] | dict[Any, float] | None = "balanced",
        training_parameters: Any = None,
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
        self.class_weight = class_weight
        self.training_parameters = training_parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the circuit's fields, as `circuit__reps` and so on."""
        params: dict[str, Any] = super().get_params(deep)
        if deep:
            params |= {_NESTED + name: value for name, value in self._circuit_fields().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """A nested parameter such as `circuit__reps` replaces the circuit with a changed copy."""
        nested = {name: params.pop(name) for name in list(params) if name.startswith(_NESTED)}
        super().set_params(**params)
        known = self._circuit_fields()
        changes = {name.removeprefix(_NESTED): value for name, value in nested.items()}
        if unknown := sorted(changes.keys() - known.keys()):
            valid = ", ".join(known) or "none, being Qiskit's"
            raise ValueError(f"Invalid parameter {unknown[0]!r} for the circuit, which has {valid}")
        if known | changes != known:
            self.circuit = replace(self._given_circuit, **changes)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Rescale the features, align θ and fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            A sample of weight 2 counts as two such samples, and one of weight 0 as none.

        Returns
        -------
        self
        """
        data, weights = weighted_data(self, X, y, sample_weight)
        circuit = self._circuit_for(self.n_features_in_)
        expects_theta = circuit.parameters or isinstance(circuit, Circuit)
        if self.steps and expects_theta and not circuit.trainable:
            warnings.warn(f"θ cannot affect the kernel: {circuit.inert}", stacklevel=2)
        aalrs = [PerFit(self._fit_aalr(data.final, circuit), [])]
        seed = int(check_random_state(self.random_state).randint(2**31))
        prior = uniform_prior(data.classes)
        fit = fit_kernel_svm(
            data, aalrs, circuit, prior, self._recipe(), seed=seed, weights=weights
        )

        self.circuit_ = circuit
        self.theta_ = fit.quantum_svm.theta
        self.losses_ = fit.alignment.losses
        self.aalr_ = fit.aalr
        self.svm_ = fit.quantum_svm.svm
        self.calibration_ = _calibrate(fit)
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

    def predict_proba(self, X: Any) -> np.ndarray:
        """A softmax of the scores, at a temperature fitted by cross-validating the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The likeliest class is the one that `predict` gives.
        """
        scores = self._scores(X)
        return self.calibration_(scores)

    @property
    def _given_circuit(self) -> Any:
        return _DEFAULTS.circuit.on(1) if self.circuit is None else self.circuit

    def _circuit_fields(self) -> dict[str, Any]:
        circuit = self._given_circuit
        if not isinstance(circuit, Circuit | GateCircuit):
            return {}
        return {field.name: getattr(circuit, field.name) for field in fields(circuit)}

    def _circuit_for(self, features: int) -> AnyCircuit:
        circuit = as_circuit(self._given_circuit, self.training_parameters)
        if isinstance(circuit, Circuit):
            return replace(circuit, qubits=features)
        if circuit.features != features:
            raise SlrqError(
                f"X has {count(features, 'feature')}, and the circuit has "
                f"{count(circuit.features, 'data parameter')}. Every parameter takes data unless "
                "it is among training_parameters"
            )
        return circuit

    def _scores(self, X: Any) -> np.ndarray:
        x = new_data(self, X)
        # In double precision a sample's score does not depend on the samples beside it.
        quantum_svm = QuantumSvm(self.circuit_, self.theta_, self.svm_, precision="double")
        return quantum_svm.scores(self.aalr_(x))

    def _fit_aalr(self, rows: Rows, circuit: AnyCircuit) -> Aalr:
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


def _calibrate(fit: KernelFit) -> Calibration:
    """A class's only sample is never held out, since no fold could then learn that class."""
    rows = fit.angles.final  # sorted by class, so that taking turns spreads each over the folds
    can_leave = np.bincount(rows.y)[rows.y] > 1
    masks = (can_leave & (np.arange(len(rows)) % _FOLDS == k) for k in range(_FOLDS))
    folds = Dataset(rows, [Split(rows[~mask], rows[mask]) for mask in masks if mask.any()])
    svm = fit.quantum_svm
    scores = np.empty((0, folds.classes))
    if folds.splits:
        grams = [partial(kernel_matrix, svm.circuit, theta=svm.theta)] * len(folds.splits)
        (scores,) = fit.search.held_out_scores(folds, grams, [fit.c])
    return temperature_scaling(HeldOut(scores, folds.held_out_labels), uniform_prior(folds.classes))
