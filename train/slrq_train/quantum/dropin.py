"""slrq's kernel and loss in the shapes that Qiskit Machine Learning expects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit_machine_learning.kernels import TrainableKernel
from qiskit_machine_learning.utils.loss_functions import KernelLoss

from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.head.objectives import svc_loss
from slrq_train.quantum.circuits import qiskit_circuit


class FastKernel(TrainableKernel):
    """slrq's exact kernel, for `QSVC` and `QuantumKernelTrainer`.

    Parameters
    ----------
    circuit : slrq.Circuit
    theta : sequence of float, optional
        Its parameters; zeros until they are assigned.
    """

    def __init__(self, circuit: Circuit, theta: Sequence[float] | None = None) -> None:
        feature_map = qiskit_circuit(circuit)
        weights = [p for p in feature_map.parameters if p.vector.name == "θ"]
        super().__init__(feature_map=feature_map, training_parameters=weights)
        self.circuit = circuit
        self._num_features = circuit.qubits
        self.assign_training_parameters([0.0] * len(weights) if theta is None else theta)

    def evaluate(self, x_vec: np.ndarray, y_vec: np.ndarray | None = None) -> np.ndarray:
        """The kernel matrix.

        Parameters
        ----------
        x_vec : array of shape (m, qubits)
        y_vec : array of shape (n, qubits), optional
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
    """

    def __init__(self, c: float = 1.0) -> None:
        self.c = c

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
        labels : array of shape (samples,)

        Returns
        -------
        float
        """
        quantum_kernel.assign_training_parameters(parameter_values)
        return float(svc_loss(quantum_kernel.evaluate(data), np.asarray(labels), self.c))
