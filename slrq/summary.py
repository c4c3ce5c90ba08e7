"""A model described, for programs and for people."""

from typing import Any

import msgspec

from slrq.messages import columns, count
from slrq.model import Model
from slrq.modelfile import FORMAT_VERSION


def facts(model: Model) -> dict[str, Any]:
    classifier = model.classifier
    return {
        "model": model.fingerprint,
        "format_version": FORMAT_VERSION,
        **msgspec.to_builtins(model.manifest),
        "symptoms": model.symptoms,
        "embedding": classifier.slr.pca_axes.shape[0],
        "pca_components": classifier.slr.pca_axes.shape[1],
        "angle_interval": classifier.aalr.interval,
        "circuit": msgspec.to_builtins(classifier.circuit),
        "theta": classifier.theta.tolist(),
        "support_vectors": len(classifier.svm.support),
        "calibrated": model.calibration.photos > 0,
        "calibration_photos": model.calibration.photos,
        "class_mix": dict(zip(model.classes, model.calibration.mix.tolist(), strict=True)),
    }


def class_rows(model: Model) -> list[list[object]]:
    photos, mix = model.manifest.training.photos, model.calibration.mix
    return [
        ["Class", "Photos", "Assumed share"],
        *([name, photos[name], f"{mix[k]:.1%}"] for k, name in enumerate(model.classes)),
    ]


def statements(model: Model) -> dict[str, str]:
    """One sentence for each part of the model."""
    training, classifier = model.manifest.training, model.classifier
    held_out, alignment = training.held_out, training.alignment
    embedding, components = classifier.slr.pca_axes.shape
    size = model.manifest.preprocessing.size
    extra = f", with {count(training.unlabelled_photos, 'unlabelled photo')}"
    return {
        "Model": model.fingerprint,
        "Recipe": f"{training.recipe['name']}, seed {training.seed}"
        + (extra if training.unlabelled_photos else ""),
        "Backbone": f"{training.recipe['backbone']['name']}, {size} pixels",
        "SLR": f"{embedding} values, PCA to {components}, LDA to {classifier.circuit.qubits}",
        "AALR": "angles in [{:.3g}, {:.3g}]".format(*classifier.aalr.interval),
        "Circuit": str(classifier.circuit),
        "Alignment": f"{alignment.before:.3f} -> {alignment.after:.3f}; {alignment.note}",
        "Kernel": training.kernel_health,
        "SVM": f"C = {training.c:g}, {count(len(classifier.svm.support), 'support vector')}",
        "Held out": f"{count(held_out.photos, 'photo')}: accuracy {held_out.quantum.accuracy:.3f}, "
        f"macro-F1 {held_out.quantum.macro_f1:.3f}; RBF control "
        f"{held_out.rbf_control.accuracy:.3f}, {held_out.rbf_control.macro_f1:.3f}"
        if held_out
        else "too few photos to hold any out",
        "Confidence": f"calibrated on {count(model.calibration.photos, 'held-out photo')}"
        if model.calibration.photos
        else "uncalibrated, so every photo is marked for review; give 5 or more photos a class",
    }


def as_text(model: Model) -> str:
    lines = (f"{name:<11} {statement}" for name, statement in statements(model).items())
    return columns(class_rows(model)) + "\n\n" + "\n".join(lines)
