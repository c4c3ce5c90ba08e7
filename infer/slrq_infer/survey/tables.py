"""A survey's two tables. Both are long, for R and for pivot tables."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slrq.results.columns import DECIMALS
from slrq.storage.spreadsheet import ENCODING, write_csv
from slrq_infer.survey import Survey
from slrq_infer.survey.grouping import FIGURE_COLUMNS
from slrq_infer.survey.incidence import Figure
from slrq_infer.survey.trial import Trial

Row = list[object]


def incidence_table(found: Survey) -> Iterator[Row]:
    field = found.field
    incidence = found.incidence
    yield [*field.names, *FIGURE_COLUMNS]
    for k, group in enumerate(field.groups):
        sizes = (int(incidence.photos[k]), int(incidence.excluded[k]))
        counted = incidence.counted(np.array([k])).tolist()
        shares = zip(field.symptoms, counted, incidence.group_figures[k], strict=True)
        for symptom, share, figure in shares:
            yield [*group, symptom, *sizes, *_cells(share, figure)]


def treatment_table(found: Survey, trial: Trial) -> Iterator[Row]:
    """Each treatment's mean, with an empty `versus`, and then each difference."""
    dated = bool(found.calendar.name)
    place = [*trial.site_names, *[found.calendar.name] * dated]
    yield [*place, "measure", "symptom", "treatment", "versus", "plots", *FIGURE_COLUMNS[3:]]
    for comparison in trial.comparisons:
        lead = [*comparison.site, *[comparison.date] * dated, comparison.measure]
        for k, symptom in enumerate(found.field.symptoms):
            for (treatment, versus), counted in comparison.counted.items():
                plots = comparison.plots[treatment] + comparison.plots.get(versus, 0)
                figure = (
                    comparison.corrected[treatment, versus][k] if comparison.corrected else Figure()
                )
                yield [
                    *lead,
                    symptom,
                    treatment,
                    versus,
                    plots,
                    *_cells(counted[k].estimate, figure),
                ]


def treatments_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}-treatments{out.suffix}")


def write_table(path: Path, table: Iterator[Row]) -> None:
    """Excel needs a byte-order mark only outside ASCII, and R may take one for part of a name."""
    rows = list(table)
    is_ascii = all(str(cell).isascii() for row in rows for cell in row)
    write_csv(path, rows, "ascii" if is_ascii else ENCODING)


def _cells(counted: float, figure: Figure) -> list[float | None]:
    return [None if math.isnan(each) else round(each, DECIMALS) for each in (counted, *figure)]
