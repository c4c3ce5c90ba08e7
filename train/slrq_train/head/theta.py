"""Fitting a kernel's parameters θ. The quantum kernel and its control are both fitted here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq.quantum.arrays import Array, constant, namespace
from slrq_train.data.rows import Dataset, PerFit, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.objectives import centred_alignment, held_out_loss, svc_loss
from slrq_train.head.optimise import Descent, adam, lbfgs, spsa
from slrq_train.head.search import Search
from slrq_train.head.svm import Gram, row_weights
from slrq_train.recipe import AlignmentSettings

# The standard deviations of θ's prior. The ansatz mixes latents, which few photos say less about.
BANDWIDTH_DEVIATION = 0.3
ANSATZ_DEVIATION = 0.1


class FittedTheta(NamedTuple):
    thetas: PerFit[np.ndarray]  # a fold's held-out photos had no part in its θ
    descent: Descent  # the final model's, even if its θ was not kept
    kept: bool
    note: str


@dataclass(frozen=True)
class ThetaTrainer:
    """Both kernels take `theta` by name. Gradients need the exact one; SPSA uses the other."""

    exact: Gram
    measured: Gram
    deviations: np.ndarray  # (parameters,), of the prior
    settings: AlignmentSettings
    device: str = "cpu"
    seed: int = 0
    weights: np.ndarray | None = None  # by photo, for the paper's objectives
    from_zero: bool = True  # or else the kernels add θ to a start of their own

    def fit(self, angles: Dataset, search: Search) -> FittedTheta:
        if not self.settings.steps:
            return self.untrained(angles, "the recipe takes no steps")
        if self.settings.on == "training":
            return self._on_training(angles)
        if len(angles.folds) < 2:
            return self.untrained(angles, "too few folds of held-out photos to align on")
        if self.settings.by_log_loss:
            return self._by_log_loss(angles.folds)
        return self._on_held_out(angles, search)

    def untrained(self, angles: Dataset, reason: str) -> FittedTheta:
        zeros = angles.fit_each(lambda _: np.zeros_like(self.deviations))
        note = f"θ stays {'0' if self.from_zero else 'as it starts'}: {reason}"
        return FittedTheta(zeros, Descent(zeros.final, []), False, note)

    def descend(self, sets: Sequence[Rows]) -> Descent:
        """Minimise a paper's objective, as a mean over sets of angles, starting from θ = 0."""
        settings = self.settings
        start = np.zeros_like(self.deviations)
        if settings.optimiser == "gradient":
            return adam(partial(self.gram_loss, sets, self.exact), start, settings, self.device)
        loss = partial(self.gram_loss, sets, self.measured)
        batched = any(len(rows) > settings.batch for rows in sets)
        return spsa(loss, start, settings, np.random.default_rng(self.seed), batched)

    def gram_loss(self, sets: Sequence[Rows], kernel: Gram, theta: Array, step: int) -> Array:
        settings = self.settings
        # A mini-batch must hold pairs of one class, so with many classes the sets take turns.
        if sum(map(len, sets)) > settings.batch:
            sets = [sets[step % len(sets)]]
        total = 0
        for rows in sets:
            rng = np.random.default_rng([self.seed, step])
            batch = rows[_mini_batch(rows.y, settings.batch, rng)]
            gram = kernel(batch.x, theta=theta)
            weights = None if self.weights is None else row_weights(batch, self.weights)
            if settings.objective == "svc":
                total = total + svc_loss(gram, batch.y, weights=weights)
            else:
                total = total + (1 - centred_alignment(gram, batch.y, weights))
        return total / len(sets)

    def _by_log_loss(self, folds: Sequence[Split]) -> FittedTheta:
        """Each fold's held-out photos give an estimate of θ. The final model takes the mean of
        all, and a fold that of the others, so that one descent a fold serves every fit."""
        descents = [self._estimate(fold, len(folds)) for fold in folds]
        estimates = np.array([descent.theta for descent in descents])
        others = [np.delete(estimates, k, axis=0).mean(axis=0) for k in range(len(folds))]
        thetas = PerFit(estimates.mean(axis=0), others)
        first_and_last = np.mean([(each.losses[0], each.losses[-1]) for each in descents], axis=0)
        descent = Descent(thetas.final, first_and_last.tolist())
        return FittedTheta(thetas, descent, True, "θ aligned on the held-out photos' loss")

    def _estimate(self, fold: Split, folds: int) -> Descent:
        """The θ at which a classifier on the fold's rows best labels its held-out photos."""
        settings = self.settings
        train, held_out = (
            rows[balanced_subset(rows.y, settings.batch, self.seed)] for rows in fold
        )
        both = np.concatenate([train.x, held_out.x])
        deviations = self.deviations * np.sqrt(folds)  # the folds share one prior between them

        def loss(kernel: Gram, theta: Array) -> Array:
            penalty = namespace(theta).sum((theta / constant(deviations, theta)) ** 2) / 2
            return held_out_loss(kernel(both, theta=theta), train.y, held_out.y) + penalty

        if settings.optimiser == "gradient":
            return lbfgs(partial(loss, self.exact), deviations, settings.steps, self.device)
        # SPSA takes steps of one length, which must suit the tightest prior as well as the widest.
        scales = deviations / deviations.max()
        found = spsa(
            lambda scaled, _: loss(self.measured, scaled * scales),
            np.zeros_like(scales),
            settings,
            np.random.default_rng(self.seed),
            batched=False,
        )
        return Descent(found.theta * scales, found.losses)

    def _on_training(self, angles: Dataset) -> FittedTheta:
        """The paper's way."""
        descents = angles.fit_each(lambda rows: self.descend([rows]))
        thetas = PerFit(descents.final.theta, [descent.theta for descent in descents.folds])
        return FittedTheta(thetas, descents.final, True, "θ aligned on the training photos")

    def _on_held_out(self, angles: Dataset, search: Search) -> FittedTheta:
        """A kernel that looks like the labels need not classify well, so θ from the paper's
        objectives is kept only if it helps folds that it was not aligned on."""
        held_out = [fold.held_out for fold in angles.folds]
        final = self.descend(held_out)
        others = [held_out[:k] + held_out[k + 1 :] for k in range(len(held_out))]
        thetas = PerFit(final.theta, [self.descend(sets).theta for sets in others])
        if search.improves_held_out(angles, self.exact, thetas):
            return FittedTheta(thetas, final, True, "θ kept: held-out photos agree")
        unaligned = self.untrained(angles, "held-out photos gained nothing clear from it")
        return unaligned._replace(descent=final)


def _mini_batch(y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Indices from few enough classes that each can have about four."""
    if len(y) <= most:
        return np.arange(len(y))
    classes = rng.permutation(np.unique(y))[: max(2, most // 4)]
    indices = np.flatnonzero(np.isin(y, classes))
    return indices[balanced_subset(y[indices], most, int(rng.integers(2**32)))]
