"""What alignment minimises, as functions of a Gram matrix in NumPy or torch."""

import numpy as np

from slrq.quantum.arrays import Array, constant, namespace
from slrq_train.head.svm import fit_dual


def centre(gram: Array) -> Array:
    """HKH: the Gram matrix of the features less their mean."""
    xp = namespace(gram)
    means = xp.mean(gram, axis=0)
    return gram - means - means[:, None] + xp.mean(means)


def centred_alignment(gram: Array, y: np.ndarray) -> Array:
    """<HKH, HTH> / (‖HKH‖ ‖HTH‖), where H centres and T is 1 for pairs of the same class."""
    xp = namespace(gram)
    k = centre(gram)
    target = centre(constant(y[:, None] == y, gram))
    return xp.sum(k * target) / xp.sqrt(xp.sum(k * k) * xp.sum(target * target) + 1e-20)


def svc_loss(gram: Array, y: np.ndarray, c: float = 1.0) -> Array:
    """Σ α - ½ Σ α_i α_j y_i y_j K_ij at the SVM's optimum, over all pairs of classes.

    The sum is divided by the number of pairs, so that a step size suits any number of classes.
    Holding α at its optimum gives the exact gradient (Danskin's theorem).
    """
    xp = namespace(gram)
    classes, y = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        return 0 * xp.sum(gram)
    dual = constant(fit_dual(as_numpy(gram), y, c, pairwise=True).coefficients, gram)
    return (xp.sum(xp.abs(dual)) - xp.sum(dual * (gram @ dual)) / 2) / dual.shape[1]


def as_numpy(array: Array) -> np.ndarray:
    return np.asarray(array if namespace(array) is np else array.detach().cpu())
