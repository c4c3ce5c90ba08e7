"""What a model said of a generated picture when it was trained, to check another machine by."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from slrq.backbone import Backbone
from slrq.head.calibration import Calibration
from slrq.head.classifier import Classifier
from slrq.photos.decode import decode

# Processors round differently, by about a millionth. A fault is far larger.
TOLERANCE = 1e-3


class KnownAnswer(NamedTuple):
    """The outcome of each stage, in their order."""

    embedding: np.ndarray
    stage_statistics: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray


def generated_photo(image_format: str) -> bytes:
    """Brown spots on green. Models store their answer to it, so it is fixed, and in integers."""
    y, x = np.indices((480, 640))
    spots = np.clip(900 - (x % 150 - 70) ** 2 - (y % 110 - 50) ** 2, 0, 600) // 6
    veins = abs((x + 2 * y) % 64 - 32)
    channels = [40 + x // 16 + spots, 120 + y // 8 + veins - spots // 2, 30 + veins]
    file = io.BytesIO()
    Image.fromarray(np.dstack(channels).astype(np.uint8)).save(file, image_format, quality=95)
    return file.getvalue()


def work_out_answer(
    backbone: Backbone, classifier: Classifier, calibration: Calibration
) -> KnownAnswer:
    """From a PNG file, since JPEG encoders differ."""
    features = backbone(decode(generated_photo("PNG"), backbone.size))
    scores = classifier.scores(features.embedding[None])[0]
    return KnownAnswer(features.embedding, features.stage_statistics, scores, calibration(scores))


def gaps(known: KnownAnswer, found: KnownAnswer) -> dict[str, float]:
    """Each stage's largest error, as a share of its largest value where that is above 1."""

    def gap(expected: np.ndarray, actual: np.ndarray) -> float:
        if expected.shape != actual.shape or not np.isfinite(actual).all():
            return np.inf
        return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), 1))

    return dict(zip(KnownAnswer._fields, map(gap, known, found, strict=True), strict=True))
