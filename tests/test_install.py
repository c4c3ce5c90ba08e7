import os
import re
import shlex
import sys
import venv

import pytest
from support import ROOT, shell

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_diagnoses_with_no_training_library(source, model_file, leaves, tmp_path):
    if source == "wheel":
        shell(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    target = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env/bin"
    shell(programs / "pip", "install", target, cwd=tmp_path)
    installed = shell(programs / "pip", "freeze").stdout.lower()
    assert not any(name in installed for name in ("torch", "qiskit", "scikit"))
    rows = shell(programs / "slrq", "diagnose", model_file, leaves / "field", cwd=tmp_path).stdout
    assert rows.count(",ok,") == 30
    said = shell(programs / "slrq", "train", leaves / "train", "--out", "m", cwd=tmp_path, status=1)
    assert "pip install '.[train]'" in said.stderr


def test_the_manual_installs_from_wheels_with_no_network(model_file, tmp_path):
    lines = re.findall(r"^pip .*", (ROOT / "docs/edge.md").read_text(), re.MULTILINE)
    wheels = str(tmp_path / "wheels")
    gather, install = (
        [wheels if word == "wheels" else word for word in shlex.split(line, comments=True)]
        for line in lines
    )
    shell(sys.executable, "-m", *gather, cwd=ROOT)
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env/bin"
    unconfigured = {name: value for name, value in os.environ.items() if name[:4] != "PIP_"}
    shell(programs / "pip", *install[1:], env=unconfigured | {"PIP_CONFIG_FILE": os.devnull})
    said = shell(programs / "slrq", "doctor", model_file, cwd=tmp_path).stdout
    assert "Known answer: right" in said
