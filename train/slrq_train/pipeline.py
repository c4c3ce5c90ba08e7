"""Training, from labelled photos to a model file. `fit` is the method."""

from collections.abc import Sequence
from pathlib import Path

from slrq.head.calibration import Calibration
from slrq.model import Model, ModelParts
from slrq.photos.walk import PathName
from slrq.quantum.kernel import KernelFunction
from slrq.storage.files import check_writable
from slrq_train.backbone.embed import embed
from slrq_train.backbone.network import Network
from slrq_train.backbones import fit_backbones
from slrq_train.data.photos import Photos
from slrq_train.data.splits import split
from slrq_train.device import choose_device
from slrq_train.embeddings import embed_folds, learn_familiarity
from slrq_train.export import export_backbone, record_training, write_model
from slrq_train.head.calibration import calibrate
from slrq_train.head.chain import Head, fit_head
from slrq_train.head.prior import class_prior, estimate_prior
from slrq_train.head.suspects import report_suspects
from slrq_train.preflight import Job, check, preflight
from slrq_train.recipe import Recipe, load_recipe
from slrq_train.teachers import ask_teachers, drop_unfamiliar


def fit(job: Job) -> ModelParts:
    labelled = job.labelled
    recipe = job.recipe
    run = job.run

    plan = split(labelled, recipe.held_out, job.shots)
    prior = class_prior(labelled.classes, labelled.counts, recipe.mix)

    unlabelled = drop_unfamiliar(job.unlabelled, labelled, job.pretrained, run)
    pseudo_labels = ask_teachers(labelled, unlabelled, plan, prior, recipe, run)
    backbones = fit_backbones(job.pretrained, labelled, pseudo_labels, plan, recipe, run)
    embeddings = embed_folds(backbones, labelled, pseudo_labels, plan, recipe.svm, run)

    head = fit_head(embeddings, prior, recipe, job.backend, run.seed)  # SLR, AALR, alignment, SVM

    calibration = calibrate(head.fit.held_out_scores, embeddings.held_out_labels, prior)
    estimating = bool(recipe.mix.estimate and unlabelled and calibration.photos)
    if estimating:
        calibration = _calibrate_for(unlabelled, backbones.final, head, calibration)
    familiarity = learn_familiarity(backbones.final, labelled)
    report_suspects(labelled, head.fit, calibration.temperature)

    used = len(unlabelled) if pseudo_labels.final or estimating else 0
    return ModelParts(
        labelled.classes,
        export_backbone(job, backbones.final, head.classifier),
        head.classifier,
        calibration,
        familiarity,
        record_training(job, head.fit, used),
        trained_on=frozenset(photo.id for photo in labelled.photos),
    )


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
    """Fit a model and write it to a file, as `slrq train` does.

    Parameters
    ----------
    data : sequence of path-like
        Folders of photos, with a folder for each class unless `tables` gives the labels.
    out : path-like
        The model file to write.
    tables : sequence of path-like, optional
        Tables of labels. Later ones override earlier ones.
    recipe : Recipe, str or Path, default="standard"
        A recipe, a built-in recipe's name, or a recipe file.
    shots : int, optional
        Draw this many photos a class, and use no others.
    seed : int, default=0
        The same seed gives the same file, on one machine with the same number of cores.
    unlabelled : path-like, optional
        A folder of photos from the field, with no labels.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "auto" takes a GPU if one works; "cuda" fails without one.
    overwrite : bool, default=False
        Whether `out` may be replaced.
    checkpoints : Path, optional
        A folder in which progress is kept, so that a stopped run resumes.
    kernel : callable, optional
        Takes the place of the recipe's back end: a `SamplerKernel`, for example.

    Returns
    -------
    Model
        As `slrq.load(out)` would give it.

    Raises
    ------
    SlrqError
        If the data, the recipe or the output cannot be used.
    """
    out = Path(out)
    check_writable(out, overwrite)
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recipe)
    device = choose_device(device)
    job = preflight(
        check(data, tables, recipe),
        recipe,
        shots=shots,
        seed=seed,
        unlabelled=unlabelled,
        device=device,
        checkpoints=checkpoints,
        kernel=kernel,
    )
    with job.run.checkpoint.catching_signals():
        parts = fit(job)
    check_writable(out, overwrite)  # another run may have finished meanwhile
    model = write_model(out, parts)
    job.run.checkpoint.discard()
    return model


def _calibrate_for(
    unlabelled: Photos, network: Network, head: Head, first: Calibration
) -> Calibration:
    """Calibrate again, under the class prior that the unlabelled photos suggest."""
    scores = head.classifier.scores(embed(network, unlabelled).embeddings)
    prior = estimate_prior(scores, first)
    return calibrate(head.fit.held_out_scores, head.fit.angles.held_out_labels, prior)
