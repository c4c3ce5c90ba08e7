"""The points of the report's charts. The template draws them."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from slrq_infer.survey import Survey
from slrq_infer.survey.incidence import Figure
from slrq_infer.survey.trial import INCIDENCE, Trial

MOST_SERIES = 16  # more lines could not be told apart; the table has them all


class Point(NamedTuple):
    date: str
    figures: list[Figure]  # by symptom; the count, with no interval, if there is no correction
    groups: list[int]


class Chart(NamedTuple):
    """Disease progress curves: one panel a symptom, and one line a series."""

    title: str
    dates: dict[str, float]  # each one's place along the axis, from 0 to 1
    series: dict[str, list[Point]]

    def top(self, symptom: int) -> float:
        """A round share above every point and interval."""
        figures = (point.figures[symptom] for own in self.series.values() for point in own)
        highest = max((each for figure in figures for each in figure if each > 0), default=0)
        return next(top for top in (0.1, 0.2, 0.4, 0.6, 0.8, 1) if highest <= top + 1e-6)


def progress_charts(found: Survey) -> list[Chart]:
    """By treatment if there is a design, and else by plot."""
    if len(found.calendar.dates) < 2:
        return []
    by_site = _treatment_series(found.trial) if found.trial else {"": _plot_series(found)}
    positions = {date: found.calendar.position(date) for date in found.calendar.dates}
    last = max(positions.values()) or 1
    dates = {date: position / last for date, position in positions.items()}
    return [
        Chart(site, dates, series) for site, series in by_site.items() if len(series) <= MOST_SERIES
    ]


def or_counted(figures: list[Figure] | None, counted: list[float]) -> list[Figure]:
    if figures and not math.isnan(figures[0].estimate):
        return figures
    return [Figure(share) for share in counted]


def _treatment_series(trial: Trial) -> dict[str, dict[str, list[Point]]]:
    by_site: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for comparison in trial.comparisons:
        if comparison.measure == INCIDENCE:
            for name, groups in comparison.groups.items():
                counted = [figure.estimate for figure in comparison.counted[name, ""]]
                figures = or_counted(comparison.corrected.get((name, "")), counted)
                point = Point(comparison.date, figures, groups.tolist())
                by_site[", ".join(comparison.site)][name].append(point)
    return by_site


def _plot_series(found: Survey) -> dict[str, list[Point]]:
    incidence = found.incidence
    at = found.field.names.index(found.calendar.name)
    series = defaultdict(list)
    for k, group in enumerate(found.field.groups):
        if incidence.photos[k]:
            counted = incidence.counted(np.array([k])).tolist()
            point = Point(group[at], or_counted(incidence.group_figures[k], counted), [k])
            series["/".join(group[:at] + group[at + 1 :]) or "all photos"].append(point)
    for points in series.values():
        points.sort(key=lambda point: found.calendar.position(point.date))
    return series
