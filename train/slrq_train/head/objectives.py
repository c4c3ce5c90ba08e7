"""What alignment minimises, as functions of a Gram matrix in NumPy or torch."""

import numpy as np

from slrq.quantum.arrays import Array, constant, namespace
from slrq_train.data.sampling import balanced_weights
from slrq_train.head.svm import Dual, fit_dual

_RIDGE = 1 / 8  # for each row of a class, so that neither views nor a large class weigh more
_TEMPERATURE = 0.7  # as a share of the scores' spread, where calibration usually finds it
_BOUND = 0.7  # q of the generalised cross-entropy; as it nears 0, that becomes -log p


def centre(gram: Array, shares: Array = None) -> Array:
    """HKH: the Gram matrix of the features less their mean, in which rows may have `shares`."""
    xp = namespace(gram)
    if shares is None:
        means = xp.mean(gram, axis=0)
        return gram - means - means[:, None] + xp.mean(means)
    means = shares @ gram
    return gram - means - means[:, None] + means @ shares


def centred_alignment(gram: Array, y: np.ndarray, weights: np.ndarray | None = None) -> Array:
    """<HKH, HTH> / (‖HKH‖ ‖HTH‖), where H centres and T is 1 for pairs of the same class.

    A row of weight 2 counts as two such rows.
    """
    xp = namespace(gram)
    shares = None if weights is None else constant(weights / weights.sum(), gram)
    k = centre(gram, shares)
    target = centre(constant(y[:, None] == y, gram), shares)
    if shares is not None:
        scale = len(y) * xp.sqrt(shares[:, None] * shares)
        k = scale * k
        target = scale * target
    return xp.sum(k * target) / xp.sqrt(xp.sum(k * k) * xp.sum(target * target) + 1e-20)


def svc_loss(
    gram: Array, y: np.ndarray, c: float = 1.0, weights: np.ndarray | None = None
) -> Array:
    """The dual objective at the SVM's optimum. Without `weights`, every class weighs the same.

    Holding α at its optimum gives the exact gradient (Danskin's theorem).
    """
    classes, y = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        return 0 * namespace(gram).sum(gram)
    return dual_objective(gram, fit_dual(as_numpy(gram), y, c, pairwise=True, weights=weights))


def dual_objective(gram: Array, pairwise: Dual) -> Array:
    """Σ α - ½ Σ α_i α_j y_i y_j K_ij, over all pairs of classes.

    The sum is divided by the number of pairs, so that a step size suits any number of classes.
    """
    xp = namespace(gram)
    dual = constant(pairwise.coefficients, gram)
    return (xp.sum(xp.abs(dual)) - xp.sum(dual * (gram @ dual)) / 2) / dual.shape[1]


def held_out_loss(gram: Array, train_y: np.ndarray, held_out_y: np.ndarray) -> Array:
    """Σ (1 - p^q) / q over held-out rows, with every class weighing the same.

    `gram` is over the training rows and then the held-out ones. p is the probability of the true
    class under kernel ridge regression, which stands in for the SVM because it has a gradient.
    The loss is a log loss with a bound, so that photos which no θ gets right do not steer it.
    """
    xp = namespace(gram)
    gram = xp.astype(gram, xp.float64)
    rows = len(train_y)
    counts = np.bincount(train_y)
    one_hot = np.eye(len(counts))
    ridge = constant(np.diag(_RIDGE * counts[train_y]), gram)
    targets = constant(one_hot[train_y] - 1 / len(counts), gram)
    scores = gram[rows:, :rows] @ xp.linalg.solve(gram[:rows, :rows] + ridge, targets)

    scores = scores - xp.mean(scores, axis=1, keepdims=True)
    logits = scores / (_TEMPERATURE * xp.sqrt(xp.mean(scores**2) + 1e-12))
    logits = logits - xp.max(logits, axis=1, keepdims=True)
    of_truth = xp.sum(logits * constant(one_hot[held_out_y], gram), axis=1)
    log_p = of_truth - xp.log(xp.sum(xp.exp(logits), axis=1))
    losses = (1 - xp.exp(_BOUND * log_p)) / _BOUND
    return xp.sum(constant(balanced_weights(held_out_y), gram) * losses)


def as_numpy(array: Array) -> np.ndarray:
    return np.asarray(array if namespace(array) is np else array.detach().cpu())
