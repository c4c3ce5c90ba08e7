"""Training, from labelled photos to a model file."""

import hashlib
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import torch

from slrq import __version__
from slrq.backbone import Backbone
from slrq.labels.dataset import labelled_photos
from slrq.labels.names import class_symptoms, symptom_names
from slrq.labels.table import Row
from slrq.messages import count, log
from slrq.model import Model, ModelParts
from slrq.photos.walk import PathName
from slrq.provenance import Training
from slrq.storage.files import check_writable
from slrq_train.checkpoint import Checkpoint
from slrq_train.data.folds import folds_for
from slrq_train.data.sample import Sample, draw, fit_classes, unlabelled_pixels
from slrq_train.device import choose_device, configure
from slrq_train.export import export
from slrq_train.fit.calibration import assumed_mix, calibrate, estimated_mix
from slrq_train.fit.familiarity import fit_familiarity
from slrq_train.fit.head import FittedHead, fit_head, qubits_for
from slrq_train.fit.suspects import report_suspects
from slrq_train.network.adapt import Run
from slrq_train.network.embed import embed
from slrq_train.network.graph import onnx_graph
from slrq_train.network.network import Network
from slrq_train.network.represent import represent
from slrq_train.network.teach import Field, familiar_rows
from slrq_train.network.weights import weights_file
from slrq_train.quantum.backends import check_room
from slrq_train.quantum.choice import backend_kernel, on_backend
from slrq_train.quantum.exact import KernelFunction
from slrq_train.recipe import Recipe, load_recipe

_LEAST_TO_TEACH_WITH = 50
_LIBRARIES = ("torch", "timm", "scikit-learn", "numpy", "pillow", "onnx", "onnxruntime")


def train(
    data: Sequence[PathName],
    out: PathName,
    *,
    tables: Sequence[PathName] = (),
    recipe: Recipe | str | Path = "standard",
    shots: int | None = None,
    seed: int = 0,
    unlabelled: PathName | None = None,
    device: str = "auto",
    overwrite: bool = False,
    checkpoints: Path | None = None,
    kernel: KernelFunction | None = None,
) -> Model:
    """Fit a model and write it to `out`. With a `checkpoints` folder, a stopped run resumes.

    A `kernel`, such as a `SamplerKernel`, takes the place of the recipe's back end.
    """
    # Whatever can be refused is refused before the slow part.
    check_writable(out := Path(out), overwrite)
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    configure(device := choose_device(device))
    rows = check(data, tables, recipe)
    rng = np.random.default_rng(seed)
    sample = draw(
        rows, recipe.backbone.size, shots and shots + recipe.held_out.validation_photos, rng
    )
    folds = folds_for(sample, recipe.held_out, shots)
    mix = assumed_mix(sample.classes, np.bincount(sample.labels), recipe.mix)
    has = class_symptoms(sample.classes, symptom_names(sample.classes))
    torch.manual_seed(seed)
    network = Network(recipe.backbone, recipe.adapt, has.shape[1]).to(device)
    width = embed(network, sample.pixels, np.arange(1)).embedding.shape[1]
    kernel = kernel or backend_kernel(recipe.backend, seed, device)
    check_room(kernel, recipe.circuit.on(qubits_for(recipe, sample.labels, width)))
    if unlabelled and not (recipe.teaching.teachers or recipe.mix.estimate):
        log.warning("--unlabelled is not used: this recipe has no teachers, and no mix.estimate")
        unlabelled = None
    loose = unlabelled_pixels(unlabelled, sample, rng) if unlabelled else sample.pixels[:0]
    log.info(
        "Training on %s of %s (%s, on the %s)",
        *(count(len(sample.labels), "photo"), count(len(mix), "class")),
        *(recipe.name, "GPU" if device == "cuda" else "CPU"),
    )

    checkpoint = Checkpoint(checkpoints, _run_key(sample, loose, recipe, seed))
    run = Run(has, seed, device, checkpoint)
    with checkpoint.catching_signals():
        field = Field(loose, familiar_rows(network, sample, loose, run), mix)
        seen = represent(network, sample, folds, recipe, run, _enough(field, recipe))
        head = on_backend(
            partial(fit_head, seen.x, seen.y, seen.splits, recipe, mix, seed, device), kernel
        )
        held = np.array([k for fold in folds for k in np.flatnonzero(fold)], int)
        calibration = calibrate(head.held_scores, sample.labels[held], mix)
        if len(field.rows) and calibration.photos and recipe.mix.estimate:
            scores = head.classifier.scores(embed(seen.network, loose, field.rows).embedding)
            mix = estimated_mix(scores, calibration)
            calibration = calibrate(head.held_scores, sample.labels[held], mix)
        report_suspects(sample, held, head.held_scores, calibration.temperature)
        typical = sample.typical
        familiarity = fit_familiarity(seen.plain.stage_statistics[typical], sample.groups[typical])
        graph = onnx_graph(seen.network)

    check_writable(out, overwrite)  # another run may have finished meanwhile
    training = _training(sample, len(field.rows), recipe, seed, head)
    backbone = Backbone(recipe.backbone.name, network.size, symptom_names(sample.classes), graph)
    parts = ModelParts(
        sample.classes, backbone, head.classifier, calibration, familiarity, training
    )
    model = export(out, parts, sample.pixels, seen.plain.embedding)
    checkpoint.discard()
    return model


def check(data: Sequence[PathName], tables: Sequence[PathName], recipe: Recipe) -> list[Row]:
    """The labelled photos, once it is known that their classes and the recipe can be trained."""
    rows = labelled_photos(data, tables)
    classes = fit_classes([row.label for row in rows])
    assumed_mix(classes, np.ones(len(classes)), recipe.mix)
    backend_kernel(recipe.backend)
    for backbone in recipe.backbones:
        weights_file(backbone)
    return [row for row in rows if row.label in classes]


def _enough(field: Field, recipe: Recipe) -> Field | None:
    """Half of every batch comes from the field, so a handful of photos would only be memorised."""
    if len(field.rows) >= _LEAST_TO_TEACH_WITH:
        return field
    if recipe.teaching.teachers:
        log.warning(
            "The teachers are not used: they need %d --unlabelled photos", _LEAST_TO_TEACH_WITH
        )
    return None


def _run_key(sample: Sample, loose: np.ndarray, recipe: Recipe, seed: int) -> str:
    """Progress is taken up again only by a run that would have made the same."""
    order = (
        sample.labels.tolist(),
        sample.groups.tolist(),
        sample.sketches.sum(axis=(1, 2)).tolist(),
    )
    digest = hashlib.sha256(msgspec.json.encode([__version__, sample.fingerprint, order, seed]))
    digest.update(
        msgspec.json.encode(recipe.shareable()) + weights_file(recipe.backbone).read_bytes()
    )
    digest.update(loose.data if len(loose) else b"")
    return digest.hexdigest()[:16]


def _training(
    sample: Sample, unlabelled: int, recipe: Recipe, seed: int, head: FittedHead
) -> Training:
    return Training(
        recipe_name=recipe.name,
        recipe=recipe.shareable(),
        seed=seed,
        photos=dict(zip(sample.classes, np.bincount(sample.labels).tolist(), strict=True)),
        unlabelled_photos=unlabelled,
        fingerprint=sample.fingerprint,
        libraries={"slrq": __version__, **{name: version(name) for name in _LIBRARIES}},
        c=head.c,
        held_out=head.held_out,
        alignment=head.alignment,
        kernel_health=str(head.health),
    )
