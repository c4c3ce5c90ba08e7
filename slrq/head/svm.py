"""From kernel rows to one score a class."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Svm:
    """Decision values `kernel_rows @ dual + intercept`: one a class, or one a pair of classes."""

    support: np.ndarray  # (support vectors, qubits), as angles
    dual: np.ndarray  # (support vectors, decisions)
    intercept: np.ndarray  # (decisions,)
    pairwise: bool

    @property
    def classes(self) -> int:
        decisions = len(self.intercept)
        return round((1 + (1 + 8 * decisions) ** 0.5) / 2) if self.pairwise else decisions

    def scores(self, kernel_rows: np.ndarray) -> np.ndarray:
        """(photos, classes), from kernel rows (photos, support vectors)."""
        decisions = kernel_rows @ self.dual + self.intercept
        if not self.pairwise:
            return decisions
        first, second = np.triu_indices(self.classes, 1)
        margins = np.zeros((len(kernel_rows), self.classes, self.classes))
        margins[:, first, second] = decisions
        margins[:, second, first] = -decisions
        # Votes decide. The summed margin, kept under half a vote, breaks ties.
        total = margins.sum(axis=2)
        return (margins > 0).sum(axis=2) + total / (3 * (np.abs(total) + 1))
