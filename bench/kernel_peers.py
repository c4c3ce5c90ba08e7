"""The paper's circuit, ansatz first, in each peer. Each maker returns gram(x, theta)."""

from collections.abc import Callable

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes, zz_feature_map

Gram = Callable[[np.ndarray, np.ndarray], np.ndarray]


def in_qiskit(qubits: int, reps: int) -> tuple[QuantumCircuit, list, list]:
    ansatz = real_amplitudes(qubits, reps=1)
    data = zz_feature_map(qubits, reps=reps)
    return ansatz.compose(data), list(data.parameters), list(ansatz.parameters)


def overlaps(states: np.ndarray) -> np.ndarray:
    return np.abs(states.conj() @ states.T) ** 2


def qiskit_machine_learning(qubits: int, reps: int) -> Gram:
    circuit, _, weights = in_qiskit(qubits, reps)
    return statevector_kernel(circuit, weights)


def statevector_kernel(circuit: QuantumCircuit, weights: list) -> Gram:
    from qiskit_machine_learning.kernels import TrainableFidelityStatevectorKernel

    kernel = TrainableFidelityStatevectorKernel(feature_map=circuit, training_parameters=weights)

    def gram(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        kernel.assign_training_parameters(theta)
        return kernel.evaluate(x)

    return gram


def aer_batched(qubits: int, reps: int) -> Gram:
    """One job binds every sample, in single precision; then one matrix product."""
    from qiskit_aer import AerSimulator

    circuit, features, weights = in_qiskit(qubits, reps)
    circuit.save_statevector()
    simulator = AerSimulator(method="statevector", precision="single", max_parallel_experiments=0)

    def gram(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        bound = circuit.assign_parameters(dict(zip(weights, theta, strict=True)))
        binds = dict(zip(features, x.T.tolist(), strict=True))
        result = simulator.run(bound, parameter_binds=[binds], shots=1).result()
        return overlaps(
            np.array([result.get_statevector(k).data for k in range(len(x))], np.complex64)
        )

    return gram


def pennylane_lightning(qubits: int, reps: int) -> Gram:
    """One state a sample by broadcasting, which is far quicker than a circuit a pair."""
    import pennylane as qml

    @qml.qnode(qml.device("lightning.qubit", wires=qubits, c_dtype=np.complex64), diff_method=None)
    def states(x: np.ndarray, theta: np.ndarray) -> object:
        for k in range(qubits):
            qml.RY(theta[k], k)
        for k in reversed(range(qubits - 1)):
            qml.CNOT([k, k + 1])
        for k in range(qubits):
            qml.RY(theta[qubits + k], k)
        for _ in range(reps):
            for k in range(qubits):
                qml.Hadamard(k)
                qml.RZ(2 * x[:, k], k)
            for i, j in zip(*np.triu_indices(qubits, 1), strict=True):
                qml.IsingZZ(2 * (np.pi - x[:, i]) * (np.pi - x[:, j]), [int(i), int(j)])
        return qml.state()

    return lambda x, theta: overlaps(np.asarray(states(x, theta)))


def squlearn(qubits: int, reps: int) -> Gram:
    """On Qulacs, the simulator that its docs advise for speed."""
    from qiskit.circuit import ParameterVector
    from squlearn import Executor
    from squlearn.encoding_circuit import QiskitEncodingCircuit
    from squlearn.kernel import FidelityKernel

    circuit, _, weights = in_qiskit(qubits, reps)
    circuit = circuit.assign_parameters(
        dict(zip(weights, ParameterVector("p", len(weights)), strict=True))
    )
    kernel = FidelityKernel(QiskitEncodingCircuit(circuit), Executor("qulacs"), caching=False)

    def gram(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        kernel.assign_parameters(theta)
        return kernel.evaluate(x)

    return gram


PEERS = (qiskit_machine_learning, aer_batched, pennylane_lightning, squlearn)
