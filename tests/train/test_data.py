import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from slrq import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq_train.data.labelled import load_labelled
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.unlabelled import load_unlabelled


def drawn(folder, shots=None, seed=0, tables=()):
    return load_labelled(labelled_photos([folder], tables), 64, shots, np.random.default_rng(seed))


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


def test_copies_of_labelled_photos_are_not_used_as_unlabelled_ones(field, leaves):
    shutil.copytree(leaves / "train/rust", "loose")
    shutil.copy(next((field / "rust").iterdir()), "loose")
    assert len(load_unlabelled("loose", drawn(field).photos, 64, np.random.default_rng(0))) == 8


def test_one_class_is_refused(field):
    shutil.copytree(field / "rust", "one/rust")
    with pytest.raises(SlrqError, match="the data has 1: rust"):
        drawn("one")


@pytest.mark.parametrize(("crop", "copies"), [("apple", 1), ("coffee", 0), ("plantvillage", 0)])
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
