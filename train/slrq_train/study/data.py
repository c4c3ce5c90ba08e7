"""What a draw is given, what it gives back, and the finished study."""

from dataclasses import dataclass, field

import numpy as np

from slrq import metrics
from slrq_train.recipe import Recipe

QUANTUM = "Quantum kernel"
TUNED_QUANTUM = "Quantum kernel, tuned interval"
ACCURACY = "Test accuracy"
MACRO_F1 = "Test macro-F1"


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

    def confusion(self, predicted: np.ndarray) -> np.ndarray:
        return metrics.confusion(self.test_y, predicted, len(self.classes))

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
    """One draw's results. A head is anything that labels photos: a kernel's SVM, or a baseline."""

    tables: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)  # row, column
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # by head, (test photos,)
    baselines: list[str] = field(default_factory=list)  # the classical heads
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, table: str, row: str, values: dict[str, float]) -> None:
        self.tables.setdefault(table, {}).setdefault(row, {}).update(values)


@dataclass(frozen=True)
class Study:
    """All that the report is made from."""

    version: str
    sources: dict[str, list[str]]  # of the training and the test photos: folders and tables
    data: StudyData
    asked: Recipe
    recipe: Recipe  # as it was run
    photos_a_class: int
    seeds: range  # one a draw
    draws: list[Findings]
    warnings: list[str]
    seconds: dict[str, float]

    @property
    def baselines(self) -> list[str]:
        return self.draws[0].baselines

    def predictions(self, head: str) -> np.ndarray:
        """(draws, test photos)"""
        return np.array([found.predictions[head] for found in self.draws])

    def confusion(self, head: str) -> np.ndarray:
        """Counts over all draws, (true class, predicted class)."""
        return np.asarray(np.sum([self.data.confusion(own) for own in self.predictions(head)], 0))
