"""Learning from unlabelled photos: teachers label them, and the student learns those labels."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from slrq.head.calibration import probabilities
from slrq.messages import count, log
from slrq_train.data.sample import Sample
from slrq_train.device import has_bf16
from slrq_train.fit.calibration import usual_temperature
from slrq_train.fit.familiarity import fit_familiarity
from slrq_train.fit.head import fit_head
from slrq_train.fit.svm import balanced_rows, views_for
from slrq_train.network.adapt import Lesson, Run, adapt
from slrq_train.network.embed import embed
from slrq_train.network.network import Network
from slrq_train.recipe import Recipe, TeacherSettings

_SHARPEN = 2
_SURE = 0.7
_MOST_SURE_PHOTOS = 600


class Field(NamedTuple):
    """Unlabelled photos, the rows of them that are usable, and the class mix assumed of them."""

    pixels: np.ndarray
    rows: np.ndarray
    mix: np.ndarray


def familiar_rows(network: Network, sample: Sample, unlabelled: np.ndarray, run: Run) -> np.ndarray:
    """The unlabelled photos that look like the labelled ones. The rest is junk, and unused."""

    def compute() -> torch.Tensor:
        known = sample.typical
        judge = fit_familiarity(
            embed(network, sample.pixels, known).stage_statistics, sample.groups[known]
        )
        distances = judge.distance(
            embed(network, unlabelled, np.arange(len(unlabelled))).stage_statistics
        )
        return torch.from_numpy(np.flatnonzero(distances <= judge.limit))

    rows: np.ndarray = (
        run.checkpoint.once("familiar", compute).numpy() if len(unlabelled) else np.arange(0)
    )
    if junk := len(unlabelled) - len(rows):
        log.info(
            "Left out %s that looked unlike the labelled ones", count(junk, "unlabelled photo")
        )
    return rows


def opinion(
    lesson: Lesson, field: Field, recipe: Recipe, run: Run, teacher: TeacherSettings, name: str
) -> np.ndarray:
    """Class probabilities for the field's photos, by a whole model fitted to the lesson."""

    def compute() -> torch.Tensor:
        network = Network(teacher.backbone, teacher.adapt, run.has.shape[1]).to(run.device)
        adapt(network, [lesson], teacher.adapt, teacher.adapt.steps, run, name)
        views = views_for(len(lesson.rows), recipe.svm)
        chance = [None, *(run.rng(f"{name}, views", view) for view in range(1, views))]
        with torch.autocast(run.device, torch.bfloat16, has_bf16(run.device)):
            x = np.vstack([embed(network, lesson.pixels, lesson.rows, r).embedding for r in chance])
            unseen = embed(network, field.pixels, field.rows).embedding
        y = np.tile(lesson.targets.argmax(axis=1), views)
        scores = fit_head(x, y, [], recipe, field.mix, run.seed).classifier.scores(unseen)
        return torch.from_numpy(probabilities(scores, usual_temperature(scores), field.mix))

    chances: np.ndarray = run.checkpoint.once(f"{name}, opinion", compute).numpy()
    return chances


def taught_lesson(opinions: list[np.ndarray], field: Field) -> Lesson:
    """The teachers' mean view, sharpened. Surer photos and rarer classes are shown more often."""
    mean = np.mean(opinions, axis=0)
    targets = softmax(_SHARPEN * np.log(mean + 1e-12), axis=1)
    best = targets.argmax(axis=1)
    return Lesson(
        field.pixels, field.rows, targets, mean.max(axis=1) / np.sqrt(np.bincount(best)[best] + 10)
    )


def sure_photos(taught: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the field and their classes by the teachers, drawn from the classes in turn."""
    best, sure = taught.targets.argmax(axis=1), np.flatnonzero(taught.targets.max(axis=1) > _SURE)
    sure = sure[balanced_rows(best[sure], _MOST_SURE_PHOTOS)]
    return taught.rows[sure], best[sure]
