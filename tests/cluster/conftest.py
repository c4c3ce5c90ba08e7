import os

import pytest


@pytest.fixture
def laptop(tmp_path_factory, monkeypatch):
    """No Slurm, and none of the training libraries in the process that checks."""
    monkeypatch.setenv("PATH", "")
    folder = tmp_path_factory.mktemp("light")
    (folder / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(torch=None, joblib=None, scipy=None, sklearn=None)"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
