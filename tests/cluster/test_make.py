import shutil

import pytest
from support import PYTHON_VERSION, ROOT, shell

from slrq_cluster.images import DEFINITIONS


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml", ".python-version"):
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
    assert f"needs Python {PYTHON_VERSION}," in line
    assert "module avail python" in line
    assert not (clone / ".venv").exists()


def test_an_environment_of_an_old_python_is_named(clone):
    write_old_python(clone / ".venv/bin/python")
    (line,) = shell("make", "image", status=2).stderr.splitlines()
    assert f".venv has no working Python {PYTHON_VERSION}: delete it" in line


@pytest.mark.parametrize("kind", ["infer", "train"])
def test_the_images_are_built_on_the_projects_python(kind):
    assert f"BASE=python:{PYTHON_VERSION}-" in (DEFINITIONS / f"{kind}.def").read_text()
