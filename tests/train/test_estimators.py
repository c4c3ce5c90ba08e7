import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from slrq import Circuit
from slrq_train.estimators import AALR, SLR, AlignedKernelClassifier


@pytest.mark.parametrize("estimator", [SLR(), AALR(), AlignedKernelClassifier(steps=2)], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    assert (
        sum(found["status"] == "passed" for found in check_estimator(estimator, on_skip=None)) > 40
    )


@pytest.mark.parametrize(
    "steps",
    [
        (SLR(), AALR((0, 0.3)), AlignedKernelClassifier(Circuit(1), median=None)),
        (AlignedKernelClassifier(steps=2, max_rows=50, landmarks=40),),
    ],
)
def test_a_pipeline_learns_a_plain_table(steps):
    assert cross_val_score(make_pipeline(*steps), *load_wine(return_X_y=True), cv=3).mean() > 0.9


@pytest.mark.parametrize(
    ("value", "noise", "later"), [(0, 0, 1e-6), (0, 0, 50), (0, 1e-9, 1e-3), (300, 1e-6, 301)]
)
@pytest.mark.parametrize("columns", [[2], [0, 1, 2, 3]])
@pytest.mark.parametrize(
    "first", [(), (SLR(),), (SLR(shrinkage=0, standardise=False), AALR())], ids=repr
)
def test_a_feature_constant_in_training_changes_no_score(first, columns, value, noise, later):
    x, y = load_iris(return_X_y=True)
    x, y = x[::3, columns], y[::3]
    constant = np.random.default_rng(0).normal(value, noise, len(x))
    fitted = make_pipeline(*first, AlignedKernelClassifier(steps=0)).fit(np.c_[x, constant], y)
    moved = np.c_[x, np.full(len(x), later)]
    before = fitted.decision_function(np.c_[x, constant])
    np.testing.assert_allclose(fitted.decision_function(moved), before, atol=1e-6)
    assert fitted.score(moved, y) > 0.9


@given(st.floats(-7, 7), st.sampled_from([0, 1, -1e3]))
def test_a_feature_in_any_units_still_fills_the_interval(exponent, offset):
    x, y = load_iris(return_X_y=True)
    x[:, 2] = x[:, 2] * 10**exponent + offset
    angles = AALR().fit_transform(x, y)
    np.testing.assert_allclose(np.ptp(angles, axis=0), 1, atol=0.02)


@pytest.mark.parametrize("estimator", [SLR(), AALR()], ids=repr)
def test_a_table_of_constants_magnifies_nothing(estimator):
    fitted = estimator.fit(np.full((6, 3), 0.1), [0, 0, 1, 1, 2, 2])
    np.testing.assert_allclose(fitted.transform([[1, 2, 3]]), 0, atol=1e-9)


def test_an_idle_theta_and_a_concentrated_kernel_are_named():
    x, y = load_wine(return_X_y=True)
    with pytest.warns(UserWarning, match="cancels in the fidelity"):
        AlignedKernelClassifier(Circuit(1, placement="after")).fit(x[:, :3], y)
    with pytest.warns(UserWarning, match="concentrated"):
        AlignedKernelClassifier(Circuit(1), median=None, steps=0).fit(x[:, :8], y)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (AALR((1, 0)), "interval"),
        (SLR(components=-3), "components"),
        (SLR(shrinkage=5), "shrinkage"),
        (AlignedKernelClassifier(median=2), "median"),
        (AlignedKernelClassifier(objective="best"), "objective"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(*load_wine(return_X_y=True))
