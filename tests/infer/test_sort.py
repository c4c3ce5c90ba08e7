import shutil
from pathlib import Path

import pytest
from support import cli, rows_of
from trials import MadeUpField


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def diagnosed(field, model_file):
    (field / "broken.jpg").write_bytes(b"not a photo")
    cli("diagnose", model_file, field, "--out", "results.csv", "--review-below", 0.9)
    return rows_of("results.csv")


def test_each_photo_is_copied_under_its_result_and_none_is_moved(diagnosed):
    before = contents("field")
    cli("sort", "results.csv", "--into", "sorted")
    assert contents("field") == before
    expected = {}
    for row in diagnosed:
        result = Path(row["review"], row["label"]) if row["status"] == "ok" else "unreadable"
        path = Path(row["path"])
        expected["sorted" / Path(result) / path.relative_to("field")] = before[path]
    assert contents("sorted") == expected
    assert "Copied 0 photos" in cli("sort", "results.csv", "--into", "sorted").stderr
    assert contents("sorted") == expected


def test_another_file_of_the_same_name_is_never_overwritten(diagnosed):
    Path("sorted/unreadable").mkdir(parents=True)
    Path("sorted/unreadable/broken.jpg").write_text("mine")
    assert "also holds 1 photo" in cli("sort", "results.csv", "--into", "sorted").stderr
    assert Path("sorted/unreadable/broken.jpg").read_text() == "mine"
    assert Path("sorted/unreadable/broken (2).jpg").read_text() == "not a photo"


def test_a_photo_that_has_changed_does_not_go_under_its_old_result(diagnosed):
    shutil.copy(diagnosed[1]["path"], diagnosed[-1]["path"])
    assert diagnosed[-1]["path"] in cli("sort", "results.csv", "--into", "sorted").stderr
    assert len(contents("sorted")) == len(diagnosed) - 1
    shutil.rmtree("field")
    assert "where the diagnosis ran" in cli("sort", "results.csv", "--into", "s", status=1).stderr


@pytest.mark.parametrize("label", ["../up", "/root", "..", "a:b", "con"])
def test_a_class_name_is_one_plain_folder(label):
    results = MadeUpField().add("a", 1, 1, label=label, photo_id="").results()
    Path("field/a").mkdir(parents=True)
    Path("field/a/0.jpg").write_text("leaf")
    cli("sort", results, "--into", "sorted")
    (copy,) = contents("sorted")
    assert copy.parent.parent == Path("sorted")
    assert "%" in copy.parent.name
