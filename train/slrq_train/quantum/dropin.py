"""slrq's kernel and loss in the shapes that Qiskit Machine Learning expects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import ParameterVector
from qiskit_machine_learning.kernels import TrainableKernel
from qiskit_machine_learning.utils.loss_functions import KernelLoss
from sklearn.svm import SVC

from slrq.errors import SlrqError
from slrq.quantum.kernel import kernel_matrix
from slrq.quantum.qiskit_import import as_circuit, named_parameters
from slrq_train.head.objectives import dual_objective
from slrq_train.head.svm import pairwise_dual
from slrq_train.quantum.circuits import qiskit_circuit


class FastKernel(TrainableKernel):
    """slrq's exact kernel, for `QSVC` and `QuantumKernelTrainer`.

    Parameters
    ----------
    circuit : slrq.Circuit, slrq.GateCircuit or qiskit.QuantumCircuit
    theta : sequence of float, optional
        Its trainable parameters; zeros until they are assigned.
    training_parameters : sequence of Parameter or str, optional
        Those of a Qiskit circuit that make θ. The others take the data, x2 before x10.
    feature_map : qiskit.QuantumCircuit, optional
        Qiskit's name for `circuit`; give one of the two.

    Attributes
    ----------
    circuit : slrq.Circuit or slrq.GateCircuit
        For `slrq.kernel_matrix`, which gives exact gradients.
    """

    def __init__(
        self,
        circuit: Any = None,
        theta: Sequence[float] | None = None,
        *,
        training_parameters: Sequence[Any] | None = None,
        feature_map: Any = None,
    ) -> None:
        if (circuit is None) == (feature_map is None):
            raise SlrqError("give FastKernel either a circuit or a feature_map")
        given = feature_map if circuit is None else circuit
        self.circuit = as_circuit(given, training_parameters)
        if self.circuit is given:
            vector = ParameterVector("θ", self.circuit.parameters)
            feature_map = qiskit_circuit(self.circuit)
            used = {p.index: p for p in feature_map.parameters if p.vector.name == "θ"}
            weights = [used.get(k, unused) for k, unused in enumerate(vector)]
        else:
            feature_map = given
            weights = named_parameters(given, training_parameters)
        super().__init__(feature_map=feature_map, training_parameters=weights)
        self._num_features = self.circuit.features
        self.assign_training_parameters([0.0] * len(weights) if theta is None else theta)

    def evaluate(self, x_vec: np.ndarray, y_vec: np.ndarray | None = None) -> np.ndarray:
        """The kernel matrix.

        Parameters
        ----------
        x_vec : array of shape (m, features)
        y_vec : array of shape (n, features), optional
            By default `x_vec`.

        Returns
        -------
        ndarray of shape (m, n)
        """
        other = None if y_vec is None or y_vec is x_vec else np.atleast_2d(y_vec)
        matrix = kernel_matrix(self.circuit, np.atleast_2d(x_vec), other, self.parameter_values)
        return np.asarray(matrix, np.float64)


class MulticlassSvcLoss(KernelLoss):
    """The SVC loss over every pair of classes. Qiskit's own reads one row of coefficients.

    Parameters
    ----------
    c : float, default=1.0
        The SVM's C.
    **kwargs
        For scikit-learn's `SVC`, as in Qiskit's `SVCLoss`: `C`, `class_weight`, `tol` and so on.
    """

    def __init__(self, c: float = 1.0, **kwargs: Any) -> None:
        self.c = kwargs.pop("C", c)
        self.kwargs = kwargs
        self._svc()  # so that an unknown argument is refused at once

    def evaluate(
        self,
        parameter_values: Sequence[float],
        quantum_kernel: Any,
        data: np.ndarray,
        labels: np.ndarray,
    ) -> float:
        """The SVM's dual objective at its optimum, averaged over the pairs of classes.

        Parameters
        ----------
        parameter_values : sequence of float
            θ, which is assigned to the kernel.
        quantum_kernel : TrainableKernel
        data : array of shape (samples, features)
        labels : array of shape (samples,), (samples, 1) or, if one-hot, (samples, classes)

        Returns
        -------
        float
        """
        quantum_kernel.assign_training_parameters(parameter_values)
        labels = _one_a_sample(labels)
        classes, y = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            return 0.0
        gram = np.asarray(quantum_kernel.evaluate(np.asarray(data)), np.float64)
        # An SVC refuses fractions as labels, and only class weights need the labels' own names.
        by_name = isinstance(self.kwargs.get("class_weight"), dict)
        fit = self._svc().fit(gram, labels if by_name else y)
        return float(dual_objective(gram, pairwise_dual(fit, y)))

    def _svc(self) -> SVC:
        return SVC(kernel="precomputed", C=self.c, **self.kwargs)


def _one_a_sample(labels: Any) -> np.ndarray:
    table = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
    if table.ndim == 1 or table.shape[1:] == (1,):
        return table.ravel()
    if table.ndim != 2 or not np.isin(table, (0, 1)).all() or (table.sum(axis=1) != 1).any():
        raise SlrqError("give one label a sample, or one-hot rows that each hold a single 1")
    return np.asarray(table.argmax(axis=1))
