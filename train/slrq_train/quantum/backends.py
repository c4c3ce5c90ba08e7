"""The same kernels through Qiskit: Aer's statevectors, or any Sampler V2.

Each class is called like `slrq.kernel_matrix`.
"""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.transpiler import generate_preset_pass_manager

from slrq.errors import SlrqError
from slrq.messages import count, log
from slrq.quantum import statevector
from slrq.quantum.circuit import MAX_STATE_QUBITS, Circuit
from slrq_train.head.backend import check_qubits, nearest_psd
from slrq_train.quantum.circuits import qiskit_circuit

Values = dict[str, np.ndarray]  # by parameter vector: (runs, length)

_AMPLITUDES_A_JOB = 2**24


class AerStatevectorKernel:
    """One statevector a sample, in single precision, on Aer's `CPU` or `GPU` device."""

    max_qubits = MAX_STATE_QUBITS

    def __init__(self, device: str = "CPU") -> None:
        from qiskit_aer import AerSimulator

        self._simulator = AerSimulator(method="statevector", device=device, precision="single")

    def __call__(
        self, circuit: Circuit, x: np.ndarray, y: np.ndarray | None = None, theta: Any = None
    ) -> np.ndarray:
        check_qubits(self, circuit)
        prepared = qiskit_circuit(circuit, _theta(circuit, theta))
        prepared.save_statevector()
        a = self._states(prepared, x)
        b = a if y is None else self._states(prepared, y)
        if circuit.kernel == "fidelity":
            return statevector.fidelity(a, b)
        bloch_a = statevector.bloch_vectors(a, circuit.qubits)
        bloch_b = statevector.bloch_vectors(b, circuit.qubits)
        return statevector.projected(bloch_a, bloch_b, circuit.gamma)

    def _states(self, prepared: QuantumCircuit, z: np.ndarray) -> statevector.States:
        states = []
        step = _AMPLITUDES_A_JOB >> prepared.num_qubits
        for start in range(0, len(z), step):
            part = np.asarray(z[start : start + step], float)
            binds = dict(zip(prepared.parameters, part.T.tolist(), strict=True))
            result = self._simulator.run(prepared, parameter_binds=[binds], shots=1).result()
            states += [result.get_statevector(k).data for k in range(len(part))]
        return np.real(states).astype(np.float32), np.imag(states).astype(np.float32)


class SamplerKernel:
    """Kernel values estimated from `shots` measurements on a Sampler V2.

    An instance is called like `slrq.kernel_matrix`.

    Parameters
    ----------
    sampler : Sampler V2
        Runs the circuits.
    backend : Qiskit backend, optional
        A circuit is transpiled for it once, with θ and the angles left as parameters.
    shots : int, default=1024
        Measurements for each kernel value.
    batch : int, default=2000
        Bindings of the circuit in each job.
    max_circuits : int, default=1_000_000
        No more than this many are ever sent.

    Attributes
    ----------
    sent : int
        How many circuits have been sent.
    """

    def __init__(
        self,
        sampler: Any,
        backend: Any = None,
        shots: int = 1024,
        batch: int = 2000,
        max_circuits: int = 1_000_000,
    ) -> None:
        self.sampler = sampler
        self.backend = backend
        self.shots = shots
        self.batch = batch
        self.max_circuits = max_circuits
        self.sent = 0
        self._announced = 0
        self._transpiled: dict[Circuit, list[QuantumCircuit]] = {}

    @property
    def max_qubits(self) -> int:
        """A device has its own number. With no device, states are being simulated."""
        return int(self.backend.num_qubits) if self.backend else MAX_STATE_QUBITS

    def circuits_needed(self, circuit: Circuit, rows: int, columns: int | None) -> int:
        """For a Gram matrix, unless `columns` is given."""
        if circuit.kernel == "projected":
            return 3 * (rows + (columns or 0))
        return rows * (rows - 1) // 2 if columns is None else rows * columns

    def check_budget(self, circuits: int) -> None:
        """Refuse work that would pass `max_circuits`."""
        if self.sent + circuits > self.max_circuits:
            raise SlrqError(
                f"this needs {count(circuits, 'circuit')}, and max_circuits allows "
                f"{self.max_circuits - self.sent:,}; none of them was sent"
            )

    def announce(self, circuits: int) -> None:
        """State the size of the work to come, or refuse it."""
        self.check_budget(circuits)
        log.warning("Sending %s of %s each", count(circuits, "circuit"), count(self.shots, "shot"))
        self._announced = self.sent + circuits

    def __call__(
        self, circuit: Circuit, x: np.ndarray, y: np.ndarray | None = None, theta: Any = None
    ) -> np.ndarray:
        x = np.asarray(x, float)
        theta = _theta(circuit, theta)
        other = x if y is None else np.asarray(y, float)
        if circuit not in self._transpiled:
            self._transpiled[circuit] = self._transpile(circuit)
        needed = self.circuits_needed(circuit, len(x), None if y is None else len(other))
        if self.sent + needed > self._announced:
            self.announce(needed)
        if circuit.kernel == "projected":
            a = self._bloch_vectors(circuit, x, theta)
            b = a if y is None else self._bloch_vectors(circuit, other, theta)
            return statevector.projected(a, b, circuit.gamma)

        matrix = np.zeros((len(x), len(other)))
        rows, columns = np.triu_indices(len(x), 1) if y is None else np.nonzero(matrix == 0)
        for start in range(0, len(rows), self.batch):
            i = rows[start : start + self.batch]
            j = columns[start : start + self.batch]
            bits = self._run(self._transpiled[circuit][0], {"x": x[i], "y": other[j]}, theta)
            matrix[i, j] = (bits.bitcount() == 0).mean(axis=-1)
        return nearest_psd(matrix + matrix.T + np.eye(len(x))) if y is None else matrix

    def _bloch_vectors(self, circuit: Circuit, z: np.ndarray, theta: np.ndarray) -> np.ndarray:
        def means(basis: QuantumCircuit, start: int) -> np.ndarray:
            bits = self._run(basis, {"x": z[start : start + self.batch]}, theta)
            return 1 - 2 * bits.to_bool_array().mean(axis=-2)

        starts = range(0, len(z), self.batch)
        return np.hstack(
            [np.vstack([means(b, k) for k in starts]) for b in self._transpiled[circuit]]
        )

    def _run(self, isa: QuantumCircuit, values: Values, theta: np.ndarray) -> Any:
        runs = len(values["x"])
        values = values | {"θ": np.broadcast_to(theta, (runs, len(theta)))}
        table = np.array([values[p.vector.name][:, p.index] for p in isa.parameters]).T
        self.sent += runs
        return self.sampler.run([(isa, table)], shots=self.shots).result()[0].data.meas

    def _transpile(self, circuit: Circuit) -> list[QuantumCircuit]:
        """One circuit that prepares a state and undoes another's, or one for each of X, Y and Z."""
        check_qubits(self, circuit)
        prepared = qiskit_circuit(circuit)
        wires = range(circuit.qubits)
        if circuit.kernel == "fidelity":
            x = [p for p in prepared.parameters if p.vector.name == "x"]
            second = prepared.assign_parameters(
                dict(zip(x, ParameterVector("y", len(x)), strict=True))
            )
            measured = [prepared.compose(second.inverse())]
        else:
            measured = [prepared.copy() for _ in "XYZ"]
            measured[1].sdg(wires)
            for turned in measured[:2]:
                turned.h(wires)
        for each in measured:
            each.measure_all()
        if not self.backend:
            return measured
        return list(generate_preset_pass_manager(2, self.backend, seed_transpiler=0).run(measured))


def _theta(circuit: Circuit, theta: Any) -> np.ndarray:
    return np.zeros(circuit.parameters) if theta is None else np.asarray(theta, float)
