"""One draw of the study: choosing its photos, and running every experiment on them."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from slrq.errors import SlrqError
from slrq_train.data.rows import Dataset, Rows
from slrq_train.data.splits import SplitPlan, hold_out
from slrq_train.head.slr import fit_slrs
from slrq_train.recipe import Recipe, load_recipe
from slrq_train.study import classical, quantum
from slrq_train.study.data import Findings, StudyData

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
    def trial_with(photos: int) -> quantum.Trial:
        embeddings = Dataset.of(draw_plan(data, photos, seed), Rows.one_a_photo(data.x, data.y))
        return quantum.Trial(data, embeddings, recipe, seed)

    def learning_curve(found: Findings) -> None:
        room = np.bincount(data.y).min() - VALIDATION_PHOTOS
        for photos in PHOTOS_A_CLASS:
            if photos <= room:
                quantum.photos_a_class(trial_with(photos), photos, found)

    trial = trial_with(photos_a_class)
    train = trial.embeddings.final
    slr = fit_slrs(trial.embeddings, recipe.latent).final
    parts: dict[str, Callable[[Findings], None]] = {
        "Geometry": partial(classical.geometry, data, train, slr),
        "Classical baselines": partial(classical.baselines, data, train, slr),
        "QKA on both intervals": partial(quantum.alignment, trial),
        "Controls and variations": partial(quantum.controls, trial),
        "Bandwidth": partial(quantum.bandwidth, trial),
        "Shots and noise": partial(quantum.noise, trial),
        "Photos a class": learning_curve,
    }
    found = Findings()
    for name, part in parts.items():
        started = time.perf_counter()
        part(found)
        found.add("time", name, {"Seconds a draw": time.perf_counter() - started})
    return found
