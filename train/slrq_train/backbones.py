"""The networks of one fit: one for each fold, and the final one."""

import copy
from typing import NamedTuple

import numpy as np

from slrq_train.backbone.evidence import fit_maps
from slrq_train.backbone.finetune import TrainingSet, average_weights, fine_tune
from slrq_train.backbone.network import Network
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import PerFit
from slrq_train.data.splits import SplitPlan
from slrq_train.recipe import Recipe
from slrq_train.run import FINAL, Run, Stage, fold_stage
from slrq_train.views import SharedViews, stretch

PseudoLabels = PerFit[TrainingSet | None]


class Backbones(NamedTuple):
    final: Network
    folds: list[Network]  # empty if the final one saw no label, and so can serve every fold


def fit_backbones(
    views: SharedViews,
    labelled: LabelledPhotos,
    pseudo_labels: PseudoLabels,
    plan: SplitPlan,
    recipe: Recipe,
    run: Run,
) -> Backbones:
    """A fold's photos are held out from its network. The final one starts from the folds' mean."""
    pretrained = views.plain.start
    if recipe.adapt.frozen:
        network = copy.deepcopy(pretrained)
        fit_maps(network, labelled, views.plain, plan.final)
        return Backbones(network, [])

    def adapt(
        start: Network, indices: np.ndarray, taught: TrainingSet | None, steps: int, stage: Stage
    ) -> Network:
        batch = recipe.adapt.batch - (taught.batch if taught else 0)
        sets = [TrainingSet.of(labelled, views.windows, indices, batch), *filter(None, [taught])]
        steps = stretch(steps, len(labelled))
        return fine_tune(start, sets, labelled.class_maps, recipe.adapt, steps, run, stage)

    schedule = recipe.teaching if pseudo_labels.final else recipe.adapt
    folds = [
        adapt(pretrained, fold.train, taught, schedule.fold_steps, fold_stage(k, len(plan.folds)))
        for k, (fold, taught) in enumerate(zip(plan.folds, pseudo_labels.folds, strict=True))
    ]
    start = average_weights(folds) if folds else pretrained
    return Backbones(adapt(start, plan.final, pseudo_labels.final, schedule.steps, FINAL), folds)
