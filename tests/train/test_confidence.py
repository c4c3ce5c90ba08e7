"""Calibration, the class prior, and photos that are out of distribution."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter
from scipy.spatial.distance import cdist
from scipy.special import softmax
from support import cli

import slrq
from slrq import SlrqError
from slrq.head.calibration import Calibration
from slrq.head.familiarity import Gaussians, Novelty
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import cross_validation
from slrq_train.head.aalr import fit_aalr, interval_for
from slrq_train.head.calibration import HeldOut, calibrate
from slrq_train.head.chain import fit_head
from slrq_train.head.familiarity import fit_gaussians
from slrq_train.head.prior import class_prior, estimate_prior, uniform_prior
from slrq_train.pipeline import train
from slrq_train.recipe import MixSettings, load_recipe

QUICK = load_recipe("quick").changed(backbone={"size": 96}, alignment={"steps": 0})


def field_scores(mix, photos, seed):
    """Scores that are twice the log likelihood of each class."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(mix), photos, p=mix)
    return 2 * 1.5 * (1.5 * np.eye(len(mix))[y] + rng.normal(size=(photos, len(mix)))), y


def test_calibration_on_balanced_photos_holds_in_a_field_of_the_stated_mix():
    mix = np.array([0.7, 0.2, 0.05, 0.05])
    calibration = calibrate(HeldOut(*field_scores(np.ones(4) / 4, 3000, 0)), mix, np.ones(4))
    scores, y = field_scores(mix, 5000, 1)
    assert calibration.temperature == pytest.approx(2, rel=0.1)
    np.testing.assert_allclose(calibration(scores), softmax(scores / 2 + np.log(mix), 1), atol=0.05)
    covered = calibration(scores)[np.arange(len(y)), y] >= calibration.threshold(0.9)
    assert covered.mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        ([0.33, 0.28, 0.2, 0.19], [0.33, 0.28, 0.2, 0.19]),
        ([0.85, 0.05, 0.05, 0.05], [3 / 7, *[4 / 21] * 3]),
    ],
)
def test_the_mix_is_estimated_from_unlabelled_scores_but_moves_only_so_far(mix, expected):
    even = Calibration.plain(2.0, np.ones(4) / 4)
    np.testing.assert_allclose(
        estimate_prior(field_scores(mix, 3000, 0)[0], even), expected, atol=0.03
    )


def test_the_mix_is_stated_or_makes_each_further_symptom_rarer():
    classes = ["healthy", "a", "a+b"]
    np.testing.assert_allclose(
        class_prior(classes, MixSettings(further_symptom=0.5)), [0.4, 0.4, 0.2]
    )
    stated = MixSettings(shares={"Healthy": 6, "a": 3, "b + a": 1})
    np.testing.assert_allclose(class_prior(classes, stated), [0.6, 0.3, 0.1])
    with pytest.raises(SlrqError, match="differ in a, a\\+b"):
        class_prior(classes, MixSettings(shares={"healthy": 1}))


def fitted(*by_class):
    """From embeddings to probabilities, and the calibration, for these classes' embeddings."""
    counts = np.array([len(x) for x in by_class])
    y = np.repeat(np.arange(len(counts)), counts)
    plan = cross_validation(y, np.arange(len(y)), 5)
    embeddings = Dataset.of(plan, Rows.one_a_photo(np.concatenate(by_class), y))
    prior = uniform_prior(len(counts))
    head = fit_head(embeddings, prior, QUICK)
    held_out = HeldOut(head.fit.held_out_scores, embeddings.held_out_labels)
    calibration = calibrate(held_out, prior, counts)
    return lambda x: calibration(head.classifier.scores(x)), calibration


def test_a_model_at_chance_says_so_and_flags_every_photo(field):
    for k, photo in enumerate(sorted(field.glob("*/*"))):
        Path("mixed", "ab"[k % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, Path("mixed", "ab"[k % 2], f"{k}.jpg"))
    Path("small.toml").write_text("base = 'quick'\n[backbone]\nsize = 96")
    said = cli("train", "mixed", "--recipe", "small.toml", "--out", "m.slrq")
    assert "no better than chance" in said.stderr
    assert "no better than chance" in said.stdout
    for found in slrq.load("m.slrq").diagnose(field.glob("*/*"), review_below=0):
        assert found.review
        assert (found.confidence or 0.5) == pytest.approx(0.5, abs=0.02)


def test_two_classes_that_cannot_be_told_apart_share_their_confidence():
    rng = np.random.default_rng(0)
    twin, other_twin, new_twins = rng.normal(size=(3, 30, 50))
    distinct, new_distinct = rng.normal(1.0, size=(2, 30, 50))
    predict, _ = fitted(twin, other_twin, distinct)
    assert predict(new_twins).max() < 0.7
    assert np.median(predict(new_distinct)[:, 2]) > 0.9


def test_many_healthy_labels_hide_no_more_disease_than_an_even_number(real, model):
    def embed(name):
        photos = sorted((real / "apple/test" / name).iterdir())
        return np.array([model.embed(photo).embedding for photo in photos])

    all_healthy, all_scab = embed("healthy"), embed("scab")
    missed = {10: [], 200: []}
    for rng in map(np.random.default_rng, range(10)):
        healthy, scab = rng.permutation(all_healthy), rng.permutation(all_scab)
        for photos, shares in missed.items():
            predict, calibration = fitted(healthy[:photos], scab[:10])
            shares.append(np.mean(predict(scab[10:])[:, 0] >= 0.7) * bool(calibration.photos))
    assert np.mean(missed[200]) < np.mean(missed[10]) + 0.05


@given(st.integers(0, 999), st.integers(2, 12), st.floats(0.1, 100))
def test_a_far_photo_loses_confidence_and_keeps_its_label(seed, classes, distance):
    free = np.random.default_rng(seed).dirichlet(np.full(classes, 0.2))
    at_zero = Gaussians(np.zeros((1, 1)), np.ones(1), np.zeros((1, 0)))
    held = Novelty(at_zero, np.zeros(1), np.zeros(classes), 0.5).temper(free, np.array([distance]))
    assert held.sum() == pytest.approx(1)
    assert held.argmax() == free.argmax()
    if distance > 1:
        assert held.max() < 0.7
    if distance < 0.9:
        assert np.array_equal(held, free)


def test_the_distance_is_mahalanobis_to_the_nearest_class():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    x, new = rng.normal(size=(2, 200, 10)) @ rng.normal(size=(10, 10)) + 3 * y[:, None]
    means = np.array([x[y == k].mean(axis=0) for k in (0, 1)])
    spread = x.std(axis=0) + 0.05 * x.std(axis=0).mean()
    covariance = np.cov((x - means[y]).T, bias=True) + 0.3 * np.diag(spread**2)
    expected = cdist(new, means, "mahalanobis", VI=np.linalg.inv(covariance)).min(axis=1)
    np.testing.assert_allclose(fit_gaussians(x, y).distance(new) * np.sqrt(10), expected, rtol=1e-2)


@pytest.fixture(scope="module")
def three_class_apple(real, tmp_path_factory):
    folder = tmp_path_factory.mktemp("apple")
    for name in ("healthy", "rust", "scab"):
        (folder / name).symlink_to(real / "apple/train" / name)
    return train([folder], folder / "m.slrq", recipe=QUICK, shots=20)


def unflagged(model, photos):
    return np.mean([not found.review for found in model.diagnose(photos)])


def test_distance_stops_more_of_a_new_disease_than_of_the_known_ones(real, three_class_apple):
    def share_stopped(*names):
        photos = [photo for name in names for photo in real.glob(f"apple/test/{name}/*")]
        by_confidence = unflagged(replace(three_class_apple, novelty=None), photos)
        return 1 - unflagged(three_class_apple, photos) / by_confidence

    assert share_stopped("frog_eye_leaf_spot", "powdery_mildew") > share_stopped("healthy") + 0.05


@pytest.mark.parametrize("crop", ["beans", "coffee", "plantvillage"])
def test_another_crop_is_flagged(real, three_class_apple, crop):
    assert unflagged(three_class_apple, sorted(real.glob(f"{crop}/test/*/*"))[::4]) <= 0.05


@pytest.mark.parametrize(("blur", "light"), [(1, 1), (0, 0.5), (0, 1.5)])
def test_other_light_and_focus_are_familiar(real, three_class_apple, blur, light):
    def altered(photo):
        with Image.open(photo) as image:
            blurred = image.filter(ImageFilter.GaussianBlur(blur))
        return ImageEnhance.Brightness(blurred).enhance(light)

    found = three_class_apple.diagnose(map(altered, sorted(real.glob("apple/test/scab/*"))[:100]))
    assert np.mean([each.review == "unfamiliar" for each in found]) < 0.05


def test_what_is_no_leaf_has_no_label(three_class_apple):
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    frames = [Image.new("RGB", (400, 300), colour) for colour in ("black", "white", "blue")]
    for found in three_class_apple.diagnose([noise, *frames]):
        assert (found.review, found.label, found.confidence) == ("unfamiliar", "", None)


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_tight_classes_get_an_interval_on_which_the_kernel_has_not_come_round(classes):
    circuit = QUICK.circuit.on(classes - 1)
    for rng in map(np.random.default_rng, range(10)):
        z = np.repeat(rng.normal(size=(classes, classes - 1)), 20, axis=0)
        z += rng.normal(0, 0.02, z.shape)
        low, high = interval_for(0.5, z, circuit, shared_scale=True)
        unit = fit_aalr(z, (-0.5, 0.5), shared_scale=True)(z)
        for width in np.linspace(0.1, 0.7, 5) * (high - low):
            assert np.median(slrq.kernel_matrix(circuit, circuit.centre + width * unit)) > 0.5
