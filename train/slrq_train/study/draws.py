"""One draw of the study: choosing its photos, and running every experiment on them."""

import time
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from slrq.errors import SlrqError
from slrq.head.latent import Slr
from slrq.quantum.kernel import kernel_matrix
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import SplitPlan, hold_out
from slrq_train.head.chain import Head
from slrq_train.head.slr import fit_slrs
from slrq_train.recipe import Recipe, load_recipe
from slrq_train.study import classical, quantum
from slrq_train.study.controls import compared_rows, tuned_controls
from slrq_train.study.data import ACCURACY, MACRO_F1, QUANTUM, TUNED_QUANTUM, Findings, StudyData
from slrq_train.study.statistics import geometric_difference

PHOTOS_A_CLASS = (2, 5, 10, 20, 30)
VALIDATION_PHOTOS = load_recipe("paper").held_out.validation_photos


def draw_plan(data: StudyData, photos_a_class: int, seed: int) -> SplitPlan:
    """Training and validation photos. Under one seed, a larger draw contains a smaller one."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    plan = hold_out(data.y[order], data.groups[order], VALIDATION_PHOTOS, keep=2)
    if not len(plan.validation):
        raise SlrqError("the study cannot set validation photos aside: the groups are too large")
    rest = order[plan.final]
    by_class = [rest[data.y[rest] == k][:photos_a_class] for k in range(len(data.classes))]
    return SplitPlan(np.concatenate(by_class), validation=order[plan.validation])


def run_draw(data: StudyData, recipe: Recipe, photos_a_class: int, seed: int) -> Findings:
    @cache
    def trial_with(photos: int) -> quantum.Trial:
        embeddings = Dataset.of(draw_plan(data, photos, seed), Rows.one_a_photo(data.x, data.y))
        return quantum.Trial(data, embeddings, recipe, seed)

    def learning_curve(found: Findings) -> None:
        room = np.bincount(data.y).min() - VALIDATION_PHOTOS
        for photos in PHOTOS_A_CLASS:
            if photos <= room:
                _at_size(trial_with(photos), photos, found)

    trial = trial_with(photos_a_class)
    slr = fit_slrs(trial.embeddings, recipe.latent).final
    parts: dict[str, Callable[[Findings], None]] = {
        "Geometry": partial(classical.geometry, data, trial.embeddings.final, slr),
        "QKA on both intervals": partial(quantum.alignment, trial),
        "Ablations and variations": partial(quantum.ablations, trial),
        "Classical baselines": partial(_baselines, trial, slr),
        "Bandwidth": partial(quantum.bandwidth, trial),
        "Shots and noise": partial(quantum.noise, trial),
        "Photos a class": learning_curve,
    }
    found = Findings()
    found.arrays["training photos"] = trial.embeddings.final.photo
    found.arrays["validation photos"] = trial.embeddings.held_out_photos
    for name, part in parts.items():
        started = time.perf_counter()
        part(found)
        found.add("time", name, {"Seconds a draw": time.perf_counter() - started})
    return found


def _baselines(trial: quantum.Trial, slr: Slr, found: Findings) -> None:
    """Every classical head, and how far each of their kernels is from the quantum ones."""
    grams = {
        QUANTUM: _training_gram(trial.fit({}).head),
        TUNED_QUANTUM: _training_gram(trial.fit(trial.tuned).head),
    }
    found.arrays["compared photos"] = compared_rows(trial.embeddings.final.y)
    published = list(classical.baselines(trial.data, trial.embeddings.final, slr))
    for baseline in published:
        scores = trial.data.score(baseline.predicted)
        found.add("baseline-accuracy", baseline.learner, {baseline.space: scores[ACCURACY]})
        found.add("baseline-macro-f1", baseline.learner, {baseline.space: scores[MACRO_F1]})
    controls = list(tuned_controls(trial))
    for control in controls:
        found.add("controls", control.name, trial.data.score(control.predicted))
    for baseline in (*controls, *published):
        found.baselines.append(baseline.name)
        found.predictions[baseline.name] = baseline.predicted
        if baseline.gram is not None:
            apart = {name: geometric_difference(baseline.gram, own) for name, own in grams.items()}
            found.add("geometric-difference", baseline.name, apart)


def _training_gram(head: Head) -> np.ndarray:
    angles = head.fit.angles.final
    some = angles.x[compared_rows(angles.y)]
    classifier = head.classifier
    return np.asarray(
        kernel_matrix(classifier.circuit, some, theta=classifier.theta, precision="double")
    )


def _at_size(trial: quantum.Trial, photos: int, found: Findings) -> None:
    heads = {QUANTUM: trial.fit({}).predicted, TUNED_QUANTUM: trial.fit(trial.tuned).predicted}
    heads |= {control.name: control.predicted for control in tuned_controls(trial)}
    for name, predicted in heads.items():
        found.predictions[f"{name}, {photos} photos a class"] = predicted
        found.add("photos-a-class", str(photos), {name: trial.data.score(predicted)[ACCURACY]})
