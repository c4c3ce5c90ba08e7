"""The exact kernel of a circuit, in blocks that fit a memory budget."""

from typing import Literal

import numpy as np

from slrq.errors import SlrqError
from slrq.quantum import chain, statevector
from slrq.quantum.arrays import Array, namespace
from slrq.quantum.circuit import Circuit
from slrq.quantum.layers import data_layer, layers

DEFAULT_MEMORY = 512 * 2**20

_CHAIN_FROM_QUBITS = 12  # below this, one matrix product of statevectors is faster
_CHAIN_PAIRS_IN_CACHE = 2**13

Precision = Literal["single", "double"]
Encoded = tuple[Array, ...]


class Kernel:
    """A circuit at one θ. Samples are encoded once and can then be compared many times."""

    def __init__(
        self, circuit: Circuit, theta: Array, chain_from: int = _CHAIN_FROM_QUBITS
    ) -> None:
        self.circuit, self.theta = circuit, theta
        self.chained = circuit.is_chain and circuit.qubits >= chain_from
        every = layers(circuit, theta)
        start = next(k for k, layer in enumerate(every) if layer is None)
        shared, self._rest = [layer for layer in every[:start] if layer is not None], every[start:]
        if self.chained:
            self._matrices = chain.transfer_matrices(shared, circuit.qubits, theta)
        else:
            ground = statevector.ground(circuit.qubits, theta)
            self._start = statevector.evolve(ground, shared, circuit.qubits)

    def encode(self, z: Array) -> Encoded:
        """What the kernel needs of angles z, (samples, qubits) in double precision."""
        data = data_layer(self.circuit, z, self.theta)
        if self.chained:
            return (namespace(z).exp(1j * data.angles),)
        rest = (data if layer is None else layer for layer in self._rest)
        states = statevector.evolve(self._start, rest, self.circuit.qubits)
        if self.circuit.kernel == "projected":
            return (statevector.bloch_vectors(states, self.circuit.qubits),)
        return states

    def compare(self, a: Encoded, b: Encoded) -> Array:
        if self.chained:
            return chain.fidelity(self._matrices, a[0], b[0])
        if self.circuit.kernel == "projected":
            return statevector.projected(a[0], b[0], self.circuit.gamma)
        return statevector.fidelity(a, b)

    def block_rows(self, memory: int) -> int:
        """The side of the largest square block whose work fits in `memory` bytes."""
        numbers = memory * 8 // namespace(self.theta).finfo(self.theta.dtype).bits
        if not self.chained:
            return max(1, min(numbers // (12 * 2**self.circuit.qubits), int((numbers / 12) ** 0.5)))
        pairs = numbers // (16 * self._matrices.shape[2])
        on_cpu = str(self.theta.device) == "cpu"
        return max(1, int((min(pairs, _CHAIN_PAIRS_IN_CACHE) if on_cpu else pairs) ** 0.5))


def kernel_matrix(
    circuit: Circuit,
    x: Array,
    y: Array | None = None,
    theta: Array | None = None,
    *,
    precision: Precision = "single",
    memory: int = DEFAULT_MEMORY,
) -> Array:
    """K[i, j] = k(x_i, y_j; θ) for angles x (m, qubits) and y (n, qubits).

    y defaults to x and θ to zeros. If any argument is a torch tensor, so is the result, on that
    device and with exact gradients. `memory` bounds the bytes of work beside the result.
    """
    if precision not in ("single", "double"):
        raise SlrqError(f"precision is {precision!r}; choose from single, double")
    xp = namespace(theta, x, y)
    given = [array for array in (theta, x, y) if array is not None]
    device = next((array.device for array in given if namespace(array) is not np), "cpu")

    def converted(name: str, values: Array, dtype: object, dimensions: int, width: int) -> Array:
        own = xp is not np and namespace(values) is xp
        array = values if own else xp.asarray(np.array(values, dtype=float), device=device)
        if array.ndim != dimensions or array.shape[-1] != width:
            wanted = f"(samples, {width})" if dimensions == 2 else f"({width},)"
            raise SlrqError(f"{name} has shape {tuple(array.shape)}; the circuit needs {wanted}")
        if not xp.all(xp.isfinite(array)):
            raise SlrqError(f"{name} holds values that are not finite")
        return xp.astype(array, dtype, copy=False)

    gram = y is None or y is x
    x = converted("x", x, xp.float64, 2, circuit.qubits)
    y = x if gram else converted("y", y, xp.float64, 2, circuit.qubits)
    theta = np.zeros(circuit.parameters) if theta is None else theta
    real = xp.float32 if precision == "single" else xp.float64
    kernel = Kernel(circuit, converted("theta", theta, real, 1, circuit.parameters))
    return _in_blocks(kernel, x, y, kernel.block_rows(memory))


def _in_blocks(kernel: Kernel, x: Array, y: Array, rows: int) -> Array:
    xp = namespace(x)
    result = xp.empty((x.shape[0], y.shape[0]), dtype=kernel.theta.dtype, device=x.device)
    # Chain encodings are a few numbers a sample, so they are made once for all blocks.
    whole = kernel.encode(y)[0] if kernel.chained else None
    for i in range(0, x.shape[0], rows):
        left = kernel.encode(x[i : i + rows])
        for j in range(i if y is x else 0, y.shape[0], rows):
            if y is x and i == j:
                right = left
            else:
                right = kernel.encode(y[j : j + rows]) if whole is None else (whole[j : j + rows],)
            block = kernel.compare(left, right)
            result[i : i + rows, j : j + rows] = block
            if y is x and i != j:
                result[j : j + rows, i : i + rows] = block.T
    return result
