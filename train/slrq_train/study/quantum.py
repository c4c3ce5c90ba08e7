"""One draw's quantum experiments: the paper's, then controls and variations on them."""

import time
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from slrq import metrics
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import KernelFunction, kernel_matrix
from slrq_train.data.rows import Dataset
from slrq_train.head.backend import Backend, nearest_psd
from slrq_train.head.chain import Head, fit_head
from slrq_train.head.control import tune_control
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import Recipe
from slrq_train.study.data import Findings, StudyData

_WIDTHS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.14)
_SHOTS = (16, 128, 1024, 8192)
_GATE_ERRORS = (0.0, 0.001, 0.01)
_UNALIGNED = {"alignment": {"steps": 0}}
_TUNED = {"angles": {"interval": "tuned"}}
_CONTROLS: dict[str, dict[str, Any]] = {
    "Ansatz after the data": {"circuit": {"placement": "after"}},
    "No alignment": _UNALIGNED,
    "No entanglement": {"circuit": {"feature_map": "z"}},
    "Tuned interval": _TUNED,
    "Tuned interval, no alignment": _TUNED | _UNALIGNED,
}
_VARIATIONS: dict[str, dict[str, Any]] = {
    "As the recipe says": {},
    "Z map": {"circuit": {"feature_map": "z"}},
    "Linear entanglement": {"circuit": {"entanglement": "linear"}},
    "Circular entanglement": {"circuit": {"entanglement": "circular"}},
    "Two repetitions": {"circuit": {"reps": 2}},
    "EfficientSU2": {"circuit": {"ansatz": "efficient_su2"}},
    "Projected kernel": {"circuit": {"kernel": "projected"}},
    "Centred alignment, SPSA": {"alignment": {"objective": "centred", "optimiser": "spsa"}},
    "Centred alignment, gradients": {
        "alignment": {"objective": "centred", "optimiser": "gradient"}
    },
    "SVC loss, gradients": {"alignment": {"objective": "svc", "optimiser": "gradient"}},
}


@dataclass(frozen=True)
class Trial:
    """Training and validation photos, on which heads are fitted under changes to one recipe."""

    data: StudyData
    embeddings: Dataset
    recipe: Recipe
    seed: int

    def fit(self, changes: dict[str, Any], kernel: KernelFunction = kernel_matrix) -> Head:
        prior = uniform_prior(len(self.data.classes))
        recipe = self.recipe.changed(**changes)
        return fit_head(self.embeddings, prior, recipe, Backend(kernel), self.seed)

    def predict(self, head: Head, kernel: KernelFunction | None = None) -> np.ndarray:
        return head.classifier.scores(self.data.test_x, kernel).argmax(axis=1)

    def score(self, changes: dict[str, Any]) -> dict[str, float]:
        return self.data.score(self.predict(self.fit(changes)))

    def score_control(self, head: Head) -> dict[str, float]:
        control = tune_control(head.fit, self.recipe.angles)
        scores = control.scores(head.fit.angles.final, head.classifier.angles(self.data.test_x))
        return self.data.score(scores.argmax(axis=1))


def alignment(trial: Trial, found: Findings) -> None:
    for name, top in (("[0, π]", np.pi), ("[0, 1]", 1.0)):
        started = time.perf_counter()
        head = trial.fit({"angles": {"interval": [0, top]}})
        seconds = time.perf_counter() - started
        predicted = trial.predict(head)
        truth = trial.embeddings.held_out_labels
        said = head.fit.held_out_scores.argmax(axis=1)
        counts = metrics.confusion(truth, said, len(trial.data.classes))
        figures = {
            "Validation accuracy": metrics.accuracy(counts),
            "Validation macro-F1": metrics.macro_f1(counts),
            "Validation weighted F1": metrics.weighted_f1(counts),
            **trial.data.score(predicted),
            "Alignment before": head.fit.alignment.report.before,
            "Alignment after": head.fit.alignment.report.after,
            "Seconds": seconds,
        }
        found.add("qka", name, figures)
        found.arrays[f"loss on {name}"] = np.array(head.fit.alignment.losses)

    angles = head.fit.angles.final
    by_class = angles.x[np.argsort(angles.y, kind="stable")]
    circuit = head.classifier.circuit
    found.arrays["kernel before"] = kernel_matrix(circuit, by_class)
    found.arrays["kernel after"] = kernel_matrix(circuit, by_class, theta=head.classifier.theta)
    found.arrays["predicted"] = predicted


def controls(trial: Trial, found: Findings) -> None:
    head = trial.fit({})
    found.add("controls", "Ansatz first, aligned", trial.data.score(trial.predict(head)))
    for name, changes in _CONTROLS.items():
        found.add("controls", name, trial.score(changes))
    found.add("controls", "Tuned RBF SVM", trial.score_control(head))
    for name, changes in _VARIATIONS.items():
        found.add("variations", name, trial.score(_TUNED | changes))


def bandwidth(trial: Trial, found: Findings) -> None:
    for width in _WIDTHS:
        scores = trial.score(_UNALIGNED | {"angles": {"interval": [0, width]}})
        found.add(
            "bandwidth", str(width), {k: scores[k] for k in ("Test accuracy", "Test macro-F1")}
        )


def noise(trial: Trial, found: Findings) -> None:
    plain = _UNALIGNED | {"circuit": {"kernel": "fidelity"}, "angles": {"interval": [0, 0.1]}}
    for shots, error in product(_SHOTS, _GATE_ERRORS):
        kernel = sampled_kernel(shots, error, np.random.default_rng(trial.seed))
        predicted = trial.predict(trial.fit(plain, kernel), kernel)
        accuracy = trial.data.score(predicted)["Test accuracy"]
        found.add("shots", str(shots), {f"CX error {error:.1%}": accuracy})


def photos_a_class(trial: Trial, photos: int, found: Findings) -> None:
    head = trial.fit(_TUNED | _UNALIGNED)
    by_head = {
        "Quantum, tuned interval": trial.data.score(trial.predict(head)),
        "Quantum on [0, 1]": trial.score(_UNALIGNED | {"angles": {"interval": [0, 1]}}),
        "Tuned RBF SVM": trial.score_control(head),
    }
    found.add("photos-a-class", str(photos), {k: v["Test accuracy"] for k, v in by_head.items()})


def sampled_kernel(shots: int, error: float, rng: np.random.Generator) -> KernelFunction:
    """A binomial draw from the exact value, after each CX of the feature map has had a chance of
    `error` to scramble the whole state. Simulating every circuit would take hours a draw."""

    def kernel(circuit: Circuit, x: np.ndarray, y: Any = None, theta: Any = None) -> np.ndarray:
        survives = (1 - error) ** (4 * len(circuit.pairs) * circuit.reps)
        exact = kernel_matrix(circuit, x, y, theta).clip(0, 1)
        seen = rng.binomial(shots, survives * exact + (1 - survives) * 0.5**circuit.qubits) / shots
        if y is not None:
            return seen
        return nearest_psd(np.triu(seen, 1) + np.triu(seen, 1).T + np.eye(len(x)))

    return kernel
