"""Writing the study's page, with its tables as CSV and its figures as PDF and PNG."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from slrq.pages import data_uri, thumbnail, write_page
from slrq_train.study import description, figures
from slrq_train.study.data import ACCURACY, MACRO_F1, QUANTUM, TUNED_QUANTUM, Study
from slrq_train.study.quantum import AFTER, NOISE_INTERVAL, UNALIGNED
from slrq_train.study.sheets import write_sheets
from slrq_train.study.statistics import RIDGE
from slrq_train.study.tables import Table, difference_column, study_tables
from slrq_train.study.verdict import Verdict

_CONFUSIONS = 10
_PHOTOS_A_CONFUSION = 6


@dataclass(frozen=True)
class _Mistake:
    truth: str
    predicted: str
    times: int
    examples: list[tuple[str, str]]  # name and picture


def write_report(out: Path, study: Study) -> Path:
    tables = study_tables(study)
    write_sheets(out / "tables", study, tables)
    counts = study.confusion(QUANTUM)
    with np.errstate(invalid="ignore"):  # a class may have no test photos
        shares = counts / counts.sum(axis=1, keepdims=True)
    with rc_context(figures.STYLE):
        labels = figures.class_labels(study.data.classes)
        drawn = _summary_figures(tables) | _class_figures(study, tables, shares, labels)
        pictures = {name: _save(figure, out / "figures", name) for name, figure in drawn.items()}

    scores = tables["scores"]
    write_page(
        out / "report.html",
        Path(__file__).with_name("study.html"),
        study=study,
        tables=tables,
        pictures=pictures,
        verdicts=[
            Verdict.of(scores, head, measure, study.baselines)
            for head in (QUANTUM, TUNED_QUANTUM)
            for measure in (ACCURACY, MACRO_F1)
        ],
        by_size=_verdicts_by_size(tables["photos-a-class"]),
        ridge=RIDGE,
        compared=study.draws[0].arrays["compared photos"].size,
        settings=description.settings(study, scores),
        warnings=description.warnings(study, scores),
        sizes=description.class_sizes(study),
        circuit=description.study_circuit(study),
        by_number=[k for k, label in enumerate(labels) if label == figures.by_number(k)],
        counts=counts,
        shares=shares,
        as_unaligned=_draws_as_unaligned(study),
        noise_interval=list(NOISE_INTERVAL),
        mistakes=_mistakes(study),
        recipe={
            section: json.dumps(values, ensure_ascii=False)
            for section, values in study.recipe.shareable().items()
        },
    )
    return out / "report.html"


def _draws_as_unaligned(study: Study) -> int | None:
    """In how many the ansatz after the data changed no prediction, if it could be moved there."""
    if AFTER not in study.draws[0].predictions:
        return None
    return int(np.all(study.predictions(AFTER) == study.predictions(UNALIGNED), axis=1).sum())


def _verdicts_by_size(curve: Table) -> list[Verdict]:
    """The tuned quantum kernel against the tuned controls. Each verdict's measure is a size."""
    scores = Table("scores", curve.columns, curve.rows, curve.values.transpose(0, 2, 1))
    controls = [head for head in curve.columns if head not in (QUANTUM, TUNED_QUANTUM)]
    return [Verdict.of(scores, TUNED_QUANTUM, size, controls) for size in curve.rows]


def _summary_figures(tables: dict[str, Table]) -> dict[str, Figure]:
    headline = (ACCURACY, MACRO_F1)
    both = "Test accuracy and macro-F1"
    gains = tables["differences"].only(difference_column(QUANTUM, ACCURACY))
    return {
        "scores": figures.bars(tables["scores"].only(*headline), both),
        "differences": figures.differences(gains, "Test accuracy, quantum less baseline"),
        "backbones": figures.bars(tables["backbones"], "Silhouette"),
        "silhouette": figures.bars(tables["silhouette"], "Silhouette"),
        "baseline-accuracy": figures.bars(tables["baseline-accuracy"], ACCURACY),
        "baseline-macro-f1": figures.bars(tables["baseline-macro-f1"], MACRO_F1),
        "loss": figures.curves(tables["loss"], "Step", "Loss, as a share of the first", log=False),
        "controls": figures.bars(tables["controls"].only(*headline), both),
        "variations": figures.bars(tables["variations"].only(*headline), both),
        "shots": figures.curves(tables["shots"], "Shots a circuit", ACCURACY),
        "bandwidth": figures.curves(tables["bandwidth"], "b, for angles in [0, b]", both),
        "photos-a-class": figures.curves(tables["photos-a-class"], "Photos a class", ACCURACY),
    }


def _class_figures(
    study: Study, tables: dict[str, Table], shares: np.ndarray, labels: list[str]
) -> dict[str, Figure]:
    first = study.draws[0].arrays
    scatters = {
        f"{space.lower()}-{part}": figures.scatter(first[f"{space}, {part}"], y, labels, space)
        for part, y in (("training", first["labels"]), ("test", study.data.test_y))
        for space in ("PCA", "LDA")
    }
    f1 = tables["f1-by-class"]
    draws = len(study.draws)
    numbers = [str(k + 1) for k in range(len(labels))]
    return scatters | {
        "f1-by-class": figures.heat_table(
            f1.estimates[0], labels, f1.columns, f"Test F1, mean of {draws} draws"
        ),
        "confusion": figures.heat_table(
            shares,
            labels,
            numbers,
            f"Class predicted by the quantum kernel\nShare of each true class, over {draws} draws",
        ),
        "kernel-before": figures.gram_matrix(first["kernel before"]),
        "kernel-after": figures.gram_matrix(first["kernel after"]),
    }


def _save(figure: Figure, folder: Path, name: str) -> str:
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / f"{name}.pdf")
    figure.set_layout_engine("none")  # laying it out again would take as long as drawing it
    figure.savefig(folder / f"{name}.png", dpi=300)
    return data_uri((folder / f"{name}.png").read_bytes(), "png")


def _mistakes(study: Study) -> list[_Mistake]:
    """The quantum kernel's commonest confusions, each with the photos that it befell most often."""
    data = study.data
    predicted = study.predictions(QUANTUM)
    counts = study.confusion(QUANTUM)
    np.fill_diagonal(counts, 0)
    pairs = sorted(zip(*counts.nonzero(), strict=True), key=lambda pair: -counts[pair])
    mistakes = []
    for truth, said in pairs[:_CONFUSIONS]:
        times = np.sum((data.test_y == truth) & (predicted == said), axis=0)
        worst = np.argsort(-times, kind="stable")[:_PHOTOS_A_CONFUSION]
        paths = [data.test_paths[k] for k in worst if times[k]]
        examples = [(Path(path).name, thumbnail(path, 200)) for path in paths]
        mistakes.append(_Mistake(data.classes[truth], data.classes[said], times.sum(), examples))
    return mistakes
