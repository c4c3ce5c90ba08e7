"""What a model file keeps of the fit that made it."""

from collections.abc import Iterable
from importlib.metadata import version

import numpy as np

from slrq import __version__
from slrq.history import History, PhotoRows
from slrq.provenance import Training
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photo
from slrq_train.data.rows import Rows
from slrq_train.data.sampling import balanced_subset
from slrq_train.head.audit import audit_calibrates, calibrating_scores
from slrq_train.head.chain import KernelFit
from slrq_train.head.control import score_held_out
from slrq_train.recipe import Recipe

_LIBRARIES = ("torch", "timm", "scikit-learn", "numpy", "pillow", "onnx", "onnxruntime")
_MOST_ROWS = 2000  # of each kind, which bounds the file's size


def record_training(
    labelled: LabelledPhotos,
    recipe: Recipe,
    seed: int,
    fit: KernelFit,
    unlabelled_photos: int,
    weights: dict[str, str],
) -> Training:
    by_audit = audit_calibrates(labelled, fit.angles.held_out_photos)
    return Training(
        recipe_name=recipe.name,
        recipe=recipe.shareable(),
        seed=seed,
        photos=dict(zip(labelled.classes, labelled.counts.tolist(), strict=True)),
        unlabelled_photos=unlabelled_photos,
        fingerprint=labelled.fingerprint,
        libraries={"slrq": __version__, **{name: version(name) for name in _LIBRARIES}},
        weights=weights,
        c=fit.c,
        held_out=score_held_out(fit, recipe.angles),
        alignment=fit.alignment.report,
        kernel_health=str(fit.health),
        made_from=None,
        calibrated_by="audit" if by_audit else "held_out",
        mix_audit_photos=0 if recipe.mix.shares else int(labelled.audit_counts.sum()),
    )


def record_history(
    labelled: LabelledPhotos, unlabelled: Iterable[Photo], rows: Rows, fit: KernelFit, frozen: bool
) -> History:
    """`rows` are what the final head learnt from. A photo's first row is of the photo as it is."""
    ids = np.array([*labelled.ids, *(photo.id for photo in unlabelled)])
    real = rows.of_first(len(labelled))
    pseudo_labelled = rows[rows.photo >= len(labelled)]
    is_plain = np.zeros(len(real), bool)
    is_plain[np.unique(real.photo, return_index=True)[1]] = True
    adapted = real[is_plain & (len(pseudo_labelled) > 0 or not frozen)]
    held_out = calibrating_scores(labelled, fit)
    return History(
        adapted_on=frozenset(ids[adapted.photo].tolist()),
        adapted=keep_rows(adapted, ids),
        views=keep_rows(real[~is_plain], ids),
        pseudo_labelled=keep_rows(pseudo_labelled, ids),
        held_out=PhotoRows(ids[held_out.photo], held_out.y, held_out.x),
    )


def keep_rows(rows: Rows, ids: np.ndarray) -> PhotoRows:
    some = rows[balanced_subset(rows.y, _MOST_ROWS)]
    return PhotoRows(ids[some.photo], some.y, some.x)
