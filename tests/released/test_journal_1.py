"""Journals of version 1, from `format-1/`: they know no photo's id and no working folder."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import cli, shell

import slrq

RELEASED = Path(__file__).with_name("format-1")
PHOTOS_TIME = 1_780_000_000  # as the journals record it; git keeps no times
RUNS = {
    "adapted": ["--out", "adapted.csv"],
    "paper": ["--out", "paper.jsonl", "--exif", "--evidence", "--embeddings"],
    "two-healthy": ["--out", "two-healthy.csv", "--exif", "--evidence"],
}


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for photo in Path("field").iterdir():
        os.utime(photo, (PHOTOS_TIME, PHOTOS_TIME))


def read_rows(path):
    """Each row, less what the fixes since that release have taken from it, and less its id."""
    rows = []
    for row in slrq.read_results(path):
        values = vars(row) | {"photo_id": ""}
        values["symptoms"] = {k: p for k, p in row.symptoms.items() if not k.endswith("_healthy")}
        values["label"] = "" if row.review == "unfamiliar" else row.label
        rows.append(values)
    return rows


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("finished", [True, False])
def test_a_released_journal_resumes(name, finished):
    results = Path(RUNS[name][1])
    before = read_rows(results)
    kept = 7  # all but the broken photo
    if not finished:
        journal = Path(f"{results}.journal")
        journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:4]))
        results.unlink()
        kept = 2

    said = cli("diagnose", f"{name}.slrq", "field", *RUNS[name])

    assert f"{kept} kept" in said.stderr
    after = read_rows(results)
    assert [row["path"] for row in after] == [row["path"] for row in before]
    assert [row.label for row in slrq.read_results(results)] == [row["label"] for row in before]
    if finished:
        np.testing.assert_equal(after, before)


def test_none_of_this_needs_a_training_library():
    absent = dict.fromkeys(["torch", "sklearn", "scipy", "qiskit", "onnx"])
    program = f"import sys; sys.modules.update({absent}); from slrq.cli import main; main()"
    call = ["diagnose", "two-healthy.slrq", "field", *RUNS["two-healthy"], "--report", "page.html"]
    assert "7 kept" in shell(sys.executable, "-c", program, *call).stderr
