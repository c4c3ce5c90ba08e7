"""What this machine can use, found by trying it."""

import io
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from slrq import __version__
from slrq.backbone import import_onnxruntime, open_session
from slrq.cores import available_cores
from slrq.photos.formats import open_picture, rarer_formats
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix

Finding = tuple[str, bool]  # a line, and False if something that is installed does not work


def findings() -> Iterator[Finding]:
    yield f"slrq: {__version__}, Python {platform.python_version()}, {platform.machine()}", True
    yield f"Cores: {available_cores()}", True
    yield _formats()
    yield _runtime()
    angle = 0.3
    agrees = np.isclose(kernel_matrix(Circuit(1), [[0]], [[angle]])[0, 0], np.cos(angle) ** 2)
    yield f"Kernel: {'right' if agrees else 'WRONG'} on a known value", bool(agrees)
    yield _training()
    for name, program in (("Apptainer", "apptainer"), ("Slurm", "sbatch")):
        yield f"{name}: {shutil.which(program) or 'not found'}", True


def _formats() -> Finding:
    names = ("JPEG", "PNG", "BMP", *rarer_formats())
    broken = []
    for name in names:
        data = io.BytesIO()
        try:
            Image.new("RGB", (64, 64), (0, 200, 0)).save(data, name)
            if abs(np.asarray(open_picture(data).convert("RGB"))[..., 1].mean() - 200) > 8:
                broken.append(name)
        except (OSError, KeyError, ValueError):
            broken.append(name)
    failing = f"; NOT WORKING: {', '.join(broken)}" if broken else ""
    return f"Photos: {', '.join(n for n in names if n not in broken)}{failing}", not broken


def _runtime() -> Finding:
    onnxruntime = import_onnxruntime()
    from onnxruntime.datasets import get_example

    session = open_session(Path(get_example("sigmoid.onnx")).read_bytes())
    works = np.allclose(session.run(None, {"x": np.zeros((3, 4, 5), np.float32)})[0], 0.5)
    return (
        f"Diagnosis: onnxruntime {onnxruntime.__version__} {'works' if works else 'FAILS'}",
        works,
    )


def _training() -> Finding:
    if not find_spec("torch"):
        return "Training: not installed; it needs the `train` extra", True
    done = subprocess.run(
        [sys.executable, "-m", "slrq_train.selftest"], capture_output=True, text=True
    )
    if not done.returncode:
        return done.stdout.strip(), True
    cause = done.stderr.strip().rpartition("\n")[2]
    return f"{done.stdout.strip()}\nTraining: FAILS: {cause}", False
