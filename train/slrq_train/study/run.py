"""The whole study: embed once, run the draws in parallel, write the report."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from slrq.cores import available_cores
from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq.labels.table import Row
from slrq.messages import log, progress
from slrq.quantum.circuit import MAX_STATE_QUBITS
from slrq.storage.spreadsheet import path_from, write_csv
from slrq_train.device import choose_device, configure
from slrq_train.network.weights import weights_file
from slrq_train.pipeline import train
from slrq_train.recipe import BackboneSettings, Recipe, load_recipe
from slrq_train.study.data import Findings, StudyData
from slrq_train.study.draws import PHOTOS_A_CLASS, drawn_rows, run_draw
from slrq_train.study.embeddings import COMPARED_BACKBONES, Embedder, compared, study_data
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
    draws: int = 5
    shots: int = 10
    seed: int = 0
    device: str = "auto"

    def check(self) -> tuple[Recipe, list[BackboneSettings], list[Row], list[Row]]:
        """The recipe, the backbones and the labelled photos, once all are known to be at hand."""
        recipe = load_recipe(self.recipe)
        if recipe.adapt.steps or recipe.backend.name != "exact":
            raise SlrqError(
                f"{self.recipe}: the study needs a frozen backbone and the exact back end; start "
                'from base = "paper" or "quick", or pass this recipe to --compare-recipe'
            )
        # The variations include circuits that only a statevector can simulate.
        recipe = recipe.changed(
            latent={"max_qubits": min(recipe.latent.max_qubits, MAX_STATE_QUBITS)},
            alignment={"on": "training"},  # there is one validation set, and no folds
        )
        others = [
            name for name in self.backbones or COMPARED_BACKBONES if name != recipe.backbone.name
        ]
        backbones = [recipe.backbone, *(compared(name, recipe.backbone.size) for name in others)]
        rows = labelled_photos([self.data], self.tables)
        test_rows = labelled_photos([self.test], self.test_tables, sorted({r.label for r in rows}))
        for backbone in backbones + [
            b for name in self.recipes for b in load_recipe(name).backbones
        ]:
            weights_file(backbone)
        return recipe, backbones, rows, test_rows


def check_folder(out: Path, overwrite: bool) -> None:
    if out.exists() and any(out.iterdir()) and not (overwrite or (out / _CACHE).is_dir()):
        raise SlrqError(f"{out}: holds other files; choose another folder, or pass --overwrite")


def run_study(plan: Plan, out: Path, overwrite: bool = False) -> Path:
    """Returns the report's path. An earlier study in `out` lends its embeddings and is replaced."""
    check_folder(out, overwrite)
    started = time.monotonic()
    configure(device := choose_device(plan.device))
    recipe, backbones, rows, test_rows = plan.check()
    (out / _CACHE).mkdir(parents=True, exist_ok=True)
    most = max(2 * plan.shots, *PHOTOS_A_CLASS) + _SPARE_PHOTOS
    data = study_data(rows, test_rows, backbones, most, plan.seed, Embedder(out / _CACHE, device))
    embedded = time.monotonic()

    seeds = range(plan.seed, plan.seed + plan.draws)
    log.info("Running %d draws", plan.draws)
    parallel = Parallel(min(available_cores(), plan.draws), return_as="generator")
    running = parallel(delayed(run_draw)(data, recipe, plan.shots, seed) for seed in seeds)
    draws = list(progress(running, plan.draws, "Studying", "draw"))
    for seed, found in zip(seeds, draws, strict=True):
        for name in plan.recipes:
            _score_recipe(load_recipe(name), data, plan.shots, seed, device, found)

    seconds = {"embedding": embedded - started, "draws": time.monotonic() - embedded}
    return write_report(out, data, draws, recipe, plan.shots, seconds)


def _score_recipe(
    recipe: Recipe, data: StudyData, shots: int, seed: int, device: str, found: Findings
) -> None:
    """Train on the draw's own photos, and diagnose with the exported model."""
    rows, held = drawn_rows(data, shots, seed)
    rows = np.concatenate([rows, held]) if recipe.held_out.validation_photos else rows
    with tempfile.TemporaryDirectory() as scratch:
        table, started = Path(scratch, "labels.csv"), time.monotonic()
        lines = [
            [path_from(table, data.paths[k]), data.classes[data.y[k]], data.groups[k]] for k in rows
        ]
        write_csv(table, [["path", "label", "group"], *lines])
        model = train(
            [], Path(scratch, "m"), tables=[table], recipe=recipe, seed=seed, device=device
        )
    seconds = time.monotonic() - started
    predicted = np.array([data.classes.index(d.label) for d in model.diagnose(data.test_paths)])
    found.add("recipes", recipe.name, data.scored(predicted) | {"Seconds to train": seconds})
