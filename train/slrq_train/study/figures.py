"""The study's figures. Series differ by shape or hatching as well as by a colour-blind-safe hue."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from slrq_train.study.tables import Table

STYLE = {
    "text.parse_math": False,  # a class may be named with dollar signs
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "legend.frameon": False,
    "pdf.fonttype": 42,
}

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvP*Xp<>h"
_LONGEST_NAME = 64
_MOST_WRITTEN_COLUMNS = 20


def class_labels(classes: Sequence[str]) -> list[str]:
    """Each class's number, with its name if matplotlib can draw that well.

    Its font lacks most scripts, and it sets none from right to left. The page has every name.
    """
    font = get_font(findfont(FontProperties()))

    def drawable(char: str) -> bool:
        leftward = unicodedata.bidirectional(char) in ("R", "AL")
        return char.isprintable() and bool(font.get_char_index(ord(char))) and not leftward

    return [
        f"{k + 1}. {name}"
        if len(name) <= _LONGEST_NAME and all(map(drawable, name))
        else by_number(k)
        for k, name in enumerate(classes)
    ]


def by_number(k: int) -> str:
    return f"Class {k + 1}"


def bars(table: Table, measure: str) -> Figure:
    """A group of bars for each row, with its intervals."""
    series = len(table.columns)
    figure, axes = _figure(1.3 + len(table.rows) * (0.16 + 0.1 * series))
    mean, low, high = table.estimates
    places = np.arange(len(table.rows))
    width = 0.8 / series
    for k, column in enumerate(table.columns):
        axes.barh(
            places + (k - (series - 1) / 2) * width,
            mean[:, k],
            width,
            xerr=np.nan_to_num([mean - low, high - mean])[:, :, k].clip(0),
            label=column,
            color=_COLOURS[k],
            hatch="///" * k,
            edgecolor="white",
            error_kw={"linewidth": 1, "capsize": 2},
        )
    _name_rows(axes, table, measure)
    if series > 1:
        figure.legend(loc="outside upper center", ncols=2)
    return figure


def differences(table: Table, measure: str) -> Figure:
    """For one column: each draw's difference, under the mean and its interval."""
    figure, axes = _figure(1.3 + 0.36 * len(table.rows))
    mean, low, high = table.estimates[:, :, 0]
    places = np.arange(len(table.rows))
    draws = table.values[:, :, 0]
    axes.axvline(0, color="black", linewidth=1)
    axes.plot(draws.ravel(), np.tile(places, len(draws)), "|", color=_COLOURS[1], label="One draw")
    spread = np.clip([mean - low, high - mean], 0, None)
    axes.errorbar(mean, places, xerr=spread, fmt="o", color=_COLOURS[0], capsize=3, label="Mean")
    _name_rows(axes, table, measure)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _name_rows(axes: Axes, table: Table, measure: str) -> None:
    axes.set_yticks(range(len(table.rows)), [_wrap(row, 26) for row in table.rows], fontsize=9)
    axes.set_ylim(len(table.rows) - 0.4, -0.6)
    axes.set_xlabel(_with_intervals(measure, table), fontsize=9)
    axes.grid(axis="x")


def _with_intervals(measure: str, table: Table) -> str:
    return f"{measure}\nmean of {len(table.values)} draws, 95% interval"


def curves(table: Table, across: str, measure: str, log: bool = True) -> Figure:
    """A line for each column, over rows that are numbers."""
    figure, axes = _figure(3.8)
    x = np.array(table.rows, float)
    for k, column in enumerate(table.columns):
        mean, low, high = table.estimates[:, :, k]
        every = max(1, len(x) // 6)
        axes.plot(x, mean, color=_COLOURS[k], marker=_MARKERS[k], markevery=every, label=column)
        axes.fill_between(x, low, high, color=_COLOURS[k], alpha=0.12, linewidth=0)
    if log:
        axes.set_xscale("log")
        axes.set_xticks(x, table.rows)
        axes.minorticks_off()
    axes.set(xlabel=across, ylabel=_with_intervals(measure, table))
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=2, fontsize=9)
    return figure


def scatter(points: np.ndarray, y: np.ndarray, labels: Sequence[str], space: str) -> Figure:
    """The first two axes. With only one, classes are spread down the page."""
    names = [_wrap(label, 32) for label in labels]
    figure, axes = _figure(3.6 + sum(0.04 + 0.07 * len(name.splitlines()) for name in names))
    second = points[:, 1] if points.shape[1] > 1 else y + 1
    size = 28 if len(y) < 300 else 10
    for k, (name, colour, marker) in enumerate(zip(names, cycle(_COLOURS), cycle(_MARKERS))):
        own = y == k
        axes.scatter(
            points[own, 0],
            second[own],
            size,
            colour,
            marker=marker,
            label=name,
            linewidth=0,
            alpha=0.8,
        )
    axes.set(xlabel=f"{space} 1", ylabel=f"{space} 2" if points.shape[1] > 1 else "Class")
    figure.legend(
        loc="outside lower center",
        ncols=2,
        fontsize=8,
        markerscale=(36 / size) ** 0.5,
        handletextpad=0,
    )
    return figure


def heat_table(
    values: np.ndarray, rows: Sequence[str], columns: Sequence[str], measure: str
) -> Figure:
    """Values from 0 to 1. They are written in where there is room."""
    roomy = len(columns) <= _MOST_WRITTEN_COLUMNS
    upright = max(map(len, columns)) > 3
    names = [_wrap(row, 32) if roomy else row for row in rows]
    lines = max(name.count("\n") for name in names) + 1
    height = (2.6 if upright else 0.9) + len(rows) * (0.13 * lines + 0.06 * roomy + 0.02)
    width = 2.6 + 0.36 * len(columns) if roomy else 6 + 0.15 * len(columns)
    figure, axes = _figure(height, max(width, 6))
    picture = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if roomy:
        for (row, column), value in np.ndenumerate(values):
            ink = "white" if value > 0.6 else "black"
            text = axes.text(column, row, _short(value), ha="center", va="center", color=ink)
            text.set(fontsize=8, in_layout=False)
    else:
        figure.colorbar(picture)
    axes.set_xticks(range(len(columns)), columns, rotation=90 * (upright or not roomy), fontsize=8)
    axes.set_yticks(range(len(rows)), names, fontsize=8)
    axes.set_xlabel(measure)
    return figure


def gram_matrix(gram: np.ndarray) -> Figure:
    figure, axes = _figure(4.2)
    figure.colorbar(
        axes.imshow(gram, cmap="cividis", norm=PowerNorm(0.5, 0, 1)), label="Kernel value"
    )
    axes.set(xlabel="Training photo, by class", ylabel="Training photo, by class")
    return figure


def _figure(height: float, width: float = 5.0) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _short(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.2f}"


def _wrap(name: str, width: int) -> str:
    """Broken into lines between words or symptoms, and inside one only if it is too long."""
    lines = [""]
    for word in re.findall(rf"[^ +.]{{0,{width}}}[ +.]?", name):
        if lines[-1] and len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(filter(None, map(str.strip, lines)))
