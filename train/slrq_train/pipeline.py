"""Training, from labelled photos to a model file. `fit` is the method."""

from collections.abc import Sequence
from pathlib import Path

from slrq.model import Model, ModelParts
from slrq.photos.walk import PathName
from slrq.quantum.kernel import KernelFunction
from slrq_train.backbone.embed import embed
from slrq_train.backbone.weights import weights_source
from slrq_train.backbones import adapt_folds, finish_backbones
from slrq_train.data.splits import split
from slrq_train.device import choose_device, configured
from slrq_train.embeddings import embed_folds, learn_familiarity, learn_strangeness
from slrq_train.export import export_backbone
from slrq_train.head.audit import calibrating_scores
from slrq_train.head.calibration import HeldOut, calibrate
from slrq_train.head.chain import fit_head
from slrq_train.head.familiarity import fit_novelty
from slrq_train.head.prior import class_prior, estimate_prior
from slrq_train.head.suspects import report_chance, report_suspects
from slrq_train.output import Output
from slrq_train.preflight import Job, check, preflight
from slrq_train.recipe import Recipe, recipe_to_train
from slrq_train.record import record_history, record_training
from slrq_train.refit.pipeline import train_from
from slrq_train.run import LABELLED, STUDENT
from slrq_train.teaching.screening import drop_unfamiliar
from slrq_train.teaching.teachers import ask_teachers
from slrq_train.views import share_views, stretch, views_a_photo


def fit(job: Job) -> ModelParts:
    labelled = job.labelled
    run = job.run
    unlabelled = drop_unfamiliar(job.unlabelled, labelled, job.pretrained, job.recipe, run)
    recipe = job.recipe.for_field(len(unlabelled))

    plan = split(labelled, recipe.held_out, job.shots)
    prior = class_prior(labelled.classes, recipe.mix, labelled.audit_counts)
    each = views_a_photo(len(labelled), recipe.svm)
    views = share_views(job.pretrained, labelled.photos, recipe.adapt, each, run, LABELLED)

    steps = stretch(recipe.adapt.fold_steps, len(labelled))
    adapted = adapt_folds(views, labelled, plan, recipe.adapt, steps, run, STUDENT)
    pseudo_labels = ask_teachers(adapted, views, labelled, unlabelled, plan, prior, recipe, run)
    backbones = finish_backbones(adapted, views, labelled, pseudo_labels, plan, recipe, run)
    embeddings = embed_folds(backbones, views, labelled, pseudo_labels, plan, run)

    head = fit_head(embeddings, prior, recipe, job.backend, run.seed)  # SLR, AALR, alignment, SVM

    familiarity = learn_familiarity(backbones.final, views.plain, labelled, run)
    calibrating = calibrating_scores(labelled, head.fit)
    held_out = HeldOut(calibrating.x, calibrating.y)
    calibration = calibrate(held_out, prior, labelled.counts)
    estimating = bool(
        recipe.mix.estimate and unlabelled and calibration.photos and not labelled.audit
    )
    if estimating:
        scores = head.classifier.scores(embed(backbones.final, unlabelled).embeddings)
        calibration = calibrate(held_out, estimate_prior(scores, calibration), labelled.counts)
    real = embeddings.of_first(len(labelled))  # a pseudo-label may hide a new class
    strangeness = learn_strangeness(backbones, pseudo_labels, run)
    found = calibration(head.fit.held_out_scores)
    novelty = fit_novelty(real, found, calibration.class_prior, strangeness)
    report_chance(head.fit, calibration)
    report_suspects(labelled, head.fit, calibration)

    used = len(unlabelled) if pseudo_labels or estimating else 0
    weights = {backbone.name: weights_source(backbone) for backbone in recipe.backbones}
    return ModelParts(
        labelled.classes,
        export_backbone(job, backbones.final, head.classifier),
        head.classifier,
        calibration,
        familiarity,
        novelty,
        record_training(labelled, recipe, run.seed, head.fit, used, weights),
        frozenset(labelled.ids.tolist()),
        record_history(labelled, unlabelled, embeddings.final, head.fit, recipe.adapt.frozen),
    )


def train(
    data: Sequence[PathName],
    out: PathName,
    *,
    tables: Sequence[PathName] = (),
    from_model: PathName | None = None,
    recipe: Recipe | str | Path | None = None,
    shots: int | None = None,
    seed: int = 0,
    unlabelled: PathName | None = None,
    name: str = "",
    note: str = "",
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
    from_model : path-like, optional
        A model file whose network is kept. Only the rest is fitted, which takes seconds.
    recipe : Recipe, str or Path, optional
        A recipe, a built-in recipe's name, or a recipe file. By default it is "standard", or
        that of `from_model`.
    shots : int, optional
        Draw this many photos a class, and use no others.
    seed : int, default=0
        The same seed gives the same file, on one machine with the same number of cores.
    unlabelled : path-like, optional
        A folder of photos from the field, with no labels.
    name, note : str, optional
        Kept in the model for its users. Neither is inherited from `from_model`.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "auto" takes a GPU if one works; "cuda" fails without one.
    overwrite : bool, default=False
        Whether `out` may be replaced.
    checkpoints : Path, optional
        A folder in which progress is kept, so that a stopped run resumes. Without one, only a
        sampler's finished jobs are kept, beside `out`.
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
    output = Output(Path(out), overwrite, name, note, checkpoints)
    if from_model is not None:
        return train_from(from_model, data, output, tables, recipe, shots, seed, unlabelled, kernel)
    recipe = recipe_to_train(recipe, bool(unlabelled))
    device = choose_device(device)
    with configured(device):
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
        with job.run.checkpoint.catching_signals(), job.backend.keeping_jobs(output.sampler_jobs):
            parts = fit(job)
    model = output.write(parts)
    job.run.checkpoint.discard()
    return model
