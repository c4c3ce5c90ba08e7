"""The study's figures. Series differ by shape or hatching as well as by a colour-blind-safe hue."""

import re
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from slrq_train.study.data import Table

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


def bars(table: Table, measure: str) -> Figure:
    """A group of bars for each row, with its intervals."""
    series = len(table.columns)
    figure, axes = _figure(1.3 + len(table.rows) * (0.2 + 0.17 * series))
    places = np.arange(len(table.rows))
    width = 0.8 / series
    for k, column in enumerate(table.columns):
        axes.barh(
            places + (k - (series - 1) / 2) * width,
            table.mean[:, k],
            width,
            xerr=np.nan_to_num(table.margin[:, k]),
            label=column,
            color=_COLOURS[k],
            hatch="///" * k,
            edgecolor="white",
            error_kw={"linewidth": 1, "capsize": 2},
        )
    axes.set_yticks(places, [_wrap(row, 24) for row in table.rows])
    axes.invert_yaxis()
    axes.set_xlabel(measure)
    axes.grid(axis="x")
    if series > 1:
        figure.legend(loc="outside upper center", ncols=2)
    return figure


def curves(table: Table, across: str, measure: str, log: bool = True) -> Figure:
    """A line for each column, over rows that are numbers."""
    figure, axes = _figure(3.8)
    x = np.array(table.rows, float)
    for k, column in enumerate(table.columns):
        mean = table.mean[:, k]
        margin = table.margin[:, k]
        every = max(1, len(x) // 6)
        axes.plot(x, mean, color=_COLOURS[k], marker=_MARKERS[k], markevery=every, label=column)
        axes.fill_between(
            x, mean - margin, mean + margin, color=_COLOURS[k], alpha=0.15, linewidth=0
        )
    if log:
        axes.set_xscale("log")
        axes.set_xticks(x, table.rows)
        axes.minorticks_off()
    axes.set(xlabel=across, ylabel=measure)
    axes.grid(axis="y")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def scatter(points: np.ndarray, y: np.ndarray, classes: Sequence[str], space: str) -> Figure:
    """The first two axes. With only one, classes are spread down the page."""
    figure, axes = _figure(3.8 + 0.1 * min(len(classes), 100))
    second = points[:, 1] if points.shape[1] > 1 else y
    size = 28 if len(y) < 300 else 10
    for k, (name, colour, marker) in enumerate(zip(classes, cycle(_COLOURS), cycle(_MARKERS))):
        own = y == k
        label = " " + _wrap(name, 32)  # a leading underscore would hide it
        axes.scatter(
            points[own, 0],
            second[own],
            size,
            colour,
            marker=marker,
            label=label,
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


def heat_table(table: Table) -> Figure:
    figure, axes = _figure(1.6 + 0.34 * len(table.rows), width=6.2)
    axes.imshow(table.mean, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(table.mean):
        ink = "white" if value < 0.55 else "black"
        axes.text(column, row, _short(value), ha="center", va="center", color=ink, fontsize=9)
    axes.set_xticks(range(len(table.columns)), table.columns, rotation=45, ha="right")
    axes.set_yticks(range(len(table.rows)), [_wrap(row, 24) for row in table.rows], fontsize=9)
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
