"""Quantum kernel alignment (QKA): choosing θ so that the kernel agrees with the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq.provenance import AlignmentReport
from slrq.quantum.arrays import Array
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import KernelFunction, kernel_matrix
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.backend import Backend
from slrq_train.head.objectives import centred_alignment, svc_loss
from slrq_train.head.optimise import Descent, adam, spsa
from slrq_train.head.search import Search
from slrq_train.head.svm import Gram
from slrq_train.recipe import AlignmentSettings


class Alignment(NamedTuple):
    thetas: PerFit[np.ndarray]  # a fold's held-out photos had no part in its θ
    report: AlignmentReport
    losses: list[float]


@dataclass(frozen=True)
class Aligner:
    circuit: Circuit
    settings: AlignmentSettings
    backend: Backend = Backend()
    seed: int = 0

    def align(self, angles: Dataset, search: Search, c: float) -> Alignment:
        on_training = self.settings.on == "training"
        if not self.circuit.trainable:
            return self._unaligned(angles, self.circuit.inert)
        if not self.settings.steps:
            return self._unaligned(angles, "the recipe takes no steps")
        if on_training:
            return self._on_training(angles)
        if len(angles.folds) < 2:
            return self._unaligned(angles, "too few folds of held-out photos to align on")
        return self._on_held_out(angles, search, c)

    def descend(self, sets: Sequence[Rows]) -> Descent:
        """Minimise the objective's mean over sets of angles, starting from θ = 0."""
        settings = self.settings
        start = np.zeros(self.circuit.parameters)
        if settings.optimiser == "gradient":
            loss = partial(self._loss, sets, self.backend.exact)
            return adam(loss, start, settings, self.backend.device)
        loss = partial(self._loss, sets, self.backend.kernel)
        batched = any(len(rows) > settings.batch for rows in sets)
        return spsa(loss, start, settings, np.random.default_rng(self.seed), batched)

    def exact_gram(self, theta: np.ndarray | None = None) -> Gram:
        return partial(self.backend.exact, self.circuit, theta=theta)

    def _on_training(self, angles: Dataset) -> Alignment:
        """The paper's way."""
        descents = angles.fit_each(lambda rows: self.descend([rows]))
        thetas = PerFit(descents.final.theta, [descent.theta for descent in descents.folds])
        report = self._report(angles, thetas.final, True, "θ aligned on the training photos")
        return Alignment(thetas, report, descents.final.losses)

    def _on_held_out(self, angles: Dataset, search: Search, c: float) -> Alignment:
        """Latents that LDA was fitted to are far cleaner than new photos', so θ is aligned on
        held-out ones, and kept only if it helps folds that it was not aligned on."""
        held_out = [fold.held_out for fold in angles.folds]
        final = self.descend(held_out)
        others = [held_out[:k] + held_out[k + 1 :] for k in range(len(held_out))]
        thetas = PerFit(final.theta, [self.descend(sets).theta for sets in others])
        before = [self.exact_gram()] * len(held_out)
        after = [self.exact_gram(theta) for theta in thetas.folds]
        if search.improves_held_out(angles, c, before, after):
            report = self._report(angles, final.theta, True, "θ kept: held-out photos agree")
            return Alignment(thetas, report, final.losses)
        note = "θ stays 0: held-out photos gained nothing clear from it"
        report = self._report(angles, final.theta, False, note)
        return Alignment(self._zeros(angles), report, final.losses)

    def _unaligned(self, angles: Dataset, reason: str) -> Alignment:
        zeros = self._zeros(angles)
        value = target_alignment(self.circuit, self._judged_on(angles), zeros.final)
        return Alignment(zeros, AlignmentReport(value, value, False, f"θ stays 0: {reason}"), [])

    def _zeros(self, angles: Dataset) -> PerFit[np.ndarray]:
        return angles.fit_each(lambda _: np.zeros(self.circuit.parameters))

    def _report(self, angles: Dataset, theta: np.ndarray, kept: bool, note: str) -> AlignmentReport:
        sets = self._judged_on(angles)
        before = target_alignment(self.circuit, sets, np.zeros_like(theta))
        after = target_alignment(self.circuit, sets, theta)
        if self.circuit.inert:
            note += f"; only the bandwidths can act, since {self.circuit.inert}"
        return AlignmentReport(before, after, kept, note)

    def _judged_on(self, angles: Dataset) -> list[Rows]:
        held_out = [split.held_out for split in angles.splits]
        return held_out if held_out and self.settings.on == "held_out" else [angles.final]

    def _loss(self, sets: Sequence[Rows], kernel: KernelFunction, theta: Array, step: int) -> Array:
        settings = self.settings
        # A mini-batch must hold pairs of one class, so with many classes the sets take turns.
        if sum(map(len, sets)) > settings.batch:
            sets = [sets[step % len(sets)]]
        total = 0
        for rows in sets:
            rng = np.random.default_rng([self.seed, step])
            batch = rows[_mini_batch(rows.y, settings.batch, rng)]
            gram = kernel(self.circuit, batch.x, theta=theta)
            if settings.objective == "svc":
                total = total + svc_loss(gram, batch.y)
            else:
                total = total + (1 - centred_alignment(gram, batch.y))
        return total / len(sets)


def target_alignment(circuit: Circuit, sets: Sequence[Rows], theta: np.ndarray) -> float:
    """Centred kernel-target alignment, from 0 to 1, whatever objective was minimised."""
    measure = Aligner(circuit, AlignmentSettings(objective="centred", batch=512))
    return 1 - float(measure._loss(sets, kernel_matrix, theta, step=0))


def _mini_batch(y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Indices from few enough classes that each can have about four."""
    if len(y) <= most:
        return np.arange(len(y))
    classes = rng.permutation(np.unique(y))[: max(2, most // 4)]
    indices = np.flatnonzero(np.isin(y, classes))
    return indices[balanced_subset(y[indices], most, int(rng.integers(2**32)))]
