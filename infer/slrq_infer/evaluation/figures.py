"""The figures of a trial, as `slrq evaluate --json` prints them. Intervals are 95% ones."""

from typing import Any

import numpy as np

from slrq import metrics
from slrq.labels.names import class_parts, is_healthy, symptom_names
from slrq.messages import join_names
from slrq_infer.evaluation.trial import Case, Trial

UNFAMILIAR = "(unfamiliar)"


def figures(trial: Trial) -> dict[str, Any]:
    model = trial.model
    cases = trial.cases
    unknown = sorted({case.truth for case in cases} - set(model.classes))
    missed, diseased, note = _missed_disease(cases, model.classes, unknown)
    return {
        "model": model.fingerprint,
        "photos": len(cases),
        "unreadable": trial.unreadable,
        "trained_on": None if model.trained_on is None else trial.trained_on,
        "repeated": trial.repeated,
        "disputed": trial.disputed,
        **_classification(cases, model.classes + unknown, bool(model.symptoms)),
        "calibration_error": _calibration_error(cases),
        "candidates": {
            "aim": trial.options.coverage,
            "coverage": _share([case.covered for case in cases]),
            "mean_size": float(np.mean([len(found.candidates) for _, found in cases])),
        },
        "unfamiliar_share": _share([found.review == "unfamiliar" for _, found in cases]),
        "unflagged": _unflagged(cases) | {"diseased_called_healthy": missed},
        "diseased_photos": diseased,
        "missed_disease_note": note,
    }


def _classification(cases: list[Case], classes: list[str], compound: bool) -> dict[str, Any]:
    """A photo with no label goes in a column after the classes', so it is a miss for its own."""
    truth = metrics.class_numbers([case.truth for case in cases], classes)
    predicted = metrics.class_numbers([found.label for _, found in cases], classes)
    outcomes = [*classes, UNFAMILIAR] if len(classes) in predicted else classes
    counts = metrics.confusion(truth, predicted, len(outcomes))
    copies = metrics.bootstrap(counts)
    subset = metrics.first_of_each_class(truth)
    on_subset = metrics.scores(truth[subset], predicted[subset])
    covered = np.array([case.covered for case in cases])
    symptoms = symptom_names(classes) if compound else []
    has_symptom = class_parts(classes, symptoms)
    return {
        "accuracy": metrics.accuracy(counts),
        "accuracy_interval": metrics.share_interval(int(np.trace(counts)), len(truth)),
        "macro_f1": metrics.macro_f1(counts),
        "macro_f1_interval": _middle_95([metrics.macro_f1(copy) for copy in copies]),
        "macro_f1_classes": [classes[k] for k in np.unique(truth)],
        "weighted_f1": metrics.weighted_f1(counts),
        "paper_subset": {
            "photos": len(subset),
            "accuracy": on_subset.accuracy,
            "macro_f1": on_subset.macro_f1,
        },
        "classes": {
            name: _detection(counts, copies, [k]) | {"coverage": _share(covered[truth == k])}
            for k, name in enumerate(classes)
        },
        "symptoms": {
            name: _detection(counts, copies, np.flatnonzero(has_symptom[:, k]).tolist())
            for k, name in enumerate(symptoms)
        },
        "confusion": {"classes": outcomes, "counts": counts.tolist()},
    }


def _detection(counts: np.ndarray, copies: np.ndarray, members: list[int]) -> dict[str, Any]:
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


def _calibration_error(cases: list[Case]) -> float | None:
    stated = [case for case in cases if case.diagnosis.confidence is not None]
    if not stated:
        return None
    confidence = np.array([case.diagnosis.confidence for case in stated])
    return metrics.calibration_error(confidence, np.array([case.right for case in stated]))


def _unflagged(cases: list[Case]) -> dict[str, Any]:
    right = [case.right for case in cases if not case.diagnosis.review]
    return {
        "share": len(right) / len(cases),
        "accuracy": _share(right),
        "accuracy_interval": metrics.share_interval(sum(right), len(right)) if right else None,
    }


def _missed_disease(
    cases: list[Case], classes: list[str], unknown: list[str]
) -> tuple[int | None, int | None, str]:
    """Diseased photos called healthy with no flag, all diseased photos, and any doubt of these.

    Health is known only by a class's name. Where the names leave it open, a count of 0 would
    pass for a clean record, so there is none.
    """
    if not any(map(is_healthy, classes)):
        return None, None, "no class of the model is known as healthy"
    diseased = [found for truth, found in cases if not is_healthy(truth)]
    missed = sum(not found.review and is_healthy(found.label) for found in diseased)
    healthy_unknown = list(filter(is_healthy, unknown))
    if healthy_unknown:
        note = (
            f"the model has no class {join_names(healthy_unknown)}, "
            "and may have another name for such leaves"
        )
        return missed or None, len(diseased), note
    note = f"taken as diseased, though the model has no such class: {join_names(unknown)}"
    return missed, len(diseased), note if unknown else ""


def _share(truths: list[bool] | np.ndarray) -> float | None:
    return float(np.mean(truths)) if len(truths) else None


def _middle_95(values: list[float] | np.ndarray) -> list[float] | None:
    return np.percentile(values, [2.5, 97.5]).tolist() if len(values) else None
