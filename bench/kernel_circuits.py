"""Circuits as a researcher might bring them. Each maker returns one with its trainable part."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import pauli_feature_map

Own = tuple[QuantumCircuit, list]


def pauli_map(qubits: int) -> Own:
    return pauli_feature_map(qubits, reps=2, paulis=["Z", "YY", "ZXZ"], entanglement="linear"), []


def re_uploading(qubits: int) -> Own:
    """Three layers of weighted data and trainable turns, each closed by a ring of CX gates."""
    x = ParameterVector("x", qubits)
    weights = ParameterVector("w", 6 * qubits)
    unused = iter(weights)
    circuit = QuantumCircuit(qubits)
    for _ in range(3):
        for k in range(qubits):
            circuit.ry(next(unused) * x[k], k)
            circuit.rz(next(unused), k)
        for k in range(qubits):
            circuit.cx(k, (k + 1) % qubits)
    return circuit, list(weights)


def ising_evolution(qubits: int) -> Own:
    """Two Trotter steps, with couplings from the data and a trainable transverse field."""
    x = ParameterVector("x", qubits)
    field = ParameterVector("w", qubits)
    circuit = QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for _ in range(2):
        for k in range(qubits - 1):
            circuit.rzz(x[k] * x[k + 1], k, k + 1)
        for k in range(qubits):
            circuit.rz(np.pi * x[k].sin(), k)
            circuit.rx(field[k], k)
    return circuit, list(field)


def controlled_staircase(qubits: int) -> Own:
    """The hard case: each controlled rotation waits for the last, so that few gates fuse."""
    x = ParameterVector("x", qubits)
    weights = ParameterVector("w", qubits - 1)
    circuit = QuantumCircuit(qubits)
    for _ in range(2):
        for k in range(qubits):
            circuit.ry(x[k], k)
        for k in range(qubits - 1):
            circuit.crx(weights[k], k, k + 1)
    return circuit, list(weights)


CIRCUITS = (pauli_map, re_uploading, ising_evolution, controlled_staircase)
