"""One draw of the study: choosing its photos, and running every experiment on them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from slrq.errors import SlrqError
from slrq_train.data.folds import validation_split
from slrq_train.fit.fold import Split
from slrq_train.fit.head import qubits_for
from slrq_train.fit.latent import fit_slr
from slrq_train.recipe import Recipe
from slrq_train.study import classical, quantum
from slrq_train.study.data import Findings, StudyData

PHOTOS_A_CLASS = (2, 5, 10, 20, 30)
VALIDATION_PHOTOS = 3


def drawn_rows(data: StudyData, shots: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation rows. Under one seed, a larger draw contains a smaller one."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    if not (held := validation_split(data.y[order], data.groups[order], VALIDATION_PHOTOS, 2)):
        raise SlrqError("the study cannot set validation photos aside: the groups are too large")
    rest = order[~held[0]]
    rows = [rest[data.y[rest] == k][:shots] for k in range(len(data.classes))]
    return np.concatenate(rows), order[held[0]]


def run_draw(data: StudyData, recipe: Recipe, shots: int, seed: int) -> Findings:
    def split(photos: int) -> Split:
        rows, held = drawn_rows(data, photos, seed)
        return Split(data.x[rows], data.y[rows], data.x[held], data.y[held])

    rows, found = drawn_rows(data, shots, seed)[0], Findings()
    trial = quantum.Trial(data, split(shots), recipe, seed)
    x, y = trial.split[:2]
    slr = fit_slr(x, y, recipe.latent, qubits_for(recipe, y, x.shape[1]))

    def learning_curve(found: Findings) -> None:
        room = np.bincount(data.y).min() - VALIDATION_PHOTOS
        for photos in (n for n in PHOTOS_A_CLASS if n <= room):
            quantum.photos_a_class(replace(trial, split=split(photos)), photos, found)

    parts: dict[str, Callable[[Findings], None]] = {
        "Geometry": partial(classical.geometry, data, rows, slr),
        "Classical baselines": partial(classical.baselines, data, rows, slr),
        "QKA on both intervals": partial(quantum.alignment, trial),
        "Controls and variations": partial(quantum.controls, trial),
        "Bandwidth": partial(quantum.bandwidth, trial),
        "Shots and noise": partial(quantum.noise, trial),
        "Photos a class": learning_curve,
    }
    for name, part in parts.items():
        started = time.perf_counter()
        part(found)
        found.add("time", name, {"Seconds a draw": time.perf_counter() - started})
    return found
