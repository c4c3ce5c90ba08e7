"""Making every class count alike."""

import numpy as np


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """As scikit-learn's, whose checks take as long as a small Gram matrix."""
    _, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    return np.asarray(len(y) / (len(counts) * counts[classes]))


def balanced_subset(y: np.ndarray, most: int, seed: int = 0) -> np.ndarray:
    """Up to `most` indices, drawn from the classes in turn, and at least one from each."""
    if len(y) <= most:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    classes = np.unique(y)
    turn = np.empty(len(y))
    for k in classes:
        turn[y[order] == k] = np.arange(np.sum(y == k))
    return np.sort(order[np.argsort(turn, kind="stable")[: max(most, len(classes))]])
