"""A circuit's description as a Qiskit circuit, and as OpenQASM 3."""

import math
import operator
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Parameter, ParameterVector, library

from slrq.quantum.expressions import Expression, Operation, Variable
from slrq.quantum.gates import AnyCircuit, GateCircuit

_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}
_METHODS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}


def qiskit_circuit(circuit: AnyCircuit, theta: np.ndarray | None = None) -> QuantumCircuit:
    """The state's preparation, with parameters `x` for the angles and, unless given, `θ`.

    Qiskit's feature maps have `p` where this has `rz`. The two differ by a global phase, which
    takes the transpiler minutes to keep track of.
    """
    n = circuit.qubits
    weights: list[Any] = list(
        ParameterVector("θ", circuit.parameters) if theta is None else map(float, theta)
    )
    z = list(ParameterVector("x", circuit.features))
    if isinstance(circuit, GateCircuit):
        return _from_gates(circuit, z, weights)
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


def _from_gates(circuit: GateCircuit, z: list[Any], weights: list[Any]) -> QuantumCircuit:
    def value(angle: Expression) -> Any:
        if isinstance(angle, Variable):
            return (z if angle.is_feature else weights)[angle.position]
        if not isinstance(angle, Operation):
            return angle
        operands = [value(operand) for operand in angle.operands]
        if angle.operator in _OPERATORS:
            return _OPERATORS[angle.operator](*operands)
        if isinstance(operands[0], float):
            return float(getattr(np, angle.operator)(operands[0]))
        return getattr(operands[0], _METHODS.get(angle.operator, angle.operator))()

    whole = QuantumCircuit(circuit.qubits)
    for gate in circuit.parsed:
        angles = [] if gate.angle is None else [value(gate.angle)]
        getattr(whole, gate.name)(*angles, *gate.wires)
    return whole


def openqasm(circuit: AnyCircuit, theta: np.ndarray) -> str:
    """A circuit as an OpenQASM 3 program.

    Parameters
    ----------
    circuit : Circuit or GateCircuit
    theta : array of shape (circuit.parameters,)
        Its aligned parameters, which are written in as numbers.

    Returns
    -------
    str
        A program with one `input` for each angle: x0, x1 and so on. Past ten angles they are
        x00, x01 and so on, since Qiskit binds by position in the order of the names.
    """
    prepared = qiskit_circuit(circuit, theta)
    digits = len(str(circuit.features - 1))
    inputs = [Parameter(f"x{each.index:0{digits}}") for each in prepared.parameters]
    return str(qasm3.dumps(prepared.assign_parameters(inputs)))
