"""Writing the study's page, its tables as CSV, and its figures as PDF and PNG."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from slrq.pages import data_uri, thumbnail, write_page
from slrq.storage.spreadsheet import write_csv
from slrq_train.recipe import Recipe
from slrq_train.study import figures
from slrq_train.study.data import Findings, StudyData, Table
from slrq_train.study.draws import VALIDATION_PHOTOS

_CONFUSIONS = 10
_PHOTOS_A_CONFUSION = 6


@dataclass(frozen=True)
class _Mistake:
    truth: str
    predicted: str
    photos: int
    examples: list[tuple[str, str]]  # name and picture


def write_report(
    out: Path,
    data: StudyData,
    draws: list[Findings],
    recipe: Recipe,
    photos_a_class: int,
    seconds: dict[str, float],
) -> Path:
    for found in draws:
        for name in ("[0, 1]", "[0, π]"):
            losses = found.arrays[f"loss on {name}"]
            for step, loss in enumerate(losses / losses[:1] if len(losses) else [1.0]):
                found.add("loss", str(step), {name: loss})
    tables = {name: Table.over(draws, name) for name in draws[0].tables}
    (out / "tables/recipes.csv").unlink(missing_ok=True)  # the one table that a run may lack
    for name, table in tables.items():
        write_csv(out / "tables" / f"{name}.csv", _long_form(table))
    with rc_context(figures.STYLE):
        drawn = _figures(tables, data, draws[0].arrays)
        pictures = {name: _save(figure, out / "figures", name) for name, figure in drawn.items()}
    write_page(
        out / "report.html",
        Path(__file__).with_name("study.html"),
        tables=tables,
        pictures=pictures,
        mistakes=_mistakes(data, draws[0].arrays["predicted"]),
        data=data,
        draws=len(draws),
        photos_a_class=photos_a_class,
        validation_photos=VALIDATION_PHOTOS,
        recipe=recipe,
        settings=json.dumps(recipe.shareable(), indent=1),
        seconds=seconds,
    )
    return out / "report.html"


def _figures(
    tables: dict[str, Table], data: StudyData, first: dict[str, np.ndarray]
) -> dict[str, Figure]:
    headline = ("Test accuracy", "Subset macro-F1")
    scatters = {
        f"{space.lower()}-{part}": figures.scatter(
            first[f"{space}, {part}"], y, data.classes, space
        )
        for part, y in (("training", first["labels"]), ("test", data.test_y))
        for space in ("PCA", "LDA")
    }
    return scatters | {
        "backbones": figures.bars(tables["backbones"], "Silhouette"),
        "silhouette": figures.bars(tables["silhouette"], "Silhouette"),
        "baseline-accuracy": figures.bars(tables["baseline-accuracy"], "Test accuracy"),
        "baseline-macro-f1": figures.bars(tables["baseline-macro-f1"], "Test macro-F1"),
        "f1-by-class": figures.heat_table(tables["f1-by-class"]),
        "loss": figures.curves(tables["loss"], "Step", "Loss, as a share of the first", log=False),
        "kernel-before": figures.gram_matrix(first["kernel before"]),
        "kernel-after": figures.gram_matrix(first["kernel after"]),
        "controls": figures.bars(tables["controls"].only(*headline), "Score"),
        "variations": figures.bars(tables["variations"].only(*headline), "Score"),
        "shots": figures.curves(tables["shots"], "Shots a circuit", "Test accuracy"),
        "bandwidth": figures.curves(tables["bandwidth"], "b, for angles in [0, b]", "Score"),
        "photos-a-class": figures.curves(
            tables["photos-a-class"], "Photos a class", "Test accuracy"
        ),
    }


def _save(figure: Figure, folder: Path, name: str) -> str:
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / f"{name}.pdf")
    figure.savefig(folder / f"{name}.png", dpi=300)
    return data_uri((folder / f"{name}.png").read_bytes(), "png")


def _long_form(table: Table) -> list[list[Any]]:
    lines: list[list[Any]] = [["row", "column", "mean", "low", "high"]]
    for (r, c), mean in np.ndenumerate(table.mean):
        margin = table.margin[r, c]
        if not np.isnan(margin):
            figures = np.round([mean, mean - margin, mean + margin], 4).tolist()
            lines.append([table.rows[r], table.columns[c], *figures])
    return lines


def _mistakes(data: StudyData, predicted: np.ndarray) -> list[_Mistake]:
    pairs = Counter((a, b) for a, b in zip(data.test_y, predicted, strict=True) if a != b)
    mistakes = []
    for (truth, said), photos in pairs.most_common(_CONFUSIONS):
        rows = np.flatnonzero((data.test_y == truth) & (predicted == said))[:_PHOTOS_A_CONFUSION]
        examples = [
            (Path(data.test_paths[k]).name, thumbnail(data.test_paths[k], 200)) for k in rows
        ]
        mistakes.append(_Mistake(data.classes[truth], data.classes[said], photos, examples))
    return mistakes
