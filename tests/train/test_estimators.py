import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from slrq import Circuit, kernel_matrix
from slrq_train.estimators import AALR, SLR, AlignedKernelClassifier
from slrq_train.head.objectives import centred_alignment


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


def two_overlapping_classes(samples, seed):
    """Unit Gaussians at -1 and 1, so the second class's probability is expit(2 x)."""
    y = np.arange(samples) % 2
    return np.random.default_rng(seed).normal(2 * y - 1)[:, None], y


def test_probabilities_are_near_the_true_ones():
    fitted = AlignedKernelClassifier(steps=0).fit(*two_overlapping_classes(400, 0))
    x, _ = two_overlapping_classes(200, 1)
    assert abs(fitted.predict_proba(x)[:, 1] - expit(2 * x[:, 0])).mean() < 0.08


@pytest.mark.parametrize("limits", [{}, {"max_rows": 50}, {"max_rows": 50, "landmarks": 0}])
def test_class_and_sample_weights_move_the_boundary_alike(limits):
    x, y = two_overlapping_classes(120, 0)
    plain = AlignedKernelClassifier(steps=0, class_weight=None, **limits)
    by_class = clone(plain).set_params(class_weight={1: 6}).fit(x, y)
    by_sample = clone(plain).fit(x, y, sample_weight=1 + 5 * y)
    np.testing.assert_allclose(by_class.decision_function(x), by_sample.decision_function(x))
    assert by_class.predict(x).mean() > plain.fit(x, y).predict(x).mean() + 0.1


def test_with_no_class_weight_the_svm_is_scikit_learns():
    x, y = (part[50:120] for part in load_iris(return_X_y=True))
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    ours = AlignedKernelClassifier(Circuit(1), median=None, steps=0, class_weight=None)
    gram = kernel_matrix(Circuit(4), x / 20, precision="double")
    theirs = SVC(kernel="precomputed").fit(gram, y, weights).decision_function(gram)
    scores = ours.fit(x / 20, y, weights).decision_function(x / 20)
    np.testing.assert_allclose(scores / 2, theirs, atol=0.01)  # each class has a score of its own


def test_a_weight_counts_in_alignment_as_repeated_samples_do():
    x, y = (part[::10] for part in load_iris(return_X_y=True))
    times = np.arange(len(y)) % 4 + 1
    repeated = kernel_matrix(Circuit(4), x.repeat(times, axis=0) / 9)
    weighted = centred_alignment(kernel_matrix(Circuit(4), x / 9), y, times)
    assert weighted == pytest.approx(centred_alignment(repeated, y.repeat(times)), rel=1e-4)


@pytest.mark.parametrize("circuit", [None, Circuit(1, "z")])
def test_a_search_can_tune_the_circuits_fields(circuit):
    grid = {"alignedkernelclassifier__circuit__reps": [2, 3]}
    pipeline = make_pipeline(SLR(), AlignedKernelClassifier(circuit, steps=0))
    search = GridSearchCV(pipeline, grid, cv=2).fit(*load_wine(return_X_y=True))
    best = search.best_estimator_[-1]
    assert [best.circuit_.reps] == list(search.best_params_.values())
    assert best.get_params()["circuit__reps"] == best.circuit_.reps
    assert pipeline[-1].circuit is circuit
    with pytest.raises(ValueError, match="'depth'"):
        best.set_params(circuit__depth=2)
