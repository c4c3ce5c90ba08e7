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
Action = Callable[[States, slice], States]  # on the states of some of its layer's samples
_Product = Callable[[Array, States], States]  # by real matrices, one a sample or one for all

EVERY_SAMPLE = slice(None)
_WIRES_A_PRODUCT = 4


def product_states(layer: Rotate, samples: slice = EVERY_SAMPLE) -> States:
    """What a first layer makes of |0>: each half's Kronecker product, and then theirs."""
    xp = namespace(layer.gates)
    columns = _of_samples(layer.gates, samples)[..., :1]
    half = (columns.shape[1] + 1) // 2
    states = _kronecker(columns[:, :half])
    if half < columns.shape[1]:
        states = _kronecker(columns[:, half:]) * states.mT
    states = xp.reshape(states, (states.shape[0], -1))
    return xp.stack([xp.real(states), xp.imag(states)]) if _is_complex(states) else states[None]


def action(layer: Layer, qubits: int) -> Action:
    """The layer as a function, with the work done that is small for each sample."""
    if isinstance(layer, Rotate):
        return partial(_rotate, _products(layer, qubits))
    if isinstance(layer, Phase):
        factors = diagonal(layer, qubits)
        if layer.angles.shape[0] == 1:
            return times(factors(EVERY_SAMPLE))
        return lambda states, samples: complex_product(states, factors(samples))
    return partial(_permute, _sources(layer.parities))


def numbers_in_an_action(qubits: int) -> int:
    """The most that one holds for each sample."""
    return max(2**qubits, 2 * 4**_WIRES_A_PRODUCT * len(_wire_groups(qubits)))


def evolve(states: States, actions: Iterable[Action], samples: slice = EVERY_SAMPLE) -> States:
    for act in actions:
        states = act(states, samples)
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


@lru_cache(maxsize=256)
def _windows(wires: int, qubits: int) -> list[tuple[int, int]]:
    """Few groups that hold these wires. One that starts just above wire 0 would take many small
    products, so the lowest starts there."""
    windows: list[tuple[int, int]] = []
    for wire in range(qubits):
        if wires >> wire & 1 and not (windows and wire < windows[-1][1]):
            low = wire if wire >= _WIRES_A_PRODUCT else 0
            windows.append((low, min(low + _WIRES_A_PRODUCT, qubits)))
    return windows


def _kronecker(gates: Array) -> Array:
    """One matrix a sample, from one for each wire: (samples, wires, rows, columns)."""
    xp = namespace(gates)
    samples, wires = gates.shape[:2]
    by_wire = contiguous(xp.permute_dims(gates, (1, 2, 3, 0)))  # so that inner loops are long
    joined = by_wire[0]
    for wire in range(1, wires):
        blocks = by_wire[wire, :, None, :, None] * joined[:, None]
        joined = blocks.reshape(2 * joined.shape[0], -1, samples)
    return xp.permute_dims(joined, (2, 0, 1))


def _products(layer: Rotate, qubits: int) -> list[tuple[_Product, Array]]:
    """For each group of wires that has a gate, how to multiply, and its matrices' parts."""
    xp = namespace(layer.gates)

    def parts(gates: Array, low: int, high: int) -> Array:
        if not _is_complex(gates):
            return contiguous(_kronecker(gates[:, low:high])[None])
        if not layer.complex_wires & (2**high - 2**low):
            return parts(xp.real(gates), low, high)
        matrices = _kronecker(gates[:, low:high])
        return contiguous(xp.stack([xp.real(matrices), xp.imag(matrices)]))

    every = _wire_groups(qubits)
    used = _windows(layer.wires, qubits)
    if len(used) == len(every):
        return [(_from_top, parts(layer.gates.mT, low, high)) for low, high in every[::-1]]
    return [(partial(_within, low), parts(layer.gates, low, high)) for low, high in used]


def _of_samples(array: Array, samples: slice) -> Array:
    return array if array.shape[0] == 1 else array[samples]


def _rotate(products: list[tuple[_Product, Array]], states: States, samples: slice) -> States:
    for multiply, parts in products:
        real, *imag = (multiply(_of_samples(part, samples), states) for part in parts)
        states = plus_i_times(real, *imag) if imag else real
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


def _permute(sources: np.ndarray, states: States, samples: slice) -> States:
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


def diagonal(layer: Phase, qubits: int) -> Callable[[slice], States]:
    """For some of its samples, the layer's factor for each bit string.

    A parity is (1 - s s') / 2, for a sign s from the high bits and s' from the low ones. So the
    sum over parities is a grid of angles between two small tables of signs.
    """
    angles = layer.angles
    high, places, low = _sign_tables(layer.parities, qubits)
    shape = (angles.shape[0], high.shape[1] * len(low))
    grid = namespace(angles).zeros(shape, dtype=angles.dtype, device=angles.device)
    grid[:, places] = angles
    by_low = grid.reshape(-1, len(low)) @ constant(low, grid)
    by_low = by_low.reshape(angles.shape[0], high.shape[1], -1)
    by_high = constant(high, grid)

    def factors(samples: slice) -> States:
        phases = by_high @ by_low[samples]
        return cos_and_sin(phases.reshape(phases.shape[0], -1))

    return factors


def times(factors: States) -> Action:
    """A diagonal whose factors are worked out already."""
    return lambda states, _: complex_product(states, factors)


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
