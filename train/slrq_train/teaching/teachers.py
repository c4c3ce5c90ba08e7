"""Asking the teachers. The student, as adapted to the labels, is the first of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slrq.messages import count, log
from slrq_train.backbone.network import Network, pretrained_network
from slrq_train.backbone.views import Views
from slrq_train.backbones import PseudoLabels, adapt_folds
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photos
from slrq_train.data.rows import PerFit, Rows
from slrq_train.data.splits import SplitPlan
from slrq_train.embeddings import Embedder
from slrq_train.recipe import Recipe
from slrq_train.recipe.sections import TeacherSettings
from slrq_train.run import STUDENT, Run, Stage, fold_stage
from slrq_train.teaching.cotraining import CoTraining, Features, standardise
from slrq_train.teaching.frozen import FrozenTeacher
from slrq_train.teaching.strangeness import Strangeness
from slrq_train.views import SharedViews, field_views, share_views

_LEAST_PHOTOS = 50  # fewer would only be memorised


def ask_teachers(
    student: Sequence[Network],
    views: SharedViews,
    labelled: LabelledPhotos,
    unlabelled: Photos,
    plan: SplitPlan,
    class_prior: np.ndarray,
    recipe: Recipe,
    run: Run,
) -> PseudoLabels | None:
    """`student` has each fold's network. No teacher of a fold has seen that fold's labels."""
    if not recipe.teaching.teachers:
        return None
    if len(unlabelled) < _LEAST_PHOTOS:
        log.warning("The teachers are not used: they need %d --unlabelled photos", _LEAST_PHOTOS)
        return None

    field = field_views(views.plain.start, unlabelled, recipe, run)
    staff = _Staff(labelled, unlabelled, plan, run)
    teachers = [staff.features(student, views, field.plain, STUDENT.part("teaching"))]
    for number, settings in enumerate(recipe.teaching.teachers, 1):
        stage = Stage(f"teacher {number}", f"teacher {number}")
        teachers.append(staff.consult(settings, views.augmented.each + 1, stage))

    co_training = CoTraining(labelled.class_maps, class_prior)
    equal = np.ones(len(teachers)) / len(teachers)
    answers = []
    by_fold = []
    for k, fold in enumerate(plan.folds):
        own = [teacher.folds[k] for teacher in teachers]
        by_fold.append(Strangeness.measure(own, fold.held_out))
        taught = [features.without(fold.held_out) for features in own]
        answers.append(co_training.label(taught, equal, by_fold[k].of_known_classes))

    weights = _weigh(teachers, co_training, plan) if plan.folds else equal
    pooled = Strangeness.pooled(by_fold, len(unlabelled))
    usable = pooled.of_known_classes
    taught = [teacher.final.without(plan.validation) for teacher in teachers]
    final = co_training.label(taught, weights, usable)
    names = ["the student", *(teacher.backbone.name for teacher in recipe.teaching.teachers)]
    log.info(
        "Labelled %s by %s",
        count(int(usable.sum()), "unlabelled photo"),
        ", ".join(f"{name} ({weight:.0%})" for name, weight in zip(names, weights, strict=True)),
    )
    strangeness = PerFit(pooled.field, [fold.field for fold in by_fold])
    return PseudoLabels(field, PerFit(final, answers), strangeness)


def _weigh(
    teachers: Sequence[PerFit[Features]], co_training: CoTraining, plan: SplitPlan
) -> np.ndarray:
    """For the final fit alone. Each fold's teachers saw the other folds' labels, so any weights
    from these photos would carry a fold's own labels back to it."""
    logits = [
        np.concatenate(
            [
                co_training.held_out_logits(own, fold.held_out)
                for own, fold in zip(teacher.folds, plan.folds, strict=True)
            ]
        )
        for teacher in teachers
    ]
    y = np.concatenate([teachers[0].final.plain(fold.held_out).y for fold in plan.folds])
    return co_training.weigh(np.array(logits), y)


@dataclass(frozen=True)
class _Staff:
    labelled: LabelledPhotos
    unlabelled: Photos
    plan: SplitPlan
    run: Run

    def consult(
        self, settings: TeacherSettings, rows_a_photo: int, stage: Stage
    ) -> PerFit[Features]:
        labelled = self.labelled
        adapt = settings.adapt
        if adapt.frozen:
            teacher = FrozenTeacher(settings.backbone, self.run.device)
            x = teacher.describe([labelled.photos, self.unlabelled], self.run, stage)
            own, field = np.vsplit(x, [len(labelled)])
            return self._for_every_fit(
                Features.reduced(Rows.one_a_photo(own, labelled.labels), field)
            )

        start = pretrained_network(
            settings.backbone, adapt, len(labelled.map_names), self.run.device
        )
        views = share_views(start, labelled.photos, adapt, rows_a_photo, self.run, stage)
        networks = adapt_folds(views, labelled, self.plan, adapt, adapt.steps, self.run, stage)
        return self.features(
            networks, views, Views(start, self.unlabelled, low_precision=True), stage
        )

    def features(
        self, networks: Sequence[Network], views: SharedViews, field: Views, stage: Stage
    ) -> PerFit[Features]:
        """By each fold's network. Between them those have seen every label, so side by side they
        serve the final fit."""
        embedder = Embedder(self.labelled, views, self.run)
        everyone = np.arange(len(self.labelled))
        by_network = []
        for k, network in enumerate(networks):
            own = stage.part(fold_stage(k, len(networks)).key)
            _, rows = embedder.rows(network, everyone, own)
            found = embedder.embed(
                network, field, np.arange(len(self.unlabelled)), own.part("field")
            )
            by_network.append(standardise(np.concatenate([rows.x, found])))

        def reduced(x: np.ndarray) -> Features:
            return Features.reduced(Rows(x[: len(rows)], rows.y, rows.photo), x[len(rows) :])

        if len(networks) == 1:
            return self._for_every_fit(reduced(by_network[0]))
        folds = [reduced(x) for x in by_network]
        joined = np.hstack(
            [np.concatenate([each.labelled.x, each.field])[:, :-1] for each in folds]
        )
        return PerFit(reduced(joined / np.sqrt(len(folds))), folds)

    def _for_every_fit(self, features: Features) -> PerFit[Features]:
        return PerFit(features, [features] * len(self.plan.folds))
