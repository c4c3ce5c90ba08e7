"""From photos to the rows that the head is fitted on, each fold's by its own network."""

from dataclasses import dataclass

import numpy as np
import torch

from slrq.head.familiarity import Familiarity
from slrq_train.backbone.augment import relight
from slrq_train.backbone.embed import over_batches, pixel_batches
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.backbones import Backbones, PseudoLabels
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import Dataset, PerFit, Rows, Split
from slrq_train.data.sampling import balanced_subset
from slrq_train.data.splits import SplitPlan
from slrq_train.device import mixed_precision
from slrq_train.head.familiarity import Linear, familiar_photos, fit_familiarity, fit_strangeness
from slrq_train.run import FINAL, Run, Stage, fold_stage
from slrq_train.views import SharedViews

_SURE = 0.7
_MOST_PSEUDO_LABELS = 1000
_PHOTOS_FOR_STRANGENESS = 500


def embed_folds(
    backbones: Backbones,
    views: SharedViews,
    labelled: LabelledPhotos,
    pseudo_labels: PseudoLabels | None,
    plan: SplitPlan,
    run: Run,
) -> Dataset:
    embedder = Embedder(labelled, views, run)

    def with_field(rows: Rows, network: Network, fold: int | None, stage: Stage) -> Rows:
        if not pseudo_labels:
            return rows
        answers = pseudo_labels.probabilities
        own = answers.final if fold is None else answers.folds[fold]
        return Rows.join([rows, *embedder.field_rows(network, pseudo_labels.views, own, stage)])

    plain, everyone = embedder.rows(backbones.final, plan.final, FINAL)
    splits = []
    for k, fold in enumerate(plan.folds):
        stage = fold_stage(k, len(plan.folds))
        if backbones.folds:
            network = backbones.folds[k]
            seen, train = embedder.rows(network, fold.train, stage)
        else:
            network = backbones.final
            seen = plain
            train = everyone.without(fold.held_out)
        splits.append(Split(with_field(train, network, k, stage), seen[fold.held_out]))
    validation = plain[plan.validation] if len(plan.validation) else None
    return Dataset(with_field(everyone, backbones.final, None, FINAL), splits, validation)


def learn_strangeness(
    backbones: Backbones, pseudo_labels: PseudoLabels | None, run: Run
) -> PerFit[Linear] | None:
    """For each fit, the direction in its embeddings in which the field's strange photos lie."""
    if not pseudo_labels:
        return None

    def learn(network: Network, strangeness: np.ndarray, stage: Stage) -> Linear:
        ranks = np.linspace(0, len(strangeness) - 1, _PHOTOS_FOR_STRANGENESS).astype(int)
        some = np.argsort(strangeness, kind="stable")[np.unique(ranks)]
        field = pseudo_labels.views.plain
        x = run.once(stage.part("strange"), lambda: field.embed(network, some).embeddings)
        return fit_strangeness(x, strangeness[some])

    by_fold = pseudo_labels.strangeness.folds
    networks = backbones.folds or [backbones.final] * len(by_fold)
    folds = [
        learn(network, own, fold_stage(k, len(by_fold)))
        for k, (network, own) in enumerate(zip(networks, by_fold, strict=True))
    ]
    return PerFit(learn(backbones.final, pseudo_labels.strangeness.final, FINAL), folds)


def learn_familiarity(
    network: Network, plain: Views, labelled: LabelledPhotos, run: Run
) -> Familiarity:
    """Light and focus vary in the field, and must not make a photo unfamiliar."""
    labels = labelled.labels
    some, again = familiar_photos(labels)
    rng = run.rng(FINAL.part("relit"))

    def statistics(view: torch.Tensor) -> list[torch.Tensor]:
        with mixed_precision(network.device):
            return [network(view)[1]]

    batches = pixel_batches(labelled.photos, network.size, network.device, again)
    views = (relight(pixels, rng) for pixels in batches)
    (relit,) = over_batches(statistics, views, network.device)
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

    def rows(self, network: Network, train: np.ndarray, stage: Stage) -> tuple[Rows, Rows]:
        """A row for every labelled photo as it is; and every row of the photos in `train`."""
        everyone = np.arange(len(self.labelled))
        plain = self._rows(network, self.views.plain, everyone, stage.part("embedded"))
        parts = [plain[train]]
        if self.views.augmented.each:
            parts.append(self._rows(network, self.views.augmented, train, stage.part("views")))
        return plain, Rows.join(parts)

    def field_rows(
        self, network: Network, field: SharedViews, answers: np.ndarray, stage: Stage
    ) -> list[Rows]:
        """The photos that the teachers are sure of, if any, drawn from the classes in turn."""
        labels = answers.argmax(axis=1)
        sure = np.flatnonzero(answers.max(axis=1) > _SURE)
        if not len(sure):
            return []
        sure = sure[balanced_subset(labels[sure], _MOST_PSEUDO_LABELS)]
        x = self.embed(network, field.plain, sure, stage.part("field"))
        return [Rows(x, labels[sure], len(self.labelled) + sure)]

    def embed(self, network: Network, views: Views, photos: np.ndarray, stage: Stage) -> np.ndarray:
        return self.run.once(stage, lambda: views.embed(network, photos).embeddings)

    def _rows(self, network: Network, views: Views, photos: np.ndarray, stage: Stage) -> Rows:
        indices = np.tile(photos, views.each)
        x = self.embed(network, views, photos, stage)
        return Rows(x, self.labelled.labels[indices], indices)
