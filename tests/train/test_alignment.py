from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge

from slrq import Circuit, SlrqError, kernel_matrix
from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.splits import cross_validation
from slrq_train.head.aalr import fit_aalrs
from slrq_train.head.backend import Backend
from slrq_train.head.chain import fit_head, fit_kernel_svm
from slrq_train.head.control import rbf_kernel, tune_control
from slrq_train.head.objectives import held_out_loss
from slrq_train.head.prior import uniform_prior
from slrq_train.recipe import load_recipe

ONE_C = load_recipe("quick").changed(svm={"c": [1]})


def folded(x, y, folds=3):
    return Dataset.of(cross_validation(y, np.arange(len(y)), folds), Rows.one_a_photo(x, y))


def one_telling_latent(rows, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 4
    return np.c_[y + rng.normal(0, 0.25, rows), rng.normal(0, 1.5, (rows, 3))], y


def fit_on_latents(latents, recipe=ONE_C, backend=Backend()):
    aalrs = [fit_aalrs(latents, (np.pi - 0.8, np.pi + 0.8), shared_scale=True)]
    return fit_kernel_svm(latents, aalrs, recipe.circuit.on(4), uniform_prior(4), recipe, backend)


def test_the_held_out_loss_is_that_of_scikit_learns_kernel_ridge_with_classes_weighing_alike():
    x = np.random.default_rng(0).normal(size=(17, 2))
    y = np.repeat([0, 1, 2], [2, 3, 8])
    held_out_y = np.array([0, 2, 2, 2])
    ridge = KernelRidge(alpha=1 / 8, kernel="rbf", gamma=0.5)
    scores = ridge.fit(x[:13], np.eye(3)[y] - 1 / 3, 1 / np.bincount(y)[y]).predict(x[13:])
    of_truth = softmax(scores / (0.7 * scores.std()), axis=1)[range(4), held_out_y]
    expected = np.dot([2, 2 / 3, 2 / 3, 2 / 3], (1 - of_truth**0.7) / 0.7)
    assert held_out_loss(RBF()(x), y, held_out_y) == pytest.approx(expected)


def test_the_held_out_losss_gradient_equals_finite_differences():
    x, y = one_telling_latent(24, 0)
    circuit = Circuit(4, bandwidth=True, centre=np.pi)
    theta, direction = np.random.default_rng(0).normal(0, 0.3, (2, circuit.parameters))

    def value(at):
        gram = kernel_matrix(circuit, np.pi + x / 5, theta=at, precision="double")
        return held_out_loss(gram, y[:16], y[16:])

    tensor = torch.tensor(theta, requires_grad=True)
    value(tensor).backward()
    slope = (value(theta + 1e-4 * direction) - value(theta - 1e-4 * direction)) / 2e-4
    assert tensor.grad.numpy() @ direction == pytest.approx(slope, rel=1e-4)


def test_the_controls_bandwidths_are_scikit_learns_length_scales():
    x, y = np.random.default_rng(0).normal(np.pi, 1, (2, 5, 3))
    theta = np.array([0.4, 0, -1])
    expected = RBF(np.exp(-theta) / 2)(x, y)
    np.testing.assert_allclose(rbf_kernel(x, y, theta, gamma=2), expected)


def test_alignment_labels_new_samples_better_and_the_control_gains_as_much():
    latents = folded(*one_telling_latent(96, 0))
    new, truth = one_telling_latent(600, 1)

    def accuracies(recipe):
        fit = fit_on_latents(latents, recipe)
        angles = fit.aalr(new)
        control = tune_control(fit, recipe.angles).scores(fit.angles.final, angles)
        scores = np.array([fit.quantum_svm.scores(angles), control])
        return np.mean(scores.argmax(axis=2) == truth, axis=1)

    gains = accuracies(ONE_C) - accuracies(ONE_C.changed(alignment={"steps": 0}))
    assert gains.min() > 0.1


@pytest.mark.parametrize("k", [0, 2])
def test_a_folds_theta_owes_nothing_to_its_held_out_photos(k):
    latents = folded(*one_telling_latent(48, 0))
    train, held_out = latents.folds[k]
    folds = list(latents.folds)
    folds[k] = Split(train, Rows(held_out.x[:, ::-1], held_out.y // 2, held_out.photo))
    fits = [fit_on_latents(each) for each in (latents, replace(latents, folds=folds))]
    quantum = [fit.alignment.thetas for fit in fits]
    control = [tune_control(fit, ONE_C.angles).bandwidths for fit in fits]
    for before, after in (quantum, control):
        np.testing.assert_array_equal(before.folds[k], after.folds[k])
        assert np.abs(before.folds[1] - after.folds[1]).max() > 0.01
        assert np.abs(before.final - after.final).max() > 0.01


@settings(max_examples=8)
@given(
    st.lists(st.integers(5, 12), min_size=2, max_size=5),
    st.sampled_from([0, 0.5, 100]),
    st.sampled_from(["quick", "standard", "thorough"]),
    st.integers(2, 3),
)
def test_with_folds_theta_is_aligned_however_easy_or_hopeless_the_classes(
    counts, apart, name, folds
):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(counts)), counts)
    x = apart * rng.normal(size=(len(counts), 20))[y] + rng.normal(size=(len(y), 20))
    recipe = load_recipe(name).changed(svm={"c": [1]})
    head = fit_head(folded(x, y, folds), uniform_prior(len(counts)), recipe)
    assert head.fit.alignment.report.kept
    assert 0 < np.abs(head.classifier.theta).max() <= 2
    assert head.fit.alignment.losses[-1] <= head.fit.alignment.losses[0]


def test_embeddings_that_are_all_alike_leave_theta_finite():
    head = fit_head(folded(np.ones((15, 6)), np.arange(15) % 3), uniform_prior(3), ONE_C)
    assert np.isfinite(head.classifier.theta).all()
    assert np.isfinite(head.fit.held_out_scores).all()


def test_spsa_lowers_the_log_loss_on_the_back_ends_kernel():
    calls = []

    def kernel(circuit, x, y=None, theta=None):
        calls.append(theta)
        return kernel_matrix(circuit, x, y, theta)

    alignment = {"objective": "log_loss", "optimiser": "spsa", "steps": 10}
    recipe = ONE_C.changed(alignment=alignment)
    fit = fit_on_latents(folded(*one_telling_latent(48, 0)), recipe, Backend(kernel))
    assert fit.alignment.losses[-1] < 0.95 * fit.alignment.losses[0]
    assert len(calls) == 3 * 31 + 4


@pytest.mark.parametrize("named", [{"optimiser": "spsa"}, {"on": "training"}])
def test_spsa_and_training_photos_take_kernel_target_alignment_unless_told(named):
    latents = folded(*one_telling_latent(48, 0))
    unsaid, centred = (
        fit_on_latents(latents, ONE_C.changed(alignment={"steps": 2} | named | objective))
        for objective in ({}, {"objective": "centred"})
    )
    assert len(unsaid.alignment.losses) == 3
    assert unsaid.alignment.losses == centred.alignment.losses


def test_the_log_loss_on_training_photos_is_refused(tmp_path):
    (tmp_path / "r.toml").write_text("[alignment]\nobjective = 'log_loss'\non = 'training'")
    with pytest.raises(SlrqError, match='needs on = "held_out"'):
        load_recipe(tmp_path / "r.toml")
