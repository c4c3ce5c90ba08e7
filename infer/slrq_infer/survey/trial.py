"""Comparing treatments on each occasion, and over the season."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from slrq.messages import join_names
from slrq_infer.survey.contrasts import Contrasts, compare_treatments
from slrq_infer.survey.dates import Calendar
from slrq_infer.survey.design import Design, Plot
from slrq_infer.survey.incidence import Figure, Incidence
from slrq_infer.survey.photos import FieldPhotos

INCIDENCE = "incidence"
AUDPC = "audpc"  # the area under the disease progress curve, in days at full incidence


class Comparison(NamedTuple):
    measure: str
    site: tuple[str, ...]  # the values of `Trial.site_names`
    date: str  # empty for the whole season, and if there are no dates
    groups: dict[str, np.ndarray]  # each treatment's
    plots: dict[str, int]  # how many each treatment has
    most: float  # the measure at full incidence
    counted: Contrasts  # by the model's labels, with no intervals
    corrected: Contrasts  # empty unless every plot is corrected


class Trial(NamedTuple):
    design: Design
    site_names: list[str]  # the other names in `--by` under which the same plots come again
    comparisons: list[Comparison]


class _Unit(NamedTuple):
    """One plot's measure."""

    plot: Plot
    groups: np.ndarray
    counted: np.ndarray  # (1, symptoms)
    draws: np.ndarray  # (draws, symptoms)


def analyse_trial(
    field: FieldPhotos,
    incidence: Incidence,
    design: Design,
    calendar: Calendar,
    warnings: list[str],
) -> Trial:
    site_names = _site_names(field, design, calendar)
    found: dict[tuple[str, ...], dict[str, dict[str, list[int]]]]
    found = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for k, group in enumerate(field.groups):
        values = dict(zip(field.names, group, strict=True))
        row = design.rows.get(values[design.key])
        if row is not None and incidence.photos[k]:
            site = tuple(values[name] for name in site_names)
            found[site][values.get(calendar.name, "")][row].append(k)

    def unit(row: str, listed: list[int]) -> _Unit:
        groups = np.array(listed)
        counted = incidence.counted(groups)[None]
        return _Unit(design.plots[row], groups, counted, incidence.draws(groups))

    comparisons = []
    for site, by_date in found.items():
        season = {
            date: {row: unit(row, groups) for row, groups in by_date[date].items()}
            for date in sorted(by_date, key=calendar.position)
        }
        for date, units in season.items():
            comparisons.append(_compare(INCIDENCE, site, date, list(units.values()), design, 1))
        if calendar.days and len(season) > 1:
            areas = _areas(season, calendar.days, warnings)
            span = float(np.ptp([calendar.days[date] for date in season]))
            comparisons += [_compare(AUDPC, site, "", areas, design, span)] if areas else []
    if len(calendar.dates) > 1 and not calendar.days:
        warnings.append(
            "No area under the disease progress curve: the folders "
            f"{join_names(calendar.dates)} are not clearly dates. Name them like 2026-06-03"
        )
    return Trial(design, site_names, comparisons)


def _site_names(field: FieldPhotos, design: Design, calendar: Calendar) -> list[str]:
    """Folders below a plot are samples of it, and folders that only sort the plots add nothing."""
    key = field.names.index(design.key)
    plots = {group[key] for group in field.groups}
    return [
        name
        for k, name in enumerate(field.names[:key])
        if name != calendar.name
        and len({(group[k], group[key]) for group in field.groups}) > len(plots)
    ]


def _areas(
    season: dict[str, dict[str, _Unit]], days: dict[str, int], warnings: list[str]
) -> list[_Unit]:
    """By trapezoids, for the plots that were seen on the first date and on the last."""
    first, *_, last = season.values()
    areas = []
    partly_seen = []
    for row in dict.fromkeys(row for units in season.values() for row in units):
        if row not in first or row not in last:
            partly_seen.append(row)
            continue
        dates = [date for date in season if row in season[date]]
        times = [days[date] for date in dates]
        plots, groups, counted, draws = zip(*(season[date][row] for date in dates), strict=True)
        counted_area = np.asarray(np.trapezoid(counted, times, axis=0))
        area = np.asarray(np.trapezoid(draws, times, axis=0))
        areas.append(_Unit(plots[0], np.concatenate(groups), counted_area, area))
    if partly_seen:
        warnings.append(
            "Left out of the area under the curve, with no photos on the first or the last date: "
            + join_names(partly_seen)
        )
    return areas


def _compare(
    measure: str, site: tuple[str, ...], date: str, units: list[_Unit], design: Design, most: float
) -> Comparison:
    plots = [unit.plot for unit in units]
    members = {
        name: [unit for unit in units if unit.plot.treatment == name] for name in design.treatments
    }
    treatments = [name for name, own in members.items() if own]
    counted = np.stack([unit.counted for unit in units], axis=1)
    draws = np.stack([unit.draws for unit in units], axis=1)
    draws = draws[~np.isnan(draws).any(axis=(1, 2))]
    by_count = compare_treatments(counted, plots, treatments, most)
    return Comparison(
        measure,
        site,
        date,
        {name: np.concatenate([unit.groups for unit in members[name]]) for name in treatments},
        {name: len(members[name]) for name in treatments},
        most,
        {pair: [Figure(each.estimate) for each in own] for pair, own in by_count.items()},
        compare_treatments(draws, plots, treatments, most) if len(draws) else {},
    )
