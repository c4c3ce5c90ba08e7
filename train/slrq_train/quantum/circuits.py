"""A circuit's description as a Qiskit circuit, and as OpenQASM 3."""

import math
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Parameter, ParameterVector, library

from slrq.quantum.circuit import Circuit


def qiskit_circuit(circuit: Circuit, theta: np.ndarray | None = None) -> QuantumCircuit:
    """The state's preparation, with parameters `x` for the angles and, unless given, `θ`.

    Qiskit's feature maps have `p` where this has `rz`. The two differ by a global phase, which
    takes the transpiler minutes to keep track of.
    """
    n = circuit.qubits
    weights: list[Any] = list(
        ParameterVector("θ", circuit.parameters) if theta is None else map(float, theta)
    )
    z = list(ParameterVector("x", n))
    if circuit.bandwidth:
        stretches = [w.exp() if theta is None else math.exp(w) for w in weights[-n:]]
        z = [circuit.centre + s * (x - circuit.centre) for s, x in zip(stretches, z, strict=True)]
    whole = QuantumCircuit(n)
    for stage in circuit.stages:
        if stage is None:
            whole.h(range(n))
            for k in range(n):
                whole.rz(2 * z[k], k)
            for i, j in circuit.pairs:
                whole.cx(i, j)
                whole.rz(2 * (math.pi - z[i]) * (math.pi - z[j]), j)
                whole.cx(i, j)
        else:
            ansatz = getattr(library, circuit.ansatz)(
                n, reps=circuit.ansatz_reps, parameter_prefix="u"
            )
            whole.compose(ansatz.assign_parameters(weights[stage]), inplace=True)
    return whole


def openqasm(circuit: Circuit, theta: np.ndarray) -> str:
    """A circuit as an OpenQASM 3 program.

    Parameters
    ----------
    circuit : Circuit
    theta : array of shape (circuit.parameters,)
        Its aligned parameters, which are written in as numbers.

    Returns
    -------
    str
        A program with one `input` for each angle: x0, x1 and so on. Past ten angles they are
        x00, x01 and so on, since Qiskit binds by position in the order of the names.
    """
    prepared = qiskit_circuit(circuit, theta)
    digits = len(str(prepared.num_parameters - 1))
    inputs = [Parameter(f"x{k:0{digits}}") for k in range(prepared.num_parameters)]
    return str(qasm3.dumps(prepared.assign_parameters(inputs)))
