"""Fusing a list of gates into few layers, once for all samples and every θ.

A stage is one-qubit gates on any wires, then a diagonal, then CX gates. Each gate goes into the
earliest stage that can take it. A diagonal gate that follows CX gates acts on a parity of the
stage's first bits, so any run of the two kinds is one diagonal and one permutation.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from slrq.errors import SlrqError
from slrq.quantum.arrays import Array, namespace
from slrq.quantum.expressions import AngleTable
from slrq.quantum.gates import Gate, GateCircuit
from slrq.quantum.layers import Layer, Permute, Phase, Rotate, ry_matrices, without_whole_turns

_NO_TURN = 1e-12


class _Turn(NamedTuple):
    axis: str  # "y" or "z"
    row: int  # of the angle table


class _RotateRows(NamedTuple):
    rows: np.ndarray  # (turns, qubits): about y, z, y and so on
    wires: int  # a bit for each wire that has a gate
    complex_wires: int


class _PhaseRows(NamedTuple):
    rows: np.ndarray  # (parities,)
    parities: tuple[int, ...]


@dataclass
class _Stage:
    parities: list[int]  # of the stage's first bits, that each wire holds after its CX gates
    turns: dict[int, list[int]] = field(default_factory=dict)  # by wire
    phases: dict[int, int] = field(default_factory=dict)  # by parity


class FusedCircuit:
    """The layers of a `GateCircuit`, with rows of a table in place of their angles."""

    def __init__(self, circuit: GateCircuit) -> None:
        self.table = AngleTable(circuit.features, circuit.parameters)
        scheduler = _Scheduler(circuit.qubits, self.table)
        for gate in circuit.acting:
            scheduler.add(gate)
        self._steps = [step for stage in scheduler.finish() for step in stage]
        if circuit.kernel == "fidelity" and isinstance(self._steps[-1], Permute):
            self._steps.pop()  # it cancels
        self.shared = list(map(self._is_shared, self._steps))  # by layer: whether it has no data

    def angles(self, x: Array, theta: Array) -> Array:
        """The table's values, (samples, rows), in the type of θ."""
        xp = namespace(x)
        values = self.table.evaluate(x, theta)
        if not xp.all(xp.isfinite(values)):
            raise SlrqError(
                "an angle of the circuit is not a finite real number at these values: look for "
                "a division by 0, or data outside the range of a logarithm, power or arcsine"
            )
        return without_whole_turns(values, theta).T

    def layer(self, index: int, angles: Array) -> Layer:
        step = self._steps[index]
        own = angles[:1] if self.shared[index] else angles
        if isinstance(step, _RotateRows):
            return Rotate(_one_qubit_gates(own[:, step.rows]), step.wires, step.complex_wires)
        if isinstance(step, _PhaseRows):
            return Phase(own[:, step.rows], step.parities)
        return step

    def _is_shared(self, step: _RotateRows | _PhaseRows | Permute) -> bool:
        return isinstance(step, Permute) or self.table.from_data.isdisjoint(step.rows.flat)


@lru_cache(maxsize=8)
def fused(circuit: GateCircuit) -> FusedCircuit:
    return FusedCircuit(circuit)


class _Scheduler:
    def __init__(self, qubits: int, table: AngleTable) -> None:
        self._table = table
        self._zero = table.add(0.0)
        self._unmoved = [1 << wire for wire in range(qubits)]
        self._stages = [_Stage(list(self._unmoved))]
        self._reached = [-1] * qubits  # each wire's latest stage
        self._waiting: list[list[_Turn]] = [[] for _ in range(qubits)]

    def add(self, gate: Gate) -> None:
        if len(gate.wires) == 1:
            self._waiting[gate.wires[0]] += self._as_turns(gate)
            return
        first, second = gate.wires
        index = max(self._place_waiting(first), self._place_waiting(second))
        self._reached[first] = self._reached[second] = index
        stage = self._stages[index]
        if gate.name == "cx":
            stage.parities[second] ^= stage.parities[first]
            return
        # CZ is a half turn on a AND b, and 2 (a AND b) = a + b - (a XOR b).
        a = stage.parities[first]
        b = stage.parities[second]
        for parity, angle in ((a, math.pi / 2), (b, math.pi / 2), (a ^ b, -math.pi / 2)):
            self._add_phase(stage, parity, self._table.add(angle))

    def finish(self) -> Iterator[Iterator[_RotateRows | _PhaseRows | Permute]]:
        """Each wire's last gates are put off to the end, where they share one layer."""
        last = max(self._reached)
        for wire in range(len(self._reached)):
            self._place_waiting(wire, not_before=last + 1 if self._reached[wire] >= 0 else 0)
        return map(self._steps_of, self._stages)

    def _steps_of(self, stage: _Stage) -> Iterator[_RotateRows | _PhaseRows | Permute]:
        if stage.turns or stage is self._stages[0]:
            most = max(map(len, stage.turns.values()), default=1)
            rows = np.full((most, len(self._unmoved)), self._zero)
            for wire, own in stage.turns.items():
                rows[: len(own), wire] = own
            wires = sum(1 << wire for wire in stage.turns)
            complex_wires = sum(1 << wire for wire, own in stage.turns.items() if len(own) > 1)
            yield _RotateRows(rows, wires, complex_wires)
        phases = {parity: row for parity, row in stage.phases.items() if not self._is_idle(row)}
        if phases:
            yield _PhaseRows(np.array(list(phases.values())), tuple(phases))
        if stage.parities != self._unmoved:
            yield Permute(tuple(stage.parities))

    def _as_turns(self, gate: Gate) -> list[_Turn]:
        add = self._table.add
        if gate.angle is None:
            return [_Turn("z", add(math.pi)), _Turn("y", add(math.pi / 2))]
        if gate.name == "rx":
            there = _Turn("z", add(math.pi / 2))
            back = _Turn("z", add(-math.pi / 2))
            return [there, _Turn("y", add(gate.angle)), back]
        return [_Turn(gate.name[1], add(gate.angle))]

    def _place_waiting(self, wire: int, not_before: int = 0) -> int:
        """The stage that the wire is then at. Turns about z at either end of the run join the
        diagonals beside it, which most often leaves a real gate."""
        turns = self._merged(self._waiting[wire])
        self._waiting[wire] = []
        index = self._reached[wire]
        if turns and turns[0].axis == "z":
            before = turns.pop(0)
            if index >= 0:  # on |0> it is only a global phase
                stage = self._stages[index]
                self._add_phase(stage, stage.parities[wire], before.row)
        if not turns:
            return max(index, 0)
        index = max(index + 1, not_before)
        if index == len(self._stages):
            self._stages.append(_Stage(list(self._unmoved)))
        stage = self._stages[index]
        if turns[-1].axis == "z":
            self._add_phase(stage, 1 << wire, turns.pop().row)
        stage.turns[wire] = [turn.row for turn in turns]
        return index

    def _merged(self, turns: list[_Turn]) -> list[_Turn]:
        """The same gate, as turns about alternate axes."""
        numbers = self._table.numbers
        shortened: list[_Turn] = []
        for fixed, run in groupby(turns, lambda turn: turn.row in numbers):
            if fixed:
                angles = _euler_angles([(turn.axis, numbers[turn.row]) for turn in run])
                shortened += map(_Turn, "zyz", map(self._table.add, angles), strict=True)
            else:
                shortened += run
        merged: list[_Turn] = []
        for turn in shortened:
            self._append(merged, turn)
        return merged

    def _append(self, turns: list[_Turn], turn: _Turn) -> None:
        """A half turn about z reverses a turn about y, and so can go before it. That keeps a run
        of H and RY gates real."""
        if self._is_idle(turn.row):
            return
        if turn.axis == "y" and len(turns) > 1 and self._is_half_turn(turns[-1]):
            flip = turns.pop()
            earlier = turns.pop()
            self._append(turns, flip)
            self._append(turns, _Turn("y", self._table.negative(earlier.row)))
        if turns and turns[-1].axis == turn.axis:
            self._append(turns, _Turn(turn.axis, self._table.sum(turns.pop().row, turn.row)))
        else:
            turns.append(turn)

    def _is_half_turn(self, turn: _Turn) -> bool:
        angle = self._table.numbers.get(turn.row, 0)
        return turn.axis == "z" and abs(math.remainder(angle - math.pi, math.tau)) < _NO_TURN

    def _add_phase(self, stage: _Stage, parity: int, row: int) -> None:
        stage.phases[parity] = self._table.sum(stage.phases.get(parity, self._zero), row)

    def _is_idle(self, row: int) -> bool:
        angle = self._table.numbers.get(row)
        return angle is not None and abs(math.remainder(angle, math.tau)) < _NO_TURN


def _euler_angles(turns: list[tuple[str, float]]) -> tuple[float, float, float]:
    """Turns about z, y and z that make the same gate, whose first column is (a, b)."""
    a = 1 + 0j
    b = 0j
    for axis, angle in turns:
        if axis == "y":
            cos = math.cos(angle / 2)
            sin = math.sin(angle / 2)
            a, b = cos * a - sin * b, sin * a + cos * b
        else:
            a *= cmath.exp(-0.5j * angle)
            b *= cmath.exp(0.5j * angle)
    if abs(b) < _NO_TURN:
        return -2 * cmath.phase(a), 0.0, 0.0
    tilt = 2 * math.atan2(abs(b), abs(a))
    return -cmath.phase(a) - cmath.phase(b), tilt, cmath.phase(b) - cmath.phase(a)


def _one_qubit_gates(angles: Array) -> Array:
    """(samples, qubits, 2, 2), from turns about y, z, y and so on: (samples, turns, qubits)."""
    xp = namespace(angles)
    if angles.shape[1] == 1:
        return ry_matrices(angles[:, 0])
    cos = xp.cos(angles / 2)
    sin = xp.sin(angles / 2)
    a = cos[:, 0]
    b = sin[:, 0]
    for k in range(2, angles.shape[1], 2):
        a = a * (cos[:, k - 1] - 1j * sin[:, k - 1])
        b = b * (cos[:, k - 1] + 1j * sin[:, k - 1])
        a, b = cos[:, k] * a - sin[:, k] * b, sin[:, k] * a + cos[:, k] * b
    return xp.reshape(xp.stack([a, -xp.conj(b), b, xp.conj(a)], axis=-1), (*a.shape, 2, 2))
