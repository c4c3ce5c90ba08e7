"""Batches of statevectors, and the fidelity and projected kernels between them.

A batch is its real and imaginary parts, (samples, 2^qubits) each, so that every product is a real
one. Qubit 0 is the lowest bit, as in Qiskit.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from slrq.quantum.arrays import Array, constant, cos_and_sin, namespace
from slrq.quantum.layers import Layer, Phase, Rotate

States = tuple[Array, ...]  # the real part alone, while there is no other

_WIRES_A_PRODUCT = 6


def ground(qubits: int, like: Array) -> States:
    return (constant(np.eye(1, 2**qubits), like),)


def evolve(states: States, layers: Iterable[Layer], qubits: int) -> States:
    for layer in layers:
        if isinstance(layer, Rotate):
            states = _rotate(states, layer.gates)
        elif isinstance(layer, Phase):
            states = _shift_phase(states, layer, qubits)
        else:
            xp = namespace(states[0])
            source = constant(_ladder_source(qubits), states[0], xp.int64)
            states = tuple(xp.take(part, source, axis=1) for part in states)
    return states


def fidelity(a: States, b: States) -> Array:
    """|<a|b>|², (len a, len b). A Gram matrix takes 3/8 of a complex product's work."""
    a_re, a_im = a
    b_re, b_im = b
    if a is b:
        both = a_re + a_im
        mixed = a_re @ a_im.T
        real = both @ both.T - (mixed + mixed.T)
        imag = mixed - mixed.T
    else:
        real = a_re @ b_re.T + a_im @ b_im.T
        imag = a_re @ b_im.T - a_im @ b_re.T
    return real * real + imag * imag


def bloch_vectors(states: States, qubits: int) -> Array:
    """<X>, <Y> and <Z> of every qubit: (samples, 3 qubits)."""
    xp = namespace(states[0])
    columns = []
    for k in range(qubits):
        re, im = (
            xp.reshape(part, (part.shape[0], 2 ** (qubits - k - 1), 2, -1)) for part in states
        )
        re0 = re[:, :, 0]
        re1 = re[:, :, 1]
        im0 = im[:, :, 0]
        im1 = im[:, :, 1]
        columns += [
            2 * xp.sum(re0 * re1 + im0 * im1, axis=(1, 2)),
            2 * xp.sum(re0 * im1 - im0 * re1, axis=(1, 2)),
            1 - 2 * xp.sum(re1 * re1 + im1 * im1, axis=(1, 2)),
        ]
    return xp.stack(columns, axis=1)


def projected(a: Array, b: Array, gamma: float) -> Array:
    """exp(-gamma Σ_k ‖ρ_k - ρ'_k‖²), which is half the squared distance of the Bloch vectors."""
    xp = namespace(a)
    mean = xp.mean(b, axis=0)  # small distances survive the expansion of the square
    a = a - mean
    b = b - mean
    squares = xp.sum(a * a, axis=1)[:, None] + xp.sum(b * b, axis=1) - 2 * (a @ b.T)
    return xp.exp(-gamma / 2 * squares)


def _rotate(states: States, gates: Array) -> States:
    """Several wires' gates are joined by Kronecker products and applied as one matrix."""
    xp = namespace(gates)
    qubits = gates.shape[0]
    for low in range(0, qubits, _WIRES_A_PRODUCT):
        joined = gates[low]
        for wire in range(low + 1, min(low + _WIRES_A_PRODUCT, qubits)):
            size = 2 * joined.shape[0]
            joined = xp.reshape(gates[wire, :, None, :, None] * joined[:, None, :], (size, size))
        size = joined.shape[0]
        products = (
            joined @ xp.reshape(part, (-1, size, 2**low))
            if low
            else xp.reshape(part, (-1, size)) @ joined.T
            for part in states
        )
        states = tuple(xp.reshape(part, (-1, 2**qubits)) for part in products)
    return states


def _shift_phase(states: States, layer: Phase, qubits: int) -> States:
    waves = cos_and_sin(layer.angles @ constant(_parities(qubits, layer.pairs), layer.angles))
    if len(states) == 1:  # a real state is one that all samples still share
        waves *= states[0]
        return waves[0], waves[1]
    cos, sin = waves
    re, im = states
    return re * cos - im * sin, re * sin + im * cos


@lru_cache(maxsize=4)
def _parities(qubits: int, pairs: tuple[tuple[int, int], ...]) -> np.ndarray:
    bits = (np.arange(2**qubits) >> np.arange(qubits)[:, None] & 1).astype(np.uint8)
    return np.array([*bits, *(bits[i] ^ bits[j] for i, j in pairs)], dtype=np.float32)


@lru_cache(maxsize=4)
def _ladder_source(qubits: int) -> np.ndarray:
    index = np.arange(2**qubits)
    return np.argsort(index ^ (index << 1) & (2**qubits - 1))
