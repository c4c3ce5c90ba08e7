"""A frozen model, and diagnosis with it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from PIL import Image
from threadpoolctl import ThreadpoolController

from slrq.backbone import Backbone, Features
from slrq.cores import map_in_order
from slrq.defaults import COVERAGE, REVIEW_BELOW
from slrq.diagnosis import Diagnosis, Review
from slrq.errors import SlrqError
from slrq.head.calibration import Calibration
from slrq.head.classifier import Classifier
from slrq.head.familiarity import Familiarity
from slrq.labels.names import is_compound, symptom_names, symptom_table
from slrq.manifest import Manifest
from slrq.photos.decode import BadPhoto, Photo, decode


@dataclass(frozen=True)
class Asked:
    """What the user asks of each diagnosis."""

    coverage: float = COVERAGE
    review_below: float = REVIEW_BELOW
    embedding: bool = False
    evidence: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.coverage < 1 and 0 <= self.review_below <= 1):
            raise SlrqError("coverage must lie between 0 and 1, and review_below from 0 to 1")


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    manifest: Manifest
    backbone: Backbone
    classifier: Classifier
    calibration: Calibration
    familiarity: Familiarity
    fingerprint: str

    @property
    def classes(self) -> list[str]:
        return self.manifest.classes

    @cached_property
    def symptoms(self) -> list[str]:
        """The symptoms that compound classes are made of; empty if no class is compound."""
        return symptom_names(self.classes) if is_compound(self.classes) else []

    def diagnose(
        self,
        photos: Photo | Iterable[Photo],
        *,
        coverage: float = COVERAGE,
        review_below: float = REVIEW_BELOW,
        embedding: bool = False,
        evidence: bool = False,
        threads: int | None = None,
    ) -> list[Diagnosis]:
        """One record for each path, PIL image or RGB array, in order. No bad photo raises.

        `candidates` aims to hold the truth with probability `coverage`. `evidence` asks for a
        coarse map, 0 to 1 over the upright photo, of where the evidence for the label lies.
        """
        if isinstance(photos, str | os.PathLike | Image.Image) or (
            isinstance(photos, np.ndarray) and photos.dtype.kind in "uif" and photos.ndim < 4
        ):
            photos = [photos]
        asked = Asked(coverage, review_below, embedding, evidence)
        return list(self.stream(photos, asked, threads))

    def stream(
        self, photos: Iterable[Photo], asked: Asked, threads: int | None = None
    ) -> Iterator[Diagnosis]:
        """Like `diagnose`, yielding each record as it is ready."""
        with self._blas.limit(limits=1):  # each core has a photo of its own
            yield from map_in_order(partial(self.diagnose_one, asked=asked), photos, threads)

    def diagnose_one(self, photo: Photo, asked: Asked) -> Diagnosis:
        path = os.fspath(photo) if isinstance(photo, str | os.PathLike) else ""
        try:
            features = self.backbone(decode(photo, self.manifest.preprocessing.size))
        except BadPhoto as bad:
            return Diagnosis(path, bad.status, note=str(bad), model=self.fingerprint)
        return self.judge(features, asked, path)

    def judge(self, features: Features, asked: Asked, path: str = "") -> Diagnosis:
        chances = self.calibration(self.classifier.scores(features.embedding[None])[0])
        best, *others = np.argsort(-chances, kind="stable").tolist()
        familiar = bool(self.familiarity.distance(features.signature) <= self.familiarity.limit)
        sure = self.calibration.photos > 0 and chances[best] >= asked.review_below
        review: Review = "unfamiliar" if not familiar else "" if sure else "uncertain"
        # Calibration says nothing of an unfamiliar photo, so there no class is ruled out.
        least = self.calibration.threshold(asked.coverage) if familiar else 0.0
        return Diagnosis(
            path,
            "ok",
            label=self.classes[best],
            confidence=float(chances[best]) if familiar else None,
            candidates=tuple(
                self.classes[k] for k in (best, *others) if k == best or chances[k] >= least
            ),
            review=review,
            model=self.fingerprint,
            probabilities=dict(zip(self.classes, chances.tolist(), strict=True))
            if familiar
            else {},
            symptoms=self._symptom_chances(chances) if familiar else {},
            embedding=features.signature if asked.embedding else None,
            evidence=self._evidence(features.maps, best) if asked.evidence else None,
        )

    def _symptom_chances(self, chances: np.ndarray) -> dict[str, float]:
        return dict(zip(self.symptoms, (chances @ self._has).clip(0, 1).tolist(), strict=False))

    def _evidence(self, maps: np.ndarray, label: int) -> np.ndarray:
        """The label's strongest symptom at each place; for a healthy leaf, any symptom."""
        own = self._has[label]
        logits = (maps[own] if own.any() else maps).max(axis=0)
        return (1 + np.tanh(logits / 2)) / 2

    @cached_property
    def _has(self) -> np.ndarray:
        return np.array(symptom_table(self.classes))

    @cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __repr__(self) -> str:
        return f"<slrq model {self.fingerprint}: {len(self.classes)} classes>"
