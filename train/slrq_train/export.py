"""From fitted parts to the model file, once they have been shown to answer as they did in torch."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from slrq import __version__, modelfile
from slrq.backbone import Backbone
from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.head.classifier import Classifier
from slrq.model import Model, ModelParts
from slrq.provenance import Training
from slrq.storage.files import atomic_write
from slrq_train.backbone.embed import over_batches, pixel_batches
from slrq_train.backbone.network import Network
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.chain import KernelFit
from slrq_train.head.control import score_held_out
from slrq_train.preflight import Job

_PHOTOS_CHECKED = 12
_TOLERANCE = 0.01
_LIBRARIES = ("torch", "timm", "scikit-learn", "numpy", "pillow", "onnx", "onnxruntime")


def export_backbone(job: Job, network: Network, classifier: Classifier) -> Backbone:
    """The network in ONNX. Every output is checked, on photos of every class."""
    labelled = job.labelled
    backbone = Backbone(network.name, network.size, labelled.map_names, job.exporter.graph(network))
    some = balanced_subset(labelled.labels, _PHOTOS_CHECKED)
    embeddings, statistics, maps = over_batches(
        network, pixel_batches(network, labelled.photos, some)
    )
    exported = list(map_in_order(backbone, labelled.photos.pixels(network.size)[some]))
    scores = classifier.scores(np.array([each.embedding for each in exported]))
    _check_agreement("scores", classifier.scores(embeddings), scores)
    _check_agreement("statistics", statistics, np.array([e.stage_statistics for e in exported]))
    _check_agreement("evidence maps", maps, np.array([each.maps for each in exported]))
    return backbone


def record_training(job: Job, fit: KernelFit, unlabelled_photos: int) -> Training:
    labelled = job.labelled
    return Training(
        recipe_name=job.recipe.name,
        recipe=job.recipe.shareable(),
        seed=job.run.seed,
        photos=dict(zip(labelled.classes, labelled.counts.tolist(), strict=True)),
        unlabelled_photos=unlabelled_photos,
        fingerprint=labelled.fingerprint,
        libraries={"slrq": __version__, **{name: version(name) for name in _LIBRARIES}},
        c=fit.c,
        held_out=score_held_out(fit, job.recipe.angles),
        alignment=fit.alignment.report,
        kernel_health=str(fit.health),
    )


def write_model(out: Path, parts: ModelParts) -> Model:
    """The file takes its name only once it has been opened again."""
    with atomic_write(out) as partial:
        modelfile.write(partial, parts)
        return modelfile.load(partial)


def _check_agreement(name: str, fitted: np.ndarray, exported: np.ndarray) -> None:
    # A pairwise vote can flip on a numerical tie, so the typical photo is judged.
    gaps = np.abs(exported - fitted).reshape(len(fitted), -1).max(axis=1)
    if not np.quantile(gaps, 0.9, method="lower") <= _TOLERANCE * max(fitted.std(), 0.01):
        raise SlrqError(
            "no model was written, since the exported backbone does not answer as the fitted one "
            f"does ({name} differ by up to {gaps.max():.3g})"
        )
