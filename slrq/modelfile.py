"""The model file: a zip of a JSON manifest, the ONNX backbone and plain arrays."""

import hashlib
import io
import os
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from slrq.backbone import Backbone
from slrq.errors import SlrqError
from slrq.head.calibration import Calibration
from slrq.head.classifier import Classifier
from slrq.head.familiarity import Familiarity
from slrq.manifest import Manifest
from slrq.model import Asked, Model

FORMAT = "slrq-model"
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2**30
MAX_MANIFEST_BYTES = 2**20


class _Kind(msgspec.Struct):
    format: str
    format_version: int


class _Stages(msgspec.Struct):
    """The fitted stages. In the manifest, each array stands as the name of its member."""

    classifier: Classifier
    calibration: Calibration
    familiarity: Familiarity


class _Checksums(msgspec.Struct):
    sha256: dict[str, str]


def write(
    path: Path,
    manifest: Manifest,
    graph: bytes,
    classifier: Classifier,
    calibration: Calibration,
    familiarity: Familiarity,
) -> None:
    """The same model always gives the same bytes."""
    members = {"backbone.onnx": graph}

    def stored(name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
            return f"{name}.npy"
        if hasattr(value, "__dataclass_fields__"):
            return {k: stored(f"{name}/{k}", getattr(value, k)) for k in value.__dataclass_fields__}
        return value

    stages = msgspec.structs.asdict(_Stages(classifier, calibration, familiarity))
    described = {
        **msgspec.to_builtins(_Kind(FORMAT, FORMAT_VERSION)),
        **msgspec.to_builtins(manifest),
        **{name: stored(name, stage) for name, stage in stages.items()},
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in members.items()},
    }
    text = msgspec.json.format(msgspec.json.encode(described))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {"manifest.json": text, **members}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. This runs none of the file's code and writes nothing."""
    if not os.path.isfile(path):
        cause = "not a model file" if os.path.exists(path) else "no such model file"
        raise SlrqError(f"{path}: {cause}")
    try:
        with open(path, "rb") as file:
            start = file.read(4)
            if not zipfile.is_zipfile(file):
                cut = start == b"PK\x03\x04"
                raise SlrqError("damaged: the file is cut short" if cut else "not an slrq model")
            return _read(zipfile.ZipFile(file))
    except SlrqError as error:
        raise SlrqError(f"{path}: {error}") from error
    except PermissionError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except Exception as error:  # zip, JSON, NumPy and ONNX each have errors of their own
        raise SlrqError(f"{path}: damaged model file: {error}") from error


def _read(archive: zipfile.ZipFile) -> Model:
    text = _manifest_text(archive)
    checksums = msgspec.json.decode(text, type=_Checksums).sha256

    def member(name: str) -> bytes:
        data = _bounded(archive, name)
        if hashlib.sha256(data).hexdigest() != checksums.get(name):
            raise SlrqError(f"damaged: {name} does not match its checksum")
        return data

    def array(_: type, name: str) -> np.ndarray:
        values = np.lib.format.read_array(io.BytesIO(member(name)), allow_pickle=False)
        if values.dtype.kind != "f" or not np.isfinite(values).all():
            raise SlrqError(f"damaged: {name} does not hold finite numbers")
        return values

    stages = msgspec.json.decode(text, type=_Stages, dec_hook=array)
    model = Model(
        msgspec.json.decode(text, type=Manifest),
        Backbone(member("backbone.onnx")),
        stages.classifier,
        stages.calibration,
        stages.familiarity,
        fingerprint=hashlib.sha256(text).hexdigest()[:12],
    )
    _try_out(model)
    return model


def _manifest_text(archive: zipfile.ZipFile) -> bytes:
    if "manifest.json" not in archive.namelist():
        raise SlrqError("not an slrq model: it has no manifest")
    if (
        sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES
        or archive.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES
    ):
        raise SlrqError(
            f"larger than a model may be ({MAX_MODEL_BYTES >> 30} GB unpacked, "
            f"with a manifest of {MAX_MANIFEST_BYTES >> 20} MB)"
        )
    text = _bounded(archive, "manifest.json")
    try:
        kind = msgspec.json.decode(text, type=_Kind)
    except msgspec.ValidationError as error:
        raise SlrqError("not an slrq model: its manifest is another program's") from error
    if kind.format != FORMAT or kind.format_version < 1:
        raise SlrqError("not an slrq model: its manifest is another program's")
    if kind.format_version > FORMAT_VERSION:
        raise SlrqError(
            f"made by a newer slrq (format {kind.format_version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade slrq to use it"
        )
    return text


def _bounded(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the member's stated size, which was checked against the limit."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise SlrqError(f"damaged: {name} is packed in a way that slrq never uses")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)


def _try_out(model: Model) -> None:
    """Parts that do not fit together fail here, by the file's name, and not in mid-run."""
    classifier, calibration, classes = model.classifier, model.calibration, len(model.classes)
    qubits = (classifier.circuit.qubits,)
    size = model.manifest.preprocessing.size
    features = model.backbone(np.zeros((size, size, 3), np.uint8))
    if not (
        classifier.svm.classes == classes == len(set(model.classes))
        and calibration.mix.shape == (classes,)
        and calibration.mix.min() > 0
        and calibration.temperature > 0
        and calibration.truths.shape == calibration.weights.shape
        and classifier.theta.shape == (classifier.circuit.parameters,)
        and classifier.svm.support.shape[1:] == classifier.slr.lda_axes.shape[1:] == qubits
        and np.isfinite(classifier.scores(features.embedding[None])).all()
    ):
        raise SlrqError("damaged: its parts do not fit together")
    model.judge(features, Asked(evidence=True))
