"""A model described, for programs and for people."""

from typing import Any

import msgspec

from slrq.messages import count, text_table
from slrq.model import Model
from slrq.provenance import Training


def facts(model: Model) -> dict[str, Any]:
    """What `slrq inspect --json` prints."""
    classifier = model.classifier
    return {
        "model": model.fingerprint,
        "name": model.name,
        "note": model.note,
        "format_version": model.format_version,
        "classes": model.classes,
        "preprocessing": {"size": model.backbone.size},
        "training": msgspec.to_builtins(model.training),
        "symptoms": model.symptoms,
        "embedding": classifier.slr.pca_axes.shape[0],
        "pca_components": classifier.slr.pca_axes.shape[1],
        "angle_interval": classifier.aalr.interval,
        "circuit": msgspec.to_builtins(classifier.circuit),
        "theta": classifier.theta.tolist(),
        "support_vectors": len(classifier.support_vectors),
        "calibrated": model.calibration.photos > 0,
        "calibration_photos": model.calibration.photos,
        "class_mix": dict(zip(model.classes, model.calibration.class_prior.tolist(), strict=True)),
    }


def class_rows(model: Model) -> list[list[object]]:
    rows: list[list[object]] = [["Class", "Photos", "Assumed share"]]
    for name, share in zip(model.classes, model.calibration.class_prior, strict=True):
        rows.append([name, model.training.photos[name], f"{share:.1%}"])
    return rows


def identity(model: Model) -> dict[str, str]:
    said = {"Model": model.fingerprint, "Name": model.name, "Note": model.note}
    return {title: " ".join(words.split()) for title, words in said.items() if words}


def statements(model: Model) -> dict[str, str]:
    """One sentence for each part of the model."""
    training = model.training
    alignment = training.alignment
    classifier = model.classifier
    embedding, components = classifier.slr.pca_axes.shape
    support_vectors = len(classifier.support_vectors)
    origin = {"Made from": f"{training.made_from}, whose network it keeps"}
    mix = {"Class mix": f"from an audit of {count(training.mix_audit_photos, 'photo')}"}
    return {
        **identity(model),
        **(origin if training.made_from else {}),
        "Recipe": _recipe(training),
        "Backbone": f"{model.backbone.name}, {model.backbone.size} pixels",
        "SLR": f"{embedding} values, PCA to {components}, LDA to {classifier.circuit.features}",
        "AALR": "angles in [{:.3g}, {:.3g}]".format(*classifier.aalr.interval),
        "Circuit": str(classifier.circuit),
        "Alignment": f"{alignment.before:.3f} -> {alignment.after:.3f}; {alignment.note}",
        "Kernel": training.kernel_health,
        "SVM": f"C = {training.c:g}, {count(support_vectors, 'support vector')}",
        "Held out": _held_out(training),
        **(mix if training.mix_audit_photos else {}),
        "Confidence": _confidence(model.calibration.photos, training),
    }


def as_text(model: Model) -> str:
    lines = (f"{name:<11} {statement}" for name, statement in statements(model).items())
    return text_table(class_rows(model)) + "\n\n" + "\n".join(lines)


def _recipe(training: Training) -> str:
    words = f"{training.recipe_name}, seed {training.seed}"
    if training.unlabelled_photos:
        words += f", with {count(training.unlabelled_photos, 'unlabelled photo')}"
    return words


def _held_out(training: Training) -> str:
    scores = training.held_out
    if not scores:
        return f"too few {'new photos' if training.made_from else 'photos'} to hold any out"
    return (
        f"{count(scores.photos, 'photo')}: "
        f"accuracy {scores.quantum.accuracy:.3f}, macro-F1 {scores.quantum.macro_f1:.3f}; "
        f"RBF control {scores.rbf_control.accuracy:.3f}, {scores.rbf_control.macro_f1:.3f}"
    )


def _confidence(photos: int, training: Training) -> str:
    if training.made_from and not photos:
        return "nothing could calibrate it, so every photo is marked for review; label an audit"
    if training.held_out and not photos:
        return "no better than chance on held-out photos, so every photo is marked for review"
    if not photos:
        return "uncalibrated, so every photo is marked for review; give 5 different photos a class"
    if training.calibrated_by == "audit":
        return f"calibrated on an audit of {count(photos, 'photo')}"
    carried = ", carried over from the earlier model" * (training.calibrated_by == "earlier")
    return f"calibrated on {count(photos, 'held-out photo')}{carried}"
