"""What flows through the head's stages: embeddings, then latents, then angles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from slrq_train.data.splits import SplitPlan

Transform = Callable[[np.ndarray], np.ndarray]


class PerFit[T](NamedTuple):
    """One thing for the final model, and one for each fold."""

    final: T
    folds: Sequence[T]


@dataclass(frozen=True)
class Rows:
    """Labelled vectors. A photo has a row for each view of it."""

    x: np.ndarray  # (rows, values)
    y: np.ndarray  # (rows,): classes
    photo: np.ndarray  # (rows,): where each came from. Unlabelled photos follow the labelled ones

    @classmethod
    def one_a_photo(cls, x: np.ndarray, y: np.ndarray) -> Self:
        return cls(x, y, np.arange(len(y)))

    @classmethod
    def join(cls, parts: Sequence[Rows]) -> Self:
        return cls(
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.photo for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, indices: np.ndarray) -> Rows:
        return Rows(self.x[indices], self.y[indices], self.photo[indices])

    def without(self, photos: np.ndarray) -> Rows:
        return self[~np.isin(self.photo, photos)]

    def of_first(self, photos: int) -> Rows:
        return self[self.photo < photos]

    def transform(self, function: Transform) -> Rows:
        return replace(self, x=function(self.x))


class Split(NamedTuple):
    """Rows to fit on, and those of photos that neither they nor their backbone have seen."""

    train: Rows
    held_out: Rows


@dataclass(frozen=True)
class Dataset:
    """The rows of a split plan."""

    final: Rows
    folds: list[Split] = field(default_factory=list)
    validation: Rows | None = None

    @classmethod
    def of(cls, plan: SplitPlan, plain: Rows, train: Rows | None = None) -> Self:
        """For a backbone that saw no label, so that its rows serve every fold.

        `plain` has one row a photo. `train` has the final fit's rows, if those are more.
        """
        final = plain[plan.final] if train is None else train
        folds = [Split(final.without(fold.held_out), plain[fold.held_out]) for fold in plan.folds]
        return cls(final, folds, plain[plan.validation] if len(plan.validation) else None)

    @property
    def splits(self) -> list[Split]:
        """Every set of held-out rows, with the rows that its fit learns from."""
        return [*self.folds, Split(self.final, self.validation)] if self.validation else self.folds

    @property
    def held_out_labels(self) -> np.ndarray:
        return np.array([label for split in self.splits for label in split.held_out.y], int)

    @property
    def held_out_photos(self) -> np.ndarray:
        return np.array([photo for split in self.splits for photo in split.held_out.photo], int)

    @property
    def classes(self) -> int:
        return int(self.final.y.max()) + 1

    def of_first(self, photos: int) -> Dataset:
        """With the training rows of only so many photos: the labelled ones, which come first."""
        folds = [Split(fold.train.of_first(photos), fold.held_out) for fold in self.folds]
        return Dataset(self.final.of_first(photos), folds, self.validation)

    def fit_each[T](self, fit: Callable[[Rows], T]) -> PerFit[T]:
        return PerFit(fit(self.final), [fit(fold.train) for fold in self.folds])

    def transform[T: Transform](self, stage: PerFit[T]) -> Dataset:
        """Held-out rows pass through the stage of the fit that they are held out from."""
        folds = [
            Split(fold.train.transform(own), fold.held_out.transform(own))
            for fold, own in zip(self.folds, stage.folds, strict=True)
        ]
        validation = self.validation.transform(stage.final) if self.validation else None
        return Dataset(self.final.transform(stage.final), folds, validation)
