"""Learning from unlabelled photos: teachers give them pseudo-labels, for the student to learn."""

from functools import partial

import numpy as np
from scipy.special import softmax

from slrq.head.calibration import probabilities
from slrq.messages import count, log
from slrq_train.backbone.embed import embed
from slrq_train.backbone.finetune import TrainingSet, fine_tune
from slrq_train.backbone.network import Network, pretrained_network
from slrq_train.backbone.views import Views
from slrq_train.backbones import PseudoLabels
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photos
from slrq_train.data.rows import Dataset, PerFit
from slrq_train.data.splits import SplitPlan
from slrq_train.embeddings import Embedder, learn_familiarity
from slrq_train.head.calibration import usual_temperature
from slrq_train.head.chain import fit_head
from slrq_train.recipe import Recipe, TeacherSettings
from slrq_train.run import FINAL, Run, Stage, fold_stage
from slrq_train.views import share_views, views_a_photo

# Half of every batch is unlabelled photos, so a handful of them would only be memorised.
_LEAST_PHOTOS = 50
_SHARPEN = 2
_SCREENING = Stage("familiar", "the unlabelled photos")


def drop_unfamiliar(unlabelled: Photos, labelled: LabelledPhotos, plain: Views, run: Run) -> Photos:
    """Keep the unlabelled photos that look like the labelled ones. The rest is junk."""

    def familiar_indices() -> np.ndarray:
        is_familiar = learn_familiarity(plain.start, plain, labelled, run)
        return np.flatnonzero(is_familiar(embed(plain.start, unlabelled).stage_statistics))

    if not unlabelled:
        return unlabelled
    familiar = unlabelled.only(run.once(_SCREENING, familiar_indices))
    if len(familiar) < len(unlabelled):
        junk = count(len(unlabelled) - len(familiar), "unlabelled photo")
        log.info("Left out %s that looked unlike the labelled ones", junk)
    return familiar


def ask_teachers(
    labelled: LabelledPhotos,
    unlabelled: Photos,
    student: Network,
    plan: SplitPlan,
    class_prior: np.ndarray,
    recipe: Recipe,
    run: Run,
) -> PseudoLabels:
    """A fold's photos are held out from its teachers. With no teachers, every entry is None."""
    teachers = recipe.teaching.teachers
    if teachers and len(unlabelled) < _LEAST_PHOTOS:
        log.warning("The teachers are not used: they need %d --unlabelled photos", _LEAST_PHOTOS)
    if not teachers or len(unlabelled) < _LEAST_PHOTOS:
        return PerFit(None, [None] * len(plan.folds))
    predict = partial(_teacher_probabilities, labelled, unlabelled, class_prior, recipe, run)

    def ask_each(train: np.ndarray, stage: Stage) -> list[np.ndarray]:
        answers = []
        for number, teacher in enumerate(teachers, 1):
            own = stage.part(f"teacher {number}", label=f"teacher {number}")
            answers.append(run.once(own.part("opinion"), partial(predict, teacher, train, own)))
        return answers

    by_fold = [
        ask_each(fold.train, fold_stage(k, len(plan.folds))) for k, fold in enumerate(plan.folds)
    ]
    # The folds' teachers have seen every photo between them, so the final network needs no more.
    final = [answer for answers in by_fold for answer in answers] or ask_each(plan.final, FINAL)
    windows = share_views(student, unlabelled, recipe.adapt, 1, run, _SCREENING).windows
    batch = recipe.adapt.batch // 2
    folds = [pseudo_labels(windows, answers, batch) for answers in by_fold]
    return PerFit(pseudo_labels(windows, final, batch), folds)


def pseudo_labels(windows: Views, answers: list[np.ndarray], batch: int) -> TrainingSet:
    """The teachers' mean answer, sharpened. Surer photos and rarer classes are shown more often."""
    mean = np.mean(answers, axis=0)
    targets = softmax(_SHARPEN * np.log(mean + 1e-12), axis=1)
    labels = targets.argmax(axis=1)
    weights = mean.max(axis=1) / np.sqrt(np.bincount(labels)[labels] + 10)
    return TrainingSet(windows, np.arange(len(mean)), targets, weights, batch)


def _teacher_probabilities(
    labelled: LabelledPhotos,
    unlabelled: Photos,
    class_prior: np.ndarray,
    recipe: Recipe,
    run: Run,
    teacher: TeacherSettings,
    train: np.ndarray,
    stage: Stage,
) -> np.ndarray:
    """(unlabelled photos, classes), by a whole model that learns from the photos in `train`."""
    adapt = teacher.adapt
    start = pretrained_network(teacher.backbone, adapt, len(labelled.map_names), run.device)
    each = views_a_photo(len(train), recipe.svm)
    views = share_views(start, labelled.photos, adapt, each, run, stage)
    sets = [TrainingSet.of(labelled, views.windows, train, adapt.batch)]
    network = fine_tune(start, sets, labelled.class_maps, adapt, adapt.steps, run, stage)

    _, rows = Embedder(labelled, views, run).rows(network, train, None, stage)
    head = fit_head(Dataset(rows), class_prior, recipe, seed=run.seed)
    scores = head.classifier.scores(embed(network, unlabelled).embeddings)
    return probabilities(scores, usual_temperature(scores), class_prior)
