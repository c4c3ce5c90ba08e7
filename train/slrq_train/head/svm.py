"""Fitting the SVM: on the whole Gram matrix, or through landmarks when that is too large."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from slrq.head.classifier import most_support_vectors
from slrq.head.svm import Svm
from slrq.quantum.gates import AnyCircuit
from slrq_train.data.rows import Rows, Split
from slrq_train.data.sampling import balanced_subset, balanced_weights
from slrq_train.head.slr import class_means
from slrq_train.recipe import SvmSettings

Gram = Callable[..., np.ndarray]  # (x) or (x, y), in angles, to kernel values

_APART = 0.85


@dataclass(frozen=True)
class SvmTrainer:
    """Fits SVMs alike for the final model and for its folds, whatever their kernel."""

    settings: SvmSettings
    most_rows: int  # in one Gram matrix
    final_rows: int
    overlap: bool  # whether the final model's classes do
    weights: np.ndarray | None = None  # by photo, beside those that balance the classes

    @classmethod
    def of(
        cls,
        latents: Rows,
        circuit: AnyCircuit,
        settings: SvmSettings,
        weights: np.ndarray | None = None,
    ) -> Self:
        most_rows = min(settings.max_rows, most_support_vectors(circuit))
        return cls(
            settings, most_rows, len(latents), classes_overlap(latents.x, latents.y), weights
        )

    def fit(self, angles: Rows, c: float, gram: Gram) -> Svm:
        """Past the cap on rows, use landmarks if the settings allow, and else a subset."""
        used = self._rows_used(len(angles))
        c = self._rescale_c(c, used)
        if used > self.most_rows:
            landmarks = min(self.settings.landmarks, self.most_rows)
            weights = row_weights(angles, self.weights)
            return fit_with_landmarks(angles.x, angles.y, c, gram, landmarks, self.overlap, weights)
        some = angles[balanced_subset(angles.y, self.most_rows)]
        weights = row_weights(some, self.weights)
        pairwise = self.settings.pairwise
        dual = fit_dual(gram(some.x), some.y, c, pairwise, self.overlap, weights)
        return dual.svm(some.x, pairwise)

    def trial_scores(
        self, split: Split, cs: Sequence[float], gram: Gram, rows: int
    ) -> list[np.ndarray]:
        """Held-out scores for each C, from one pair of kernel matrices on a subset of the rows."""
        some = split.train[balanced_subset(split.train.y, min(self.most_rows, rows))]
        among = np.asarray(gram(some.x), np.float64)
        kernel_rows = gram(split.held_out.x, some.x)
        pairwise = self.settings.pairwise
        weights = row_weights(some, self.weights)
        scores = []
        for c in cs:
            rescaled = self._rescale_c(c, len(some))
            dual = fit_dual(among, some.y, rescaled, pairwise, self.overlap, weights)
            scores.append(dual.svm(some.x, pairwise).scores(kernel_rows[:, dual.is_support]))
        return scores

    def _rows_used(self, rows: int) -> int:
        through_landmarks = self.settings.landmarks and not self.settings.pairwise
        return rows if through_landmarks else min(rows, self.most_rows)

    def _rescale_c(self, c: float, rows: int) -> float:
        """Scores grow with C times the rows. A fit on fewer rows gets a larger C, so that the
        temperature found on its scores also suits the final model's."""
        return c * self._rows_used(self.final_rows) / rows


class Dual(NamedTuple):
    coefficients: np.ndarray  # (rows, decisions), signed
    intercept: np.ndarray  # (decisions,)

    @property
    def is_support(self) -> np.ndarray:
        return np.asarray(self.coefficients.any(axis=1))

    def svm(self, angles: np.ndarray, pairwise: bool) -> Svm:
        used = self.is_support
        return Svm(angles[used], self.coefficients[used], self.intercept, pairwise)


def row_weights(rows: Rows, by_photo: np.ndarray | None) -> np.ndarray:
    """Those that make every class of these rows weigh the same, times each photo's own."""
    return balanced_weights(rows.y) * (1 if by_photo is None else by_photo[rows.photo])


def fit_dual(
    gram: np.ndarray,
    y: np.ndarray,
    c: float,
    pairwise: bool,
    overlap: bool = False,
    weights: np.ndarray | None = None,
) -> Dual:
    """Without `weights` for the rows, every class weighs the same."""
    gram = np.asarray(gram, np.float64)
    weights = balanced_weights(y) if weights is None else weights
    if pairwise:
        return pairwise_dual(_solve(gram, y, c, weights), y)
    return _one_against_rest(gram, y, c, _weights_against_rest(y, overlap, weights))


def fit_with_landmarks(
    angles: np.ndarray,
    y: np.ndarray,
    c: float,
    gram: Gram,
    landmarks: int,
    overlap: bool = False,
    weights: np.ndarray | None = None,
) -> Svm:
    """Nyström: a linear SVM on K(x, L) K(L, L)^(-1/2). The landmarks L become the support."""
    support = angles[balanced_subset(y, landmarks)]
    values, vectors = np.linalg.eigh(gram(support).astype(np.float64))
    clear = values > 1e-6 * values[-1]  # below this is the kernel's rounding error
    whiten = vectors[:, clear] / np.sqrt(values[clear])
    features = gram(angles, support) @ whiten
    mean = features.mean(axis=0)
    features -= mean
    fits = []
    weights = balanced_weights(y) if weights is None else weights
    for k, own in enumerate(_weights_against_rest(y, overlap, weights)):
        linear = LinearSVC(C=c, loss="hinge", tol=0.05, max_iter=300, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits.append(linear.fit(features, y == k, own))
    slopes = np.hstack([fit.coef_.T for fit in fits])
    intercept = np.hstack([fit.intercept_ for fit in fits]) - mean @ slopes
    return Svm(support, whiten @ slopes, intercept, pairwise=False)


def classes_overlap(z: np.ndarray, y: np.ndarray) -> bool:
    """Whether many training rows lie nearer another class's mean than their own."""
    means = class_means(z, y)
    nearest = (z @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
    return bool(np.average(nearest == y, weights=balanced_weights(y)) < _APART)


def _one_against_rest(gram: np.ndarray, y: np.ndarray, c: float, weights: np.ndarray) -> Dual:
    classes = y.max() + 1
    dual = Dual(np.zeros((len(y), classes)), np.zeros(classes))
    for k, own in enumerate(weights):
        fit = _solve(gram, y == k, c, own)
        dual.coefficients[fit.support_, k] = fit.dual_coef_[0]
        dual.intercept[k] = fit.intercept_[0]
    return dual


def pairwise_dual(fit: SVC, y: np.ndarray) -> Dual:
    """A column for each pair of classes, from an SVC that was fitted to these classes."""
    classes = y.max() + 1
    first, second = np.triu_indices(classes, 1)
    pair = np.zeros((classes, classes), int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    # libsvm gives each support vector one coefficient for every class but its own.
    own = y[fit.support_]
    slot = np.arange(classes - 1)[:, None]
    sign = -1 if classes == 2 else 1  # scikit-learn flips the two-class case
    coefficients = np.zeros((len(y), len(first)))
    coefficients[fit.support_, pair[own, slot + (slot >= own)]] = sign * fit.dual_coef_
    return Dual(coefficients, sign * fit.intercept_)


def _solve(gram: np.ndarray, targets: np.ndarray, c: float, weights: np.ndarray) -> SVC:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=c, kernel="precomputed").fit(gram, targets, sample_weight=weights)


def _weights_against_rest(y: np.ndarray, overlap: bool, weights: np.ndarray) -> np.ndarray:
    """(classes, rows). Where classes overlap, each weighs as much as all the others: outnumbered,
    it would be given up altogether. Where they lie apart, that would only skew its margin."""
    is_own = y == np.arange(y.max() + 1)[:, None]
    return weights * np.where(overlap & is_own, y.max(), 1)
