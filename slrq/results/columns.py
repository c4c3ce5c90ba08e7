"""The kinds of column: how a value stands in JSON, and in the cells of a table."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from slrq.results.options import DiagnosisOptions

DECIMALS = 4

Cells = Mapping[str, str]  # one row of a table, by its header


@dataclass(frozen=True)
class Layout:
    """All that decides a photo's row, besides the photo."""

    model: str
    classes: list[str]
    symptoms: list[str]
    embedding_size: int
    options: DiagnosisOptions
    tags: list[str] = field(default_factory=list)  # their names
    timed: bool = False  # as a lasting record's rows are

    def joined(self, other: Layout) -> Layout:
        """The columns of both, for rows of any model and any thresholds."""
        return Layout(
            "",
            list(dict.fromkeys(self.classes + other.classes)),
            list(dict.fromkeys(self.symptoms + other.symptoms)),
            max(self.embedding_size, other.embedding_size),
            DiagnosisOptions(
                embedding=self.options.embedding or other.options.embedding,
                evidence=self.options.evidence or other.options.evidence,
                exif=self.options.exif or other.options.exif,
            ),
            list(dict.fromkeys(self.tags + other.tags)),
            self.timed or other.timed,
        )


@dataclass(frozen=True, kw_only=True)
class Column:
    """Text in one cell. The other kinds change what they need to.

    `shown` says whether results of a layout have the column. With `from_photo`, the value cannot
    be worked out from a row's probabilities, so a stored row that lacks it is diagnosed again.
    """

    shown: Callable[[Layout], object] = lambda layout: True
    from_photo: bool = False

    def exact(self, value: Any) -> Any:
        """The JSON that a journal keeps."""
        return value

    def rounded(self, value: Any) -> Any:
        """The JSON that a results file has."""
        return self.exact(value)

    def titles(self, name: str, layout: Layout) -> list[str]:
        return [name]

    def cells(self, value: Any, layout: Layout) -> list[object]:
        return [self.rounded(value)]

    def find(self, name: str, header: Sequence[str]) -> list[str]:
        """Its titles in a header of unknown layout."""
        return [name] if name in header else []

    def parse(self, cells: Cells) -> Any:
        """JSON from its own cells."""
        (cell,) = cells.values()
        return cell


@dataclass(frozen=True, kw_only=True)
class Number(Column):
    decimals: int = DECIMALS

    def rounded(self, value: float | None) -> float | None:
        return None if value is None else round(value, self.decimals)

    def parse(self, cells: Cells) -> float | None:
        cell = super().parse(cells)
        return _number(cell) if cell else None


@dataclass(frozen=True, kw_only=True)
class Names(Column):
    """A list in JSON, and one cell with bars between the names."""

    def exact(self, value: Sequence[str]) -> list[str]:
        return list(value)

    def cells(self, value: Sequence[str], layout: Layout) -> list[object]:
        return ["|".join(value)]

    def parse(self, cells: Cells) -> list[str]:
        cell = super().parse(cells)
        return cell.split("|") if cell else []


@dataclass(frozen=True, kw_only=True)
class Spread(Column):
    """Side-by-side cells, whose titles share a prefix."""

    prefix: str

    def find(self, name: str, header: Sequence[str]) -> list[str]:
        """One unbroken run, so that a `p_value` which a user added elsewhere is not taken."""
        from_first = dropwhile(lambda title: not title.startswith(self.prefix), header)
        return list(takewhile(lambda title: title.startswith(self.prefix), from_first))


@dataclass(frozen=True, kw_only=True)
class Probabilities(Spread):
    """An object in JSON, and a cell for each of the layout's `keys`."""

    keys: Callable[[Layout], list[str]]

    def rounded(self, value: dict[str, float]) -> dict[str, float]:
        return {key: round(probability, DECIMALS) for key, probability in value.items()}

    def titles(self, name: str, layout: Layout) -> list[str]:
        return [self.prefix + key for key in self.keys(layout)]

    def cells(self, value: dict[str, float], layout: Layout) -> list[object]:
        rounded = self.rounded(value)
        return [rounded.get(key) for key in self.keys(layout)]

    def parse(self, cells: Cells) -> dict[str, float]:
        return {
            title.removeprefix(self.prefix): _number(cell) for title, cell in cells.items() if cell
        }


@dataclass(frozen=True, kw_only=True)
class Vector(Spread):
    """A list in JSON, and a numbered cell for each value."""

    size: Callable[[Layout], int]

    def exact(self, value: np.ndarray | None) -> list[float] | None:
        return _as_list(value, decimals=6)

    def titles(self, name: str, layout: Layout) -> list[str]:
        return [f"{self.prefix}{k}" for k in range(self.size(layout))]

    def cells(self, value: np.ndarray | None, layout: Layout) -> list[Any]:
        values: list[Any] = self.exact(value) or []
        return values + [None] * (self.size(layout) - len(values))

    def parse(self, cells: Cells) -> list[float] | None:
        return [_number(cell) for cell in cells.values() if cell] or None


@dataclass(frozen=True, kw_only=True)
class Grid(Column):
    """Nested lists in JSON, and that JSON in one cell."""

    def exact(self, value: np.ndarray | None) -> list[list[float]] | None:
        return _as_list(value, decimals=2)

    def cells(self, value: np.ndarray | None, layout: Layout) -> list[object]:
        return [None if value is None else json.dumps(self.exact(value))]

    def parse(self, cells: Cells) -> Any:
        return json.loads(super().parse(cells) or "null")


def folded_title(title: str) -> str:
    """The same however a person respelt it."""
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def _as_list(values: np.ndarray | None, decimals: int) -> Any:
    return None if values is None else values.astype(float).round(decimals).tolist()


def _number(cell: str) -> float:
    """A spreadsheet may have saved it with a decimal comma."""
    return float(cell.replace(",", "."))
