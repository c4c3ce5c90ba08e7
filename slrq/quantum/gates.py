"""Any circuit, as a list of gates that needs no Qiskit and holds no code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, get_args

import numpy as np

from slrq.errors import SlrqError
from slrq.messages import count
from slrq.quantum.circuit import MAX_STATE_QUBITS, Circuit, KernelKind
from slrq.quantum.expressions import Expression, Variable, multipliers, parse, variables

MAX_GATES = 20_000
MAX_GATE_CHARACTERS = 2**19  # of all gates together
MAX_PARAMETERS = 10_000  # of the data, and again of θ

_WIRES = {"h": 1, "rx": 1, "ry": 1, "rz": 1, "cx": 2, "cz": 2}
_ROTATIONS = ("rx", "ry", "rz")


class Gate(NamedTuple):
    name: str  # as in Qiskit
    wires: tuple[int, ...]
    angle: Expression | None

    @property
    def variables(self) -> list[Variable]:
        return [] if self.angle is None else list(variables(self.angle))


@dataclass(frozen=True)
class GateCircuit:
    """A circuit of the user's own, as `slrq.from_qiskit` gives it.

    Parameters
    ----------
    qubits : int
        Up to 16.
    features : int
        How many data parameters it takes.
    parameters : int
        The length of θ.
    gates : tuple of str
        Each a name, its qubits and any angle: "h 0", "cx 0 1", "ry 1 * x0 t2". The names are
        h, rx, ry, rz, cx and cz.
    centre : float, default=0
        The middle of the interval that a fit rescales the data to.
    kernel : {"fidelity", "projected"}, default="fidelity"
    gamma : float, default=1
        Both as in `slrq.Circuit`.

    Attributes
    ----------
    initial_theta : ndarray of shape (parameters,)
        Where alignment starts: 1 for a parameter that multiplies another, and else 0.
    inert : str
        Why θ cannot affect the kernel, where the order of the gates shows it; else empty.
    """

    qubits: int
    features: int
    parameters: int
    gates: tuple[str, ...]
    centre: float = 0.0
    kernel: KernelKind = "fidelity"
    gamma: float = 1.0

    bandwidth: ClassVar[bool] = False
    is_chain: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_width(self.qubits)
        if not self.features > 0:
            raise SlrqError("the circuit has no parameter left for the data")
        if not (self.features <= MAX_PARAMETERS and 0 <= self.parameters <= MAX_PARAMETERS):
            raise SlrqError(f"a circuit takes up to {MAX_PARAMETERS:,} parameters of each kind")
        if self.kernel not in get_args(KernelKind):
            raise SlrqError(f"kernel is {self.kernel!r}; choose from fidelity, projected")
        if not self.gamma > 0:
            raise SlrqError("gamma must be above 0")
        check_length(len(self.gates), sum(map(len, self.gates)))
        _ = self.parsed  # so that a bad gate is refused at once

    @cached_property
    def parsed(self) -> list[Gate]:
        gates = []
        for number, line in enumerate(self.gates, 1):
            try:
                gates.append(self._parse(line))
            except SlrqError as error:
                raise SlrqError(f"gate {number} of the circuit: {error}") from error
        return gates

    @cached_property
    def acting(self) -> list[Gate]:
        """Without the fixed gates at the end, where they cancel in the kernel."""
        if self.kernel == "projected":
            return self.parsed
        return _up_to_last(self.parsed, lambda gate: bool(gate.variables))

    @property
    def initial_theta(self) -> np.ndarray:
        """At 0 a weight would wipe out its data, and leave no gradient to recover by."""
        theta = np.zeros(self.parameters)
        theta[self._weights] = 1
        return theta

    @cached_property
    def inert(self) -> str:
        def has_data(gate: Gate) -> bool:
            return any(variable.is_feature for variable in gate.variables)

        def can_act(gate: Gate) -> bool:
            return has_data(gate) or (self.kernel == "projected" and len(gate.wires) > 1)

        if not self.parameters:
            return "the circuit has no trainable parameters"
        early = _up_to_last(self.parsed, can_act)
        if all(variable.is_feature for gate in early for variable in gate.variables):
            return f"gates placed after the data cancel in the {self.kernel} kernel"
        return ""

    @property
    def trainable(self) -> bool:
        return not self.inert

    def __str__(self) -> str:
        return (
            f"{self.qubits}-qubit circuit of {count(len(self.gates), 'gate')}, "
            f"{count(self.features, 'data parameter')} and {self.parameters:,} trainable, "
            f"{self.kernel} kernel"
        )

    @cached_property
    def _weights(self) -> list[int]:
        angles = (gate.angle for gate in self.parsed if gate.angle is not None)
        found = (variable for angle in angles for variable in multipliers(angle))
        return [variable.position for variable in found if not variable.is_feature]

    def _parse(self, line: str) -> Gate:
        name, *words = line.split(" ")
        if name not in _WIRES:
            raise SlrqError(f"{name[:40]!r} is none of {', '.join(_WIRES)}")
        wires = words[: _WIRES[name]]
        rest = words[_WIRES[name] :]
        if len(set(wires) & set(map(str, range(self.qubits)))) < _WIRES[name]:
            raise SlrqError(f"{name} needs {count(_WIRES[name], 'qubit')} of the {self.qubits}")
        if rest and name not in _ROTATIONS:
            raise SlrqError(f"{name} takes no angle")
        gate = Gate(name, tuple(map(int, wires)), parse(rest) if name in _ROTATIONS else None)
        for variable in gate.variables:
            if variable.position >= (self.features if variable.is_feature else self.parameters):
                raise SlrqError("its angle has a parameter that the circuit lacks")
        return gate


AnyCircuit = Circuit | GateCircuit


def check_width(qubits: int) -> None:
    if not 1 <= qubits <= MAX_STATE_QUBITS:
        raise SlrqError(f"a circuit of your own takes 1 to {MAX_STATE_QUBITS} qubits, not {qubits}")


def check_length(gates: int, characters: int = 0) -> None:
    if gates > MAX_GATES or characters > MAX_GATE_CHARACTERS:
        raise SlrqError(
            f"the circuit is too long: in one- and two-qubit gates it may have {MAX_GATES:,}, "
            f"which may take {MAX_GATE_CHARACTERS >> 10} KB to write"
        )


def _up_to_last(gates: Sequence[Gate], matters: Callable[[Gate], bool]) -> list[Gate]:
    """The gates that matter, and those that any of them follows on some wire."""
    kept = []
    followed: set[int] = set()
    for gate in reversed(gates):
        if matters(gate) or followed.intersection(gate.wires):
            kept.append(gate)
            followed.update(gate.wires)
    return kept[::-1]
