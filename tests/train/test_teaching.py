import logging

import msgspec
import numpy as np
from PIL import Image

from slrq_train import pipeline
from slrq_train.fit.head import fit_head
from slrq_train.network import adapt, represent, teach
from slrq_train.pipeline import train
from slrq_train.recipe import load_recipe
from slrq_train.synthetic import leaf


def test_teachers_see_only_their_fold_and_teach_without_junk(leaves, tmp_path, monkeypatch, caplog):
    """One run, since each is slow: on the real backbone, cut as `standard` cuts it."""
    caplog.set_level(logging.INFO, "slrq")
    data, loose, rng = leaves / "train", tmp_path / "loose", np.random.default_rng(5)
    loose.mkdir()
    for k in range(70):
        leaf("rust" if k < 50 else "scab", rng, 128).save(loose / f"{k}.jpg")
    for k in range(10):
        Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8)).save(loose / f"junk{k}.png")
    recipe = load_recipe("thorough").changed(
        backbone={"size": 64}, adapt={"batch": 16}, held_out={"folds": 2}, svm={"views": 2}
    )
    teacher = {"backbone": msgspec.to_builtins(recipe.backbone), "adapt": {"steps": 50}}
    recipe = recipe.changed(teaching={"teachers": [teacher], "steps": 30, "fold_steps": 60})
    recipe, shown = recipe.changed(mix={"estimate": True}), {}

    def watched(network, lessons, settings, steps, run, name):
        shown[name] = [set(lesson.rows) for lesson in lessons]
        adapt.adapt(network, lessons, settings, steps, run, name)

    for module in (represent, teach):
        monkeypatch.setattr(module, "adapt", watched)
    fitted = []
    monkeypatch.setattr(pipeline, "fit_head", lambda *a: fitted.append(a[1]) or fit_head(*a))
    model = train([data], tmp_path / "m.slrq", recipe=recipe, unlabelled=loose)

    assert 60 <= model.training.unlabelled_photos == len(shown["final"][1]) <= 70
    assert model.classes[model.calibration.class_prior.argmax()] == "rust"
    extra = fitted[0][2 * len(shown["final"][0]) :]  # past two views of each labelled photo
    assert model.classes[np.bincount(extra).argmax()] == "rust"
    assert "unlike the labelled ones" in caplog.text
    first, second = (shown[f"fold {k} of 2"][0] for k in (1, 2))
    assert not first & second
    assert first | second == shown["final"][0]
    assert shown["fold 1 of 2, teacher 1"] == [first]

    picture = np.array(leaf("healthy", rng, 128))
    picture[:, 64:] = np.asarray(leaf("rust", np.random.default_rng(1), 128))[:, 64:]
    evidence = model.diagnose(picture, evidence=True)[0].evidence
    assert evidence.shape == (4, 4)
    assert evidence[:, 2:].max() > evidence[:, :2].max()
