"""Journals of version 1, from `format-1/`: they know no photo's id and no working folder."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support import cli, rows_of, shell
from test_format_1 import RELEASED, RUNS, assert_holds, but_healthy, each_model

PHOTOS_TIME = 1_780_000_000  # as the journals record it; git keeps no times


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for photo in Path("field").iterdir():
        os.utime(photo, (PHOTOS_TIME, PHOTOS_TIME))


def read_rows(path):
    if path.suffix == ".csv":
        return rows_of(path)
    return [json.loads(line) for line in path.read_text().splitlines()]


@each_model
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
    for new, old in zip(after, before, strict=True):
        if old["review"] == "unfamiliar":
            old["label"] = ""
        assert new["label"] == old["label"]
        if finished:
            assert_holds(new, but_healthy(old))


def test_none_of_this_needs_a_training_library():
    absent = dict.fromkeys(["torch", "sklearn", "scipy", "qiskit", "onnx"])
    program = f"import sys; sys.modules.update({absent}); from slrq.cli import main; main()"
    call = ["diagnose", "two-healthy.slrq", "field", *RUNS["two-healthy"], "--report", "page.html"]
    assert "7 kept" in shell(sys.executable, "-c", program, *call).stderr
