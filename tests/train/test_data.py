import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

from slrq import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq_train.data.labelled import load_labelled
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import split
from slrq_train.data.unlabelled import load_unlabelled
from slrq_train.recipe import load_recipe


def drawn(folder, shots=None, seed=0, tables=()):
    return load_labelled(labelled_photos([folder], tables), 64, shots, np.random.default_rng(seed))


def write_versions(photo, versions):
    """Rotated, cropped, relit and often mirrored copies beside `photo`."""
    rng = np.random.default_rng(0)
    for k in range(versions):
        image = ImageOps.crop(Image.open(photo), tuple(rng.integers(0, 10, 4).tolist()))
        image = image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
        image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.8, 1.2))
        (ImageOps.mirror(image) if k % 2 else image).save(photo.with_stem(f"{photo.stem}_{k}"))


def sources(sample):
    return [Path(path).stem.split("_")[0] for path in sample.photos.paths]


def test_shots_draws_that_many_by_the_seed_and_passes_over_unreadable_photos(field, caplog):
    for photo in sorted((field / "rust").iterdir())[:3]:
        photo.write_text("broken")
    sample = drawn(field, 3)
    assert np.bincount(sample.labels).tolist() == [3] * 5
    assert (
        sample.photos.paths == drawn(field, 3).photos.paths != drawn(field, 3, seed=1).photos.paths
    )
    assert "Could not read" in caplog.text


def test_a_class_with_one_photo_is_set_aside_by_name(field, caplog):
    for photo in sorted((field / "rust").iterdir())[1:]:
        photo.write_text("broken")
    for photo in sorted((field / "scab").iterdir())[1:]:
        photo.unlink()
    sample = drawn(field)
    assert sample.classes == ["healthy", "mildew", "rust+scab"]
    assert len(sample.photos.pixels(64)) == len(sample.photos.paths) == 18
    assert "photos: rust\n" in caplog.text
    assert "photos: scab\n" in caplog.text


def test_copies_and_a_tables_group_are_tied_and_two_labels_are_reported(field, caplog):
    original = next((field / "rust").iterdir())
    Image.open(original).resize((200, 200)).rotate(90).save(field / "scab/copy.jpg")
    a, b = sorted((field / "healthy").iterdir())[:2]
    Path("t.csv").write_text(f"path,label,group\n{a},healthy,tree 1\n{b},healthy,Tree 1\n")
    sample = drawn(field, tables=["t.csv"])
    group = dict(zip(map(Path, sample.photos.paths), sample.groups, strict=True))
    assert group[original] == group[field / "scab/copy.jpg"] != group[a] == group[b]
    assert len(set(sample.groups)) == len(sample.photos.paths) - 2
    assert "two labels" in caplog.text
    assert "copy.jpg (scab)" in caplog.text


def test_altered_versions_share_a_group_without_their_original(field):
    for photo in sorted(field.glob("*/*")):
        write_versions(photo, 3)
        photo.unlink()
    sample = drawn(field)
    pairs = set(zip(sources(sample), sample.groups, strict=True))
    assert len(pairs) == len(set(sample.groups))  # no group has two leaves
    assert 30 <= len(pairs) <= 32


def test_shots_are_different_leaves_while_there_are_any(field):
    write_versions(min((field / "rust").iterdir()), 30)
    assert len(set(sources(drawn(field, 5)))) == 25
    sample = drawn(field, 8)
    rust = sample.classes.index("rust")
    assert (sample.counts[rust], sample.distinct_counts[rust]) == (8, 6)
    assert len(sample.photos.pixels(64)) == len(sample)


@pytest.mark.parametrize("recipe", ["quick", "paper"])
@pytest.mark.parametrize(("different", "calibrated"), [(3, False), (5, True)])
def test_copies_do_not_make_up_the_photos_that_calibration_needs(
    field, recipe, different, calibrated
):
    for name in ("rust", "scab"):
        Path("few", name).mkdir(parents=True)
        for photo in sorted((field / name).iterdir())[:different]:
            write_versions(Path(shutil.copy(photo, Path("few", name))), 2)
    plan = split(drawn("few"), load_recipe(recipe).held_out, None)
    assert bool(len(plan.held_out)) == calibrated


def test_many_copies_under_two_labels_are_reported_once(field, caplog):
    photo = min((field / "rust").iterdir())
    for k in range(40):
        shutil.copy(photo, field / ("rust", "scab")[k % 2] / f"frame{k}.jpg")
    assert len(set(drawn(field).groups)) == 30
    assert caplog.text.count("(rust)") == caplog.text.count("(scab)") == 1


def test_copies_of_labelled_photos_are_not_used_as_unlabelled_ones(field, leaves):
    shutil.copytree(leaves / "train/rust", "loose")
    write_versions(Path(shutil.copy(min((field / "rust").iterdir()), "loose")), 3)
    Image.new("RGB", (64, 64), "green").save(field / "rust/blank.png")
    shutil.copy(field / "rust/blank.png", "loose")
    assert len(load_unlabelled("loose", drawn(field).photos, 64, np.random.default_rng(0))) == 8


def test_one_class_is_refused(field):
    shutil.copytree(field / "rust", "one/rust")
    with pytest.raises(SlrqError, match="the data has 1: rust"):
        drawn("one")


# PlantVillage has one pepper leaf photographed twice: JR_HL 7689 and 7699.
@pytest.mark.parametrize(("crop", "copies"), [("apple", 1), ("coffee", 0), ("plantvillage", 1)])
def test_real_photos_are_called_copies_only_when_they_are(real, crop, copies):
    sample = drawn(real / crop / "train")
    assert len(sample.photos.paths) - len(set(sample.groups)) == copies


@given(st.lists(st.integers(0, 4), min_size=1), st.integers(1, 20))
def test_a_balanced_subset_takes_from_the_classes_in_turn(labels, most):
    y = np.array(labels)
    taken = np.bincount(y[balanced_subset(y, most)], minlength=5)
    available = np.bincount(y, minlength=5)
    assert taken.sum() == min(len(y), max(most, len(set(labels))))
    assert ((taken == available) | (taken >= taken.max() - 1)).all()


def test_each_size_is_decoded_from_the_file_and_not_from_another_size(field):
    photos = drawn(field, shots=2).photos
    for path, pixels in zip(photos.paths, photos.pixels(128), strict=True):
        assert np.array_equal(pixels, Image.open(path))
