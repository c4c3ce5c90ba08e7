"""Scoring a model on labelled photos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slrq import metrics
from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.names import class_parts, is_healthy, symptom_names
from slrq.messages import count, join_names, log, progress, text_table
from slrq.model import Model
from slrq.photos.walk import PathName
from slrq.results.diagnosis import Diagnosis
from slrq.results.options import DiagnosisOptions


def evaluate(
    model: Model,
    data: Sequence[PathName],
    tables: Sequence[PathName] = (),
    options: DiagnosisOptions = DiagnosisOptions(),
) -> dict[str, Any]:
    """Every figure that `slrq evaluate --json` prints. Intervals are 95% ones."""
    rows = labelled_photos(data, tables, known=model.classes)
    unknown = sorted({row.label for row in rows} - set(model.classes))
    if unknown and not any(row.label in model.classes for row in rows):
        raise SlrqError(f"the model knows none of these photos' labels: {join_names(unknown)}")
    if unknown:
        log.warning("The model has no class %s; those photos count as errors", join_names(unknown))
    found = list(
        progress(model.stream([row.photo for row in rows], options), len(rows), "Diagnosing")
    )
    if bad := [f"{d.path} ({d.note})" for d in found if d.status != "ok"]:
        log.warning("Could not read %s: %s", count(len(bad), "photo"), join_names(bad))
    if len(bad) == len(found):
        raise SlrqError("none of the labelled photos could be read")
    pairs = [(row.label, d) for row, d in zip(rows, found, strict=True) if d.status == "ok"]
    return {
        "model": model.fingerprint,
        "photos": len(pairs),
        "unreadable": len(bad),
        **_classification(model.classes + unknown, pairs, bool(model.symptoms)),
        **_trust(pairs, options),
    }


def _classification(
    classes: list[str], pairs: list[tuple[str, Diagnosis]], compound: bool
) -> dict[str, Any]:
    truth = np.array([classes.index(label) for label, _ in pairs])
    predicted = np.array([classes.index(found.label) for _, found in pairs])
    counts = metrics.confusion(truth, predicted, len(classes))
    subset = metrics.first_of_each_class(truth)
    on_subset = metrics.scores(truth[subset], predicted[subset])
    copies = metrics.bootstrap(counts)
    symptoms = symptom_names(classes) if compound else []
    has_symptom = class_parts(classes, symptoms)
    alone = np.eye(len(classes), dtype=bool)
    return {
        "accuracy": metrics.accuracy(counts),
        "accuracy_interval": metrics.share_interval(int(np.trace(counts)), len(truth)),
        "macro_f1": metrics.macro_f1(counts),
        "macro_f1_interval": _middle_95(np.nanmean(metrics.f1_by_class(copies), axis=1)),
        "weighted_f1": metrics.weighted_f1(counts),
        "paper_subset": {
            "photos": len(subset),
            "accuracy": on_subset.accuracy,
            "macro_f1": on_subset.macro_f1,
        },
        "classes": {name: _detection(counts, copies, alone[k]) for k, name in enumerate(classes)},
        "symptoms": {
            name: _detection(counts, copies, has_symptom[:, k]) for k, name in enumerate(symptoms)
        },
        "confusion": {"classes": classes, "counts": counts.tolist()},
    }


def _detection(counts: np.ndarray, copies: np.ndarray, members: np.ndarray) -> dict[str, Any]:
    """How well the classes in `members`, taken together, are told from all the others."""
    present = int(counts[members].sum())
    called = int(counts[:, members].sum())
    hits = int(counts[members][:, members].sum())
    involved = copies[:, members].sum(axis=(1, 2)) + copies[:, :, members].sum(axis=(1, 2))
    right = copies[:, members][:, :, members].sum(axis=(1, 2))
    return {
        "photos": present,
        "precision": hits / called if called else None,
        "recall": hits / present if present else None,
        "f1": 2 * hits / (present + called) if present + called else None,
        "f1_interval": _middle_95(2 * right[involved > 0] / involved[involved > 0]),
    }


def _trust(pairs: list[tuple[str, Diagnosis]], options: DiagnosisOptions) -> dict[str, Any]:
    stated = [(d.confidence, d.label == label) for label, d in pairs if d.confidence is not None]
    unflagged = [(label, d) for label, d in pairs if not d.review]
    right = sum(d.label == label for label, d in unflagged)
    return {
        "calibration_error": metrics.calibration_error(*np.array(stated).T) if stated else None,
        "candidates": {
            "aim": options.coverage,
            "coverage": float(np.mean([label in d.candidates for label, d in pairs])),
            "mean_size": float(np.mean([len(d.candidates) for _, d in pairs])),
        },
        "unfamiliar_share": 1 - len(stated) / len(pairs),
        "unflagged": {
            "share": len(unflagged) / len(pairs),
            "accuracy": right / len(unflagged) if unflagged else None,
            "accuracy_interval": metrics.share_interval(right, len(unflagged))
            if unflagged
            else None,
            "diseased_called_healthy": sum(
                is_healthy(d.label) and not is_healthy(label) for label, d in unflagged
            ),
        },
        "diseased_photos": sum(not is_healthy(label) for label, _ in pairs),
    }


def _middle_95(values: np.ndarray) -> list[float] | None:
    return np.percentile(values, [2.5, 97.5]).tolist() if len(values) else None


def as_text(found: dict[str, Any]) -> str:
    def show(value: float | None, interval: Sequence[float] | None = None) -> str:
        within = " ({:.2f} to {:.2f})".format(*interval) if interval else ""
        return "-" if value is None else f"{value:.3f}{within}"

    def table(title: str, scored: dict[str, dict[str, Any]]) -> str:
        body = [
            [
                name,
                s["photos"],
                show(s["precision"]),
                show(s["recall"]),
                show(s["f1"], s["f1_interval"]),
            ]
            for name, s in scored.items()
        ]
        return text_table([[title, "Photos", "Precision", "Recall", "F1"], *body])

    sets = found["candidates"]
    unflagged = found["unflagged"]
    subset = found["paper_subset"]
    names = found["confusion"]["classes"]
    counts = found["confusion"]["counts"]
    summary = f"""\
Model {found["model"]} on {count(found["photos"], "photo")}; 95% intervals in brackets
Accuracy           {show(found["accuracy"], found["accuracy_interval"])}
Macro-F1           {show(found["macro_f1"], found["macro_f1_interval"])}
Weighted F1        {show(found["weighted_f1"])}
First 30 a class   accuracy {subset["accuracy"]:.3f}, macro-F1 {subset["macro_f1"]:.3f}
Calibration error  {show(found["calibration_error"])}
Candidates         aim at {sets["aim"]:.0%}, hold the truth for {sets["coverage"]:.1%}, \
and average {sets["mean_size"]:.1f} classes
Unfamiliar         {found["unfamiliar_share"]:.1%}
Unflagged          {unflagged["share"]:.1%}, with accuracy \
{show(unflagged["accuracy"], unflagged["accuracy_interval"])}
Missed disease     {unflagged["diseased_called_healthy"]} of {found["diseased_photos"]} \
diseased leaves were called healthy with no flag"""
    matrix = [[f"{k + 1:>2} {name}", *counts[k]] for k, name in enumerate(names)]
    parts = [
        summary,
        table("Class", found["classes"]),
        table("Symptom", found["symptoms"]) if found["symptoms"] else "",
        text_table([["Truth, by diagnosis", *range(1, len(names) + 1)], *matrix]),
    ]
    return "\n\n".join(filter(None, parts))
