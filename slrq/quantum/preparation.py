"""From samples to their states, through the layers of either kind of circuit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from slrq.quantum import statevector
from slrq.quantum.arrays import Array, namespace
from slrq.quantum.circuit import Circuit
from slrq.quantum.fusion import fused
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.quantum.layers import Layer, Rotate, data_layer, layers
from slrq.quantum.statevector import EVERY_SAMPLE, Action, States

_AMPLITUDES_IN_CACHE = 2**15
_LAYERS_AT_ONCE = 4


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
        qubits = self._circuit.qubits
        factors = statevector.diagonal(data_layer(self._circuit, z, self._theta), qubits)

        def states(samples: slice) -> States:
            data = statevector.times(factors(samples))
            return statevector.evolve(self._start, (act or data for act in self._rest))

        return _Batch(z.shape[0], qubits, self._theta).fill(states)


def gate_states(circuit: GateCircuit, theta: Array, z: Array) -> States:
    """A few layers at a time, each made for all samples at once."""
    qubits = circuit.qubits
    plan = fused(circuit)
    angles = plan.angles(z, theta)
    first = plan.layer(0, angles)
    assert isinstance(first, Rotate)
    batch = _Batch(z.shape[0], qubits, theta)
    states = batch.fill(partial(statevector.product_states, first))
    later = range(1, len(plan.shared))
    for start in range(0, len(later), _LAYERS_AT_ONCE):
        run = later[start : start + _LAYERS_AT_ONCE]
        actions = [statevector.action(plan.layer(k, angles), qubits) for k in run]
        states = batch.fill(partial(_go_on, states, actions))
        del actions  # before the next are made
    shape = (states.shape[0], z.shape[0], states.shape[2])  # the data may have no effect
    return namespace(states).broadcast_to(states, shape)


def numbers_a_sample(circuit: AnyCircuit) -> int:
    """The most memory that a sample's state takes while it is made and compared."""
    numbers = 12 * 2**circuit.qubits
    if isinstance(circuit, GateCircuit):
        numbers += 8 * len(fused(circuit).table)
        numbers += _LAYERS_AT_ONCE * statevector.numbers_in_an_action(circuit.qubits)
    return int(numbers)


def _go_on(states: States, actions: list[Action], samples: slice) -> States:
    own = states if states.shape[1] == 1 else states[:, samples]
    return statevector.evolve(own, actions, samples)


class _Batch:
    """The states of all samples. NumPy takes a few at a time through the layers, while they are
    in the processor's cache. Each `fill` writes over the last one's states."""

    def __init__(self, samples: int, qubits: int, like: Array) -> None:
        self._rows = max(1, _AMPLITUDES_IN_CACHE >> qubits)
        self._parts = None
        if namespace(like) is np and samples > self._rows:
            # A third part, never touched, makes this most of the work's memory. glibc then keeps
            # that memory between calls, where fresh pages would double the time.
            self._parts = np.empty((3, samples, 2**qubits), like.dtype)

    def fill(self, states: Callable[[slice], States]) -> States:
        if self._parts is None:
            return states(EVERY_SAMPLE)
        for start in range(0, self._parts.shape[1], self._rows):
            samples = slice(start, start + self._rows)
            found = states(samples)
            if not start and found.shape[1] < self._rows:  # all samples share it
                return found
            whole = self._parts[: len(found)]
            whole[:, samples] = found
            del found  # before the next is made
        return whole


def split_at_data(circuit: Circuit, theta: Array) -> tuple[list[Layer], list[Layer | None]]:
    """The layers that all samples share, and those from the first data layer on."""
    every = layers(circuit, theta)
    first_data = next(k for k, layer in enumerate(every) if layer is None)
    return [layer for layer in every[:first_data] if layer is not None], every[first_data:]
