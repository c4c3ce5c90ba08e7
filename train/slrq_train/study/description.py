"""What was run, in words that come from the run's own settings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slrq.messages import count, join_names
from slrq.quantum.gates import AnyCircuit
from slrq_train.quantum.circuits import qiskit_circuit
from slrq_train.study.data import ACCURACY, QUANTUM, Study
from slrq_train.study.draws import VALIDATION_PHOTOS
from slrq_train.study.quantum import tuned_angles
from slrq_train.study.tables import MAJORITY, Table

_FEW_TEST_PHOTOS = 10  # a class


class ClassSize(NamedTuple):
    """Photos of one class. Groups can make the draws differ, so theirs are the fewest."""

    name: str
    pool: int
    training: int
    validation: int
    test: int


def class_sizes(study: Study) -> list[ClassSize]:
    data = study.data

    def sizes(y: np.ndarray) -> np.ndarray:
        return np.bincount(y, minlength=len(data.classes))

    def fewest(part: str) -> np.ndarray:
        return np.asarray(np.min([sizes(data.y[own.arrays[part]]) for own in study.draws], axis=0))

    columns = sizes(data.y), fewest("training photos"), fewest("validation photos")
    rows = np.transpose([*columns, sizes(data.test_y)]).tolist()
    return [ClassSize(name, *row) for name, row in zip(data.classes, rows, strict=True)]


def study_circuit(study: Study) -> AnyCircuit:
    return study.recipe.circuit.for_latents(study.draws[0].arrays["LDA, training"].shape[1])


def settings(study: Study, scores: Table) -> dict[str, str]:
    data = study.data
    recipe = study.recipe
    circuit = study_circuit(study)
    gates = qiskit_circuit(circuit)
    majority = data.classes[np.bincount(data.test_y).argmax()]
    components = study.draws[0].arrays["PCA, training"].shape[1]
    latents = study.draws[0].arrays["LDA, training"].shape[1]
    taken = f"; the circuit takes {circuit.features}" if circuit.features < latents else ""
    file = f"{Path(recipe.circuit.qasm).name}: " if recipe.circuit.qasm else ""
    choice = {"macro_f1": "macro-F1", "log_loss": "log loss"}[recipe.svm.choose_by]
    return {
        "Training photos": f"{', '.join(study.sources['training'])}: a pool of "
        f"{count(len(data.y), 'photo')} in {count(len(data.classes), 'class')}",
        "Test photos": f"{', '.join(study.sources['test'])}: {count(len(data.test_y), 'photo')}. "
        "The subset is the first 30 of each class",
        "Draws": f"{len(study.draws)}, with seeds {study.seeds[0]} to {study.seeds[-1]}. Each "
        f"trains on up to {study.photos_a_class} photos a class, and validates on up to "
        f"{VALIDATION_PHOTOS} more",
        MAJORITY: f"{majority}. Always naming it gives a test accuracy of "
        f"{scores.estimate(MAJORITY, ACCURACY).mean:.3f}",
        "Version": f"slrq {study.version}",
        "Recipe": "; ".join([recipe.name, *_departures(study)]),
        "Backbone": f"{recipe.backbone.name}, frozen, at {recipe.backbone.size} pixels",
        "Spaces": f"{count(data.x.shape[1], 'value')} a photo, {components} after PCA and "
        f"{latents} after LDA. The angles are LDA's values, rescaled{taken}",
        "Circuit": f"{file}{circuit}, simulated exactly",
        "Circuit size": f"{count(circuit.qubits, 'qubit')}, depth {gates.depth()} and "
        f"{count(gates.num_nonlocal_gates(), 'two-qubit gate')} to prepare one photo's state, "
        "before it is compiled for a device",
        "Interval": _interval(study),
        "Alignment": _alignment(study, circuit),
        "C": _choice(recipe.svm.c),
        "Tuned heads": "The interval or the RBF kernel's width makes the kernel's median value "
        f"{_choice(tuned_angles(recipe).medians)}. Their C is as above, and choices go by {choice}",
        "Predictions": "The class with the highest score, with no calibration, class prior or "
        "test for unfamiliar photos. Only a compared recipe is scored as a whole model",
    }


def warnings(study: Study, scores: Table) -> list[str]:
    """Those of the run, and then whatever else weakens the verdict."""
    found = list(dict.fromkeys(study.warnings))
    advised = Counter(advice for own in study.draws for advice in own.warnings)
    found += [f"In {n} of {len(study.draws)} draws, {advice}" for advice, n in advised.items()]
    if scores.estimate(QUANTUM, ACCURACY).mean <= scores.estimate(MAJORITY, ACCURACY).mean:
        found.append("The quantum kernel is no more accurate than naming the majority class")

    sizes = class_sizes(study)
    wanted = study.photos_a_class
    weak = {
        "No test photos, so no score covers": [c.name for c in sizes if not c.test],
        f"Fewer than {_FEW_TEST_PHOTOS} test photos, so that one photo moves the F1 far": [
            c.name for c in sizes if 0 < c.test < _FEW_TEST_PHOTOS
        ],
        f"Fewer than {wanted} training photos": [c.name for c in sizes if c.training < wanted],
        "No validation photos in some draws": [c.name for c in sizes if not c.validation],
        "Every draw takes most of the pool, so the intervals are too narrow": [
            c.name for c in sizes if 2 * c.training > c.pool
        ],
    }
    return found + [f"{why}: {join_names(names)}" for why, names in weak.items() if names]


def _departures(study: Study) -> Iterator[str]:
    """Where the study's head is not the one that `slrq train` would fit."""
    asked = study.asked
    own = asked.held_out.validation_photos
    if own != VALIDATION_PHOTOS:
        theirs = f"{count(own, 'photo')} a class" if own else f"{asked.held_out.folds} folds"
        yield f"the study's validation photos replace the recipe's {theirs}"
    if asked.alignment.steps and asked.alignment.on != study.recipe.alignment.on:
        yield "θ is aligned on the training photos, where the recipe uses held-out ones"
    most = study.recipe.latent.max_qubits
    if most < min(asked.latent.max_qubits, len(study.data.classes) - 1):
        yield f"qubits are capped at {most}"
    if asked.svm.views > 1:
        yield f"a photo has one view, where the recipe takes {asked.svm.views}"


def _interval(study: Study) -> str:
    angles = study.recipe.angles
    if angles.interval != "tuned":
        return f"[{_listed(angles.interval)}], fixed"
    widths = [np.ptp(found.arrays["interval"]) for found in study.draws]
    return (
        f"{min(widths):.2g} to {max(widths):.2g} wide over the draws. It makes the kernel's "
        f"median value {_choice(angles.medians)}"
    )


def _alignment(study: Study, circuit: AnyCircuit) -> str:
    own = study.recipe.alignment
    if not own.steps or not circuit.trainable:
        return f"None: {circuit.inert if own.steps else 'the recipe takes no steps'}"
    objective = "SVC loss" if own.objective == "svc" else "centred alignment"
    optimiser = "SPSA" if own.optimiser == "spsa" else "gradient descent"
    return (
        f"{count(circuit.parameters, 'parameter')}, by {count(own.steps, 'step')} of {optimiser} "
        f"on the training photos' {objective}"
    )


def _choice(candidates: Sequence[float]) -> str:
    if len(set(candidates)) == 1:
        return f"{candidates[0]:g}, fixed"
    return f"one of {_listed(candidates)}, chosen on the validation photos"


def _listed(numbers: Sequence[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)
