"""The same kernels through Qiskit: Aer's statevectors, or any Sampler V2.

Each class is called like `slrq.kernel_matrix`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BitArray

from slrq.errors import SlrqError
from slrq.messages import count, duration, log
from slrq.quantum import statevector
from slrq.quantum.circuit import MAX_STATE_QUBITS
from slrq.quantum.gates import AnyCircuit
from slrq_train.head.backend import Usage, check_qubits, nearest_psd
from slrq_train.quantum.circuits import qiskit_circuit
from slrq_train.quantum.jobs import KeptJobs
from slrq_train.quantum.measuring import measuring_circuits
from slrq_train.quantum.samplers import (
    EXECUTIONS_A_JOB,
    SECONDS_A_JOB,
    Source,
    seconds_an_execution,
    seeded_for,
    source_of,
)

if TYPE_CHECKING:
    from slrq_train.checkpoint import Checkpoint

Values = dict[str, np.ndarray]  # by parameter vector: (runs, length)

_AMPLITUDES_A_JOB = 2**24


class AerStatevectorKernel:
    """One statevector a sample, in single precision, on Aer's `CPU` or `GPU` device."""

    max_qubits = MAX_STATE_QUBITS

    def __init__(self, device: str = "CPU") -> None:
        from qiskit_aer import AerSimulator

        self._simulator = AerSimulator(method="statevector", device=device, precision="single")

    def __call__(
        self, circuit: AnyCircuit, x: np.ndarray, y: np.ndarray | None = None, theta: Any = None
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
            binds = {each: part[:, each.index].tolist() for each in prepared.parameters}
            result = self._simulator.run(prepared, parameter_binds=[binds], shots=1).result()
            states += [result.get_statevector(k).data for k in range(len(part))]
        return np.array([np.real(states), np.imag(states)], np.float32)


class _Program(NamedTuple):
    name: str
    isa: QuantumCircuit
    seconds: float  # for one execution


class SamplerKernel:
    """Kernel values estimated from `shots` measurements on a Sampler V2.

    An instance is called like `slrq.kernel_matrix`. If a job fails, the same call again sends only
    the jobs that had not finished.

    Parameters
    ----------
    sampler : Sampler V2
        Runs the circuits. If it has a seed, each job gets its own, drawn from that one.
    backend : Qiskit backend, optional
        A circuit is transpiled for it once, with θ and the angles left as parameters.
    shots : int, default=1024
        Measurements for each kernel value.
    batch : int, default=2000
        The most bindings of the circuit in a job. A job also keeps within 10 million executions.
    max_circuits : int, default=1_000_000
        The most circuits to run, over all calls.
    max_device_minutes : float, default=10
        The most time to take on a real device, over all calls, by IBM's estimate.
    source : Source, optional
        What the sampler runs on. By default it is read from `sampler` and `backend`.

    Attributes
    ----------
    sent : int
        How many circuits have been run.
    """

    def __init__(
        self,
        sampler: Any,
        backend: Any = None,
        shots: int = 1024,
        batch: int = 2000,
        max_circuits: int = 1_000_000,
        max_device_minutes: float = 10,
        source: Source | None = None,
    ) -> None:
        self.sampler = sampler
        self.backend = backend
        self.shots = shots
        self.batch = batch
        self.max_circuits = max_circuits
        self.max_device_minutes = max_device_minutes
        self.source = source or source_of(sampler, backend)
        if shots < 1 or batch < 1:
            raise SlrqError(f"shots and batch must be at least 1, not {shots} and {batch}")
        if self.source.real and shots > EXECUTIONS_A_JOB:
            raise SlrqError(f"a device takes at most {EXECUTIONS_A_JOB:,} shots, not {shots:,}")
        self._spent = Usage()
        self._announced = 0  # circuits that were stated, and have not been asked for yet
        self._kept = KeptJobs(self.source.identity)
        self._transpiled: dict[AnyCircuit, list[_Program]] = {}

    @property
    def sent(self) -> int:
        return self._spent.circuits

    @property
    def max_qubits(self) -> int:
        """A device has its own number. With no device, states are being simulated."""
        return int(self.backend.num_qubits) if self.backend else MAX_STATE_QUBITS

    def usage(self, circuit: AnyCircuit, rows: int, columns: int | None) -> Usage:
        """For a Gram matrix, unless `columns` is given."""
        if circuit.kernel == "projected":
            runs = [rows, columns or 0]
        else:
            runs = [rows * (rows - 1) // 2 if columns is None else rows * columns]
        programs = self._programs(circuit)
        return sum((self._usage(program, each) for program in programs for each in runs), Usage())

    def check_budget(self, usage: Usage) -> None:
        """Refuse work that would pass a limit. A retry is not charged for the jobs it kept."""
        self._check(usage, credit=self._kept.unclaimed)

    def announce(self, usage: Usage) -> None:
        """State the size of the work to come, or refuse it."""
        self.check_budget(usage)
        log.warning("Sending %s", self._describe(usage))
        self._announced = usage.circuits

    @contextmanager
    def keeping_jobs(self, checkpoint: Checkpoint | None = None) -> Iterator[None]:
        """If this block fails, running it again sends only the jobs that had not finished."""
        try:
            with self._kept.attempt(checkpoint):
                yield
        except BaseException:
            self._announced = 0
            raise

    def __call__(
        self, circuit: AnyCircuit, x: np.ndarray, y: np.ndarray | None = None, theta: Any = None
    ) -> np.ndarray:
        x = np.asarray(x, float)
        y = None if y is None else np.asarray(y, float)
        usage = self.usage(circuit, len(x), None if y is None else len(y))
        if usage.circuits > self._announced:
            self.announce(usage)
        self._announced -= usage.circuits
        estimate = self._projected if circuit.kernel == "projected" else self._fidelities
        with self.keeping_jobs():
            return estimate(circuit, x, y, _theta(circuit, theta))

    def _fidelities(
        self, circuit: AnyCircuit, x: np.ndarray, y: np.ndarray | None, theta: np.ndarray
    ) -> np.ndarray:
        (program,) = self._programs(circuit)
        other = x if y is None else y
        matrix = np.zeros((len(x), len(other)))
        rows, columns = np.triu_indices(len(x), 1) if y is None else np.nonzero(matrix == 0)
        for job in self._jobs(len(rows)):
            i, j = rows[job], columns[job]
            matrix[i, j] = self._result(program, {"x": x[i], "y": other[j]}, theta, _share_of_zeros)
        return nearest_psd(matrix + matrix.T + np.eye(len(x))) if y is None else matrix

    def _projected(
        self, circuit: AnyCircuit, x: np.ndarray, y: np.ndarray | None, theta: np.ndarray
    ) -> np.ndarray:
        def means(basis: _Program, z: np.ndarray) -> np.ndarray:
            jobs = self._jobs(len(z))
            return np.vstack([self._result(basis, {"x": z[job]}, theta, _spins) for job in jobs])

        bases = self._programs(circuit)
        a = np.hstack([means(basis, x) for basis in bases])
        b = a if y is None else np.hstack([means(basis, y) for basis in bases])
        return statevector.projected(a, b, circuit.gamma)

    def _result(
        self,
        program: _Program,
        values: Values,
        theta: np.ndarray,
        summary: Callable[[BitArray], np.ndarray],
    ) -> np.ndarray:
        """One job's measurements in summary, from an earlier attempt if that finished the job."""
        runs = len(values["x"])
        values = values | {"θ": np.broadcast_to(theta, (runs, len(theta)))}
        description = f"{program.name}, {self.shots} shots"
        name = self._kept.next_name(description, np.hstack(list(values.values())))
        result = self._kept.find(name)
        if result is None:
            usage = self._usage(program, runs)
            self._check(usage, credit=Usage())  # kept jobs may prove to be of other work
            result = summary(self._run(name, program.isa, values))
            self._spent += usage
            self._kept.keep(name, result, usage)
        return result

    def _run(self, name: str, isa: QuantumCircuit, values: Values) -> BitArray:
        table = np.empty((len(values["x"]), isa.num_parameters))
        for column, parameter in enumerate(isa.parameters):
            table[:, column] = values[parameter.vector.name][:, parameter.index]
        try:
            with seeded_for(name, self.sampler):
                return self.sampler.run([(isa, table)], shots=self.shots).result()[0].data.meas
        except Exception as error:  # each provider has errors of its own
            where = self.backend.name if self.backend else "the sampler"
            raise SlrqError(
                f"a job failed on {where}: {str(error) or type(error).__name__}. "
                "Finished jobs are kept, so the same call or command sends only the rest"
            ) from error

    def _programs(self, circuit: AnyCircuit) -> list[_Program]:
        if circuit not in self._transpiled:
            check_qubits(self, circuit)
            self._transpiled[circuit] = [
                _Program(
                    f"{circuit!r}, {k}", isa, seconds_an_execution(isa, self.sampler, self.backend)
                )
                for k, isa in enumerate(measuring_circuits(circuit, self.backend))
            ]
        return self._transpiled[circuit]

    def _jobs(self, runs: int) -> list[slice]:
        size = max(1, min(self.batch, EXECUTIONS_A_JOB // self.shots))
        return [slice(start, start + size) for start in range(0, runs, size)]

    def _usage(self, program: _Program, runs: int) -> Usage:
        jobs = len(self._jobs(runs))
        return Usage(runs, jobs, jobs * SECONDS_A_JOB + runs * self.shots * program.seconds)

    def _check(self, usage: Usage, credit: Usage) -> None:
        circuits_left = self.max_circuits - self._spent.circuits + credit.circuits
        seconds_left = 60 * self.max_device_minutes - self._spent.seconds + credit.seconds
        if usage.circuits > circuits_left:
            limit = f"max_circuits allows {circuits_left:,}"
        elif self.source.real and usage.seconds > seconds_left:
            limit = f"max_device_minutes allows {duration(seconds_left)}"
        else:
            return
        raise SlrqError(f"this needs {self._describe(usage)}, and {limit}; none of them was sent")

    def _describe(self, usage: Usage) -> str:
        where = f"on {self.backend.name}" if self.source.real else "if the device were real"
        return (
            f"{count(usage.circuits, 'circuit')} of {count(self.shots, 'shot')} each, in "
            f"{count(usage.jobs, 'job')}: about {duration(usage.seconds)} of device time {where}"
        )


def _share_of_zeros(bits: BitArray) -> np.ndarray:
    return np.asarray((bits.bitcount() == 0).mean(axis=-1))


def _spins(bits: BitArray) -> np.ndarray:
    return np.asarray(1 - 2 * bits.to_bool_array().mean(axis=-2))


def _theta(circuit: AnyCircuit, theta: Any) -> np.ndarray:
    return np.zeros(circuit.parameters) if theta is None else np.asarray(theta, float)
