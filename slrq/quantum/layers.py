"""The three kinds of layer that every circuit is made of, and those of a `Circuit`."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slrq.quantum.arrays import Array, constant, namespace
from slrq.quantum.circuit import Circuit


class Rotate(NamedTuple):
    """A one-qubit gate on every wire: (samples or 1, qubits, 2, 2), real where it can be."""

    gates: Array
    wires: int = -1  # a bit for each wire whose gate may differ from the identity
    complex_wires: int = -1  # and for each whose gate may not be real


class Phase(NamedTuple):
    """exp(i Σ_k angles_k f_k(b)) on each bit string b, for angles (samples or 1, parities).

    f_k is the XOR of the bits of b that are set in parities_k. No two parities are the same.
    """

    angles: Array
    parities: tuple[int, ...]


class Permute(NamedTuple):
    """CX gates, after which bit i is the XOR of the bits that are set in parities_i."""

    parities: tuple[int, ...]


Layer = Rotate | Phase | Permute


def without_whole_turns(angles: Array, like: Array) -> Array:
    """In the type of `like`. Summed in single precision, whole turns would cost two digits."""
    xp = namespace(angles)
    return xp.astype(angles - math.tau * xp.round(angles / math.tau), like.dtype)


def ry_matrices(angles: Array) -> Array:
    """(..., 2, 2), for angles of any shape."""
    xp = namespace(angles)
    cos = xp.cos(angles / 2)
    sin = xp.sin(angles / 2)
    return xp.reshape(xp.stack([cos, -sin, sin, cos], axis=-1), (*angles.shape, 2, 2))


def data_layer(circuit: Circuit, z: Array, theta: Array) -> Phase:
    """The feature map's diagonal, 2 z_i and 2 (π - z_i)(π - z_j), for z (samples, qubits)."""
    xp = namespace(z)
    if circuit.bandwidth:
        stretch = xp.exp(xp.astype(theta[-circuit.qubits :], z.dtype))
        z = circuit.centre + stretch * (z - circuit.centre)
    first, second, parities = _couplings(circuit)
    turned = math.pi - z
    angles = 2 * xp.concat([z, turned[:, first] * turned[:, second]], axis=1)
    return Phase(without_whole_turns(angles, theta), parities)


@lru_cache(maxsize=8)
def _couplings(circuit: Circuit) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """The two sides of each pair, and the parities of the data's diagonal."""
    first, second = np.array(circuit.pairs, int).reshape(-1, 2).T
    coupled = (1 << i | 1 << j for i, j in circuit.pairs)
    return first, second, (*_each_bit(circuit.qubits), *coupled)


def _each_bit(qubits: int) -> tuple[int, ...]:
    return tuple(1 << wire for wire in range(qubits))


def hadamards(qubits: int, like: Array) -> Rotate:
    half = math.sqrt(0.5)
    return Rotate(constant([[[[half, half], [half, -half]]] * qubits], like))


def ansatz_layers(circuit: Circuit, theta: Array) -> Iterator[Layer]:
    """One ansatz, with its parameters in Qiskit's order."""
    blocks = namespace(theta).reshape(theta, (circuit.ansatz_reps + 1, -1, circuit.qubits))
    bits = _each_bit(circuit.qubits)
    rotations = ry_matrices(blocks[:, :1])
    for rep in range(circuit.ansatz_reps + 1):
        if rep:  # a ladder: CX from each wire to the next, the last first
            yield Permute(tuple(bit | bit >> 1 for bit in bits))
        yield Rotate(rotations[rep])
        if circuit.ansatz == "efficient_su2":
            yield Phase(blocks[rep, 1:], bits)


def layers(circuit: Circuit, theta: Array) -> list[Layer | None]:
    """The whole circuit, with None where the data's diagonal goes and neighbouring gates fused."""
    fused: list[Layer | None] = []
    for stage in circuit.stages:
        part = (
            [hadamards(circuit.qubits, theta), None]
            if stage is None
            else ansatz_layers(circuit, theta[stage])
        )
        for layer in part:
            if isinstance(layer, Rotate) and fused and isinstance(fused[-1], Rotate):
                fused[-1] = Rotate(layer.gates @ fused[-1].gates)
            else:
                fused.append(layer)
    return fused
