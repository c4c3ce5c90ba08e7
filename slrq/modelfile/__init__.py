"""The model file: a zip of a JSON manifest, the ONNX backbone and plain arrays."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from slrq.errors import SlrqError
from slrq.model import Model, ModelParts
from slrq.modelfile import archive, convert, history, migrate, schema
from slrq.storage.files import exists


def write(path: Path, parts: ModelParts) -> None:
    members = archive.NewMembers()
    manifest = convert.to_manifest(parts, members)
    members.write(path, msgspec.json.format(msgspec.json.encode(manifest)))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. This runs none of the file's code, and writes nothing.

    Parameters
    ----------
    path : path-like
        A file that `slrq train` wrote, in this release or an earlier one.

    Returns
    -------
    Model

    Raises
    ------
    SlrqError
        If the file is missing, damaged, not a model, or from a newer release.
    """
    return _open(path, with_history=False)


def load_with_history(path: str | os.PathLike[str]) -> Model:
    """Like `load`, with what fitting it again needs. Format 1 has none of that."""
    return _open(path, with_history=True)


def _open(path: str | os.PathLike[str], with_history: bool) -> Model:
    if not os.path.isfile(path):
        cause = "not a model file" if exists(path) else "no such model file"
        raise SlrqError(f"{path}: {cause}")
    try:
        with open(path, "rb") as file:
            model = _read(file, with_history)
        _try_out(model)
    except SlrqError as error:
        raise SlrqError(f"{path}: {error}") from error
    except PermissionError as error:
        raise SlrqError(f"{path}: {error.strerror}") from error
    except KeyError as error:
        raise SlrqError(f"{path}: damaged model file: it lacks {error}") from error
    except Exception as error:  # zip, JSON, NumPy and ONNX each have errors of their own
        raise SlrqError(f"{path}: damaged model file: {error}") from error
    return model


def _read(file: IO[bytes], with_history: bool) -> Model:
    zip_file = archive.open_archive(file)
    text = archive.read_manifest(zip_file)
    stored = msgspec.json.decode(text)
    manifest = msgspec.convert(migrate.upgrade(stored, _version(stored)), schema.Manifest)
    # Of the file's own bytes, before any migration: results and journals are keyed on it.
    fingerprint = hashlib.sha256(text).hexdigest()[:12]
    members = archive.StoredMembers(zip_file, manifest.sha256)
    model = convert.to_model(manifest, members, fingerprint)
    if with_history and manifest.history:
        return replace(model, history=history.load_history(manifest.history, members, model))
    return model


def _version(manifest: object) -> int:
    match manifest:
        case {"format": schema.FORMAT, "format_version": int(version)} if version >= 1:
            if version > schema.FORMAT_VERSION:
                raise SlrqError(
                    f"made by a newer slrq (format {version}; this one reads up to "
                    f"{schema.FORMAT_VERSION}). Upgrade slrq to use it"
                )
            return version
    raise SlrqError("not an slrq model: its manifest is another program's")


def _try_out(model: Model) -> None:
    """Parts that do not fit together fail here, by the file's name, and not in mid-run."""
    classifier = model.classifier
    calibration = model.calibration
    svm = classifier.quantum_svm.svm
    classes = len(model.classes)
    size = model.backbone.size
    features = model.backbone(np.zeros((size, size, 3), np.uint8))
    fits = (
        svm.classes == classes == len(set(model.classes))
        and set(model.classes) <= set(model.training.photos)
        and len(features.maps) == len(model.backbone.map_names)
        and calibration.class_prior.shape == (classes,)
        and calibration.offsets.shape == (classes,)
        and calibration.confusion.shape == (classes, classes)
        and (not model.novelty or model.novelty.limits.shape == (classes,))
        and calibration.class_prior.min() > 0
        and calibration.true_class_probabilities.shape == calibration.weights.shape
        and classifier.theta.shape == (classifier.circuit.parameters,)
        and svm.support.shape[1:] == (classifier.circuit.features,)
        and classifier.slr.lda_axes.shape[1:] == (classifier.circuit.features,)
        and np.isfinite(model.predict(features).probabilities).all()
    )
    if not fits:
        raise SlrqError("damaged: its parts do not fit together")
