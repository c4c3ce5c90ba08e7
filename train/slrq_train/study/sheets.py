"""The study's CSV files: its tables with every draw, the predictions, and what was run."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slrq.storage.spreadsheet import write_csv
from slrq_train.study.data import QUANTUM, Study
from slrq_train.study.description import ClassSize, class_sizes
from slrq_train.study.tables import NAMES, Table

Lines = Iterator[list[object]]


def write_sheets(folder: Path, study: Study, tables: dict[str, Table]) -> None:
    for name in set(NAMES) - set(tables):  # an earlier run's must not pass for this one's
        (folder / f"{name}.csv").unlink(missing_ok=True)
    sheets = {name: _cells(table) for name, table in tables.items()} | {
        "predictions": _predictions(study),
        "confusion": _confusion(study),
        "draws": _photos_drawn(study),
        "classes": _classes(study),
    }
    for name, lines in sheets.items():
        write_csv(folder / f"{name}.csv", lines)


def _cells(table: Table) -> Lines:
    draws = [f"draw_{k + 1}" for k in range(len(table.values))]
    yield [*table.headings, "mean", "low", "high", *draws]
    for r, c in np.ndindex(len(table.rows), len(table.columns)):
        figures = np.concatenate([table.estimates[:, r, c], table.values[:, r, c]])
        if np.isfinite(figures).any():
            cells = ["" if np.isnan(each) else each for each in figures.round(6).tolist()]
            yield [table.rows[r], table.columns[c], *cells]


def _predictions(study: Study) -> Lines:
    data = study.data
    names = [*data.classes, ""]  # a whole model may find a photo unfamiliar
    heads = list(study.draws[0].predictions)
    yield ["draw", "photo", "true_class", *heads]
    for draw, found in enumerate(study.draws, 1):
        labels = np.transpose([data.test_y, *(found.predictions[head] for head in heads)])
        for photo, own in zip(data.test_paths, labels, strict=True):
            yield [draw, photo, *(names[k] for k in own)]


def _confusion(study: Study) -> Lines:
    classes = study.data.classes
    yield ["true_class", "predicted_class", "predictions"]
    for (truth, said), times in np.ndenumerate(study.confusion(QUANTUM)):
        yield [classes[truth], classes[said], int(times)]


def _photos_drawn(study: Study) -> Lines:
    data = study.data
    yield ["draw", "seed", "part", "photo", "class"]
    for draw, (seed, found) in enumerate(zip(study.seeds, study.draws, strict=True), 1):
        for part in ("training", "validation"):
            for k in found.arrays[f"{part} photos"]:
                yield [draw, seed, part, data.paths[k], data.classes[data.y[k]]]


def _classes(study: Study) -> Lines:
    yield ["number", *ClassSize._fields]
    for number, size in enumerate(class_sizes(study), 1):
        yield [number, *size]
