"""A survey's answer in words, for the terminal and the report alike."""

import math

import numpy as np

from slrq.messages import count, join_names, text_table
from slrq_infer.survey import Survey
from slrq_infer.survey.incidence import Figure
from slrq_infer.survey.trial import AUDPC, Comparison, Trial

_MOST_DIFFERENCES = 6


def percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.0%}"


def amount(value: float, measure: str = "") -> str:
    """An incidence in per cent, or an area in per cent times days."""
    if measure == AUDPC and not math.isnan(value):
        return f"{100 * value:,.0f}"
    return percent(value)


def interval(figure: Figure, measure: str = "") -> str:
    if math.isnan(figure.low):
        return ""
    return f"{amount(figure.low, measure).rstrip('%')} to {amount(figure.high, measure)}"


def size(found: Survey) -> str:
    incidence = found.incidence
    parts = [
        f"{count(int(incidence.photos.sum()), 'photo')} in {count(len(incidence.photos), 'group')}"
    ]
    unfamiliar = int(found.field.unfamiliar.sum())
    if unfamiliar:
        parts.append(f"{unfamiliar:,} unfamiliar, with no label to count")
    if incidence.excluded.any():
        parts.append(f"{incidence.excluded.sum():,} excluded as unreadable or not a leaf")
    return "; ".join(parts)


def field_groups(found: Survey) -> np.ndarray:
    """Those that the figures for the whole field are of: the corrected ones, if there are any."""
    corrected = found.incidence.corrected
    return np.flatnonzero(corrected) if corrected.any() else np.arange(len(corrected))


def field_table(found: Survey) -> list[list[str]]:
    """Each symptom over the whole field, and the group that has most of it."""
    incidence = found.incidence
    groups = field_groups(found)
    is_corrected = incidence.corrected.any()
    if is_corrected:
        shares = np.array(incidence.group_figures)[groups, :, 0]
    else:
        shares = np.array([incidence.counted(group[None]) for group in groups])
    table = [["Symptom", "Corrected", "95% interval", "Counted", "Highest in"]]
    columns = (found.field.symptoms, incidence.figures(groups), incidence.counted(groups), shares.T)
    for symptom, figure, counted, own in zip(*columns, strict=True):
        top = np.nan_to_num(own).argmax()
        highest = f"{found.field.group_name(groups[top])} ({percent(own[top])})"
        cells = [percent(figure.estimate), interval(figure), percent(counted)]
        table.append([symptom, *cells, highest if own[top] > 0 else ""])
    shown = [True, is_corrected, is_corrected, True, len(groups) > 1]
    return [[cell for cell, keep in zip(row, shown, strict=True) if keep] for row in table]


def occasion(comparison: Comparison) -> str:
    when = "over the season" if comparison.measure == AUDPC else comparison.date
    return ", ".join(filter(None, [*comparison.site, when]))


def treatment_verdicts(found: Survey, trial: Trial) -> list[str]:
    """For each site by the whole season if that can be judged, and else by each date."""
    judged = [each for each in trial.comparisons if _has_intervals(each)]
    if not judged:
        reason = (
            "an audit"
            if not found.incidence.corrected.any()
            else "two treatments, and repeated plots"
        )
        return [f"To say whether treatments differ, the survey needs {reason}"]
    seasons = {each.site for each in judged if each.measure == AUDPC}
    verdicts = []
    for comparison in judged:
        if comparison.measure == AUDPC or comparison.site not in seasons:
            verdicts += _verdicts(comparison, found.field.symptoms[:-1])
    return verdicts


def as_text(found: Survey) -> str:
    verdicts = treatment_verdicts(found, found.trial) if found.trial else []
    parts = [size(found), text_table(field_table(found)), "\n".join(verdicts), *found.remarks]
    return "\n\n".join(filter(None, parts))


def differs(figure: Figure) -> bool:
    return figure.low > 0 or figure.high < 0


def _has_intervals(comparison: Comparison) -> bool:
    differences = (own for (_, versus), own in comparison.corrected.items() if versus)
    return any(not math.isnan(figures[0].low) for figures in differences)


def _verdicts(comparison: Comparison, symptoms: list[str]) -> list[str]:
    where = f" ({occasion(comparison)})" if occasion(comparison) else ""
    verdicts = []
    unclear = []
    for k, symptom in enumerate(symptoms):
        clear = [
            (figures[k], *pair)
            for pair, figures in comparison.corrected.items()
            if pair[1] and differs(figures[k])
        ]
        clear.sort(key=lambda each: -abs(each[0].estimate))
        said = [_difference(*each, comparison.measure) for each in clear[:_MOST_DIFFERENCES]]
        if len(clear) > len(said):
            said.append(f"and {len(clear) - len(said)} more")
        if said:
            verdicts.append(f"{symptom}{where}: {'; '.join(said)}")
        else:
            unclear.append(symptom)
    if unclear:
        verdicts.append(f"No clear difference between treatments{where} in {join_names(unclear)}")
    return verdicts


def _difference(figure: Figure, treatment: str, versus: str, measure: str) -> str:
    less, more = (treatment, versus) if figure.estimate < 0 else (versus, treatment)
    low, gap, high = (f"{100 * each:,.0f}" for each in sorted(map(abs, figure)))
    unit = "%-days" if measure == AUDPC else "points"
    return f"{less} has less than {more}, by {gap} {unit} ({low} to {high})"
