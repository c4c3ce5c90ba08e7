"""One draw's quantum experiments: the paper's, then ablations and variations on them."""

import time
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import msgspec
import numpy as np

from slrq import metrics
from slrq.quantum.gates import AnyCircuit, GateCircuit
from slrq.quantum.kernel import KernelFunction, kernel_matrix
from slrq_train.data.rows import Dataset
from slrq_train.head.backend import Backend, nearest_psd
from slrq_train.head.chain import Head, fit_head
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import AngleSettings, Recipe
from slrq_train.study.data import ACCURACY, MACRO_F1, QUANTUM, TUNED_QUANTUM, Findings, StudyData

AFTER = "Ansatz after the data"
UNALIGNED = "No alignment"
NOISE_INTERVAL = (0, 0.1)

_WIDTHS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.14)
_SHOTS = (16, 128, 1024, 8192)
_GATE_ERRORS = (0.0, 0.001, 0.01)
_NO_STEPS = {"alignment": {"steps": 0}}
_VARIATIONS: dict[str, dict[str, Any]] = {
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


def tuned_angles(recipe: Recipe) -> AngleSettings:
    """A recipe may name one median, which would leave nothing to choose from."""
    medians = tuple(sorted({*recipe.angles.medians, *AngleSettings().medians}))
    return msgspec.structs.replace(recipe.angles, interval="tuned", medians=medians)


class Fitted(NamedTuple):
    head: Head
    predicted: np.ndarray  # (test photos,)
    seconds: float


@dataclass(frozen=True)
class Trial:
    """Training and validation photos, on which heads are fitted under changes to one recipe."""

    data: StudyData
    embeddings: Dataset
    recipe: Recipe
    seed: int
    _fitted: dict[str, Fitted] = field(default_factory=dict)

    @property
    def tuned(self) -> dict[str, Any]:
        return {"angles": msgspec.to_builtins(tuned_angles(self.recipe))}

    def can_take(self, changes: dict[str, Any]) -> bool:
        """A circuit from a file keeps its gates."""
        return not self.recipe.circuit.qasm or changes.get("circuit", {}).keys() <= {"kernel"}

    def fit(self, changes: dict[str, Any]) -> Fitted:
        """Changes that come to the same recipe share one fit."""
        recipe = self.recipe.changed(**changes)
        if repr(recipe) not in self._fitted:
            self._fitted[repr(recipe)] = self.fit_on(recipe, None)
        return self._fitted[repr(recipe)]

    def fit_on(self, recipe: Recipe, kernel: KernelFunction | None) -> Fitted:
        prior = uniform_prior(len(self.data.classes))
        backend = Backend(kernel or kernel_matrix)
        started = time.perf_counter()
        head = fit_head(self.embeddings, prior, recipe, backend, self.seed)
        seconds = time.perf_counter() - started
        predicted = head.classifier.scores(self.data.test_x, kernel).argmax(axis=1)
        return Fitted(head, predicted, seconds)


def alignment(trial: Trial, found: Findings) -> None:
    for name, top in (("[0, π]", np.pi), ("[0, 1]", 1.0)):
        head, predicted, seconds = trial.fit({"angles": {"interval": [0, top]}})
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

    head = trial.fit({}).head
    angles = head.fit.angles.final
    by_class = angles.x[np.argsort(angles.y, kind="stable")]
    circuit = head.classifier.circuit
    found.arrays["kernel before"] = kernel_matrix(circuit, by_class, theta=circuit.initial_theta)
    found.arrays["kernel after"] = kernel_matrix(circuit, by_class, theta=head.classifier.theta)
    found.arrays["interval"] = np.array(head.fit.aalr.interval)
    if head.fit.health.advice:
        found.warnings.append(head.fit.health.advice)


def ablations(trial: Trial, found: Findings) -> None:
    ablated: dict[str, dict[str, Any]] = {
        QUANTUM: {},
        AFTER: {"circuit": {"placement": "after"}},
        UNALIGNED: _NO_STEPS,
        "No entanglement": {"circuit": {"feature_map": "z"}},
        TUNED_QUANTUM: trial.tuned,
        "Tuned interval, no alignment": trial.tuned | _NO_STEPS,
    }
    varied = {TUNED_QUANTUM: trial.tuned}
    varied |= {f"{name}, tuned interval": trial.tuned | own for name, own in _VARIATIONS.items()}
    for table, heads in (("controls", ablated), ("variations", varied)):
        for name, changes in heads.items():
            if not trial.can_take(changes):
                continue
            found.predictions[name] = trial.fit(changes).predicted
            found.add(table, name, trial.data.score(found.predictions[name]))


def bandwidth(trial: Trial, found: Findings) -> None:
    for width in _WIDTHS:
        fitted = trial.fit(_NO_STEPS | {"angles": {"interval": [0, width]}})
        scores = trial.data.score(fitted.predicted)
        found.add("bandwidth", str(width), {k: scores[k] for k in (ACCURACY, MACRO_F1)})


def noise(trial: Trial, found: Findings) -> None:
    recipe = trial.recipe.changed(
        circuit={"kernel": "fidelity"}, angles={"interval": NOISE_INTERVAL}, **_NO_STEPS
    )
    for shots, error in product(_SHOTS, _GATE_ERRORS):
        kernel = sampled_kernel(shots, error, np.random.default_rng(trial.seed))
        accuracy = trial.data.score(trial.fit_on(recipe, kernel).predicted)[ACCURACY]
        found.add("shots", str(shots), {f"CX error {error:.1%}": accuracy})


def sampled_kernel(shots: int, error: float, rng: np.random.Generator) -> KernelFunction:
    """A binomial draw from the exact value, after each CX of the feature map has had a chance of
    `error` to scramble the whole state. Simulating every circuit would take hours a draw."""

    def kernel(circuit: AnyCircuit, x: np.ndarray, y: Any = None, theta: Any = None) -> np.ndarray:
        survives = (1 - error) ** (2 * _noisy_gates(circuit))  # the circuit, then its inverse
        exact = kernel_matrix(circuit, x, y, theta).clip(0, 1)
        seen = rng.binomial(shots, survives * exact + (1 - survives) * 0.5**circuit.qubits) / shots
        if y is not None:
            return seen
        return nearest_psd(np.triu(seen, 1) + np.triu(seen, 1).T + np.eye(len(x)))

    return kernel


def _noisy_gates(circuit: AnyCircuit) -> int:
    """A file does not say which of its two-qubit gates are the feature map's, so all count."""
    if isinstance(circuit, GateCircuit):
        return sum(len(gate.wires) == 2 for gate in circuit.acting)
    return 2 * len(circuit.pairs) * circuit.reps
