"""Fitting the SVM: on the whole Gram matrix, or through landmarks when that is too large."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from slrq.head.classifier import most_support_vectors
from slrq.head.svm import Svm
from slrq.quantum.circuit import Circuit
from slrq_train.fit.latent import class_means
from slrq_train.recipe import SvmSettings

Gram = Callable[..., np.ndarray]  # (x) or (x, y), in angles, to kernel values

_APART = 0.85


def fit_dual(
    gram: np.ndarray, y: np.ndarray, c: float, pairwise: bool, overlap: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Signed dual coefficients (rows, decisions), and intercepts. Every class weighs the same."""
    gram, counts = np.asarray(gram, np.float64), np.bincount(y)

    def solved(targets: np.ndarray, weights: np.ndarray | None) -> SVC:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return SVC(C=c, kernel="precomputed").fit(gram, targets, sample_weight=weights)

    if not pairwise:
        fits = [solved(y == k, _against_rest(y, k, overlap)) for k in range(len(counts))]
        dual = np.zeros((len(y), len(fits)))
        for k, fit in enumerate(fits):
            dual[fit.support_, k] = fit.dual_coef_[0]
        return dual, np.array([fit.intercept_[0] for fit in fits])

    fit = solved(y, None if counts.min() == counts.max() else balanced_weights(y))
    first, second = np.triu_indices(len(counts), 1)
    pair = np.zeros((len(counts), len(counts)), int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    # libsvm gives each support vector one coefficient for every class but its own.
    own, slot = y[fit.support_], np.arange(len(counts) - 1)[:, None]
    sign = -1 if len(counts) == 2 else 1  # scikit-learn flips the two-class case
    dual = np.zeros((len(y), len(first)))
    dual[fit.support_, pair[own, slot + (slot >= own)]] = sign * fit.dual_coef_
    return dual, sign * fit.intercept_


def fit_svm(
    angles: np.ndarray,
    gram: np.ndarray,
    y: np.ndarray,
    c: float,
    pairwise: bool,
    overlap: bool = False,
) -> Svm:
    dual, intercept = fit_dual(gram, y, c, pairwise, overlap)
    used = dual.any(axis=1)
    return Svm(angles[used], dual[used], intercept, pairwise)


def views_for(photos: int, settings: SvmSettings) -> int:
    """As many views of each photo as the SVM has room for."""
    return int(np.clip(settings.max_rows // photos, 1, settings.views))


def rows_fitted(rows: int, circuit: Circuit, settings: SvmSettings) -> int:
    """How many of its rows `fit_capped` learns from."""
    if settings.landmarks and not settings.pairwise:
        return rows
    return min(rows, settings.max_rows, most_support_vectors(circuit))


def fit_capped(
    angles: np.ndarray,
    y: np.ndarray,
    c: float,
    kernel: Gram,
    circuit: Circuit,
    settings: SvmSettings,
    overlap: bool,
) -> Svm:
    """Past the cap on rows, use landmarks if the settings allow, and else a sample of the rows."""
    most = min(settings.max_rows, most_support_vectors(circuit))
    if rows_fitted(len(y), circuit, settings) > most:
        return fit_with_landmarks(angles, y, c, kernel, min(settings.landmarks, most), overlap)
    rows = balanced_rows(y, most)
    return fit_svm(angles[rows], kernel(angles[rows]), y[rows], c, settings.pairwise, overlap)


def fit_with_landmarks(
    angles: np.ndarray, y: np.ndarray, c: float, kernel: Gram, landmarks: int, overlap: bool = False
) -> Svm:
    """Nyström: a linear SVM on K(x, L) K(L, L)^(-1/2). The landmarks L become the support."""
    support = angles[balanced_rows(y, landmarks)]
    values, vectors = np.linalg.eigh(kernel(support).astype(np.float64))
    clear = values > 1e-6 * values[-1]  # below this is the kernel's rounding error
    whiten = vectors[:, clear] / np.sqrt(values[clear])
    features = kernel(angles, support) @ whiten
    mean = features.mean(axis=0)
    features -= mean
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = [
            LinearSVC(C=c, loss="hinge", tol=0.05, max_iter=300, random_state=0).fit(
                features, y == k, sample_weight=_against_rest(y, k, overlap)
            )
            for k in range(y.max() + 1)
        ]
    slopes = np.hstack([fit.coef_.T for fit in fits])
    intercept = np.hstack([fit.intercept_ for fit in fits]) - mean @ slopes
    return Svm(support, whiten @ slopes, intercept, pairwise=False)


def balanced_weights(y: np.ndarray) -> np.ndarray:
    counts = np.bincount(y)
    return len(y) / len(counts) / counts[y]


def classes_overlap(z: np.ndarray, y: np.ndarray) -> bool:
    """Whether many training rows lie nearer another class's mean than their own."""
    means = class_means(z, y)
    nearest = (z @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
    return bool(np.average(nearest == y, weights=balanced_weights(y)) < _APART)


def _against_rest(y: np.ndarray, k: int, overlap: bool) -> np.ndarray:
    """Where classes overlap, class k weighs as much as all the others: outnumbered, it would be
    given up altogether. Where they lie apart, that would only skew its margin."""
    return balanced_weights(y) * np.where(overlap & (y == k), y.max(), 1)


def balanced_rows(y: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """Up to `most` row numbers, drawn from the classes in turn, and at least one from each."""
    if len(y) <= most:
        return np.arange(len(y))
    order, turn = np.random.default_rng(seed).permutation(len(y)), np.empty(len(y))
    for k in (classes := np.unique(y)):
        turn[y[order] == k] = np.arange(np.sum(y == k))
    return np.sort(order[np.argsort(turn, kind="stable")[: max(most, len(classes))]])
