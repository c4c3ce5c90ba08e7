"""Journals of version 1, from `format-1/`: they know no photo's id and no working folder."""

import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, cli, shell

import slrq
from slrq.photos.identity import file_id

PHOTOS_TIME = 1_780_000_000  # as the journals record it; git keeps no times
MISREAD = "field/mildew.heic"  # that release diagnosed its thumbnail
KEPT = 6  # all but that and the broken photo
RUNS = {
    "adapted": ["--out", "adapted.csv"],
    "paper": ["--out", "paper.jsonl", "--exif", "--evidence", "--embeddings"],
    "two-healthy": ["--out", "two-healthy.csv", "--exif", "--evidence"],
}


@pytest.fixture(autouse=True)
def released(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for photo in Path("field").iterdir():
        os.utime(photo, (PHOTOS_TIME, PHOTOS_TIME))


def read_rows(path):
    """Each row, less what the fixes since that release have taken from it, and less its id."""
    rows = []
    for row in slrq.read_results(path):
        values = asdict(row) | {"photo_id": ""}
        values["columns"] = set(row.columns) - {"photo_id", "trained_on"}
        values["symptoms"] = {k: p for k, p in row.symptoms.items() if not k.endswith("_healthy")}
        values["label"] = "" if row.review == "unfamiliar" else row.label
        rows.append(values)
    return rows


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("finished", [True, False])
def test_a_released_journal_resumes(name, finished):
    results = Path(RUNS[name][1])
    before = read_rows(results)
    kept = KEPT
    if not finished:
        journal = Path(f"{results}.journal")
        journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:4]))
        results.unlink()
        kept = 2

    said = cli("diagnose", f"{name}.slrq", "field", *RUNS[name])

    assert f"{kept} kept" in said.stderr
    after = read_rows(results)
    assert [row["path"] for row in after] == [row["path"] for row in before]
    (redone,) = slrq.load(f"{name}.slrq").diagnose(MISREAD)
    for row, new, old in zip(slrq.read_results(results), after, before, strict=True):
        if row.path == MISREAD:
            assert row.probabilities == pytest.approx(redone.probabilities, abs=1e-4)
            assert row.probabilities != old["probabilities"]
        else:
            assert row.label == old["label"]
            if finished:
                np.testing.assert_equal(new, old)


def resume(*paths, status=0):
    return cli("diagnose", "adapted.slrq", *paths, "--out", "adapted.csv", status=status).stderr


def assert_each_row_has_its_id(results):
    for row in slrq.read_results(results):
        assert row.photo_id == file_id(row.path) != ""


def another_farm():
    """Other bytes under the same names, but for one photo that both farms have."""
    for photo in Path("field").iterdir():
        if photo.name != "blue.png":
            photo.write_bytes(photo.read_bytes() + b"\0")


@pytest.mark.parametrize("folder", ["field", "./field", "moved"])
def test_rows_get_their_ids_without_being_diagnosed_again(folder):
    Path("field").rename(folder)
    assert f"{KEPT} kept" in resume(folder)
    assert_each_row_has_its_id("adapted.csv")
    assert "7 kept" in resume(folder)


def test_rows_get_their_ids_through_a_merge():
    assert MISREAD in cli("merge", "adapted.csv", "--out", "merged.csv").stderr
    assert_each_row_has_its_id("merged.csv")
    assert next(slrq.read_results("merged.csv")).label == ""
    said = cli("diagnose", "adapted.slrq", "field", "--out", "merged.csv").stderr
    assert f"{KEPT} kept" in said


def test_a_merge_gives_no_row_the_id_of_a_photo_that_came_later():
    shutil.copyfile("field/scab.jpg", "field/rust.jpg")
    cli("merge", "adapted.csv", "--out", "merged.csv")
    unknown = [row.path for row in slrq.read_results("merged.csv") if not row.photo_id]
    assert unknown == ["field/rust.jpg"]


def test_a_copy_with_new_times_is_accepted_and_diagnosed_again():
    shutil.copytree("field", "copy", copy_function=shutil.copyfile)
    assert "kept" not in resume("copy")
    assert_each_row_has_its_id("adapted.csv")


def test_an_edited_and_a_deleted_photo_cost_only_their_own_rows():
    shutil.copyfile("field/scab.jpg", "field/rust.jpg")
    Path("field/pear.jpg").unlink()
    assert f"{KEPT - 2} kept" in resume("field")
    assert_each_row_has_its_id("adapted.csv")


@pytest.mark.parametrize("damaged", [None, 0, 3, -1])
@pytest.mark.parametrize("loss", ["another model", "other photos", "folder is missing"])
def test_released_results_are_protected_whichever_line_is_damaged(loss, damaged):
    journal = Path("adapted.csv.journal")
    lines = journal.read_bytes().splitlines(keepends=True)
    if damaged is not None:
        lines[damaged] = lines[damaged].replace(b"entry", b"entrz")
    journal.write_bytes(b"".join(lines))
    Path("list.txt").write_text("\n".join(map(str, Path("field").iterdir())))
    if loss == "another model":
        Path("paper.slrq").replace("adapted.slrq")
    elif loss == "other photos":
        another_farm()
    else:
        Path("field").rename("unplugged")
    assert loss in resume("--files-from", "list.txt", status=1)
    assert Path("adapted.csv").read_bytes() == (RELEASED / "adapted.csv").read_bytes()
    assert journal.read_bytes() == b"".join(lines)


def test_none_of_this_needs_a_training_library():
    absent = dict.fromkeys(["torch", "sklearn", "scipy", "qiskit", "onnx"])
    program = f"import sys; sys.modules.update({absent}); from slrq.cli import main; main()"
    call = ["diagnose", "two-healthy.slrq", "field", *RUNS["two-healthy"], "--report", "page.html"]
    assert f"{KEPT} kept" in shell(sys.executable, "-c", program, *call).stderr
