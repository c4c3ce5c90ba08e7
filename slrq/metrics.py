"""Scores of predictions against the truth. Classes are numbered from 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_Z_95 = 1.959964


@dataclass(frozen=True)
class Scores:
    """How well predictions agree with the truth.

    Attributes
    ----------
    accuracy : float
        The share of photos that got their own class.
    macro_f1 : float
        The mean F1 of the classes that have photos. F1 weighs misses and false alarms alike.
    """

    accuracy: float
    macro_f1: float


def class_numbers(labels: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """An unfamiliar photo's empty label gets the number after the last class's."""
    numbers = {name: k for k, name in enumerate([*classes, ""])}
    return np.array([numbers[label] for label in labels])


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, (true class, predicted class)."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def accuracy(counts: np.ndarray) -> float:
    return float(np.trace(counts) / counts.sum())


def f1_by_class(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is neither present nor predicted."""
    involved = counts.sum(axis=0) + counts.sum(axis=1)
    right = np.diagonal(counts)
    return np.divide(2 * right, involved, out=np.full(right.shape, np.nan), where=involved > 0)


def macro_f1(counts: np.ndarray) -> float:
    """Over the classes that have photos. Naming another is a miss for the photo's own class."""
    return float(f1_by_class(counts)[counts.sum(axis=1) > 0].mean())


def weighted_f1(counts: np.ndarray) -> float:
    return float(np.nansum(f1_by_class(counts) * counts.sum(axis=1)) / counts.sum())


def scores(truth: np.ndarray, predicted: np.ndarray) -> Scores:
    counts = confusion(truth, predicted, int(max(truth.max(), predicted.max())) + 1)
    return Scores(accuracy(counts), macro_f1(counts))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins of confidence."""
    where = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(where, confidence - right, bins)).sum() / len(confidence))


def share_interval(hits: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    centre = (hits + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = _Z_95 * math.sqrt(hits * (total - hits) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return max(0.0, centre - spread), min(1.0, centre + spread)


def paired_interval(gained: int, lost: int, total: int) -> tuple[float, float]:
    """Bonett and Price's 95% interval for the change in a share, measured twice on the same photos.

    Of `total` photos, `gained` were hits only the second time, and `lost` only the first.
    """
    up = (gained + 1) / (total + 2)
    down = (lost + 1) / (total + 2)
    spread = _Z_95 * math.sqrt((up + down - (up - down) ** 2) / (total + 2))
    return max(-1.0, up - down - spread), min(1.0, up - down + spread)


def bootstrap(counts: np.ndarray, times: int = 500) -> np.ndarray:
    """Bootstrap copies of a confusion matrix, (times, classes, classes), from a fixed seed."""
    shares = counts.ravel() / counts.sum()
    copies = np.random.default_rng(0).multinomial(counts.sum(), shares, times)
    return copies.reshape(times, *counts.shape)


def first_of_each_class(truth: np.ndarray, most: int = 30) -> np.ndarray:
    """Indices of the paper's test subset: each class's first photos, in the order given."""
    return np.sort(np.concatenate([np.flatnonzero(truth == k)[:most] for k in np.unique(truth)]))
