"""A trial's figures, for a person to read."""

from collections.abc import Sequence
from typing import Any

from slrq.messages import count, text_table

Figures = dict[str, Any]

_LEFT_OUT = {
    "trained_on": "used in training",
    "repeated": "repeated",
    "disputed": "with copies under other labels",
    "unreadable": "unreadable",
}


def as_text(found: Figures) -> str:
    parts = [_summary(found), _class_table(found["classes"])]
    if found["symptoms"]:
        parts.append(text_table(_detection_rows("Symptom", found["symptoms"])))
    parts.append(_confusion_table(found))
    return "\n\n".join(parts)


def _summary(found: Figures) -> str:
    sets = found["candidates"]
    lines = {
        "Left out": left_out_text(found),
        "Training photos": _unchecked(found),
        "Accuracy": show_share(found["accuracy"], found["accuracy_interval"]),
        "Macro-F1": _macro_f1(found),
        "Weighted F1": show_share(found["weighted_f1"]),
        "Calibration error": show_share(found["calibration_error"]),
        "Candidates": f"aim at {sets['aim']:.0%}, hold the truth for {sets['coverage']:.1%}, "
        f"and average {sets['mean_size']:.1f} classes",
        "Unfamiliar": f"{found['unfamiliar_share']:.1%}, counted as wrong",
        "Unflagged": unflagged_text(found),
        "Missed disease": missed_disease_text(found),
    }
    photos = count(found["photos"], "photo")
    title = f"Model {found['model']} on {photos}; 95% intervals in brackets"
    return "\n".join([title, *(f"{name:<19}{words}" for name, words in lines.items() if words)])


def left_out_text(found: Figures) -> str:
    return ", ".join(
        f"{count(found[key], 'photo')} {reason}" for key, reason in _LEFT_OUT.items() if found[key]
    )


def _unchecked(found: Figures) -> str:
    unchecked = found["trained_on"] is None
    return "cannot check for them: a model of format 1 does not record them" if unchecked else ""


def _macro_f1(found: Figures) -> str:
    present = len(found["macro_f1_classes"])
    absent = len(found["classes"]) - present
    rest = f"; the model has {absent} more" if absent else ""
    value = show_share(found["macro_f1"], found["macro_f1_interval"])
    return f"{value}, over the {count(present, 'class')} present{rest}"


def unflagged_text(found: Figures) -> str:
    unflagged = found["unflagged"]
    accuracy = show_share(unflagged["accuracy"], unflagged["accuracy_interval"])
    return f"{unflagged['share']:.1%}, with accuracy {accuracy}"


def missed_disease_text(found: Figures) -> str:
    missed = found["unflagged"]["diseased_called_healthy"]
    diseased = found["diseased_photos"]
    note = found["missed_disease_note"]
    if diseased == 0:
        return "not measured: none of these photos is of a diseased leaf"
    if missed is None:
        return f"not known: {note}"
    counted = f"{missed} of {diseased} diseased leaves were called healthy with no flag"
    return f"{counted} ({note})" if note else counted


def _class_table(classes: dict[str, Figures]) -> str:
    coverage = ["Coverage", *(show_share(scored["coverage"]) for scored in classes.values())]
    rows = _detection_rows("Class", classes)
    return text_table([[*row, last] for row, last in zip(rows, coverage, strict=True)])


def _detection_rows(title: str, scored: dict[str, Figures]) -> list[list[object]]:
    rows: list[list[object]] = [[title, "Photos", "Precision", "Recall", "F1"]]
    for name, own in scored.items():
        f1 = show_share(own["f1"], own["f1_interval"]) if own["photos"] else "-"
        rows.append(
            [name, own["photos"], show_share(own["precision"]), show_share(own["recall"]), f1]
        )
    return rows


def _confusion_table(found: Figures) -> str:
    names = list(found["classes"])
    after_classes = found["confusion"]["classes"][len(names) :]
    header = ["Truth, by diagnosis", *range(1, len(names) + 1), *after_classes]
    counts = found["confusion"]["counts"]
    rows = [[f"{k + 1:>2} {name}", *counts[k]] for k, name in enumerate(names)]
    return text_table([header, *rows])


def show_share(value: float | None, interval: Sequence[float] | None = None) -> str:
    within = " ({:.2f} to {:.2f})".format(*interval) if interval else ""
    return "-" if value is None else f"{value:.3f}{within}"
