import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import RidgeClassifierCV
from support import cli

from slrq.labels.dataset import labelled_photos
from slrq_infer.evaluation import evaluate
from slrq_train.backbones import adapt_folds
from slrq_train.data.rows import Rows
from slrq_train.data.splits import split
from slrq_train.head.prior import uniform_prior
from slrq_train.pipeline import train
from slrq_train.preflight import preflight
from slrq_train.recipe import load_recipe, recipe_to_train
from slrq_train.run import LABELLED, STUDENT
from slrq_train.teaching.cotraining import CoTraining, Features, standardise
from slrq_train.teaching.strangeness import Strangeness
from slrq_train.teaching.teachers import ask_teachers
from slrq_train.views import share_views


def with_teachers(recipe, *teachers):
    return recipe.changed(held_out={"folds": 2}, teaching={"teachers": list(teachers)})


STRONG = {"backbone": {"name": "tf_efficientnet_b0.ns_jft_in1k", "size": 96}}


def test_a_folds_teachers_never_see_its_held_out_labels(leaves, tiny_recipe):
    recipe = load_recipe(tiny_recipe)
    tiny = msgspec.to_builtins(recipe.backbone)
    adapted = {"backbone": tiny, "adapt": {"steps": 5, "windows": 100}}
    recipe = with_teachers(recipe, {"backbone": tiny}, adapted)
    job = preflight(labelled_photos([leaves / "train"]), recipe, unlabelled=leaves / "unlabelled")
    plan = split(job.labelled, recipe.held_out, shots=None)
    spoilt = job.labelled.labels.copy()
    spoilt[plan.folds[0].held_out] = np.roll(spoilt[plan.folds[0].held_out], 7)

    def answers(labelled):
        views = share_views(job.pretrained, labelled.photos, recipe.adapt, 2, job.run, LABELLED)
        student = adapt_folds(views, labelled, plan, recipe.adapt, 5, job.run, STUDENT)
        prior = uniform_prior(5)
        taught = ask_teachers(
            student, views, labelled, job.unlabelled, plan, prior, recipe, job.run
        )
        return taught.probabilities.folds

    first = answers(job.labelled)
    second = answers(replace(job.labelled, labels=spoilt))
    assert np.array_equal(first[0], second[0])
    assert not np.array_equal(first[1], second[1])


def test_a_strong_teacher_helps_a_weak_student(leaves, tiny_recipe, tmp_path):
    alone = load_recipe(tiny_recipe)
    taught = with_teachers(alone, STRONG).changed(teaching={"steps": 1500})

    def accuracy(recipe, **more):
        out = tmp_path / "m.slrq"
        model = train([leaves / "train"], out, recipe=recipe, shots=3, overwrite=True, **more)
        return evaluate(model, [leaves / "unlabelled"])["accuracy"]

    assert accuracy(taught, unlabelled=leaves / "unlabelled") > accuracy(alone) + 0.1


def test_a_frozen_students_head_learns_from_the_field(leaves, tmp_path):
    recipe = with_teachers(load_recipe("quick").changed(backbone={"size": 96}), STRONG)
    field = leaves / "unlabelled"
    model = train([leaves / "train"], tmp_path / "m.slrq", recipe=recipe, shots=5, unlabelled=field)
    assert model.training.unlabelled_photos > 50
    assert len(model.classifier.quantum_svm.svm.support) > 25


def test_teachers_weights_are_needed_only_with_unlabelled_photos(field):
    Path("r.toml").write_text("[[teaching.teachers]]\nbackbone = { weights = 'lost.pt' }")
    call = ["train", field, "--recipe", "r.toml", "--out", "m.slrq", "--check"]
    cli(*call)
    assert "lost.pt: no such" in cli(*call, "--unlabelled", field, status=1).stderr


def test_only_a_large_field_takes_the_place_of_folds_and_windows():
    standard = load_recipe("standard")
    assert standard.for_field(60) == standard
    assert standard.for_field(2000).held_out.folds < standard.held_out.folds
    assert standard.changed(held_out={"folds": 2}).for_field(2000).held_out.folds == 2
    assert recipe_to_train(standard, unlabelled=False).for_field(2000).adapt == standard.adapt


def clusters(rng, y, strength):
    """One network's features of photos of classes `y`, of which the first 18 are labelled."""
    x = standardise(strength * rng.normal(size=(4, 60))[y] + rng.normal(size=(len(y), 60)))
    return Features.reduced(Rows.one_a_photo(x[:18], y[:18]), x[18:])


THREE_CLASSES = CoTraining(np.eye(3, dtype=bool), uniform_prior(3))


def test_co_training_beats_either_teacher_alone():
    rng = np.random.default_rng(0)
    y = np.arange(418) % 3
    teachers = [clusters(rng, y, 0.3), clusters(rng, y, 0.3)]
    found = THREE_CLASSES.label(teachers, np.full(2, 0.5), np.ones(400, bool))
    for teacher in teachers:
        alone = RidgeClassifierCV().fit(teacher.labelled.x, y[:18]).score(teacher.field, y[18:])
        assert np.mean(found.argmax(axis=1) == y[18:]) > alone + 0.1


def test_a_teacher_that_knows_nothing_gets_less_weight():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    logits = np.array([3 * np.eye(3)[y] + rng.normal(size=(90, 3)), 2 * rng.normal(size=(90, 3))])
    assert THREE_CLASSES.weigh(logits, y)[1] < 0.25


def test_a_disease_that_only_the_field_holds_gets_no_pseudo_label():
    y = np.r_[np.arange(18) % 3, np.arange(200) % 4]
    teacher = clusters(np.random.default_rng(0), y, 1.0)
    known = Strangeness.measure([teacher], np.arange(9)).of_known_classes
    assert known[y[18:] == 3].mean() < 0.05
    assert known[y[18:] < 3].mean() > 0.7


def test_the_prior_is_estimated_from_unlabelled_photos_less_the_junk(field, leaves):
    shutil.copytree(leaves / "unlabelled/rust", "loose")
    rng = np.random.default_rng(0)
    for k in range(10):
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(f"loose/junk{k}.png")
    recipe = load_recipe("quick").changed(backbone={"size": 96}, mix={"estimate": True})
    model = train([field], "m.slrq", recipe=recipe, unlabelled=Path("loose"))
    assert model.training.unlabelled_photos == pytest.approx(13, abs=1)
    assert model.classes[model.calibration.class_prior.argmax()] == "rust"
