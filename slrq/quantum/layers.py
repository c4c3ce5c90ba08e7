"""The three kinds of layer that every circuit is made of."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from slrq.quantum.arrays import Array, constant, namespace
from slrq.quantum.circuit import Circuit


class Rotate(NamedTuple):
    """A real one-qubit gate on every wire: (qubits, 2, 2)."""

    gates: Array


class Phase(NamedTuple):
    """exp(i Σ_k angles_k f_k(b)) on each bit string b, for angles (samples, qubits + pairs).

    f is first each bit b_i, then b_i XOR b_j for each pair.
    """

    angles: Array
    pairs: tuple[tuple[int, int], ...] = ()


class Ladder(NamedTuple):
    """CX from each wire to the next, the last first, so that b_i becomes b_i XOR b_(i-1)."""


Layer = Rotate | Phase | Ladder


def data_layer(circuit: Circuit, z: Array, theta: Array) -> Phase:
    """The feature map's diagonal, 2 z_i and 2 (π - z_i)(π - z_j), for z (samples, qubits)."""
    xp = namespace(z)
    if circuit.bandwidth:
        stretch = xp.exp(xp.astype(theta[-circuit.qubits :], z.dtype))
        z = circuit.centre + stretch * (z - circuit.centre)
    first, second = ([pair[side] for pair in circuit.pairs] for side in (0, 1))
    turned = math.pi - z
    angles = 2 * xp.concat([z, turned[:, first] * turned[:, second]], axis=1)
    # Whole turns are dropped in double precision: summed in single, they would cost two digits.
    angles = angles - math.tau * xp.round(angles / math.tau)
    return Phase(xp.astype(angles, theta.dtype), circuit.pairs)


def hadamards(qubits: int, like: Array) -> Rotate:
    half = math.sqrt(0.5)
    return Rotate(constant([[[half, half], [half, -half]]] * qubits, like))


def ansatz_layers(circuit: Circuit, theta: Array) -> Iterator[Layer]:
    """One ansatz, with its parameters in Qiskit's order."""
    xp = namespace(theta)
    blocks = xp.reshape(theta, (circuit.ansatz_reps + 1, -1, circuit.qubits))
    for rep in range(circuit.ansatz_reps + 1):
        if rep:
            yield Ladder()
        cos = xp.cos(blocks[rep, 0] / 2)
        sin = xp.sin(blocks[rep, 0] / 2)
        yield Rotate(xp.reshape(xp.stack([cos, -sin, sin, cos], axis=1), (-1, 2, 2)))
        if circuit.ansatz == "efficient_su2":
            yield Phase(blocks[rep, 1:])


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
