"""The exact kernel of a circuit, in blocks that fit a memory budget."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

from slrq.errors import SlrqError
from slrq.quantum import chain, statevector
from slrq.quantum.arrays import Array, namespace
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.quantum.preparation import BuiltInStates, gate_states, numbers_a_sample, split_at_data
from slrq.quantum.qiskit_import import as_circuit

DEFAULT_MEMORY = 512 * 2**20

# From how many qubits transfer matrices beat statevectors. For a matrix that is late, since all
# of it is one product. For one row it is sooner, since that reads every column's state from memory.
_CHAIN_FOR_A_MATRIX = 12
_CHAIN_FOR_A_ROW = 10
_CHAIN_PAIRS_IN_CACHE = 2**13

Precision = Literal["single", "double"]
KernelFunction = Callable[..., Array]  # called like `kernel_matrix`


class Kernel:
    """A circuit at one θ. Samples are encoded once and can then be compared many times."""

    def __init__(
        self, circuit: AnyCircuit, theta: Array, chain_from: int = _CHAIN_FOR_A_MATRIX
    ) -> None:
        self.circuit = circuit
        self.theta = theta
        self.chained = circuit.is_chain and circuit.qubits >= chain_from
        self._encode: Callable[[Array], Array]
        if isinstance(circuit, GateCircuit):
            self._encode = partial(gate_states, circuit, theta)
        elif self.chained:
            shared, _ = split_at_data(circuit, theta)
            self._matrices = chain.transfer_matrices(shared, circuit.qubits, theta)
            self._encode = partial(chain.encode, circuit, theta)
        else:
            self._encode = BuiltInStates(circuit, theta)

    def encode(self, z: Array) -> Array:
        """What the kernel needs of angles z, (samples, features) in double precision."""
        encoded = self._encode(z)
        if self.circuit.kernel == "projected":
            return statevector.bloch_vectors(encoded, self.circuit.qubits)
        return encoded

    def compare(self, a: Array, b: Array) -> Array:
        if self.chained:
            return chain.fidelity(self._matrices, a, b)
        if self.circuit.kernel == "projected":
            return statevector.projected(a, b, self.circuit.gamma)
        return statevector.fidelity(a, b)

    def block_rows(self, memory: int) -> int:
        """The side of the largest square block whose work fits in `memory` bytes."""
        numbers = memory * 8 // namespace(self.theta).finfo(self.theta.dtype).bits
        if not self.chained:
            by_states = numbers // numbers_a_sample(self.circuit)
            return max(1, min(by_states, int((numbers / 12) ** 0.5)))
        pairs = numbers // (16 * self._matrices.shape[2])
        on_cpu = str(self.theta.device) == "cpu"
        return max(1, int((min(pairs, _CHAIN_PAIRS_IN_CACHE) if on_cpu else pairs) ** 0.5))


class FixedColumns:
    """Kernel rows against samples that never change, such as support vectors."""

    def __init__(
        self, circuit: AnyCircuit, theta: np.ndarray, columns: np.ndarray, precision: Precision
    ) -> None:
        real = np.float32 if precision == "single" else np.float64
        self._kernel = Kernel(circuit, theta.astype(real), _CHAIN_FOR_A_ROW)
        self._columns = self._kernel.encode(columns.astype(np.float64))
        side = self._kernel.block_rows(DEFAULT_MEMORY)
        self._block_rows = max(1, side**2 // max(side, len(columns)))

    def rows(self, angles: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of kernel rows, (samples, columns), for angles (samples, features)."""
        for start in range(0, len(angles), self._block_rows):
            block = angles[start : start + self._block_rows].astype(np.float64)
            yield self._kernel.compare(self._kernel.encode(block), self._columns)


def kernel_matrix(
    circuit: AnyCircuit | Any,
    x: Array,
    y: Array | None = None,
    theta: Array | None = None,
    *,
    precision: Precision = "single",
    memory: int = DEFAULT_MEMORY,
) -> Array:
    """The exact kernel of a circuit: K[i, j] = k(x[i], y[j]; θ).

    Parameters
    ----------
    circuit : Circuit, GateCircuit or qiskit.QuantumCircuit
        Every parameter of a Qiskit circuit takes data; `from_qiskit` makes some trainable.
    x : array or tensor of shape (m, features)
        Angles.
    y : array or tensor of shape (n, features), optional
        By default `x`, which gives a Gram matrix in less time.
    theta : array or tensor of shape (circuit.parameters,), optional
        By default zeros.
    precision : {"single", "double"}, default="single"
        Of the simulation and of the result.
    memory : int, default=512 MB
        The most bytes of work, beside the result.

    Returns
    -------
    ndarray or tensor of shape (m, n)
        A tensor if any argument is one, on that device and with exact gradients.
    """
    if precision not in ("single", "double"):
        raise SlrqError(f"precision is {precision!r}; choose from single, double")
    circuit = as_circuit(circuit)
    xp = namespace(theta, x, y)
    given = [array for array in (theta, x, y) if array is not None]
    device = next((array.device for array in given if namespace(array) is not np), "cpu")

    def convert(name: str, values: Array, dtype: object, dimensions: int, width: int) -> Array:
        own = xp is not np and namespace(values) is xp
        array = values if own else xp.asarray(np.array(values, dtype=float), device=device)
        if array.ndim != dimensions or array.shape[-1] != width:
            wanted = f"(samples, {width})" if dimensions == 2 else f"({width},)"
            raise SlrqError(f"{name} has shape {tuple(array.shape)}; the circuit needs {wanted}")
        if not xp.all(xp.isfinite(array)):
            raise SlrqError(f"{name} holds values that are not finite")
        return xp.astype(array, dtype, copy=False)

    gram = y is None or y is x
    x = convert("x", x, xp.float64, 2, circuit.features)
    y = x if gram else convert("y", y, xp.float64, 2, circuit.features)
    theta = np.zeros(circuit.parameters) if theta is None else theta
    real = xp.float32 if precision == "single" else xp.float64
    kernel = Kernel(circuit, convert("theta", theta, real, 1, circuit.parameters))
    return _in_blocks(kernel, x, y, kernel.block_rows(memory))


def _in_blocks(kernel: Kernel, x: Array, y: Array, rows: int) -> Array:
    xp = namespace(x)
    result = xp.empty((x.shape[0], y.shape[0]), dtype=kernel.theta.dtype, device=x.device)
    # Chain encodings are a few numbers a sample, so they are made once for all blocks.
    whole = kernel.encode(y) if kernel.chained else None
    for i in range(0, x.shape[0], rows):
        left = kernel.encode(x[i : i + rows])
        for j in range(i if y is x else 0, y.shape[0], rows):
            if y is x and i == j:
                right = left
            else:
                right = kernel.encode(y[j : j + rows]) if whole is None else whole[j : j + rows]
            block = kernel.compare(left, right)
            del right  # before the next is made
            result[i : i + rows, j : j + rows] = block
            if y is x and i != j:
                result[j : j + rows, i : i + rows] = block.T
    return result
