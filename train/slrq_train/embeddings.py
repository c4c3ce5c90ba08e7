"""From photos to the rows that the head is fitted on, each fold's by its own network."""

from dataclasses import dataclass

import numpy as np

from slrq.head.familiarity import Familiarity
from slrq_train.backbone.embed import embed
from slrq_train.backbone.finetune import TrainingSet
from slrq_train.backbone.network import Network
from slrq_train.backbones import Backbones, PseudoLabels
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.photos import Photos
from slrq_train.data.rows import Dataset, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import SplitPlan
from slrq_train.head import familiarity
from slrq_train.recipe import SvmSettings
from slrq_train.run import FINAL, Run, Stage, fold_stage

_SURE = 0.7
_MOST_PSEUDO_LABELS = 600


def embed_folds(
    backbones: Backbones,
    labelled: LabelledPhotos,
    pseudo_labels: PseudoLabels,
    plan: SplitPlan,
    settings: SvmSettings,
    run: Run,
) -> Dataset:
    embedder = Embedder(labelled, views_a_photo(len(labelled), settings), run)
    plain, train = embedder.rows(backbones.final, plan.final, pseudo_labels.final, FINAL)
    if not backbones.folds:
        return Dataset.of(plan, plain, train)
    splits = []
    for k, fold in enumerate(plan.folds):
        stage = fold_stage(k, len(plan.folds))
        plain, own = embedder.rows(backbones.folds[k], fold.train, pseudo_labels.folds[k], stage)
        splits.append(Split(own, plain[fold.held_out]))
    return Dataset(train, splits)


def views_a_photo(photos: int, settings: SvmSettings) -> int:
    """As many as the SVM has room for."""
    return int(np.clip(settings.max_rows // photos, 1, settings.views))


def learn_familiarity(network: Network, labelled: LabelledPhotos) -> Familiarity:
    some = balanced_subset(labelled.labels, familiarity.MOST_PHOTOS)
    statistics = embed(network, labelled.photos, some).stage_statistics
    return familiarity.fit_familiarity(statistics, labelled.groups[some])


@dataclass(frozen=True)
class Embedder:
    labelled: LabelledPhotos
    views: int
    run: Run
    low_precision: bool = False

    def rows(
        self, network: Network, train: np.ndarray, taught: TrainingSet | None, stage: Stage
    ) -> tuple[Rows, Rows]:
        """A row for every labelled photo as it is; and all the rows that a head learns from."""
        photos = self.labelled.photos
        x = self.run.once(stage.part("embedded"), lambda: self._embed(network, photos))
        plain = Rows.one_a_photo(x, self.labelled.labels)
        parts = [plain[train]]
        if self.views > 1:
            parts.append(self._augmented(network, train, stage.part("views")))
        if taught and taught.targets.max() > _SURE:
            parts.append(self._pseudo_labelled(network, taught, stage.part("field")))
        return plain, Rows.join(parts)

    def _augmented(self, network: Network, train: np.ndarray, stage: Stage) -> Rows:
        indices = np.tile(train, self.views - 1)
        rng = self.run.rng(stage)
        photos = self.labelled.photos
        x = self.run.once(stage, lambda: self._embed(network, photos, indices, rng))
        return Rows(x, self.labelled.labels[indices], indices)

    def _pseudo_labelled(self, network: Network, taught: TrainingSet, stage: Stage) -> Rows:
        """The photos that the teachers are sure of, drawn from the classes in turn."""
        labels = taught.targets.argmax(axis=1)
        sure = np.flatnonzero(taught.targets.max(axis=1) > _SURE)
        sure = sure[balanced_subset(labels[sure], _MOST_PSEUDO_LABELS)]
        indices = taught.indices[sure]
        x = self.run.once(stage, lambda: self._embed(network, taught.photos, indices))
        return Rows(x, labels[sure], len(self.labelled) + indices)

    def _embed(
        self,
        network: Network,
        photos: Photos,
        indices: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        return embed(network, photos, indices, rng, self.low_precision).embeddings
