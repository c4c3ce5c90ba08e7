"""Quantum kernel alignment (QKA): choosing a circuit's θ so that its kernel suits the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq.provenance import AlignmentReport
from slrq.quantum.arrays import Array, constant
from slrq.quantum.gates import AnyCircuit
from slrq.quantum.kernel import KernelFunction
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.head.backend import Backend
from slrq_train.head.optimise import Descent
from slrq_train.head.search import Search
from slrq_train.head.theta import ANSATZ_DEVIATION, BANDWIDTH_DEVIATION, FittedTheta, ThetaTrainer
from slrq_train.recipe import AlignmentSettings


class Alignment(NamedTuple):
    thetas: PerFit[np.ndarray]  # a fold's held-out photos had no part in its θ
    report: AlignmentReport
    losses: list[float]
    trainer: ThetaTrainer  # so that a control can be aligned in the same way


@dataclass(frozen=True)
class Aligner:
    circuit: AnyCircuit
    settings: AlignmentSettings
    backend: Backend = Backend()
    seed: int = 0
    weights: np.ndarray | None = None  # by photo, beside those that balance the classes

    @property
    def trainer(self) -> ThetaTrainer:
        """It fits how far θ moves from the circuit's initial one."""
        circuit = self.circuit
        deviations = np.full(circuit.parameters, ANSATZ_DEVIATION)
        if circuit.bandwidth:
            deviations[-circuit.qubits :] = BANDWIDTH_DEVIATION
        exact = partial(self._moved, self.backend.exact)
        measured = partial(self._moved, self.backend.kernel)
        return ThetaTrainer(
            exact,
            measured,
            deviations,
            self.settings,
            self.backend.device,
            self.seed,
            self.weights,
            from_zero=not circuit.initial_theta.any(),
        )

    def align(self, angles: Dataset, search: Search) -> Alignment:
        trainer = self.trainer
        if self.circuit.trainable:
            fitted = trainer.fit(angles, search)
        else:
            fitted = trainer.untrained(angles, self.circuit.inert)
        report = self._report(angles, fitted)
        start = self.circuit.initial_theta
        thetas = PerFit(start + fitted.thetas.final, [start + each for each in fitted.thetas.folds])
        return Alignment(thetas, report, fitted.descent.losses, trainer)

    def descend(self, sets: Sequence[Rows]) -> Descent:
        found = self.trainer.descend(sets)
        return found._replace(theta=self.circuit.initial_theta + found.theta)

    def _moved(self, kernel: KernelFunction, *samples: np.ndarray, theta: Array) -> Array:
        start = constant(self.circuit.initial_theta, theta)
        return kernel(self.circuit, *samples, theta=start + theta)

    def _report(self, angles: Dataset, fitted: FittedTheta) -> AlignmentReport:
        sets = self._judged_on(angles)
        start = self.circuit.initial_theta
        before = target_alignment(self.circuit, sets, start)
        if not fitted.descent.losses:
            return AlignmentReport(before, before, False, fitted.note)
        note = fitted.note
        if self.circuit.inert:
            note += f"; only the bandwidths can act, since {self.circuit.inert}"
        after = target_alignment(self.circuit, sets, start + fitted.descent.theta)
        return AlignmentReport(before, after, fitted.kept, note)

    def _judged_on(self, angles: Dataset) -> list[Rows]:
        held_out = [split.held_out for split in angles.splits]
        return held_out if held_out and self.settings.on == "held_out" else [angles.final]


def target_alignment(circuit: AnyCircuit, sets: Sequence[Rows], theta: np.ndarray) -> float:
    """Centred kernel-target alignment, from 0 to 1, whatever objective was minimised."""
    measure = Aligner(circuit, AlignmentSettings(objective="centred", batch=512)).trainer
    return 1 - float(measure.gram_loss(sets, measure.exact, theta - circuit.initial_theta, step=0))
