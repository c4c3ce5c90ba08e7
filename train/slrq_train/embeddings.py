"""From photos to the rows that the head is fitted on, each fold's by its own network."""

from dataclasses import dataclass

import numpy as np
import torch

from slrq.head.familiarity import Familiarity
from slrq_train.backbone.augment import relight
from slrq_train.backbone.embed import embed, over_batches, pixel_batches
from slrq_train.backbone.finetune import TrainingSet
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.backbones import Backbones, PseudoLabels
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import SplitPlan
from slrq_train.device import mixed_precision
from slrq_train.head.familiarity import fit_familiarity
from slrq_train.run import FINAL, Run, Stage, fold_stage
from slrq_train.views import SharedViews

_SURE = 0.7
_MOST_PSEUDO_LABELS = 600
_MOST_FAMILIAR_PHOTOS = 3000  # enough to describe what the photos are like
_RELIT_VIEWS = 120


def embed_folds(
    backbones: Backbones,
    views: SharedViews,
    labelled: LabelledPhotos,
    pseudo_labels: PseudoLabels,
    plan: SplitPlan,
    run: Run,
) -> Dataset:
    embedder = Embedder(labelled, views, run)
    plain, train = embedder.rows(backbones.final, plan.final, pseudo_labels.final, FINAL)
    if not backbones.folds:
        return Dataset.of(plan, plain, train)
    splits = []
    for k, fold in enumerate(plan.folds):
        stage = fold_stage(k, len(plan.folds))
        plain, own = embedder.rows(backbones.folds[k], fold.train, pseudo_labels.folds[k], stage)
        splits.append(Split(own, plain[fold.held_out]))
    return Dataset(train, splits)


def learn_familiarity(
    network: Network, plain: Views, labelled: LabelledPhotos, run: Run
) -> Familiarity:
    """Light and focus vary in the field, and must not make a photo unfamiliar."""
    labels = labelled.labels
    some = balanced_subset(labels, _MOST_FAMILIAR_PHOTOS)
    again = np.resize(balanced_subset(labels, _RELIT_VIEWS), min(_RELIT_VIEWS, 3 * len(labels)))
    rng = run.rng(FINAL.part("relit"))

    def relit_statistics(pixels: torch.Tensor) -> list[torch.Tensor]:
        view = relight(pixels, rng)
        with mixed_precision(network.device):
            return [network(view)[1]]

    (relit,) = over_batches(relit_statistics, pixel_batches(network, labelled.photos, again))
    return fit_familiarity(
        Rows(plain.embed(network, some).stage_statistics, labels[some], some),
        Rows(relit, labels[again], again),
        labelled.groups,
    )


@dataclass(frozen=True)
class Embedder:
    labelled: LabelledPhotos
    views: SharedViews
    run: Run

    def rows(
        self, network: Network, train: np.ndarray, taught: TrainingSet | None, stage: Stage
    ) -> tuple[Rows, Rows]:
        """A row for every labelled photo as it is; and all the rows that a head learns from."""
        everyone = np.arange(len(self.labelled))
        plain = self._rows(network, self.views.plain, everyone, stage.part("embedded"))
        parts = [plain[train]]
        if self.views.augmented.each:
            parts.append(self._rows(network, self.views.augmented, train, stage.part("views")))
        if taught and taught.targets.max() > _SURE:
            parts.append(self._pseudo_labelled(network, taught, stage.part("field")))
        return plain, Rows.join(parts)

    def _rows(self, network: Network, views: Views, photos: np.ndarray, stage: Stage) -> Rows:
        x = self.run.once(stage, lambda: views.embed(network, photos).embeddings)
        indices = np.tile(photos, views.each)
        return Rows(x, self.labelled.labels[indices], indices)

    def _pseudo_labelled(self, network: Network, taught: TrainingSet, stage: Stage) -> Rows:
        """The photos that the teachers are sure of, drawn from the classes in turn."""
        labels = taught.targets.argmax(axis=1)
        sure = np.flatnonzero(taught.targets.max(axis=1) > _SURE)
        sure = sure[balanced_subset(labels[sure], _MOST_PSEUDO_LABELS)]
        indices = taught.indices[sure]
        photos = taught.windows.photos
        x = self.run.once(stage, lambda: embed(network, photos, indices).embeddings)
        return Rows(x, labels[sure], len(self.labelled) + indices)
