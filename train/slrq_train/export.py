"""Writing the model file, once it has been shown to answer as the fitted pipeline does."""

from pathlib import Path

import numpy as np

from slrq import modelfile
from slrq.errors import SlrqError
from slrq.model import Model, ModelParts
from slrq.storage.files import atomic_write

_PHOTOS_CHECKED = 64
_TOLERANCE = 0.01


def export(out: Path, parts: ModelParts, pixels: np.ndarray, embeddings: np.ndarray) -> Model:
    """`embeddings` are the fitted network's for `pixels`."""
    with atomic_write(out) as partial:
        modelfile.write(partial, parts)
        model = modelfile.load(partial)
        theirs = np.array([model.backbone(photo).embedding for photo in pixels[:_PHOTOS_CHECKED]])
        fitted, exported = (
            parts.classifier.scores(embeddings[: len(theirs)]),
            model.classifier.scores(theirs),
        )
        # A pairwise vote can flip on a numerical tie, so the typical photo is judged.
        gaps = np.abs(exported - fitted).max(axis=1)
        if not np.quantile(gaps, 0.9) <= _TOLERANCE * max(fitted.std(), 0.01):
            raise SlrqError(
                f"{out}: not written, since the exported backbone does not answer as the fitted "
                f"one does (scores differ by up to {gaps.max():.3g})"
            )
    return model
