"""The checks of parameters and data that the estimators share."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.sampling import balanced_weights

COUNT = Interval(Integral, 1, None, closed="left")
WHOLE = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")

Constraints = dict[str, list[Any]]


def training_data(estimator: Any, X: Any, y: Any) -> Dataset:
    x, y = _checked(estimator, X, y)
    return Dataset(Rows.one_a_photo(x, _class_numbers(estimator, y)))


def weighted_data(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Dataset, np.ndarray]:
    """The distinct samples that have any weight, and what multiplies their balanced weights.

    Like samples become one, and all are sorted, so that a weight of 2 gives exactly the fit that
    a repeated sample gives.
    """
    x, y = _checked(estimator, X, y)
    weights = _check_sample_weight(sample_weight, x, ensure_non_negative=True)
    used = weights > 0
    if not used.any():
        raise ValueError("every sample's weight is zero")
    x, y, weights = x[used], y[used], weights[used]
    classes = np.unique(y)
    by_class = compute_class_weight(
        estimator.class_weight, classes=classes, y=y, sample_weight=weights
    )
    if not (np.isfinite(by_class) & (by_class > 0)).all():
        raise ValueError("class_weight must be above 0 for every class")

    labelled = np.column_stack([_class_numbers(estimator, y), x])
    distinct, place = np.unique(labelled, axis=0, return_inverse=True)
    labels = distinct[:, 0].astype(int)
    totals = np.bincount(place.ravel(), weights) * by_class[labels]
    return Dataset(Rows.one_a_photo(distinct[:, 1:], labels)), totals / balanced_weights(labels)


def new_data(estimator: Any, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))


def _checked(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    estimator._validate_params()
    x, y = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(y)
    return x, y


def _class_numbers(estimator: Any, y: np.ndarray) -> np.ndarray:
    estimator.classes_, numbers = np.unique(y, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError("fitting needs two classes or more, and y has one class")
    return np.asarray(numbers)
