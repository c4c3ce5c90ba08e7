"""All that can be refused, refused before the first training step."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from slrq import __version__
from slrq.labels.describe import describe_labels
from slrq.labels.table import LabelRecord
from slrq.messages import count, join_names, log
from slrq.photos.walk import PathName
from slrq.quantum.kernel import KernelFunction
from slrq_train.backbone.embed import embed
from slrq_train.backbone.graph import Exporter
from slrq_train.backbone.network import Network, pretrained_network
from slrq_train.backbone.weights import weights_file, weights_source
from slrq_train.checkpoint import Checkpoint
from slrq_train.data.labelled import LabelledPhotos, load_labelled
from slrq_train.data.photos import Photos
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import SplitPlan, report_untested, split
from slrq_train.data.unlabelled import load_unlabelled
from slrq_train.head.backend import Backend, MeteredKernel, check_qubits
from slrq_train.head.chain import fit_head
from slrq_train.head.prior import uniform_prior
from slrq_train.head.slr import latent_dimensions
from slrq_train.quantum.choice import backend_kernel
from slrq_train.recipe import Recipe
from slrq_train.run import Run
from slrq_train.teaching.frozen import FrozenTeacher
from slrq_train.usable import usable_labels
from slrq_train.views import views_a_photo


@dataclass(frozen=True)
class Job:
    """A fit that is known to be possible."""

    recipe: Recipe
    labelled: LabelledPhotos
    unlabelled: Photos
    shots: int | None
    pretrained: Network
    exporter: Exporter
    backend: Backend
    run: Run


def check(
    data: Sequence[PathName], tables: Sequence[PathName], recipe: Recipe
) -> list[LabelRecord]:
    """The labels, once it is known that their classes, the recipe and its weights are usable."""
    records = usable_labels(data, tables, recipe)
    for backbone in recipe.backbones:
        weights_file(backbone)
    log.info("%s", describe_labels(records))
    return records


def preflight(
    records: Sequence[LabelRecord],
    recipe: Recipe,
    *,
    shots: int | None = None,
    seed: int = 0,
    unlabelled: PathName | None = None,
    device: str = "cpu",
    checkpoints: Path | None = None,
    kernel: KernelFunction | None = None,
) -> Job:
    """Read the photos, build every network, and try the back end and the export."""
    rng = np.random.default_rng(seed)
    labelled = _draw(records, recipe, shots, rng)
    plan = split(labelled, recipe.held_out, shots)
    report_untested(labelled, plan)
    symptoms = len(labelled.map_names)
    pretrained = pretrained_network(recipe.backbone, recipe.adapt, symptoms, device)
    for teacher in recipe.teaching.teachers:
        if teacher.adapt.frozen:
            FrozenTeacher(teacher.backbone, device)
        else:
            Network(teacher.backbone, symptoms, adaptable=True)

    backend = Backend(kernel or backend_kernel(recipe.backend, seed, device), device)
    _check_backend(backend, labelled, pretrained, recipe, plan)
    if unlabelled and not (recipe.teaching.teachers or recipe.mix.estimate):
        log.warning("--unlabelled is not used: this recipe has no teachers, and no mix.estimate")
        unlabelled = None
    field = load_unlabelled(
        unlabelled, labelled.photos, recipe.backbone.size, rng, recipe.teaching.photos
    )
    exporter = Exporter(pretrained)

    log.info(
        "Training on %s of %s (%s, on the %s)",
        count(len(labelled), "photo"),
        count(len(labelled.classes), "class"),
        recipe.name,
        "GPU" if device == "cuda" else "CPU",
    )
    run = Run(seed, device, Checkpoint(checkpoints, _run_key(labelled, field, recipe, seed)))
    return Job(recipe, labelled, field, shots, pretrained, exporter, backend, run)


def _draw(
    records: Sequence[LabelRecord], recipe: Recipe, shots: int | None, rng: np.random.Generator
) -> LabelledPhotos:
    wanted = recipe.held_out.photos_to_draw(shots)
    labelled = load_labelled(records, recipe.backbone.size, wanted, rng)
    counts = zip(labelled.classes, labelled.distinct_counts, strict=True)
    if short := [f"{name} ({photos})" for name, photos in counts if wanted and photos < wanted]:
        log.warning("Fewer than %d different photos of %s", wanted, join_names(short))
    return labelled


def _check_backend(
    backend: Backend, labelled: LabelledPhotos, network: Network, recipe: Recipe, plan: SplitPlan
) -> None:
    width = embed(network, labelled.photos, np.arange(1)).embeddings.shape[1]
    latents = latent_dimensions(len(labelled), width, len(labelled.classes), recipe.latent)
    check_qubits(backend.kernel, recipe.circuit.for_latents(latents))
    if isinstance(backend.kernel, MeteredKernel):
        # How many circuits a fit sends depends on the shapes alone, so any embeddings will do.
        rows = _random_rows(labelled, plan, views_a_photo(len(labelled), recipe.svm), width)
        prior = uniform_prior(len(labelled.classes))
        circuits = backend.count_circuits(lambda own: fit_head(rows, prior, recipe, own))
        backend.kernel.check_budget(circuits)


def _random_rows(labelled: LabelledPhotos, plan: SplitPlan, views: int, width: int) -> Dataset:
    x = np.random.default_rng(0).normal(size=(len(labelled), width))
    plain = Rows.one_a_photo(x, labelled.labels)
    return Dataset.of(plan, plain, plain[np.tile(plan.final, views)])


def _run_key(labelled: LabelledPhotos, unlabelled: Photos, recipe: Recipe, seed: int) -> str:
    """Progress is taken up again only by a run that would have made the same."""
    facts = [
        __version__,
        seed,
        recipe.shareable(),
        labelled.classes,
        labelled.labels.tolist(),
        labelled.groups.tolist(),
        [photo.digest for photo in labelled.photos],
        [photo.digest for photo in unlabelled],
        [weights_source(backbone) for backbone in recipe.backbones],
    ]
    digest = hashlib.sha256(msgspec.json.encode(facts))
    return digest.hexdigest()[:16]
