"""Batches of statevectors, and the fidelity and projected kernels between them.

A batch is (parts, samples, 2^qubits): its real part and, unless that is all, its imaginary part, so
that every product is a real one. While all samples share a state, it is held once. Qubit 0 is the
lowest bit, as in Qiskit. A state's global phase is not kept.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from slrq.quantum.arrays import (
    Array,
    complex_product,
    constant,
    contiguous,
    cos_and_sin,
    namespace,
    plus_i_times,
)
from slrq.quantum.layers import Layer, Phase, Rotate

States = Array
Action = Callable[[States], States]
_Product = Callable[[Array, States], States]  # by real matrices, one a sample or one for all

_WIRES_A_PRODUCT = 4


def product_states(layer: Rotate) -> States:
    """What a first layer makes of |0>: each half's Kronecker product, and then theirs."""
    xp = namespace(layer.gates)
    columns = layer.gates[..., :1]
    half = (columns.shape[1] + 1) // 2
    states = _kronecker(columns[:, :half])
    if half < columns.shape[1]:
        states = _kronecker(columns[:, half:]) * states.mT
    states = xp.reshape(states, (states.shape[0], -1))
    return xp.stack([xp.real(states), xp.imag(states)]) if _is_complex(states) else states[None]


def action(layer: Layer, qubits: int) -> Action:
    """The layer as a function, with the work done that does not depend on the states."""
    if isinstance(layer, Rotate):
        return partial(_rotate, _products(layer, qubits))
    if isinstance(layer, Phase):
        return partial(complex_product, b=cos_and_sin(_phases(layer, qubits)))
    return partial(_permute, _sources(layer.parities))


def evolve(states: States, actions: Iterable[Action]) -> States:
    for act in actions:
        states = act(states)
    return states


def fidelity(a: States, b: States) -> Array:
    """|<a|b>|², (len a, len b). A Gram matrix takes 3/8 of a complex product's work."""
    if len(a) == 1:
        return (a[0] @ b[0].T) ** 2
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
    parts = states if len(states) == 2 else (states[0], xp.zeros_like(states[0]))
    columns = []
    for k in range(qubits):
        re, im = (xp.reshape(part, (part.shape[0], 2 ** (qubits - k - 1), 2, -1)) for part in parts)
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


def _is_complex(array: Array) -> bool:
    xp = namespace(array)
    return array.dtype in (xp.complex64, xp.complex128)


@lru_cache
def _wire_groups(qubits: int) -> list[tuple[int, int]]:
    """The wires whose gates are applied as one matrix, from each group's first to the next's."""
    groups = -(-qubits // _WIRES_A_PRODUCT)
    return list(pairwise(-(-qubits * k // groups) for k in range(groups + 1)))


def _kronecker(gates: Array) -> Array:
    """One matrix a sample, from one for each wire: (samples, wires, rows, columns)."""
    joined = gates[:, 0]
    for wire in range(1, gates.shape[1]):
        blocks = gates[:, wire, :, None, :, None] * joined[:, None, :, None, :]
        joined = blocks.reshape(gates.shape[0], 2 * joined.shape[1], -1)
    return joined


def _products(layer: Rotate, qubits: int) -> list[tuple[_Product, Array]]:
    """A matrix for each group of wires that has a gate, and how to multiply by it."""
    every = _wire_groups(qubits)
    used = [(low, high) for low, high in every if layer.wires & (2**high - 2**low)]
    if used == every:
        transposed = contiguous(layer.gates.mT)
        return [(_from_top, _kronecker(transposed[:, low:high])) for low, high in every[::-1]]
    return [(partial(_within, low), _kronecker(layer.gates[:, low:high])) for low, high in used]


def _rotate(products: list[tuple[_Product, Array]], states: States) -> States:
    xp = namespace(states)
    for multiply, matrices in products:
        if _is_complex(matrices):
            real, imag = xp.stack([xp.real(matrices), xp.imag(matrices)])
            states = plus_i_times(multiply(real, states), multiply(imag, states))
        else:
            states = multiply(matrices, states)
    return states


def _from_top(transposed: Array, states: States) -> States:
    """Acts on the highest wires and makes them the lowest, so a round of all groups restores the
    order. That takes one large product a sample, where a middle group would take many small."""
    parts, samples, amplitudes = states.shape
    product = states.reshape(parts, samples, transposed.shape[1], -1).mT @ transposed
    return product.reshape(parts, -1, amplitudes)


def _within(low: int, matrices: Array, states: States) -> States:
    """Acts on the wires from `low` up, and leaves their order."""
    parts, samples, amplitudes = states.shape
    size = matrices.shape[1]
    if low:
        product = matrices[:, None] @ states.reshape(parts, samples, -1, size, 2**low)
    else:
        product = states.reshape(parts, samples, -1, size) @ contiguous(matrices.mT)
    return product.reshape(parts, -1, amplitudes)


def _permute(sources: np.ndarray, states: States) -> States:
    xp = namespace(states)
    return xp.take(states, constant(sources, states, xp.int64), axis=2)


@lru_cache(maxsize=64)
def _sources(parities: tuple[int, ...]) -> np.ndarray:
    """For each bit string, the one that CX gates turn into it."""
    strings = np.arange(2 ** len(parities))
    targets = np.zeros_like(strings)
    for wire, parity in enumerate(parities):
        targets |= (np.bitwise_count(strings & parity) & 1).astype(int) << wire
    sources = np.empty_like(strings)
    sources[targets] = strings
    return sources


def _phases(layer: Phase, qubits: int) -> Array:
    """(samples, 2^qubits). A parity is (1 - s s') / 2, for a sign s from the high bits and s' from
    the low ones. So the sum over parities is a grid of angles between two small tables of signs."""
    xp = namespace(layer.angles)
    high, places, low = _sign_tables(layer.parities, qubits)
    samples = layer.angles.shape[0]
    grid = xp.zeros(
        (samples, high.shape[1] * len(low)), dtype=layer.angles.dtype, device=layer.angles.device
    )
    grid[:, places] = layer.angles
    by_low = grid.reshape(-1, len(low)) @ constant(low, grid)
    phases = constant(high, grid) @ by_low.reshape(samples, high.shape[1], -1)
    return phases.reshape(samples, -1)


@lru_cache(maxsize=256)
def _sign_tables(
    parities: tuple[int, ...], qubits: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """-s / 2 by string and high part, each parity's place in the grid, and s' by low part."""

    def signs(parts: np.ndarray, bits: int) -> np.ndarray:
        odd = np.bitwise_count(parts[:, None] & np.arange(2**bits)) & 1
        return 1 - 2 * odd.astype(np.float32)

    low_bits = (qubits + 1) // 2
    high_parts, rows = np.unique(np.array(parities) >> low_bits, return_inverse=True)
    low_parts, columns = np.unique(np.array(parities) % 2**low_bits, return_inverse=True)
    high = np.ascontiguousarray(-signs(high_parts, qubits - low_bits).T / 2)
    return high, rows * len(low_parts) + columns, signs(low_parts, low_bits)
