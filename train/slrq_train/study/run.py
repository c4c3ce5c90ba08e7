"""The whole study: embed once, run the draws in parallel, write the report."""

import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from slrq import __version__
from slrq.cores import available_cores
from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.table import LabelRecord
from slrq.messages import log, progress
from slrq.metrics import class_numbers
from slrq.quantum.circuit import MAX_STATE_QUBITS
from slrq_train.backbone.weights import weights_file
from slrq_train.device import choose_device, configured
from slrq_train.output import Output
from slrq_train.pipeline import fit
from slrq_train.preflight import preflight
from slrq_train.recipe import BackboneSettings, Recipe, load_recipe, recipe_to_train
from slrq_train.study.data import Findings, Study, StudyData
from slrq_train.study.draws import PHOTOS_A_CLASS, draw_plan, run_draw
from slrq_train.study.embeddings import (
    COMPARED_BACKBONES,
    EmbeddingCache,
    comparison_settings,
    study_data,
)
from slrq_train.study.report import write_report

_CACHE = "embeddings"
_SPARE_PHOTOS = 10  # a class, so that even the largest draws differ


@dataclass(frozen=True)
class Plan:
    """The fields are the options of `slrq study`."""

    data: Path
    test: Path
    tables: Sequence[Path] = ()
    test_tables: Sequence[Path] = ()
    recipe: str = "paper"
    backbones: Sequence[str] = ()
    recipes: Sequence[str] = ()
    draws: int = 10
    shots: int = 10
    seed: int = 0
    device: str = "auto"

    def check(self) -> tuple[Recipe, list[BackboneSettings], list[LabelRecord], list[LabelRecord]]:
        """The recipe, the backbones and the labelled photos, once all are known to be at hand."""
        recipe = load_recipe(self.recipe)
        if not recipe.adapt.frozen or recipe.backend.name != "exact":
            raise SlrqError(
                f"{self.recipe}: the study needs a frozen backbone and the exact back end; start "
                'from base = "paper" or "quick", or pass this recipe to --compare-recipe'
            )
        latents = recipe.latent.max_qubits
        if not recipe.circuit.qasm:  # some variations need a statevector, with a qubit a latent
            latents = min(latents, MAX_STATE_QUBITS)
        objective = recipe.alignment.objective
        recipe = recipe.changed(
            latent={"max_qubits": latents},
            # There is one validation set, and none of the folds that the log loss needs.
            alignment={"on": "training", "objective": objective.replace("log_loss", "auto")},
        )
        backbones = [recipe.backbone]
        for name in self.backbones or COMPARED_BACKBONES:
            if name != recipe.backbone.name:
                backbones.append(comparison_settings(name, recipe.backbone.size))
        records = labelled_photos([self.data], self.tables)
        test_records = labelled_photos(
            [self.test], self.test_tables, sorted({r.label for r in records})
        )
        trained = [recipe_to_train(name, unlabelled=False).backbone for name in self.recipes]
        for backbone in backbones + trained:
            weights_file(backbone)
        return recipe, backbones, records, test_records


def check_folder(out: Path, overwrite: bool) -> None:
    if out.exists() and any(out.iterdir()) and not (overwrite or (out / _CACHE).is_dir()):
        raise SlrqError(f"{out}: holds other files; choose another folder, or pass --overwrite")


def run_study(plan: Plan, out: Path, overwrite: bool = False) -> Path:
    """Returns the report's path. An earlier study in `out` lends its embeddings and is replaced."""
    check_folder(out, overwrite)
    return write_report(out, conduct(plan, out))


def conduct(plan: Plan, out: Path) -> Study:
    """Run every experiment. Only the embeddings are written to `out`."""
    with _noted_warnings() as warnings:
        device = choose_device(plan.device)
        with configured(device):
            return _conduct(plan, out, device, warnings)


@contextmanager
def _noted_warnings() -> Iterator[list[str]]:
    """The report's reader may not be the one who saw the terminal."""
    warnings = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield warnings
    finally:
        log.removeFilter(note)


def _conduct(plan: Plan, out: Path, device: str, warnings: list[str]) -> Study:
    started = time.monotonic()
    recipe, backbones, records, test_records = plan.check()
    (out / _CACHE).mkdir(parents=True, exist_ok=True)
    most = max(2 * plan.shots, *PHOTOS_A_CLASS) + _SPARE_PHOTOS
    cache = EmbeddingCache(out / _CACHE, device)
    data = study_data(records, test_records, backbones, most, plan.seed, cache)
    embedded = time.monotonic()

    seeds = range(plan.seed, plan.seed + plan.draws)
    log.info("Running %d draws", plan.draws)
    parallel = Parallel(min(available_cores(), plan.draws), return_as="generator")
    running = parallel(delayed(run_draw)(data, recipe, plan.shots, seed) for seed in seeds)
    draws = list(progress(running, plan.draws, "Studying", "draw"))
    for seed, found in zip(seeds, draws, strict=True):
        for name in plan.recipes:
            earlier = len(warnings)
            compared = recipe_to_train(name, unlabelled=False)
            _score_recipe(compared, data, plan.shots, seed, device, found)
            warnings[earlier:] = [f"In training {name}: {each}" for each in warnings[earlier:]]

    return Study(
        version=__version__,
        sources={
            "training": [str(path) for path in (plan.data, *plan.tables)],
            "test": [str(path) for path in (plan.test, *plan.test_tables)],
        },
        data=data,
        asked=load_recipe(plan.recipe),
        recipe=recipe,
        photos_a_class=plan.shots,
        seeds=seeds,
        draws=draws,
        warnings=warnings,
        seconds={"embedding": embedded - started, "draws": time.monotonic() - embedded},
    )


def _score_recipe(
    recipe: Recipe, data: StudyData, photos_a_class: int, seed: int, device: str, found: Findings
) -> None:
    """Train on the draw's own photos, and diagnose with the exported model."""
    plan = draw_plan(data, photos_a_class, seed)
    photos = plan.final
    if recipe.held_out.validation_photos:
        photos = np.concatenate([photos, plan.validation])
    records = [
        LabelRecord(data.paths[k], data.classes[data.y[k]], str(data.groups[k]), "the study")
        for k in photos
    ]
    started = time.monotonic()
    parts = fit(preflight(records, recipe, seed=seed, device=device))
    seconds = time.monotonic() - started
    with tempfile.TemporaryDirectory() as scratch:
        model = Output(Path(scratch, "model.slrq")).write(parts)
    predicted = class_numbers([d.label for d in model.diagnose(data.test_paths)], data.classes)
    found.predictions[f"Recipe {recipe.name}"] = predicted
    found.add("recipes", recipe.name, data.score(predicted) | {"Seconds to train": seconds})
