"""What a model keeps so that it can be fitted again. It has no picture and no path."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class PhotoRows:
    """Vectors, each with its photo's content id and class."""

    ids: np.ndarray  # (rows,), of text
    labels: np.ndarray  # (rows,): the model's classes, or -1 for a photo that has none of them
    values: np.ndarray  # (rows, values)

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.array([], str), np.arange(0), np.empty((0, width), np.float32))

    @classmethod
    def join(cls, parts: Sequence[PhotoRows]) -> Self:
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, indices: np.ndarray) -> PhotoRows:
        return PhotoRows(self.ids[indices], self.labels[indices], self.values[indices])


@dataclass(frozen=True)
class History:
    """Diagnosis never reads it."""

    adapted_on: frozenset[str]  # photos whose labels shaped the network or the pseudo-labels
    adapted: PhotoRows  # their embeddings, by which a copy is known when its original has gone
    views: PhotoRows  # embeddings of the labelled photos' random views
    pseudo_labelled: PhotoRows  # embeddings of unlabelled photos
    held_out: PhotoRows  # the scores that calibrated the model
