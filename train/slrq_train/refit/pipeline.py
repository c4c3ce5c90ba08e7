"""From a model and labels to a better model file. `fit` is the method."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slrq.history import History, PhotoRows
from slrq.messages import log
from slrq.model import Model, ModelParts
from slrq.modelfile import load_with_history
from slrq.photos.walk import PathName
from slrq.provenance import Training
from slrq.quantum.kernel import KernelFunction
from slrq_train.data.rows import Rows
from slrq_train.device import configured
from slrq_train.head.chain import Head
from slrq_train.head.suspects import report_chance, report_suspects
from slrq_train.output import Output
from slrq_train.recipe import Recipe
from slrq_train.record import keep_rows, record_training
from slrq_train.refit.confidence import Calibrated, calibrate_again, choose_prior, fit_novelty_again
from slrq_train.refit.features import Embedder
from slrq_train.refit.head import fit_head_again
from slrq_train.refit.job import HEAD_SECTIONS, Job, check, choose_recipe, prepare
from slrq_train.refit.past import Past, recall
from slrq_train.refit.rows import assemble, gather_views, plan_folds, rows_a_photo


def fit(job: Job) -> ModelParts:
    labelled = job.labelled
    embedder = Embedder(job.old.backbone, labelled, job.seed)
    plain, statistics = embedder.plain()
    past = recall(job, plain)

    plan = plan_folds(job, past)
    each = rows_a_photo(job, past, len(labelled))
    views = gather_views(past, embedder, plan.final, each - 1)
    embeddings, pseudo_labelled = assemble(job, past, plan, plain, views, each)
    prior = choose_prior(job, past)
    head = fit_head_again(job, past, embeddings, prior)

    calibrated = calibrate_again(job, past, head, plain, prior)
    novelty = fit_novelty_again(job, past, embeddings.of_first(len(labelled)), head, calibrated)
    if len(calibrated.rescored):
        report_chance(head.fit, calibrated.calibration)
    if calibrated.calibration.photos:
        report_suspects(labelled, head.fit, calibrated.calibration)

    return ModelParts(
        labelled.classes,
        job.old.backbone,
        head.classifier,
        calibrated.calibration,
        embedder.familiarity(statistics),
        novelty,
        _record_training(job, head, calibrated),
        job.adapted_on.union(job.old.trained_on or (), labelled.ids.tolist()),
        _record_history(job, past, plain, views, pseudo_labelled, calibrated),
    )


def train_from(
    from_model: PathName,
    data: Sequence[PathName],
    output: Output,
    tables: Sequence[PathName],
    recipe: Recipe | str | Path | None,
    shots: int | None,
    seed: int,
    unlabelled: PathName | None,
    kernel: KernelFunction | None = None,
) -> Model:
    """`train` with `from_model`, which needs neither timm nor any weights."""
    old = load_with_history(from_model)
    recipe = choose_recipe(old, from_model, recipe)
    if unlabelled:
        log.warning("--unlabelled is not used: with --from, the network stays as it is")
    with configured("cpu"):
        records = check(data, tables, old, recipe)
        job = prepare(data, records, old, recipe, shots, seed, kernel)
        with job.backend.keeping_jobs(output.sampler_jobs):
            parts = fit(job)
    return output.write(parts)


def _record_training(job: Job, head: Head, calibrated: Calibrated) -> Training:
    old = job.old.training
    training = record_training(
        job.labelled, job.recipe, job.seed, head.fit, old.unlabelled_photos, old.weights
    )
    own_mix = job.recipe.mix.shares or job.labelled.audit
    return replace(
        training,
        recipe=old.recipe | {name: training.recipe[name] for name in ("name", *HEAD_SECTIONS)},
        made_from=job.old.fingerprint,
        calibrated_by=calibrated.by,
        mix_audit_photos=(training if own_mix else old).mix_audit_photos,
    )


def _record_history(
    job: Job,
    past: Past,
    plain: Rows,
    views: Rows,
    pseudo_labelled: PhotoRows,
    calibrated: Calibrated,
) -> History:
    ids = job.labelled.ids
    earlier = past.history
    here = np.array([photo in earlier.adapted_on for photo in ids])
    gone = earlier.adapted[~np.isin(earlier.adapted.ids, ids)]
    return replace(
        earlier,
        adapted=PhotoRows.join([gone, keep_rows(plain[here], ids)]),
        views=keep_rows(views, ids),
        pseudo_labelled=pseudo_labelled,
        held_out=calibrated.scores,
    )
