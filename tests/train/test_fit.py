from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from slrq import Circuit, kernel_matrix
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation, hold_out
from slrq_train.head.aalr import fit_aalr, interval_for
from slrq_train.head.alignment import Aligner, target_alignment
from slrq_train.head.chain import fit_head
from slrq_train.head.control import score_held_out, tune_control
from slrq_train.head.health import kernel_health
from slrq_train.head.objectives import centred_alignment, svc_loss
from slrq_train.head.prior import uniform_prior
from slrq_train.head.slr import class_means, fit_slr, fit_slrs
from slrq_train.head.svm import fit_dual, fit_with_landmarks
from slrq_train.recipe import AlignmentSettings, load_recipe


def folded(x, y, folds):
    return Dataset.of(cross_validation(y, np.arange(len(y)), folds), Rows.one_a_photo(x, y))


def blobs(classes, each, width, spread=1.0):
    return make_blobs(
        [each] * classes, width, cluster_std=spread, center_box=(-2, 2), random_state=0
    )


def test_the_papers_slr_and_aalr_equal_scikit_learns():
    x, y = blobs(4, 30, 100)
    ours = fit_slr(x, y, load_recipe("paper").latent, 3)(x)
    theirs = make_pipeline(PCA(64, svd_solver="full"), LinearDiscriminantAnalysis()).fit_transform(
        x, y
    )
    np.testing.assert_allclose(pdist(ours / ours.std(0)), pdist(theirs / theirs.std(0)), atol=1e-3)
    expected = MinMaxScaler((0, np.pi)).fit_transform(ours)
    np.testing.assert_allclose(fit_aalr(ours, (0, np.pi))(ours), expected, atol=1e-6)


def test_a_channel_that_hardly_fired_in_training_does_not_rule_a_new_photo():
    x, y = blobs(3, 30, 20)
    x[:, 0] *= 1e-4
    slr = fit_slr(x, y, load_recipe("quick").latent, 2)
    woken = x + np.eye(20)[0]
    assert np.abs(slr(woken) - slr(x)).max() < 0.1 * slr(x).std()


def test_each_folds_latent_space_is_turned_onto_the_final_one():
    embeddings = folded(*blobs(6, 40, 12), folds=3)
    latents = embeddings.transform(fit_slrs(embeddings, load_recipe("quick").latent))
    final = class_means(latents.final.x, latents.final.y)
    for fold in latents.folds:
        assert (
            np.corrcoef(class_means(fold.train.x, fold.train.y).ravel(), final.ravel())[0, 1] > 0.98
        )


def test_a_fold_keeps_no_view_of_its_held_out_photos_whatever_the_order_of_the_rows():
    plain = Rows.one_a_photo(*blobs(3, 6, 4))
    views = plain[np.random.default_rng(0).permutation(np.tile(np.arange(18), 3))]
    dataset = Dataset.of(cross_validation(plain.y, np.arange(18), 3), plain, views)
    for train, held_out in dataset.folds:
        assert len(train) == 3 * (18 - len(held_out))
        assert cdist(train.x, held_out.x).min() > 0


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_stored_svm_predicts_as_scikit_learns(classes):
    x, y = blobs(classes, 20, 3)
    kernel = partial(kernel_matrix, Circuit(3, "z"))
    x = x / 5
    new = np.random.default_rng(0).normal(0, 0.4, (200, 3))
    svm = fit_dual(kernel(x), y, 1.0, pairwise=True).svm(x, pairwise=True)
    theirs = SVC(kernel="precomputed", break_ties=True).fit(kernel(x), y).predict(kernel(new, x))
    assert (svm.scores(kernel(new, svm.support)).argmax(1) == theirs).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_landmarks_give_nearly_the_exact_svm(classes):
    x, y = blobs(classes, 150, 3)
    kernel = partial(kernel_matrix, Circuit(3, "z"))
    x = x / 6
    exact = fit_dual(kernel(x), y, 1.0, pairwise=False).svm(x, pairwise=False)
    small = fit_with_landmarks(x, y, 1.0, kernel, 40)
    exact_scores, scores = (svm.scores(kernel(x, svm.support)) for svm in (exact, small))
    assert len(small.support) == 40
    assert np.mean(exact_scores.argmax(1) == scores.argmax(1)) > 0.95
    assert scores.std() == pytest.approx(exact_scores.std(), rel=0.15)


def test_the_svc_loss_counts_every_pair_of_classes():
    x, y = blobs(3, 10, 3)
    gram = kernel_matrix(Circuit(3), x / 9, precision="double")
    objectives = []
    for left_out in range(3):
        pair = gram[y != left_out][:, y != left_out]
        fit = SVC(kernel="precomputed").fit(pair, y[y != left_out])
        dual = fit.dual_coef_[0]
        among = pair[fit.support_][:, fit.support_]
        objectives.append(abs(dual).sum() - dual @ among @ dual / 2)
    assert svc_loss(gram, y) == pytest.approx(np.mean(objectives), rel=1e-3)


@pytest.mark.parametrize("objective", [svc_loss, centred_alignment])
def test_each_objectives_gradient_equals_finite_differences(objective):
    x, y = blobs(3, 8, 3)
    circuit = Circuit(3)
    theta, direction = np.random.default_rng(0).normal(size=(2, 6))

    def value(at):
        return objective(kernel_matrix(circuit, x / 9, theta=at, precision="double"), y)

    value(tensor := torch.tensor(theta, requires_grad=True)).backward()
    slope = (value(theta + 1e-2 * direction) - value(theta - 1e-2 * direction)) / 2e-2
    assert tensor.grad.numpy() @ direction == pytest.approx(slope, rel=0.02)


def test_the_ideal_kernel_has_alignment_one():
    y = np.array([0, 0, 1, 2, 2])
    assert centred_alignment(0.3 + 2.0 * (y[:, None] == y), y) == pytest.approx(1)


@pytest.mark.parametrize("optimiser", ["gradient", "spsa"])
@pytest.mark.parametrize("objective", ["centred", "svc"])
@pytest.mark.parametrize("batch", [128, 24])
def test_alignment_learns_to_ignore_noise(optimiser, objective, batch):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    x = np.c_[0.4 * y + rng.normal(0, 0.05, 60), rng.normal(0, 0.6, (60, 2))]
    circuit = Circuit(3, "z", bandwidth=True)
    rate = 0.5 if (optimiser, objective) == ("spsa", "centred") else 0.05
    settings = AlignmentSettings(
        objective=objective, optimiser=optimiser, steps=30, learning_rate=rate, batch=batch
    )
    rows = [Rows.one_a_photo(x, y)]
    theta = Aligner(circuit, settings).descend(rows).theta
    assert target_alignment(circuit, rows, theta) > target_alignment(circuit, rows, 0 * theta) + 0.1


def test_the_interval_is_set_by_the_kernels_median():
    z = blobs(4, 15, 6)[0]
    circuit = Circuit(6)
    gram = kernel_matrix(circuit, fit_aalr(z, interval_for(0.5, z, circuit))(z))
    assert kernel_health(gram).median == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("top", "words"), [(3, "narrow"), (1e-5, "widen"), (0.1, "no sign")])
def test_concentration_is_reported_with_what_to_do(top, words):
    x = np.random.default_rng(0).uniform(0, top, (40, 9))
    assert words in str(kernel_health(kernel_matrix(Circuit(9), x)))


@pytest.mark.parametrize(
    ("recipe", "classes", "each", "qubits"),
    [
        ("quick", 2, 2, 1),
        ("paper", 2, 2, 1),
        ("quick", 38, 6, 37),
        ("paper", 16, 3, 14),
        ("quick", 100, 2, 99),
    ],
)
def test_dimensions_adapt_to_the_data(recipe, classes, each, qubits):
    x, y = blobs(classes, each + 2, 200)
    new = np.concatenate([np.flatnonzero(y == k)[:2] for k in range(classes)])
    fit_x = np.delete(x, new, 0)
    fit_y = np.delete(y, new)
    recipe = load_recipe(recipe).changed(alignment={"steps": 1}, angles={"interval": "tuned"})
    head = fit_head(folded(fit_x, fit_y, 2), uniform_prior(classes), recipe)
    assert head.classifier.circuit.qubits == qubits
    assert np.mean(head.classifier.scores(x[new]).argmax(1) == y[new]) > 0.7


@pytest.mark.parametrize("recipe", ["quick", "paper"])
def test_the_kernels_rows_are_capped(recipe):
    x, y = blobs(3, 100, 20, spread=4)
    capped = load_recipe(recipe).changed(svm={"max_rows": 30}, alignment={"steps": 0})
    head = fit_head(Dataset(Rows.one_a_photo(x, y)), uniform_prior(3), capped)
    assert len(head.classifier.quantum_svm.svm.support) <= 30


@given(st.lists(st.integers(2, 14), min_size=2, max_size=6), st.integers(0, 99), st.booleans())
def test_folds_never_split_a_group_or_hold_out_a_whole_class(counts, seed, paper):
    labels = np.repeat(np.arange(len(counts)), counts)
    groups = np.random.default_rng(seed).integers(0, 2 * len(labels), len(labels))
    plan = hold_out(labels, groups, 3, 2) if paper else cross_validation(labels, groups, 3)
    assert len(set(plan.held_out)) == len(plan.held_out)
    if min(counts) >= 8:
        assert len(plan.held_out)
    if sorted(counts)[-2] < 5:
        assert not len(plan.held_out)
    for train, held_out in [*plan.folds, (plan.final, plan.validation)]:
        assert sorted([*train, *held_out]) == list(range(len(labels)))
        assert not set(groups[held_out]) & set(groups[train])
        assert np.bincount(labels[train], minlength=len(counts)).min() >= 2


@pytest.mark.parametrize(("counts", "calibrated"), [([60, 2], False), ([50, 40, 4, 4, 3], True)])
def test_calibration_needs_two_classes_that_can_be_held_out(counts, calibrated):
    labels = np.repeat(np.arange(len(counts)), counts)
    assert bool(cross_validation(labels, np.arange(len(labels)), 3).folds) == calibrated


def test_a_papers_objective_is_kept_when_held_out_photos_agree_and_not_for_random_labels():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 6
    x = np.c_[y + rng.normal(0, 0.25, 150), rng.normal(size=(150, 4))]
    recipe = load_recipe("quick").changed(alignment={"objective": "centred", "learning_rate": 0.1})

    def kept(y):
        return fit_head(folded(x, y, 3), uniform_prior(6), recipe).classifier.theta.any()

    assert kept(y)
    assert not kept(rng.permutation(y))


def test_on_many_overlapping_classes_the_head_keeps_up_with_the_rbf_control():
    x, y = blobs(12, 60, 8, spread=2.2)
    recipe = load_recipe("quick").changed(alignment={"steps": 0})
    head = fit_head(folded(x, y, 2), uniform_prior(12), recipe)
    held_out = score_held_out(head.fit, recipe.angles)
    assert held_out.quantum.accuracy > held_out.rbf_control.accuracy - 0.02


def test_the_control_is_scikit_learns_rbf_svm_on_the_same_angles():
    x, y = blobs(4, 20, 30, spread=5)
    recipe = load_recipe("paper").changed(alignment={"steps": 0}, angles={"medians": [0.5]})
    head = fit_head(folded(x, y, 2), uniform_prior(4), recipe)
    control = tune_control(head.fit, recipe.angles)

    angles = head.classifier.angles(x)
    gamma = np.log(2) / np.median(pdist(angles) ** 2)
    theirs = SVC(C=control.c, gamma=gamma, break_ties=True).fit(angles, y)
    new = np.random.default_rng(0).random((200, 3))
    assert (control.scores(head.fit.angles.final, new).argmax(1) == theirs.predict(new)).all()
