"""All that fitting a model again needs, read and checked before any of the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slrq.errors import SlrqError
from slrq.labels.describe import describe_labels
from slrq.labels.table import LabelRecord
from slrq.messages import count, join_names, log
from slrq.model import Model
from slrq.photos.identity import file_id
from slrq.photos.walk import PathName, find_photos
from slrq.quantum.kernel import KernelFunction
from slrq.storage.settings import validate_settings
from slrq_train.data.labelled import LabelledPhotos, load_labelled
from slrq_train.head.backend import Backend
from slrq_train.quantum.choice import backend_kernel
from slrq_train.recipe import Recipe, load_recipe
from slrq_train.usable import usable_labels

# The sections of a recipe that act after the network. The others made it, and cannot change.
HEAD_SECTIONS = ("held_out", "latent", "angles", "circuit", "alignment", "svm", "mix", "backend")


@dataclass(frozen=True)
class Job:
    old: Model  # with its history
    recipe: Recipe
    labelled: LabelledPhotos
    in_class_folders: np.ndarray  # (photos,): whether a folder gave the label, and not a table
    adapted_on: frozenset[str]
    shots: int | None
    backend: Backend
    seed: int


def choose_recipe(old: Model, path: PathName, given: Recipe | str | Path | None) -> Recipe:
    if given is not None:
        return given if isinstance(given, Recipe) else load_recipe(given)
    stored = old.training.recipe
    settings = {name: stored[name] for name in HEAD_SECTIONS if name in stored}
    try:
        return validate_settings({"name": old.training.recipe_name, **settings}, Recipe, Path(path))
    except SlrqError as error:
        raise SlrqError(f"{error}. Its recipe cannot be used, so give --recipe") from error


def check(
    data: Sequence[PathName], tables: Sequence[PathName], old: Model, recipe: Recipe
) -> list[LabelRecord]:
    """The labels, spelt as the old model spells them, once they are known to be usable."""
    records = usable_labels(data, tables, recipe, old.classes)
    log.info("%s", describe_labels(records))
    return records


def prepare(
    data: Sequence[PathName],
    records: Sequence[LabelRecord],
    old: Model,
    recipe: Recipe,
    shots: int | None = None,
    seed: int = 0,
    kernel: KernelFunction | None = None,
) -> Job:
    wanted = recipe.held_out.photos_to_draw(shots)
    labelled = load_labelled(records, old.backbone.size, wanted, np.random.default_rng(seed))
    _report_changes(old, labelled)
    in_folders = [record.photo for record in records if record.by_folder]
    in_class_folders = np.isin(labelled.photos.paths, in_folders)
    if old.history:
        adapted_on = old.history.adapted_on
    else:  # format 1 does not say, so any of them may have been
        adapted_on = frozenset(file_id(photo) for photo in find_photos(data).photos) - {""}
    backend = Backend(kernel or backend_kernel(recipe.backend, seed))
    return Job(old, recipe, labelled, in_class_folders, adapted_on, shots, backend, seed)


def _report_changes(old: Model, labelled: LabelledPhotos) -> None:
    log.info(
        "Fitting %s again on %s of %s",
        old.fingerprint,
        count(len(labelled), "photo"),
        count(len(labelled.classes), "class"),
    )
    if new := [name for name in labelled.classes if name not in old.classes]:
        log.info("New to it: %s", join_names(new))
    if gone := [name for name in old.classes if name not in labelled.classes]:
        log.warning("No longer among the labels, so it will not know: %s", join_names(gone))
    if absent := (old.trained_on or frozenset()) - set(labelled.ids):
        log.warning(
            "Not among these labels: %s that it was trained on. To keep them, give the earlier "
            "folders and tables too",
            count(len(absent), "photo"),
        )
