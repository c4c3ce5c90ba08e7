"""Who won: a quantum head against every classical baseline, on the same draws."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slrq_train.study.statistics import Difference, paired_difference
from slrq_train.study.tables import Table


@dataclass(frozen=True)
class Verdict:
    head: str
    measure: str
    differences: dict[str, Difference]  # by row of the scores
    baselines: list[str]  # the best first

    @classmethod
    def of(cls, scores: Table, head: str, measure: str, baselines: Sequence[str]) -> Verdict:
        ours = scores.draws(head, measure)
        differences = {
            row: paired_difference(ours, scores.draws(row, measure)) for row in scores.rows
        }
        ranked = sorted(baselines, key=lambda row: differences[row].estimate.mean)
        return cls(head, measure, differences, ranked)

    @property
    def best(self) -> str:
        return self.baselines[0]

    @property
    def against_best(self) -> Difference:
        return self.differences[self.best]

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(self.differences[row].outcome for row in self.baselines)
