"""The angles of gates: a closed grammar of arithmetic, and its evaluation for many samples.

An expression is written with each operator before its operands, so 2 (x0 + t1) is `* 2 + x0 t1`.
`x0` is the first feature and `t0` the first entry of θ. Nothing in it is ever run as code.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from slrq.errors import SlrqError
from slrq.quantum.arrays import Array, constant, namespace

MAX_WORDS = 500
MAX_DEPTH = 64

# Each is the function of that name in the array API.
BINARY = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "**": "pow"}
UNARY = ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "abs", "sign")

_VARIABLE = re.compile(r"([xt])([0-9]{1,6})")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


class Variable(NamedTuple):
    is_feature: bool  # or else an entry of θ
    position: int


class Operation(NamedTuple):
    operator: str
    operands: tuple[Expression, ...]


Expression = float | Variable | Operation


def parse(words: Sequence[str]) -> Expression:
    if len(words) > MAX_WORDS:
        raise SlrqError(f"an angle has more than {MAX_WORDS} numbers, names and operators")
    rest = iter(words)

    def take(depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise SlrqError(f"an angle is nested more than {MAX_DEPTH} deep")
        word = next(rest, None)
        if word is None:
            raise SlrqError("an angle is cut short")
        if word in BINARY:
            return Operation(word, (take(depth + 1), take(depth + 1)))
        if word in UNARY:
            return Operation(word, (take(depth + 1),))
        if _VARIABLE.fullmatch(word):
            return Variable(word[0] == "x", int(word[1:]))
        if _NUMBER.fullmatch(word) and math.isfinite(float(word)):
            return float(word)
        raise SlrqError(f"{word[:40]!r} is no finite number, parameter or operator")

    expression = take(0)
    if next(rest, None) is not None:
        raise SlrqError("an angle is followed by more words")
    return expression


def variables(expression: Expression) -> Iterator[Variable]:
    if isinstance(expression, Variable):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from variables(operand)


def multipliers(expression: Expression) -> Iterator[Variable]:
    """The variables that are a factor beside some other variable, as w is in 2 w x + b."""
    if not isinstance(expression, Operation):
        return
    if expression.operator not in ("*", "/"):
        for operand in expression.operands:
            yield from multipliers(operand)
        return
    factors = [factor for factor in _factors(expression) if any(variables(factor))]
    for factor in factors:
        if isinstance(factor, Variable) and len(factors) > 1:
            yield factor
        yield from multipliers(factor)


def _factors(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Operation) and expression.operator in ("*", "/"):
        for operand in expression.operands:
            yield from _factors(operand)
    else:
        yield expression


class _Row(NamedTuple):
    depth: int
    operator: str
    operands: tuple[int, ...]


class AngleTable:
    """Expressions as the rows of one table: the features, θ, and then all that is made of them.

    What several gates share has one row, and like operations are done in one step.
    """

    def __init__(self, features: int, parameters: int) -> None:
        self._features = features
        self._inputs = features + parameters
        self._rows = [_Row(0, "", ())] * self._inputs
        self._known: dict[float | _Row, int] = {}
        self.numbers: dict[int, float] = {}  # the rows that are constant
        self.from_data = set(range(features))  # the rows that differ between samples

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, expression: Expression) -> int:
        """The row that will hold its value."""
        if isinstance(expression, Variable):
            return expression.position + (0 if expression.is_feature else self._features)
        if isinstance(expression, Operation):
            return self._combine(expression.operator, *map(self.add, expression.operands))
        if expression not in self._known:
            self._known[expression] = len(self)
            self.numbers[len(self)] = expression
            self._rows.append(_Row(0, "", ()))
        return self._known[expression]

    def sum(self, first: int, second: int) -> int:
        if first in self.numbers and second in self.numbers:
            return self.add(self.numbers[first] + self.numbers[second])
        if self.numbers.get(first) == 0:
            return second
        return self._combine("+", first, second)

    def negative(self, row: int) -> int:
        if row in self.numbers:
            return self.add(-self.numbers[row])
        return self._combine("-", self.add(0.0), row)

    def evaluate(self, x: Array, theta: Array) -> Array:
        """(rows, samples), in the type of x (samples, features). No row may be added after."""
        xp = namespace(x)
        values = xp.zeros((len(self), x.shape[0]), dtype=x.dtype, device=x.device)
        values[: self._features] = x.T
        values[self._features : self._inputs] = xp.astype(theta, x.dtype)[:, None]
        values[list(self.numbers)] = constant(list(self.numbers.values()), x)[:, None]
        with np.errstate(all="ignore"):
            for function, rows, operands in self._steps:
                values[rows] = getattr(xp, function)(*(values[each] for each in operands))
        return values

    def _combine(self, operator: str, *operands: int) -> int:
        depth = 1 + max(self._rows[operand].depth for operand in operands)
        row = _Row(depth, operator, operands)
        if row not in self._known:
            self._known[row] = len(self)
            if self.from_data.intersection(operands):
                self.from_data.add(len(self))
            self._rows.append(row)
        return self._known[row]

    @cached_property
    def _steps(self) -> list[tuple[str, np.ndarray, np.ndarray]]:
        ordered = sorted((row, k) for k, row in enumerate(self._rows) if row.depth)
        steps = []
        for (_, operator), group in groupby(ordered, lambda pair: pair[0][:2]):
            rows, places = zip(*group, strict=True)
            operands = np.array([row.operands for row in rows]).T
            steps.append((BINARY.get(operator, operator), np.array(places), operands))
        return steps
