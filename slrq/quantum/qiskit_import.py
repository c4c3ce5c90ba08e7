"""From a Qiskit circuit to a list of gates. It only reads the object, so it imports no Qiskit."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from slrq.errors import SlrqError
from slrq.messages import join_names
from slrq.ordering import natural_order
from slrq.quantum.circuit import Circuit
from slrq.quantum.expressions import UNARY
from slrq.quantum.gates import AnyCircuit, GateCircuit, check_length, check_width

Step = tuple[str, Sequence[int], Any]  # a gate's name, its wires, and its angle or None

_IDLE = ("barrier", "delay", "id", "global_phase")
_NOT_UNITARY = {
    "measure": "a measurement; remove it, as `remove_final_measurements()` does",
    "reset": "a reset; remove it, and in place of `initialize` use `prepare_state`",
    "if_else": "a branch on classical bits",
    "switch_case": "a branch on classical bits",
    "while_loop": "a loop on classical bits",
}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_STEPS_A_GATE = 10  # definitions within definitions may be long and yet hold no gate


def from_qiskit(circuit: Any, training_parameters: Iterable[Any] | None = None) -> GateCircuit:
    """Convert a Qiskit circuit, for `kernel_matrix` and the estimators.

    Parameters
    ----------
    circuit : qiskit.QuantumCircuit
        Unitary, and of up to 16 qubits.
    training_parameters : iterable of Parameter or str, optional
        θ, in this order. A name such as "w" also stands for all of w0, w1 or w[0], w[1].
        The other parameters take the data, in natural order: x2 before x10.

    Returns
    -------
    GateCircuit

    Raises
    ------
    SlrqError
        If the circuit measures or resets, or is too large.
    """
    trainable = named_parameters(circuit, training_parameters)
    check_width(circuit.num_qubits)
    weights = [parameter.name for parameter in trainable]
    data = sorted({each.name for each in circuit.parameters} - set(weights), key=natural_order)
    words = {name: f"x{k}" for k, name in enumerate(data)}
    words |= {name: f"t{k}" for k, name in enumerate(weights)}
    gates: list[str] = []
    try:
        for seen, step in enumerate(_expand(circuit, range(circuit.num_qubits))):
            check_length(max(len(gates), seen // _STEPS_A_GATE))
            if step:
                name, wires, angle = step
                angle_words = [] if angle is None else _angle_words(angle, words)
                gates.append(" ".join([name, *map(str, wires), *angle_words]))
    except RecursionError as error:
        raise SlrqError("the circuit's gates or angles are nested too deeply") from error
    return GateCircuit(circuit.num_qubits, len(data), len(weights), tuple(gates))


def as_circuit(circuit: Any, training_parameters: Iterable[Any] | None = None) -> AnyCircuit:
    """One of slrq's circuits as it is, or a Qiskit circuit converted."""
    if not isinstance(circuit, Circuit | GateCircuit):
        return from_qiskit(circuit, training_parameters)
    if training_parameters is not None:
        raise SlrqError("training_parameters are for a Qiskit circuit; this one has its own θ")
    return circuit


def named_parameters(circuit: Any, names: Iterable[Any] | None) -> list[Any]:
    """The circuit's own parameters, for parameters, vectors of them or the names of either."""
    if not hasattr(circuit, "assign_parameters"):
        kind = type(circuit).__name__
        raise SlrqError(f"the circuit must be a slrq.Circuit or a QuantumCircuit, not {kind}")
    if names is None:
        return []
    known = {parameter.name: parameter for parameter in circuit.parameters}
    ordered = sorted(known, key=natural_order)
    found = []
    for each in [names] if isinstance(names, str) or hasattr(names, "name") else names:
        name = str(getattr(each, "name", each))
        # Qiskit writes w[0] as _w_0_ in OpenQASM.
        member = re.compile(rf"_?{re.escape(name)}[_\[]?[0-9]+[_\]]?")
        matches = [name] if name in known else list(filter(member.fullmatch, ordered))
        if not matches:
            listed = join_names(ordered) or "none"
            raise SlrqError(f"the circuit has no parameter {name!r} to train; it has {listed}")
        found += matches
    if len(set(found)) < len(found):
        raise SlrqError("a trainable parameter is named twice")
    return [known[name] for name in found]


def _expand(circuit: Any, wires: Sequence[int]) -> Iterator[Step | None]:
    """Up to a global phase, which no kernel sees. None stands for each instruction entered."""
    for instruction in circuit.data:
        yield None
        operation = instruction.operation
        own = [wires[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
        steps = _standard_steps(operation, own) if instruction.is_standard_gate() else None
        if steps:
            yield from steps
        elif getattr(operation, "definition", None) is not None:
            yield from _expand(operation.definition, own)
        elif operation.name in _NOT_UNITARY:
            raise SlrqError(
                f"a kernel needs a unitary circuit, and this has {_NOT_UNITARY[operation.name]}"
            )
        elif operation.name == "box":
            yield from _expand(operation.body, own)
        elif operation.name == "for_loop":
            values, counter, body = operation.params
            for value in values:
                yield None
                bound = {counter: value} if counter in body.parameters else {}
                yield from _expand(body.assign_parameters(bound), own)
        elif operation.name not in _IDLE:
            yield from _expand(_synthesised(circuit, instruction), wires)


def _standard_steps(operation: Any, wires: Sequence[int]) -> list[Step] | None:
    """For the gates that end Qiskit's definitions, and those that fuse better in another form."""
    target = wires[-1:]
    match operation.name, *operation.params:
        case ("h" | "cx" | "cz" as name,):
            return [(name, wires, None)]
        case ("rx" | "ry" | "rz" as name, angle):
            return [(name, wires, angle)]
        case ("p", angle):
            return [("rz", wires, angle)]
        case ("u", tilt, last, first):
            return [("rz", wires, first), ("ry", wires, tilt), ("rz", wires, last)]
        case ("crx", angle):
            return [("h", target, None), *_crz(wires, angle), ("h", target, None)]
        case ("cry", angle):
            return [("rx", target, math.pi / 2), *_crz(wires, angle), ("rx", target, -math.pi / 2)]
    return None


def _crz(wires: Sequence[int], angle: Any) -> list[Step]:
    flip = ("cx", wires, None)
    return [("rz", wires[1:], angle / 2), flip, ("rz", wires[1:], -angle / 2), flip]


def _synthesised(circuit: Any, instruction: Any) -> Any:
    """Cliffords, permutations and annotated gates have no definition until Qiskit makes one."""
    alone = circuit.copy_empty_like()
    alone.append(instruction)
    made = alone.decompose()
    if made == alone:
        raise SlrqError(f"the circuit's {instruction.name!r} is not defined as unitary gates")
    return made


def _angle_words(angle: Any, words: dict[str, str]) -> list[str]:
    """Qiskit shows an expression's structure only in its text, which is parsed and never run."""
    names = [parameter.name for parameter in getattr(angle, "parameters", ())]
    if not names:
        return [repr(float(angle))]
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(rf"(?<![\w.])({longest_first})(?![\w.(])", lambda at: words[at[0]], str(angle))
    try:
        return list(_prefix_words(ast.parse(text, mode="eval").body))
    except (SyntaxError, SlrqError) as error:
        raise SlrqError(f"the angle {str(angle)[:80]} is not real arithmetic") from error


def _prefix_words(node: ast.expr) -> Iterator[str]:
    operands: list[ast.expr] = []
    match node:
        case ast.Constant(int(number) | float(number)):
            yield repr(float(number))
        case ast.Name(name):
            yield name
        case ast.UnaryOp(ast.USub(), operand):
            yield from ("*", "-1.0")
            operands = [operand]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            yield _OPERATORS[type(operator)]
            operands = [left, right]
        case ast.Call(ast.Name("conj"), [operand]):
            operands = [operand]
        case ast.Call(ast.Name(name), [operand]) if name in UNARY:
            yield name
            operands = [operand]
        case _:
            raise SlrqError("outside the grammar")
    for operand in operands:
        yield from _prefix_words(operand)
