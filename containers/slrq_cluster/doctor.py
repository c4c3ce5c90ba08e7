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

from slrq import __version__, summary
from slrq.backbone import import_onnxruntime, open_session
from slrq.cores import available_cores
from slrq.known_answer import TOLERANCE, gaps, generated_photo, work_out_answer
from slrq.messages import last_line
from slrq.model import Model
from slrq.photos.decode import decode
from slrq.photos.formats import open_picture, rarer_formats
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix

_GREEN = 200
_JPEG_LEVELS = 3  # of 255: the mean error that compression explains

Finding = tuple[str, bool]  # a line, and False if something that is installed does not work


def findings(model: Model | None = None) -> Iterator[Finding]:
    """With a model, what diagnosis with it needs, and nothing of training or clusters."""
    yield f"slrq: {__version__}, Python {platform.python_version()}, {platform.machine()}", True
    yield f"Cores: {available_cores()}", True
    yield _formats()
    yield _runtime()
    angle = 0.3
    agrees = np.isclose(kernel_matrix(Circuit(1), [[0]], [[angle]])[0, 0], np.cos(angle) ** 2)
    yield f"Kernel: {'right' if agrees else 'WRONG'} on a known value", bool(agrees)
    if model:
        yield from ((f"{title}: {words}", True) for title, words in summary.identity(model).items())
        yield _decoding(model)
        yield _known_answer(model)
        return
    yield _training()
    for name, program in (("Apptainer", "apptainer"), ("Slurm", "sbatch")):
        yield f"{name}: {shutil.which(program) or 'not found'}", True


def _formats() -> Finding:
    names = ("JPEG", "PNG", "BMP", *rarer_formats())
    broken = []
    for name in names:
        try:
            picture = open_picture(_green_square(name)).convert("RGB")
            if abs(np.asarray(picture)[..., 1].mean() - _GREEN) > 8:
                broken.append(name)
        except OSError, KeyError, ValueError:
            broken.append(name)
    failing = f"; NOT WORKING: {', '.join(broken)}" if broken else ""
    return f"Photos: {', '.join(n for n in names if n not in broken)}{failing}", not broken


def _green_square(kind: str) -> io.BytesIO:
    if kind == "HEIF":  # stored, since the images hold no encoder for it
        return io.BytesIO(Path(__file__).with_name("green.heic").read_bytes())
    data = io.BytesIO()
    Image.new("RGB", (64, 64), (0, _GREEN, 0)).save(data, kind)
    return data


def _runtime() -> Finding:
    onnxruntime = import_onnxruntime()
    from onnxruntime.datasets import get_example

    session = open_session(Path(get_example("sigmoid.onnx")).read_bytes())
    works = np.allclose(session.run(None, {"x": np.zeros((3, 4, 5), np.float32)})[0], 0.5)
    return (
        f"Diagnosis: onnxruntime {onnxruntime.__version__} {'works' if works else 'FAILS'}",
        works,
    )


def _decoding(model: Model) -> Finding:
    """The known answer is of a PNG file, and most photos are JPEG."""
    exact, compressed = (decode(generated_photo(k), model.backbone.size) for k in ("PNG", "JPEG"))
    agrees = bool(np.abs(exact.astype(float) - compressed).mean() <= _JPEG_LEVELS)
    return f"Decoding: JPEG {'agrees' if agrees else 'DISAGREES'} with PNG", agrees


def _known_answer(model: Model) -> Finding:
    found = work_out_answer(model.backbone, model.classifier, model.calibration)
    if not model.known_answer:
        runs = all(np.isfinite(stage).all() for stage in found)
        return (
            f"Known answer: this file, of format {model.format_version}, holds none. It is whole "
            f"and {'runs' if runs else 'FAILS TO RUN'} here, but its answers could not be checked; "
            "a newly trained model's can",
            runs,
        )
    errors = gaps(model.known_answer, found)
    for stage, error in errors.items():
        if not error <= TOLERANCE:
            return (
                f"Known answer: WRONG, by {error:.2g} in the {stage.replace('_', ' ')} "
                f"({TOLERANCE:g} is allowed). Do not use this model on this machine",
                False,
            )
    return f"Known answer: right, to {max(errors.values()):.1g} ({TOLERANCE:g} is allowed)", True


def _training() -> Finding:
    if not find_spec("torch"):
        return "Training: not installed; it needs the `train` extra", True
    done = subprocess.run(
        [sys.executable, "-m", "slrq_train.selftest"], capture_output=True, text=True
    )
    if not done.returncode:
        return done.stdout.strip(), True
    return f"{done.stdout.strip()}\nTraining: FAILS: {last_line(done.stderr)}", False
