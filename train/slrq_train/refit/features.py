"""The kept network's features of the labelled photos, and of random views of them."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from slrq.backbone import Backbone, Features
from slrq.cores import map_in_order
from slrq.head.familiarity import Familiarity
from slrq.messages import progress
from slrq_train.backbone.augment import augment, on_device, relight
from slrq_train.data.labelled import LabelledPhotos
from slrq_train.data.rows import Rows
from slrq_train.head.familiarity import familiar_photos, fit_familiarity

Alter = Callable[[torch.Tensor, np.random.Generator], torch.Tensor]


@dataclass(frozen=True)
class Embedder:
    backbone: Backbone
    labelled: LabelledPhotos
    seed: int

    def plain(self) -> tuple[Rows, Rows]:
        """Each photo's embedding, and its stage statistics."""
        pixels = self.labelled.photos.pixels(self.backbone.size)
        found = list(progress(map_in_order(self.backbone, pixels), len(pixels), "Embedding"))
        labels = self.labelled.labels
        return (
            Rows.one_a_photo(np.array([each.embedding for each in found]), labels),
            Rows.one_a_photo(np.array([each.stage_statistics for each in found]), labels),
        )

    def views(self, photos: np.ndarray, numbers: np.ndarray) -> Rows:
        """For each of `photos`, the embedding of its view of that number."""
        found = self._altered(partial(augment, side=self.backbone.size), photos, numbers)
        return self._rows([each.embedding for each in found], photos)

    def familiarity(self, statistics: Rows) -> Familiarity:
        some, again = familiar_photos(self.labelled.labels)
        found = self._altered(relight, again, occurrences(again))
        relit = self._rows([each.stage_statistics for each in found], again)
        return fit_familiarity(statistics[some], relit, self.labelled.groups)

    def _altered(self, alter: Alter, photos: np.ndarray, numbers: np.ndarray) -> list[Features]:
        """A view depends on its photo, its number and the seed alone."""
        pixels = self.labelled.photos.pixels(self.backbone.size)

        def view(photo: int, number: int) -> np.ndarray:
            key = zlib.crc32(self.labelled.ids[photo].encode())
            rng = np.random.default_rng([self.seed, key, number])
            altered = alter(on_device(np.array(pixels[photo : photo + 1]), "cpu"), rng)
            return altered[0].permute(1, 2, 0).round().byte().contiguous().numpy()

        found = map_in_order(self.backbone, map(view, photos, numbers, strict=True))
        return list(progress(found, len(photos), "Embedding"))

    def _rows(self, vectors: list[np.ndarray], photos: np.ndarray) -> Rows:
        return Rows(np.array(vectors), self.labelled.labels[photos], photos)


def occurrences(photos: np.ndarray) -> np.ndarray:
    """How many times each entry has stood before."""
    order = np.argsort(photos, kind="stable")
    before = np.empty(len(photos), int)
    before[order] = np.arange(len(photos)) - np.searchsorted(photos[order], photos[order])
    return before
