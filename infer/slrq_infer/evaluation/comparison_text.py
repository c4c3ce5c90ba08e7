"""A comparison of two models, for a person to read. The verdict comes first."""

from slrq.messages import count, join_names, text_table
from slrq_infer.evaluation.text import (
    Figures,
    left_out_text,
    missed_disease_text,
    show_share,
    unflagged_text,
)

_MODELS = ("old", "new")


def as_text(found: Figures) -> str:
    parts = [_verdict(found), _moved_classes(found["classes"])]
    parts += [_model_summary(which, found[which]) for which in _MODELS]
    return "\n\n".join(parts)


def _verdict(found: Figures) -> str:
    low, high = found["difference_interval"]
    left_out = left_out_text(found)
    lines = [
        f"{found['verdict'].capitalize()}: accuracy went from {found['old']['accuracy']:.3f} to "
        f"{found['new']['accuracy']:.3f}, a change of {found['difference']:+.3f} "
        f"(95% interval {low:+.3f} to {high:+.3f}).",
        f"Of {count(found['photos'], 'photo')}, the new model put {found['gained']:,} right "
        f"and {found['lost']:,} wrong.",
        _kind_of_labels(found),
        f"Left out: {left_out}." if left_out else "",
        *(_unchecked(which) for which in _MODELS if not found[which]["training_photos_checked"]),
    ]
    return "\n".join(filter(None, lines))


def _kind_of_labels(found: Figures) -> str:
    if found["audited"] == found["photos"]:
        return "The labels are an audit's, so this holds for the field that it was drawn from."
    if found["chosen"]:
        return (
            f"The labels of {count(found['chosen'], 'photo')} are chosen ones. They stand for no "
            "field, and count against the model that found them hard; compare on an audit."
        )
    others = count(found["photos"] - found["audited"], "photo")
    return f"The labels of {others} are not from an audit, so this holds only for photos like them."


def _unchecked(which: str) -> str:
    return (
        f"Cannot check whether the {which} model was trained on these photos: format 1 does not "
        "record them. If it was, its scores are too high."
    )


def _moved_classes(classes: dict[str, Figures]) -> str:
    moved = [name for name, own in classes.items() if own["gained"] or own["lost"]]
    if not moved:
        return "No class moved: both models are right about the same photos."
    moved.sort(key=lambda name: classes[name]["lost"] - classes[name]["gained"])
    rows: list[list[object]] = [["Class that moved", "Photos", "Old right", "New right", "Verdict"]]
    for name in moved:
        own = classes[name]
        right = [own["both_right"] + own["lost"], own["both_right"] + own["gained"]]
        rows.append([name, own["photos"], *right, own["verdict"]])
    return text_table(rows)


def _model_summary(which: str, own: Figures) -> str:
    lines = {
        "Accuracy": show_share(own["accuracy"], own["accuracy_interval"]),
        "Has no class": join_names(own["lacks"]),
        "Unflagged": unflagged_text(own),
        "Missed disease": missed_disease_text(own),
    }
    title = f"{which.capitalize()} model {own['model']}"
    return "\n".join([title, *(f"{name:<16}{words}" for name, words in lines.items() if words)])
