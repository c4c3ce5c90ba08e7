"""The circuits that a sampler runs for a kernel, in a device's own gates."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.transpiler import generate_preset_pass_manager

from slrq.quantum.gates import AnyCircuit
from slrq_train.quantum.circuits import qiskit_circuit


def measuring_circuits(circuit: AnyCircuit, backend: Any = None) -> list[QuantumCircuit]:
    """One circuit that prepares a state and undoes another's, or one for each of X, Y and Z."""
    prepared = qiskit_circuit(circuit)
    wires = range(circuit.qubits)
    if circuit.kernel == "fidelity":
        x = [p for p in prepared.parameters if p.vector.name == "x"]
        y = ParameterVector("y", max((p.index + 1 for p in x), default=0))
        second = prepared.assign_parameters({p: y[p.index] for p in x})
        measured = [prepared.compose(second.inverse())]
    else:
        measured = [prepared.copy() for _ in "XYZ"]
        measured[1].sdg(wires)
        for turned in measured[:2]:
            turned.h(wires)
    for each in measured:
        each.measure_all()
    if not backend:
        return measured
    return list(generate_preset_pass_manager(2, backend, seed_transpiler=0).run(measured))
