"""From samples to their states, through the layers of either kind of circuit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from slrq.quantum import statevector
from slrq.quantum.arrays import Array, namespace
from slrq.quantum.circuit import Circuit
from slrq.quantum.fusion import fused
from slrq.quantum.gates import GateCircuit
from slrq.quantum.layers import Layer, Phase, Rotate, data_layer, layers
from slrq.quantum.statevector import Action, States

_AMPLITUDES_IN_CACHE = 2**15
# The layers that hold no data are made once for all samples, as far as this much memory goes.
_AMPLITUDES_KEPT = 2**17
_LEAST_IN_A_LAYER = 2**10


class BuiltInStates:
    """The states of a `Circuit`. All but its data layer is worked out once."""

    def __init__(self, circuit: Circuit, theta: Array) -> None:
        self._circuit = circuit
        self._theta = theta
        (first, *shared), rest = split_at_data(circuit, theta)
        assert isinstance(first, Rotate)
        self._action = partial(statevector.action, qubits=circuit.qubits)
        start = statevector.product_states(first)
        self._start = statevector.evolve(start, map(self._action, shared))
        self._rest = [layer and self._action(layer) for layer in rest]

    def __call__(self, z: Array) -> States:
        angles, parities = data_layer(self._circuit, z, self._theta)

        def states(some: Array) -> States:
            data = self._action(Phase(some, parities))
            return statevector.evolve(self._start, (act or data for act in self._rest))

        return _in_cache(states, angles, self._circuit.qubits)


def gate_states(circuit: GateCircuit, theta: Array, z: Array) -> States:
    plan = fused(circuit)
    angles = plan.angles(z, theta)

    def action(index: int, some: Array) -> Action:
        return statevector.action(plan.layer(index, some), circuit.qubits)

    later = range(1, len(plan.shared))
    shared = [index for index in later if plan.shared[index]]
    most = _AMPLITUDES_KEPT // max(2**circuit.qubits, _LEAST_IN_A_LAYER)
    kept = {index: action(index, angles) for index in shared[:most]}

    def states(some: Array) -> States:
        first = plan.layer(0, some)
        assert isinstance(first, Rotate)
        actions = (kept.get(index) or action(index, some) for index in later)
        found = statevector.evolve(statevector.product_states(first), actions)
        shape = (found.shape[0], some.shape[0], found.shape[2])  # the data may have no effect
        return namespace(found).broadcast_to(found, shape)

    return _in_cache(states, angles, circuit.qubits)


def _in_cache(states: Callable[[Array], States], angles: Array, qubits: int) -> States:
    """NumPy takes a few samples through every layer, while they are in the processor's cache."""
    rows = max(1, _AMPLITUDES_IN_CACHE >> qubits)
    if namespace(angles) is not np or len(angles) <= rows:
        return states(angles)
    first = states(angles[:rows])
    # A spare part, never touched, makes this most of the work's memory. glibc then keeps that
    # memory between calls, where fresh pages would double the time.
    whole = np.empty((len(first) + 1, len(angles), 2**qubits), first.dtype)[:-1]
    whole[:, :rows] = first
    del first
    for start in range(rows, len(angles), rows):
        whole[:, start : start + rows] = states(angles[start : start + rows])
    return whole


def split_at_data(circuit: Circuit, theta: Array) -> tuple[list[Layer], list[Layer | None]]:
    """The layers that all samples share, and those from the first data layer on."""
    every = layers(circuit, theta)
    first_data = next(k for k, layer in enumerate(every) if layer is None)
    return [layer for layer in every[:first_data] if layer is not None], every[first_data:]
