"""The networks of one fit: one for each fold, and the final one."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slrq_train.backbone.evidence import fit_maps
from slrq_train.backbone.finetune import Course, TrainingSet, average_weights, fine_tune
from slrq_train.backbone.network import Network
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import PerFit
from slrq_train.data.splits import SplitPlan
from slrq_train.recipe import AdaptSettings, Recipe
from slrq_train.run import FINAL, TAUGHT, Run, Stage, fold_stage
from slrq_train.views import SharedViews, field_stretch, stretch

_MOST_FIELD_SHARE = 0.75  # of a batch


class Backbones(NamedTuple):
    final: Network
    folds: list[Network]  # empty if the final one saw no label, and so can serve every fold


class PseudoLabels(NamedTuple):
    views: SharedViews  # of the unlabelled photos
    probabilities: PerFit[np.ndarray]  # (photos, classes), all 0 for a photo that is not used
    strangeness: PerFit[np.ndarray]  # (photos,): the higher, the likelier a disease with no class


def adapt_folds(
    views: SharedViews,
    labelled: LabelledPhotos,
    plan: SplitPlan,
    settings: AdaptSettings,
    steps: int,
    run: Run,
    owner: Stage,
) -> list[Network]:
    """A network for each fold, from its labels alone. With no folds, or frozen, there is one."""
    start = views.plain.start
    if settings.frozen:
        return [start]
    courses = []
    parts = [fold.train for fold in plan.folds] or [plan.final]
    for k, train in enumerate(parts):
        sets = [TrainingSet.of(labelled, views.windows, train, settings.batch)]
        courses.append(Course(start, sets, steps, owner.part(fold_stage(k, len(parts)).key)))
    return fine_tune(courses, labelled.class_maps, settings, run, owner.part("folds", "the folds"))


def finish_backbones(
    adapted: Sequence[Network],
    views: SharedViews,
    labelled: LabelledPhotos,
    pseudo_labels: PseudoLabels | None,
    plan: SplitPlan,
    recipe: Recipe,
    run: Run,
) -> Backbones:
    """Each fold's network learns its own pseudo-labels. The final one starts from their mean."""
    if recipe.adapt.frozen:
        network = copy.deepcopy(views.plain.start)
        fit_maps(network, labelled, views.plain, plan.final)
        return Backbones(network, [])

    def tune(courses: list[Course], stage: Stage) -> list[Network]:
        return fine_tune(courses, labelled.class_maps, recipe.adapt, run, stage)

    if not pseudo_labels:
        sets = [TrainingSet.of(labelled, views.windows, plan.final, recipe.adapt.batch)]
        steps = stretch(recipe.adapt.steps, len(labelled))
        (final,) = tune([Course(average_weights(adapted), sets, steps, FINAL)], FINAL)
        return Backbones(final, list(adapted) if plan.folds else [])

    def course(
        start: Network, train: np.ndarray, answers: np.ndarray, steps: int, stage: Stage
    ) -> Course:
        batch = recipe.teaching.batch
        used = int(answers.any(axis=1).sum())
        share = int(batch * min(used / (used + len(train)), _MOST_FIELD_SHARE))
        sets = [TrainingSet.of(labelled, views.windows, train, batch - share)]
        if share:
            sets.append(_field_set(pseudo_labels, answers, share))
        return Course(start, sets, field_stretch(steps, used + len(train)), stage)

    answers = pseudo_labels.probabilities
    teaching = recipe.teaching
    courses = []
    for k, fold in enumerate(plan.folds):
        stage = fold_stage(k, len(plan.folds)).part("taught")
        courses.append(course(adapted[k], fold.train, answers.folds[k], teaching.fold_steps, stage))
    folds = tune(courses, TAUGHT) if courses else []
    start = average_weights(folds or adapted)
    (final,) = tune([course(start, plan.final, answers.final, teaching.steps, FINAL)], FINAL)
    return Backbones(final, folds)


def _field_set(pseudo_labels: PseudoLabels, answers: np.ndarray, batch: int) -> TrainingSet:
    """Surer photos and rarer classes are shown more often."""
    used = np.flatnonzero(answers.any(axis=1))
    labels = answers[used].argmax(axis=1)
    weights = answers[used].max(axis=1) / np.sqrt(np.bincount(labels)[labels] + 10)
    return TrainingSet(pseudo_labels.views.windows, used, answers[used], weights, batch)
