import pytest
from sklearn.datasets import load_wine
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
