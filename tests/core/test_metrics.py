from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from slrq import metrics
from slrq.head.calibration import Calibration


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    counts = metrics.confusion(truth, predicted, 6)
    assert (counts == reference.confusion_matrix(truth, predicted, labels=range(6))).all()
    for ours, average in ((metrics.macro_f1, "macro"), (metrics.weighted_f1, "weighted")):
        theirs = reference.f1_score(truth, predicted, labels=np.unique(truth), average=average)
        assert ours(counts) == pytest.approx(theirs)


def test_an_absent_class_and_an_empty_label_are_only_misses():
    classes = ["healthy", "rust", "scab"]
    truth = metrics.class_numbers(["healthy", "healthy", "rust", "rust"], classes)
    predicted = metrics.class_numbers(["healthy", "scab", "rust", ""], classes)
    found = metrics.scores(truth, predicted)
    assert (found.accuracy, found.macro_f1) == pytest.approx((1 / 2, 2 / 3))


@given(st.integers(0, 50), st.integers(1, 50))
def test_the_interval_of_a_share_is_wilsons(hits, misses):
    expected = binomtest(hits, hits + misses).proportion_ci(method="wilson")
    assert metrics.share_interval(hits, hits + misses) == pytest.approx(expected, abs=1e-6)


def test_calibration_error_by_hand():
    confidence = np.array([0.95, 0.95, 0.55, 0.55])
    right = np.array([1, 0, 1, 1])
    assert metrics.calibration_error(confidence, right) == pytest.approx((0.9 + 0.9) / 4)


@pytest.mark.parametrize(("photos", "rank"), [(99, 9), (30, 2), (19, 1), (18, 0), (0, 0)])
def test_the_conformal_threshold_is_one_rank_below_the_textbooks(photos, rank):
    truths = np.arange(1, photos + 1) / 100
    plain = Calibration.plain(1, np.ones(2))
    calibration = replace(plain, true_class_probabilities=truths, weights=np.ones(photos))
    assert calibration.threshold(0.9) == rank / 100
