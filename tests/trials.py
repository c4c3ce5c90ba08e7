"""Results and audits of made-up trials, in which every photo's truth is known."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from slrq.labels.audit import audit_table
from slrq.labels.population import Population
from slrq.photos.identity import content_id
from slrq.results.columns import Layout
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions
from slrq.results.write import write_file
from slrq.storage.spreadsheet import write_csv

CLASSES = ["healthy", "scab"]


class MadeUpField:
    """A model that is right about five times in six, and leans towards healthy."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.rows = []
        self.truth = {}

    def add(self, folder, ill, photos=100, lean=-0.5, model="m1", **fields):
        for k in range(photos):
            path = f"field/{folder}/{len(self.rows)}.jpg"
            p = 1 / (1 + np.exp(-self.rng.normal((2 if k < ill else -2) + lean, 2)))
            row = {
                "path": path,
                "status": "ok",
                "label": CLASSES[int(p > 0.5)],
                "confidence": max(p, 1 - p),
                "candidates": tuple(CLASSES),
                "model": model,
                "probabilities": {"healthy": 1 - p, "scab": p},
                "photo_id": content_id(path.encode()),
                "trained_on": "no",
            }
            if fields.get("review") == "unfamiliar":
                row |= {"label": "", "confidence": None, "probabilities": {}}
            self.rows.append(Diagnosis(**row | fields))
            self.truth[path] = CLASSES[k < ill]
        return self

    def results(self, name="results.csv"):
        layout = Layout("m1", CLASSES, [], 0, DiagnosisOptions())
        write_file(Path(name), name.endswith("jsonl"), layout, self.rows)
        return name

    def audit(self, count=120, name="audit.csv", rows=None, answer=lambda place, truth: truth):
        rows = rows or self.rows
        self.drawn = [rows[k] for k in self.rng.choice(len(rows), count, replace=False)]
        population = Population.of({row.photo_id for row in rows}, set(), count)
        paths = [row.path for row in self.drawn]
        table = audit_table(paths, [row.photo_id for row in self.drawn], population, "m1")
        for place, line in enumerate(table[1:]):
            line[1] = answer(place, self.truth[line[0]])
        write_csv(Path(name), table)
        return name


def write_design(treatments, blocks=True):
    """A treatment for each of `plot 1`, `plot 2` and so on."""
    seen = defaultdict(int)
    table = [["plot", "treatment", "block"]]
    for number, treatment in enumerate(treatments, 1):
        seen[treatment] += 1
        table.append([f"plot {number}", treatment, seen[treatment] if blocks else ""])
    write_csv(Path("design.csv"), table)
    return "design.csv"
