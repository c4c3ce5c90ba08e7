import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from support import RELEASED, cli, rewritten

import slrq
from slrq.history import PhotoRows
from slrq.modelfile import load_with_history, write
from slrq.photos.identity import file_id
from slrq_train.data.splits import deal_folds
from slrq_train.pipeline import train
from slrq_train.recipe import load_recipe


@pytest.fixture
def photos(field, leaves):
    """The tiny model's own training photos, beside the field."""
    return Path(shutil.copytree(leaves / "train", "photos"))


def refit(old, *tables, data="photos", out="new.slrq", **options):
    train([data], out, tables=tables, from_model=old, **options)
    return load_with_history(out)


def table(name, paths, audit=False):
    draws = [f"{k} of {len(paths)}" if audit else "" for k in range(1, len(paths) + 1)]
    rows = [f"{path},{path.parent.name},{draw}" for path, draw in zip(paths, draws, strict=True)]
    Path(name).write_text("\n".join(["path,label,draw", *rows]))
    return name


def pictures(folder):
    return sorted(Path(folder).glob("*/*.jpg"))


def ids(paths):
    return set(map(file_id, paths))


def probabilities(model, paths):
    found = [model.predict(model.embed(path)).probabilities for path in paths]
    return np.array(found)


def test_with_no_new_labels_a_model_answers_as_it_did(photos, field, tiny_model_file):
    old = slrq.load(tiny_model_file)
    new = refit(tiny_model_file)
    assert new.backbone.graph == old.backbone.graph
    assert (new.training.made_from, new.training.held_out) == (old.fingerprint, None)
    assert new.training.recipe == old.training.recipe
    gaps = probabilities(new, pictures(field)) - probabilities(old, pictures(field))
    assert np.abs(gaps).mean() < 0.01


def test_chosen_labels_never_calibrate_however_long_the_chain(photos, field, tiny_model_file):
    chosen = table("chosen.csv", pictures(field))
    first = refit(tiny_model_file, chosen, out="first.slrq")
    second = refit("first.slrq", chosen)
    for model in (first, second):
        assert model.training.held_out.photos == len(pictures(field))
        assert set(model.history.held_out.ids) == model.history.adapted_on == ids(pictures(photos))
        assert model.trained_on == ids(pictures(photos) + pictures(field))
    summary = cli("inspect", "new.slrq").stdout
    assert f"Made from   {first.fingerprint}" in summary
    assert "carried over from the earlier model" in summary


def test_more_photos_in_the_class_folders_calibrate_a_model_that_had_too_few(photos, field):
    recipe = load_recipe("quick").changed(backbone={"size": 96})
    assert not train([photos], "few.slrq", recipe=recipe, shots=3).calibration.photos
    chosen = table("chosen.csv", pictures(field))
    new = refit("few.slrq", chosen)
    assert set(new.history.held_out.ids) == ids(pictures(photos))
    assert new.calibration.photos == len(pictures(photos))


def test_an_audit_sets_the_mix_and_the_calibration(
    photos, field, leaves, tiny_recipe, tiny_model_file
):
    audited = pictures(field) + sorted((leaves / "unlabelled/rust").iterdir())
    audit = table("audit.csv", audited, audit=True)
    frozen = load_recipe(tiny_recipe).changed(backbone={"embedding": "stages"}, adapt={"steps": 0})
    train([photos], "whole.slrq", tables=[audit], recipe=frozen)
    for model in (refit(tiny_model_file, audit), load_with_history("whole.slrq")):
        mix = dict(zip(model.classes, model.calibration.class_prior, strict=True))
        assert 2 < mix["rust"] / mix["scab"] < 20 / 6
        assert set(model.history.held_out.ids) == ids(audited)
        assert model.training.calibrated_by == "audit"
    assert "calibrated on an audit of 44 photos" in cli("inspect", "new.slrq").stdout

    later = refit("new.slrq", out="later.slrq")
    np.testing.assert_allclose(
        later.calibration.class_prior, slrq.load("new.slrq").calibration.class_prior
    )
    stated = frozen.changed(mix={"shares": dict.fromkeys(later.classes, 1)})
    even = refit(tiny_model_file, audit, out="even.slrq", recipe=stated)
    np.testing.assert_allclose(even.calibration.class_prior, 1 / len(even.classes))


def test_a_copy_of_an_adapted_photo_is_never_held_out(photos, field, tiny_model_file):
    present, gone = sorted((photos / "rust").iterdir())[:2]
    Image.open(present).rotate(90).save(field / "rust/turned.jpg", quality=90)
    Image.open(gone).resize((112, 112)).save(field / "rust/smaller.jpg", quality=95)
    gone.unlink()
    new = refit(tiny_model_file, table("audit.csv", pictures(field), audit=True))
    copies = ids([field / "rust/turned.jpg", field / "rust/smaller.jpg"])
    assert set(new.history.held_out.ids) == ids(pictures(field)) - copies
    assert copies <= new.history.adapted_on


def test_a_frozen_network_was_adapted_on_no_photo(photos, field, model_file):
    new = refit(model_file, table("chosen.csv", pictures(field)[::3]))
    assert not new.history.adapted_on
    assert new.training.held_out.photos == sum(new.training.photos.values())
    assert set(new.history.held_out.ids) == ids(pictures(photos))


def blighted(field):
    """Photos of a class that the model has not met: healthy leaves, all dyed alike."""
    (field / "blight").mkdir()
    for path in (field / "healthy").iterdir():
        grey = Image.open(path).convert("L")
        ImageOps.colorize(grey, "navy", "violet").save(field / "blight" / path.name)
    return sorted((field / "blight").iterdir())


def teach(model_file, paths, labels):
    """Write the model as if these photos had been pseudo-labelled."""
    old = load_with_history(model_file)
    taught = PhotoRows(
        np.array([file_id(path) for path in paths]),
        np.array([old.classes.index(label) for label in labels]),
        np.array([old.embed(path).embedding for path in paths]),
    )
    write(Path("taught.slrq"), replace(old, history=replace(old.history, pseudo_labelled=taught)))
    return taught


def test_classes_may_be_added_renamed_and_removed(photos, field, tiny_model_file):
    shutil.rmtree(photos / "rust+scab")
    (photos / "scab").rename(photos / "venturia")
    *labelled, other = blighted(field)
    healthy = min((field / "healthy").iterdir())
    teach(tiny_model_file, [other, healthy], ["healthy", "healthy"])
    new = refit("taught.slrq", table("chosen.csv", labelled))
    assert new.classes == ["blight", "healthy", "mildew", "rust", "venturia"]
    carried = [new.classes[k] for k in new.history.held_out.labels]
    assert carried.count("venturia") == 8
    assert set(new.history.pseudo_labelled.ids) == ids([healthy])
    (found,) = new.diagnose(other, evidence=True)
    assert (found.label, found.evidence) == ("blight", None)


def test_a_pseudo_label_gives_way_to_a_real_one(photos, field, tiny_model_file):
    paths = pictures(field)
    taught = teach(tiny_model_file, paths, [path.parent.name for path in paths])
    kept = refit("taught.slrq", table("chosen.csv", paths[::3])).history.pseudo_labelled
    assert set(kept.ids) == ids(paths) - ids(paths[::3])
    expected = taught.values[np.arange(len(paths)) % 3 > 0]
    np.testing.assert_allclose(kept.values, expected, atol=np.abs(expected).max() / 500)


@pytest.mark.parametrize("name", ["adapted", "paper"])
def test_a_released_model_holds_out_nothing_in_the_data_folders(photos, field, name):
    old = slrq.load(RELEASED / f"{name}.slrq")
    new = refit(RELEASED / f"{name}.slrq", table("chosen.csv", pictures(field)))
    assert new.history.adapted_on == ids(pictures(photos))
    assert new.training.held_out.photos == len(pictures(field))
    np.testing.assert_array_equal(
        new.calibration.true_class_probabilities, old.calibration.true_class_probabilities
    )


def test_the_command_replaces_a_model_only_if_told(photos, tiny_model_file):
    shutil.copy(tiny_model_file, "m.slrq")
    words = ["train", photos, "--from", "m.slrq", "--out", "m.slrq"]
    assert "--overwrite" in cli(*words, status=1).stderr
    assert "Made from" in cli(*words, "--overwrite").stdout


@pytest.mark.parametrize(
    ("edit", "members", "words"),
    [
        (lambda m: None, {"history/held_out/photos.txt": b"x1 0"}, "do not fit together"),
        (lambda m: m["training"]["recipe"].update(svm={"gone": 1}), None, "give --recipe"),
    ],
)
def test_what_only_a_refit_reads_stops_only_a_refit(photos, tiny_model_file, edit, members, words):
    rewritten(tiny_model_file, "odd.slrq", edit, members)
    slrq.load("odd.slrq")
    with pytest.raises(slrq.SlrqError, match=f"odd.slrq: .*{words}"):
        refit("odd.slrq")


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.booleans()), min_size=1))
def test_no_fold_holds_out_a_group_that_is_kept_in(photos):
    labels, groups, kept_in = map(np.array, zip(*photos, strict=True))
    held_out = deal_folds(labels, groups, 3, kept_in).held_out
    assert not set(groups[held_out]) & set(groups[kept_in])
