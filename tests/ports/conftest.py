import shutil
from pathlib import Path

import pytest
from support import RELEASED

from . import environment, machines


@pytest.fixture(scope="session")
def arm64():
    environment.build(environment.ARM64)
    return machines.arm64()


@pytest.fixture(scope="session")
def windows():
    environment.build(environment.WINDOWS)
    with machines.windows() as machine:
        yield machine


@pytest.fixture(autouse=True)
def station(tmp_path, monkeypatch):
    """The working folder, with the released models and their photos in `field`."""
    folder = tmp_path / "station"
    shutil.copytree(RELEASED / "field", folder / "field")
    for model in RELEASED.glob("*.slrq"):
        shutil.copy(model, folder)
    monkeypatch.chdir(folder)
    return Path.cwd()
