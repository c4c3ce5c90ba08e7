import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

from slrq.labels.dataset import labelled_photos
from slrq_infer.evaluation import evaluate
from slrq_train.data.splits import split
from slrq_train.head.prior import uniform_prior
from slrq_train.pipeline import train
from slrq_train.preflight import preflight
from slrq_train.recipe import load_recipe
from slrq_train.teachers import ask_teachers


def with_teacher(recipe, backbone, steps):
    teacher = {"backbone": msgspec.to_builtins(backbone), "adapt": {"steps": steps}}
    return recipe.changed(held_out={"folds": 2}, teaching={"teachers": [teacher]})


def test_a_folds_teachers_never_see_its_held_out_labels(leaves, tiny_recipe):
    recipe = load_recipe(tiny_recipe)
    recipe = with_teacher(recipe, recipe.backbone, steps=5)
    job = preflight(labelled_photos([leaves / "train"]), recipe, unlabelled=leaves / "unlabelled")
    plan = split(job.labelled, recipe.held_out, shots=None)
    spoilt = job.labelled.labels.copy()
    spoilt[plan.folds[0].held_out] = np.roll(spoilt[plan.folds[0].held_out], 7)

    first, second = (
        ask_teachers(
            labelled, job.unlabelled, job.pretrained, plan, uniform_prior(5), recipe, job.run
        ).folds
        for labelled in (job.labelled, replace(job.labelled, labels=spoilt))
    )
    assert np.array_equal(first[0].targets, second[0].targets)
    assert not np.array_equal(first[1].targets, second[1].targets)


def test_a_strong_teacher_helps_a_weak_student(leaves, tiny_recipe, tmp_path):
    alone = load_recipe(tiny_recipe).changed(adapt={"steps": 300, "fold_steps": 300})
    teacher = load_recipe("standard").changed(backbone={"size": 64}).backbone
    taught = with_teacher(alone, teacher, steps=20).changed(teaching={"steps": 300})

    def accuracy(recipe, **more):
        out = tmp_path / "m.slrq"
        model = train([leaves / "train"], out, recipe=recipe, shots=3, overwrite=True, **more)
        return evaluate(model, [leaves / "unlabelled"])["accuracy"]

    assert accuracy(taught, unlabelled=leaves / "unlabelled") > accuracy(alone) + 0.1


def test_the_prior_is_estimated_from_unlabelled_photos_less_the_junk(field, leaves):
    shutil.copytree(leaves / "unlabelled/rust", "loose")
    rng = np.random.default_rng(0)
    for k in range(10):
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(f"loose/junk{k}.png")
    recipe = load_recipe("quick").changed(backbone={"size": 64}, mix={"estimate": True})
    model = train([field], "m.slrq", recipe=recipe, unlabelled=Path("loose"))
    assert model.training.unlabelled_photos == pytest.approx(13, abs=1)
    assert model.classes[model.calibration.class_prior.argmax()] == "rust"
