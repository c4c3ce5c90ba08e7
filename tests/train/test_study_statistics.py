import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm
from scipy.stats import ttest_rel

from slrq_train.study.statistics import estimate, geometric_difference, paired_difference
from slrq_train.study.tables import Table
from slrq_train.study.verdict import Verdict

seeds = st.integers(0, 2**32 - 1)


def test_intervals_are_students():
    margin = 4.3027 * 0.1 / np.sqrt(3)
    found = estimate(np.array([0.4, np.nan, 0.5, 0.6]))
    assert found == pytest.approx((0.5, 0.5 - margin, 0.5 + margin), abs=1e-5)


def test_an_interval_ends_where_its_measure_does():
    assert estimate(np.array([0.8, 1.0])) == pytest.approx((0.9, 0, 1))
    assert estimate(np.array([0.8, 1.0]), (-1, 1)).low == pytest.approx(0.9 - 1.27062, abs=1e-5)


@given(seeds, st.integers(5, 30))
def test_a_paired_difference_is_scipys(seed, draws):
    ours, theirs = np.random.default_rng(seed).uniform(0.3, 0.6, (2, draws))
    test = ttest_rel(ours, theirs)
    found = paired_difference(ours, theirs)
    assert found.estimate[1:] == pytest.approx(tuple(test.confidence_interval()), abs=1e-9)
    assert (found.outcome != "unclear") == (test.pvalue < 0.05)
    assert (found.won, found.lost) == (np.sum(ours > theirs), np.sum(ours < theirs))


@pytest.mark.parametrize(("draws", "outcome"), [(2, "unclear"), (5, "unclear"), (6, "wins")])
def test_one_more_photo_right_in_every_draw_is_a_win_only_over_enough_draws(draws, outcome):
    right = np.arange(draws) + 5
    assert paired_difference((right + 1) / 18, right / 18).outcome == outcome


def test_losing_every_draw_is_no_tie_though_the_intervals_overlap():
    quantum = np.array([0.30, 0.40, 0.25, 0.38, 0.33])
    heads = {
        "quantum": quantum,
        "weak": quantum - [0.1, 0.11, 0.09, 0.1, 0.12],
        "strong": quantum + np.array([0.02, 0.03, 0.02, 0.01, 0.02]),
        "same": quantum + 0.1 - 0.1,
    }
    assert estimate(quantum).high > estimate(heads["strong"]).mean
    scores = Table("scores", list(heads), ["accuracy"], np.transpose([[*heads.values()]]))
    verdict = Verdict.of(scores, "quantum", "accuracy", ["weak", "same", "strong"])
    assert (verdict.best, verdict.against_best.outcome) == ("strong", "loses")
    assert verdict.outcomes == {"wins": 1, "unclear": 1, "loses": 1}
    assert verdict.differences["same"].tied == 5


def test_the_geometric_difference_of_two_photos_by_hand():
    # Both have the eigenvectors (1, 1) and (1, -1): C with the values 1.8 and 0.2, Q 1.2 and 0.8.
    classical = np.array([[1, 0.8], [0.8, 1]])
    quantum = np.array([[1, 0.2], [0.2, 1]])
    assert geometric_difference(classical, quantum, ridge=0) == pytest.approx((0.8 / 0.2) ** 0.5)
    assert geometric_difference(quantum, classical, ridge=0) == pytest.approx((1.8 / 1.2) ** 0.5)
    assert geometric_difference(7 * classical, quantum) == pytest.approx((0.8 / 0.21) ** 0.5)
    assert geometric_difference(np.ones((2, 2)), quantum) == pytest.approx((0.8 / 0.01) ** 0.5)


@given(seeds, st.integers(2, 12))
def test_the_geometric_difference_is_the_papers_formula(seed, rows):
    features = np.random.default_rng(seed).normal(size=(2, rows, 2 * rows))
    features /= np.linalg.norm(features, axis=2, keepdims=True)
    classical, quantum = features @ features.transpose(0, 2, 1)
    norm = np.linalg.norm(sqrtm(quantum) @ np.linalg.inv(classical) @ sqrtm(quantum), 2)
    assert geometric_difference(classical, quantum, ridge=0) == pytest.approx(norm**0.5)
