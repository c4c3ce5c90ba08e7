"""Fitting the head again. Its θ and C are chosen anew only if held-out photos can choose them."""

from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from slrq.head.classifier import Classifier, QuantumSvm
from slrq_train.data.rows import Dataset, PerFit
from slrq_train.head.aalr import candidate_intervals, fit_aalr
from slrq_train.head.chain import Head, fit_head
from slrq_train.head.slr import class_means, procrustes_align
from slrq_train.recipe import Recipe
from slrq_train.refit.job import Job
from slrq_train.refit.past import Past

_LEAST_PHOTOS_TO_CHOOSE = 30
_KERNEL_SECTIONS = ("latent", "angles", "circuit", "alignment")


def fit_head_again(job: Job, past: Past, embeddings: Dataset, prior: np.ndarray) -> Head:
    recipe = _grown(job.recipe, past.growth)
    y = embeddings.held_out_labels
    can_choose = len(y) >= _LEAST_PHOTOS_TO_CHOOSE and 2 * len(set(y)) > embeddings.classes
    if can_choose or not past.adapted.any():
        return fit_head(embeddings, prior, recipe, job.backend, job.seed)

    c = min(recipe.svm.c, key=lambda each: abs(np.log(each / job.old.training.c)))
    if recipe.alignment.on == "training" and not _has_the_old_kernel(job, past):
        return fit_head(embeddings, prior, recipe.changed(svm={"c": [c]}), job.backend, job.seed)
    fixed = recipe.changed(svm={"c": [c]}, alignment={"steps": 0})
    if _has_the_old_kernel(job, past):
        head = fit_head(Dataset(embeddings.final), prior, fixed, seed=job.seed)
        if head.classifier.circuit == job.old.classifier.circuit:
            return _with_old_theta(job, head, embeddings)
    head = fit_head(embeddings, prior, fixed, job.backend, job.seed)
    report = replace(head.fit.alignment.report, note="θ stays 0: too few new photos to align on")
    alignment = head.fit.alignment._replace(report=report)
    return replace(head, fit=replace(head.fit, alignment=alignment))


def _grown(recipe: Recipe, growth: float) -> Recipe:
    """More labels bear more of PCA's directions, and need less shrinkage."""
    latent = recipe.latent
    factor = float(np.sqrt(growth))
    components = round(latent.components * factor)
    grown = msgspec.structs.replace(
        latent, components=components, shrinkage=latent.shrinkage / factor
    )
    return msgspec.structs.replace(recipe, latent=grown)


def _has_the_old_kernel(job: Job, past: Past) -> bool:
    same_classes = not len(past.new_classes) and len(job.labelled.classes) == len(job.old.classes)
    settings = msgspec.json.decode(msgspec.json.encode(job.recipe))
    stored = job.old.training.recipe
    return same_classes and all(
        stored.get(name, {}).items() <= settings[name].items() for name in _KERNEL_SECTIONS
    )


def _with_old_theta(job: Job, head: Head, embeddings: Dataset) -> Head:
    """The latent space is turned onto the old one, so that θ means what it did."""
    old = job.old.classifier
    rows = embeddings.final
    settings = job.recipe.angles
    slr = procrustes_align(head.classifier.slr, rows, class_means(old.slr(rows.x), rows.y))
    latents = rows.transform(slr)
    intervals = candidate_intervals(latents.x, old.circuit, settings)
    interval = min(intervals, key=lambda each: abs(np.ptp(each) - np.ptp(old.aalr.interval)))
    aalr = fit_aalr(latents.x, interval, settings.shared_scale)
    angles = latents.transform(aalr)
    gram = partial(job.backend.kernel, old.circuit, theta=old.theta)
    svm = QuantumSvm(old.circuit, old.theta, head.fit.search.trainer.fit(angles, head.fit.c, gram))

    report = job.old.training.alignment
    if report.kept:
        report = replace(report, note="θ is the earlier model's")
    alignment = head.fit.alignment._replace(thetas=PerFit(old.theta, []), report=report)
    fit = replace(head.fit, aalr=aalr, quantum_svm=svm, alignment=alignment, angles=Dataset(angles))
    return Head(Classifier(slr, aalr, svm), fit)
