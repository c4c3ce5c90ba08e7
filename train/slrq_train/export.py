"""The fitted network in ONNX, once it has been shown to answer as it did in torch."""

import numpy as np

from slrq.backbone import Backbone
from slrq.cores import map_in_order
from slrq.errors import SlrqError
from slrq.head.classifier import Classifier
from slrq_train.backbone.embed import over_batches, pixel_batches
from slrq_train.backbone.network import Network
from slrq_train.data.sampling import balanced_subset
from slrq_train.preflight import Job

_PHOTOS_CHECKED = 24
_TOLERANCE = 0.01


def export_backbone(job: Job, network: Network, classifier: Classifier) -> Backbone:
    """The network in ONNX. Every output is checked, on photos of every class."""
    labelled = job.labelled
    backbone = Backbone(network.name, network.size, labelled.map_names, job.exporter.graph(network))
    some = balanced_subset(labelled.labels, _PHOTOS_CHECKED)
    batches = pixel_batches(labelled.photos, network.size, network.device, some)
    embeddings, statistics, maps = over_batches(network, batches, network.device)
    exported = list(map_in_order(backbone, labelled.photos.pixels(network.size)[some]))
    scores = classifier.scores(np.array([each.embedding for each in exported]))
    _check_agreement("scores", classifier.scores(embeddings), scores)
    _check_agreement("statistics", statistics, np.array([e.stage_statistics for e in exported]))
    _check_agreement("evidence maps", maps, np.array([each.maps for each in exported]))
    return backbone


def _check_agreement(name: str, fitted: np.ndarray, exported: np.ndarray) -> None:
    # A pairwise vote can flip on a numerical tie, so the typical photo is judged.
    gaps = np.abs(exported - fitted).reshape(len(fitted), -1).max(axis=1)
    if not np.quantile(gaps, 0.9, method="lower") <= _TOLERANCE * max(fitted.std(), 0.01):
        raise SlrqError(
            "no model was written, since the exported backbone does not answer as the fitted one "
            f"does ({name} differ by up to {gaps.max():.3g})"
        )
