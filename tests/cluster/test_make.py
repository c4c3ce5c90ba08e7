import shutil

import pytest
from support import ROOT, shell


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("MAKEFLAGS", "MAKELEVEL", "VENV"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def write_old_python(path):
    """It answers `-c` as Python 3.9 would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text('#!/bin/sh\nexec python3 -Sc "import sys; sys.version_info = (3, 9, 18); $2"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("target", ["image", "demo", "test-gpu"])
@pytest.mark.parametrize("python", ["old", "missing"])
def test_an_unfit_python_gets_one_line_and_leaves_no_environment(clone, target, python):
    write_old_python(clone / "old")
    done = shell("make", target, f"PYTHON={clone / python}", status=2)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert "3.11 or newer" in line
    assert "module load python/3.12.5" in line
    assert not (clone / ".venv").exists()


def test_an_environment_of_an_old_python_is_named(clone):
    write_old_python(clone / ".venv/bin/python")
    (line,) = shell("make", "image", status=2).stderr.splitlines()
    assert ".venv has no working Python 3.11 or newer: delete it" in line
