"""What a draw is given, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import t as student

from slrq import metrics


@dataclass(frozen=True)
class StudyData:
    classes: list[str]
    paths: list[str]
    embeddings: dict[str, np.ndarray]  # of the pool, by backbone; the first is the study's own
    y: np.ndarray
    groups: np.ndarray
    test_paths: list[str]
    test_x: np.ndarray
    test_y: np.ndarray

    @property
    def x(self) -> np.ndarray:
        return next(iter(self.embeddings.values()))

    def score(self, predicted: np.ndarray) -> dict[str, float]:
        """On all test photos, and on the paper's subset: the first 30 of each class."""
        found = {}
        subset = metrics.first_of_each_class(self.test_y)
        outcomes = len(self.classes) + 1  # an unfamiliar photo has no class
        for name, photos in (("Test", slice(None)), ("Subset", subset)):
            counts = metrics.confusion(self.test_y[photos], predicted[photos], outcomes)
            found[f"{name} accuracy"] = metrics.accuracy(counts)
            found[f"{name} macro-F1"] = metrics.macro_f1(counts)
        return found | {"Subset weighted F1": metrics.weighted_f1(counts)}


@dataclass
class Findings:
    """One draw's numbers by table, row and column, and the arrays that are plotted."""

    tables: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, table: str, row: str, values: dict[str, float]) -> None:
        self.tables.setdefault(table, {}).setdefault(row, {}).update(values)


@dataclass(frozen=True)
class Table:
    """Means over the draws, and half the width of their 95% intervals: (rows, columns)."""

    rows: list[str]
    columns: list[str]
    mean: np.ndarray
    margin: np.ndarray

    @classmethod
    def over(cls, draws: list[Findings], name: str) -> "Table":
        tables = [found.tables[name] for found in draws]
        rows = list(dict.fromkeys(row for table in tables for row in table))
        columns = list(dict.fromkeys(c for table in tables for row in table.values() for c in row))
        values = np.ma.masked_invalid(
            [[[table.get(r, {}).get(c, np.nan) for c in columns] for r in rows] for table in tables]
        )
        n = np.maximum(values.count(axis=0), 2)
        margin = student.ppf(0.975, n - 1) * values.std(axis=0, ddof=1) / np.sqrt(n)
        return cls(rows, columns, values.mean(axis=0).filled(np.nan), margin.filled(np.nan))

    def only(self, *columns: str) -> "Table":
        at = [self.columns.index(column) for column in columns]
        return Table(self.rows, list(columns), self.mean[:, at], self.margin[:, at])
