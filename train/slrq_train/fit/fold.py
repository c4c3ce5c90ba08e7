"""One split of the embeddings, ready to be fitted and scored under any choice of settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

from slrq.head.classifier import Classifier, QuantumSvm, most_support_vectors
from slrq.head.latent import Aalr, Slr
from slrq.quantum.circuit import Circuit
from slrq_train.fit import latent
from slrq_train.fit.svm import balanced_rows, fit_capped, fit_svm, rows_fitted
from slrq_train.quantum.exact import KernelFunction
from slrq_train.recipe import Recipe

_ROWS_TO_TUNE = 1000


class Split(NamedTuple):
    """Embeddings to fit on, and those of photos that neither they nor their backbone include."""

    x: np.ndarray
    y: np.ndarray
    held_x: np.ndarray
    held_y: np.ndarray


class Choice(NamedTuple):
    interval: tuple[float, float]
    c: float
    theta: np.ndarray


@dataclass(frozen=True)
class Fold:
    split: Split
    slr: Slr
    circuit: Circuit
    recipe: Recipe
    exact: KernelFunction  # for trying choices
    kernel: KernelFunction  # for the fit under the choice that is made
    final_rows: int  # how many rows the final model has
    overlap: bool  # whether its classes do

    @cached_property
    def latents(self) -> np.ndarray:
        return self.slr(self.split.x)

    def on(self, split: Split) -> "Fold":
        """A fold of this whole, with an SLR of its own that is turned to match."""
        if split.x is self.split.x:  # photos that are set aside for good, as in the paper
            return replace(self, split=split)
        slr = latent.fit_slr(split.x, split.y, self.recipe.latent, self.circuit.qubits)
        means = latent.class_means(self.latents, self.split.y)
        return replace(self, split=split, slr=latent.turned_to(slr, split.x, split.y, means))

    def aalr(self, interval: tuple[float, float]) -> Aalr:
        return latent.fit_aalr(self.latents, interval, self.recipe.angles.shared_scale)

    def angles(self, interval: tuple[float, float], held: bool = False) -> np.ndarray:
        return self.aalr(interval)(self.slr(self.split.held_x) if held else self.latents)

    def classifier(self, choice: Choice) -> Classifier:
        aalr = self.aalr(choice.interval)
        gram = partial(self.kernel, self.circuit, theta=choice.theta)
        y, settings = self.split.y, self.recipe.svm
        c = self._matched(choice.c, rows_fitted(len(y), self.circuit, settings))
        svm = fit_capped(aalr(self.latents), y, c, gram, self.circuit, settings, self.overlap)
        return Classifier(self.slr, aalr, QuantumSvm(self.circuit, choice.theta, svm))

    def held_scores(self, choice: Choice) -> np.ndarray:
        """By the code that the exported model runs."""
        return self.classifier(choice).scores(self.split.held_x)

    def trial_scores(self, choice: Choice, cs: Sequence[float]) -> list[np.ndarray]:
        """Held-out scores for each C, from one pair of kernel matrices on a sample of the rows."""
        settings = self.recipe.svm
        most = min(settings.max_rows, _ROWS_TO_TUNE, most_support_vectors(self.circuit))
        rows = balanced_rows(self.split.y, most)
        angles, y = self.angles(choice.interval)[rows], self.split.y[rows]
        gram = self.exact(self.circuit, angles, theta=choice.theta)
        held = self.exact(
            self.circuit, self.angles(choice.interval, held=True), angles, choice.theta
        )
        # With row numbers for its samples, an SVM's support says which columns it needs.
        svms = (
            fit_svm(
                np.arange(len(y)),
                gram,
                y,
                self._matched(c, len(y)),
                settings.pairwise,
                self.overlap,
            )
            for c in cs
        )
        return [svm.scores(held[:, svm.support]) for svm in svms]

    def control(self, c: float) -> np.ndarray:
        """The held-out photos' classes by an RBF SVM on the same latents."""
        rows = balanced_rows(self.split.y, self.recipe.svm.max_rows)
        fit = SVC(C=c, class_weight="balanced").fit(self.latents[rows], self.split.y[rows])
        return np.asarray(fit.predict(self.slr(self.split.held_x)))

    def _matched(self, c: float, rows: int) -> float:
        """Scores grow with C times the rows. A fit on fewer rows gets a larger C, so that the
        temperature found on its scores also suits the final model's."""
        return c * rows_fitted(self.final_rows, self.circuit, self.recipe.svm) / rows
