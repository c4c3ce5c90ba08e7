"""Class folders, and the tables that correct them."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from slrq import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.describe import describe_labels

CLASSES = ("healthy", "rust", "scab")


def fill(*folders, photos=2):
    """Each photo differs from all others."""
    for folder in folders:
        Path("d", folder).mkdir(parents=True)
        for k in range(photos):
            Path("d", folder, f"{k}.jpg").write_text(f"{folder} {k}")


def nested(outer, inner):
    return [f"{a}/{b}" for a in outer for b in inner]


def table(*rows):
    Path("t.csv").write_text("\n".join(["path,label", *rows]))
    return ["t.csv"]


def counts(tables=(), data=("d",), known=()):
    return Counter(record.label for record in labelled_photos(data, tables, known))


@pytest.mark.parametrize(
    ("folders", "advice"),
    [
        (nested(["train", "valid", "test"], CLASSES), "such as d/train"),
        ([*nested(["Train Set"], "01"), "test_images"], "such as d/Train Set"),
        ([*CLASSES, "test"], "not classes: test; move them"),
        (nested(["color", "grayscale"], CLASSES), "Give d/color instead"),
        (nested(["color", "grayscale"], ["tavelure", "rouille"]), "Give d/color instead"),
        (nested(["2026-06-03", "2026-06-10"], "AB"), "Give d/2026-06-03 instead"),
        (["apple/healthy", "apple/scab", "pear/rust"], "Give d/apple instead"),
        (nested(["Plant Disease/v2"], CLASSES), "Give d/Plant Disease/v2 instead"),
        ([*CLASSES, *nested(["old"], CLASSES)], "d/old is not a class"),
    ],
)
def test_folders_that_are_not_classes_are_refused_with_what_to_give(folders, advice):
    fill(*folders)
    with pytest.raises(SlrqError, match=advice):
        counts()


@pytest.mark.parametrize(
    "folders",
    [
        nested(["scab", "rust"], ["plot1", "plot2"]),
        nested(["scab", "rust"], ["normal", "macro"]),
        nested(["scab", "rust"], ["train", "test"]),
        nested(["tavelure", "rouille"], ["2026-06-03", "2026-06-10"]),
        nested("01", ["plot 1", "plot 2"]),
        ["healthy/a", "healthy/b", "diseased/rust", "diseased/scab"],
    ],
)
def test_class_folders_may_have_subfolders(folders, caplog):
    fill(*folders)
    assert counts() == {folder.split("/")[0]: 4 for folder in folders}
    assert not caplog.text


def test_the_same_unknown_subfolders_in_every_class_are_pointed_out(caplog):
    fill(*nested(["tavelure", "rouille"], ["nord", "sud"]))
    assert counts() == {"tavelure": 4, "rouille": 4}
    assert "all have the subfolders nord, sud" in caplog.text


def test_split_folders_do_not_matter_where_a_table_gives_the_labels():
    fill("train", "test")
    rows = [f"d/{split}/{k}.jpg,{CLASSES[k]}" for split in ("train", "test") for k in (0, 1)]
    assert counts(table(*rows)) == {"healthy": 2, "rust": 2}


def test_a_folder_of_unlabelled_photos_is_counted_and_a_table_may_label_them(caplog):
    caplog.set_level("INFO")
    fill("rust", "scab")
    fill("no_label", photos=9)
    assert counts() == {"rust": 2, "scab": 2}
    assert "Skipped 9 photos with no label" in caplog.text
    rows = [f"d/no_label/{k}.jpg,rust" for k in range(9)]
    assert counts(table(*rows)) == {"rust": 11, "scab": 2}


@pytest.fixture
def copied():
    fill(*CLASSES)
    Path("field").mkdir()
    shutil.copy("d/healthy/0.jpg", "field/renamed.jpg")


@pytest.mark.parametrize("data", [["d"], ["d", "field"]])
@pytest.mark.parametrize("lists_all", [False, True])
def test_a_correction_reaches_a_copy_which_then_counts_once(copied, data, lists_all):
    rows = [f"{photo},{photo.parent.name}" for photo in Path("d").glob("*/*") if lists_all]
    Path("all.csv").write_text("\n".join(["path,label", *rows]))
    tables = ["all.csv"] * lists_all + table("field/renamed.jpg,rust")
    assert counts(tables, data) == {"healthy": 1, "rust": 3, "scab": 2}


@pytest.mark.parametrize("named", ["field/renamed.jpg", "d/healthy/0.jpg"])
def test_an_appended_row_reaches_every_copy(copied, named):
    shutil.copy("d/healthy/0.jpg", "d/healthy/2.jpg")
    rows = [f"{photo},{photo.parent.name}" for photo in sorted(Path("d").glob("*/*"))]
    assert counts(table(*rows, f"{named},rust")) == {"healthy": 1, "rust": 4, "scab": 2}


def test_a_correction_leaves_other_photos_of_the_same_size_alone():
    fill(*CLASSES)
    assert counts(table("d/rust/0.jpg,scab")) == {"healthy": 2, "rust": 1, "scab": 3}


def test_copies_that_one_table_labels_differently_do_not_correct_each_other(copied):
    tables = table("d/healthy/0.jpg,scab", "field/renamed.jpg,rust")
    assert counts(tables) == {"healthy": 1, "rust": 3, "scab": 3}


def test_the_description_gives_each_class_its_count_its_sources_and_its_health():
    fill("normal", "rust")
    lines = describe_labels(labelled_photos(["d"], table("d/normal/0.jpg,rust"))).splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "Class Photos Labels from Healthy",
        "normal 1 folders in d yes",
        "rust 3 folders in d (2), t.csv (1)",
    ]


def test_the_description_says_when_no_class_is_known_as_healthy():
    fill("3", "4")
    assert "No class is known as healthy" in describe_labels(labelled_photos(["d"]))
