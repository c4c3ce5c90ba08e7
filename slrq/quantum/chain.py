"""The fidelity as a product of transfer matrices, in time linear in the number of qubits.

With one data layer, <z|z'> = Σ_b p(b) exp(i (φ_b(z') - φ_b(z))). A shallow ansatz makes p a matrix
product, and with linear entanglement φ ties each bit to its neighbour only, so the sum can be
taken one qubit at a time.
"""

from collections.abc import Iterable

import numpy as np

from slrq.quantum.arrays import Array, constant, namespace
from slrq.quantum.circuit import Circuit
from slrq.quantum.layers import Layer, Phase, Rotate, data_layer

# [left, out, right] is 1 where out = left XOR right: a ladder's bonds carry the bits it was given.
_XOR = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])


def transfer_matrices(layers: Iterable[Layer], qubits: int, like: Array) -> Array:
    """p(b) for the state that an ansatz prepares, as matrices (qubits, bit, right, left)."""
    xp = namespace(like)
    kind = xp.result_type(like.dtype, xp.complex64)
    sites = constant(np.tile([1, 0], (qubits, 1)).reshape(qubits, 1, 2, 1), like, kind)
    for layer in layers:
        bond = sites.shape[1]
        if isinstance(layer, Rotate):
            sites = xp.astype(layer.gates[0], kind)[:, None] @ sites
        elif isinstance(layer, Phase):
            turn = xp.exp(1j * layer.angles[0, :, None] * constant([0, 1], like))
            sites = sites * turn[:, None, :, None]
        else:
            given = xp.permute_dims(sites, (0, 1, 3, 2))[:, :, None, None]
            xor = constant(_XOR, like, kind)[:, :, None, :]
            sites = xp.reshape(given * xor, (qubits, 2 * bond, 2, 2 * bond))
    sites = xp.permute_dims(sites, (0, 2, 3, 1))
    squared = sites[:, :, :, None, :, None] * xp.conj(sites)[:, :, None, :, None, :]
    size = sites.shape[2] ** 2
    return xp.reshape(squared, (qubits, 2, size, size))


def encode(circuit: Circuit, theta: Array, z: Array) -> Array:
    """exp(i angles) of the data layer: (samples, qubits + pairs)."""
    return namespace(z).exp(1j * data_layer(circuit, z, theta).angles)


def fidelity(matrices: Array, a: Array, b: Array) -> Array:
    """|<a|b>|², from what `encode` gives for each side."""
    xp = namespace(a)
    qubits = matrices.shape[0]
    coupled = a.shape[1] > matrices.shape[0]
    left = xp.conj(a).T
    right = b.T

    def difference(term: int) -> Array:
        return xp.reshape(left[term, :, None] * right[term], (1, -1))

    # The sums over all earlier bits, given that this bit is 0, and that it is 1: (bond, pairs).
    zero = matrices[0, 0, :, :1]
    one = matrices[0, 1, :, :1] * difference(0)
    for k in range(1, qubits):
        if coupled:
            flip = difference(qubits + k - 1)
            zero, one = zero + flip * one, one + flip * zero
        else:
            zero = one = zero + one
        zero = matrices[k, 0] @ zero
        one = (matrices[k, 1] @ one) * difference(k)
    total = xp.reshape(xp.sum(zero + one, axis=0), (a.shape[0], b.shape[0]))
    return xp.real(total) ** 2 + xp.imag(total) ** 2
