"""The study's tables: every draw's value in each cell, and the estimates made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slrq import metrics
from slrq_train.study.data import ACCURACY, MACRO_F1, QUANTUM, TUNED_QUANTUM, Findings, Study
from slrq_train.study.statistics import Bounds, Estimate, estimate

MAJORITY = "Majority class"

_SCORE = (0, 1)
_SIGNED = (-1, 1)
_POSITIVE = (0, np.inf)
# What a table's rows and columns are, and the values that its cells can take.
_KINDS: dict[str, tuple[str, str, Bounds]] = {
    "scores": ("head", "measure", _SCORE),
    "differences": ("baseline", "difference", _SIGNED),
    "geometric-difference": ("baseline", "quantum_head", _POSITIVE),
    "f1-by-class": ("class", "head", _SCORE),
    "backbones": ("backbone", "measure", _SIGNED),
    "silhouette": ("space", "photos", _SIGNED),
    "baseline-accuracy": ("learner", "space", _SCORE),
    "baseline-macro-f1": ("learner", "space", _SCORE),
    "qka": ("interval", "measure", _SCORE),
    "loss": ("step", "interval", _POSITIVE),
    "controls": ("head", "measure", _SCORE),
    "variations": ("head", "measure", _SCORE),
    "bandwidth": ("width", "measure", _SCORE),
    "shots": ("shots", "gate_error", _SCORE),
    "photos-a-class": ("photos_a_class", "head", _SCORE),
    "recipes": ("recipe", "measure", _SCORE),
    "time": ("part", "measure", _POSITIVE),
}
NAMES = tuple(_KINDS)


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[str]
    columns: list[str]
    values: np.ndarray  # (draws, rows, columns)

    @classmethod
    def over(cls, draws: Sequence[Findings], name: str) -> Table:
        tables = [found.tables[name] for found in draws]
        rows = list(dict.fromkeys(row for table in tables for row in table))
        columns = list(dict.fromkeys(c for table in tables for row in table.values() for c in row))
        values = [
            [[table.get(r, {}).get(c, np.nan) for c in columns] for r in rows] for table in tables
        ]
        return cls(name, rows, columns, np.array(values))

    @property
    def headings(self) -> tuple[str, str]:
        return _KINDS[self.name][:2]

    def draws(self, row: str, column: str) -> np.ndarray:
        return self.values[:, self.rows.index(row), self.columns.index(column)]

    def estimate(self, row: str, column: str) -> Estimate:
        bounds = _POSITIVE if column.startswith("Seconds") else _KINDS[self.name][2]
        return estimate(self.draws(row, column), bounds)

    @cached_property
    def estimates(self) -> np.ndarray:
        """The means, the intervals' low ends and their high ends: (3, rows, columns)."""
        cells = [[self.estimate(row, column) for column in self.columns] for row in self.rows]
        return np.moveaxis(np.array(cells), 2, 0)

    def only(self, *columns: str) -> Table:
        at = [self.columns.index(column) for column in columns]
        return replace(self, columns=list(columns), values=self.values[:, :, at])


def difference_column(head: str, measure: str) -> str:
    return f"{head} less the baseline: {measure}"


def study_tables(study: Study) -> dict[str, Table]:
    """Those that the draws filled, and those that follow from their predictions."""
    ranked = sorted(
        study.baselines, key=lambda head: -np.mean(study.predictions(head) == study.data.test_y)
    )
    derived = [_derived(study, found, ranked) for found in study.draws]
    return {
        name: Table.over(draws, name)
        for draws in (derived, study.draws)
        for name in draws[0].tables
    }


def _derived(study: Study, found: Findings, baselines: list[str]) -> Findings:
    data = study.data
    derived = Findings()
    sizes = np.bincount(data.test_y, minlength=len(data.classes))
    heads = {head: found.predictions[head] for head in (QUANTUM, TUNED_QUANTUM, *baselines)}
    for head, predicted in heads.items():
        f1 = np.where(sizes, metrics.f1_by_class(data.confusion(predicted)), np.nan)
        for name, own in zip(data.classes, f1, strict=True):
            derived.add("f1-by-class", name, {head: own})

    heads[MAJORITY] = np.full_like(data.test_y, sizes.argmax())
    scores = {head: data.score(predicted) for head, predicted in heads.items()}
    derived.tables["scores"] = scores
    for baseline in (*baselines, MAJORITY):
        gains = {
            difference_column(head, measure): scores[head][measure] - scores[baseline][measure]
            for head in (QUANTUM, TUNED_QUANTUM)
            for measure in (ACCURACY, MACRO_F1)
        }
        derived.add("differences", baseline, gains)

    for interval in ("[0, 1]", "[0, π]"):
        losses = found.arrays[f"loss on {interval}"]
        for step, loss in enumerate(losses / losses[0] if losses[:1].any() else [1.0]):
            derived.add("loss", str(step), {interval: loss})
    return derived
