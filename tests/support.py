"""What several test files share."""

import csv
import hashlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from hypothesis import strategies as st

from slrq import Circuit
from slrq.cli import main

SLRQ = [sys.executable, "-m", "slrq"]
ROOT = Path(__file__).parent.parent
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
RELEASED = ROOT / "tests/released/format-1"
IS_ROOT = sys.platform == "linux" and os.geteuid() == 0
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []

circuits = st.builds(
    Circuit,
    qubits=st.integers(1, 7),
    feature_map=st.sampled_from(["zz", "z"]),
    entanglement=st.sampled_from(["full", "linear", "circular"]),
    reps=st.integers(1, 3),
    ansatz=st.sampled_from(["real_amplitudes", "efficient_su2", "none"]),
    ansatz_reps=st.integers(0, 2),
    placement=st.sampled_from(["before", "between", "after"]),
    bandwidth=st.booleans(),
    centre=st.sampled_from([0.0, np.pi]),
    kernel=st.sampled_from(["fidelity", "projected"]),
    gamma=st.sampled_from([1.0, 0.3]),
)


def drawn(circuit, seed, rows=4):
    rng = np.random.default_rng(seed)
    spread = rng.choice([0.05, 0.5]) if circuit.qubits > 4 else 2
    x = rng.uniform(0, 3) + rng.uniform(0, spread, (rows, circuit.qubits))
    return x, rng.uniform(-1, 1, circuit.parameters)


def cli(*arguments, status=0, stdin=None):
    """Run a command in this process. An exception that a user would see as a traceback raises."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def shell(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rewritten(source, out, edit=lambda manifest: None, members=None):
    """A copy of a model with its manifest edited, or members replaced under good checksums."""
    with zipfile.ZipFile(source) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents["manifest.json"])
    for name, data in (members or {}).items():
        contents[name] = data
        manifest["sha256"][name] = hashlib.sha256(data).hexdigest()
    edit(manifest)
    contents["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return out
