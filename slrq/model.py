"""A frozen model, and diagnosis with it in three steps: embed, predict, decide."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from slrq.backbone import Backbone, Features
from slrq.cores import map_in_order
from slrq.head.calibration import Calibration
from slrq.head.classifier import Classifier
from slrq.head.familiarity import Familiarity, Novelty
from slrq.history import History
from slrq.known_answer import KnownAnswer
from slrq.labels.names import class_parts, is_compound, is_healthy, symptom_names
from slrq.photos.decode import decode
from slrq.photos.picture import BadPhoto
from slrq.photos.reading import Reading, read_photo, schedule_reading
from slrq.photos.source import Photo, is_one_photo
from slrq.provenance import Training
from slrq.results.columns import Layout
from slrq.results.diagnosis import COLUMNS, Diagnosis, columns_of
from slrq.results.options import COVERAGE, REVIEW_BELOW, DiagnosisOptions

MAX_CLASSES = 100


class Prediction(NamedTuple):
    """What a model makes of a photo, before any threshold of the user's is applied."""

    probabilities: np.ndarray  # (classes,)
    familiar: bool


@dataclass(frozen=True, repr=False, eq=False)
class ModelParts:
    """All that training makes, and that a model file holds."""

    classes: list[str]
    backbone: Backbone
    classifier: Classifier
    calibration: Calibration
    familiarity: Familiarity
    novelty: Novelty | None
    training: Training
    trained_on: frozenset[str] | None
    history: History | None  # `slrq.load` leaves it in the file
    name: str = field(default="", kw_only=True)
    note: str = field(default="", kw_only=True)
    known_answer: KnownAnswer | None = field(default=None, kw_only=True)


@dataclass(frozen=True, repr=False, eq=False)
class Model(ModelParts):
    """A trained model, as `slrq.load` gives it.

    Attributes
    ----------
    classes : list of str
        The diagnoses that it can give.
    symptoms : list of str
        The symptoms that its compound classes are made of; empty if no class is compound.
    classifier : Classifier
        SLR, AALR and the quantum kernel's SVM. It has the `circuit`, its aligned `theta` and the
        `support_vectors`.
    training : Training
        The recipe, the photos a class and the held-out scores.
    trained_on : frozenset of str, or None
        The `photo_id` of each photo whose label it saw. None for format 1, which did not say.
    name, note : str
        As they were given to `slrq train`; empty if they were not.
    fingerprint : str
        Names this model in results.
    format_version : int
        The format of the file that it came from.
    """

    fingerprint: str
    format_version: int

    @cached_property
    def symptoms(self) -> list[str]:
        return symptom_names(self.classes) if is_compound(self.classes) else []

    def diagnose(
        self,
        photos: Photo | Iterable[Photo],
        *,
        coverage: float = COVERAGE,
        review_below: float = REVIEW_BELOW,
        embedding: bool = False,
        evidence: bool = False,
        exif: bool = False,
        threads: int | None = None,
    ) -> list[Diagnosis]:
        """Diagnose photos.

        Parameters
        ----------
        photos : photo or iterable of photos
            Each a path, a photo file's bytes, a binary file object, a PIL image or an RGB array.
            None is changed or closed. A generator may close or reuse each once it is resumed.
        coverage : float, default=0.9
            How often `candidates` should hold the true class.
        review_below : float, default=0.7
            A photo is marked "uncertain" under this confidence.
        embedding : bool, default=False
            Add each photo's embedding.
        evidence : bool, default=False
            Add a coarse map of where the evidence for the label lies.
        exif : bool, default=False
            Add the time and place of capture, for paths, bytes and file objects.
        threads : int, optional
            By default, one for each core of this job. The results do not depend on it.

        Returns
        -------
        list of Diagnosis
            One for each photo, in order. A bad photo gets one too, and raises nothing.
        """
        if is_one_photo(photos):
            photos = [photos]  # type: ignore[list-item]
        options = DiagnosisOptions(coverage, review_below, embedding, evidence, exif)
        return list(self.stream(photos, options, threads))  # type: ignore[arg-type]

    def stream(
        self, photos: Iterable[Photo], options: DiagnosisOptions, threads: int | None = None
    ) -> Iterator[Diagnosis]:
        """Like `diagnose`, yielding each row as it is ready."""
        read = partial(read_photo, size=self.backbone.size, exif=options.exif)

        def diagnose(get_reading: Callable[[], Reading]) -> Diagnosis:
            return self._diagnose_reading(get_reading(), options)

        with self._blas.limit(limits=1):  # each core has a photo of its own
            yield from map_in_order(diagnose, schedule_reading(photos, read), threads)

    def diagnose_one(self, photo: Photo, options: DiagnosisOptions) -> Diagnosis:
        """Like `diagnose`, for one photo and on this thread."""
        return self._diagnose_reading(read_photo(photo, self.backbone.size, options.exif), options)

    def _diagnose_reading(self, reading: Reading, options: DiagnosisOptions) -> Diagnosis:
        """The three steps for one photo, and then the optional columns."""
        columns = tuple(columns_of(self.layout(options)))
        if isinstance(reading.pixels, BadPhoto):
            return Diagnosis(
                reading.path,
                reading.pixels.status,
                note=str(reading.pixels),
                model=self.fingerprint,
                photo_id=reading.photo_id,
                columns=columns,
            )
        features = self.backbone(reading.pixels)
        prediction = self.predict(features)
        diagnosis = self.decide(prediction, options, reading.path)
        diagnosis = replace(
            diagnosis,
            photo_id=reading.photo_id,
            trained_on=self._saw_label(reading.photo_id),
            columns=columns,
            **reading.capture._asdict(),
        )

        if options.embedding:
            diagnosis = replace(diagnosis, embedding=features.stage_statistics)
        if options.evidence:
            diagnosis = replace(diagnosis, evidence=self._evidence(features, prediction))
        return diagnosis

    def embed(self, photo: Photo) -> Features:
        """Decode a photo and run the backbone. Raises `BadPhoto` if it cannot be read."""
        return self.backbone(decode(photo, self.backbone.size))

    def angles(self, photo: Photo) -> np.ndarray:
        """The data that the circuit is given for a photo.

        Parameters
        ----------
        photo : photo
            As for `diagnose`. Raises `BadPhoto` if it cannot be read.

        Returns
        -------
        ndarray of shape (classifier.circuit.features,)
        """
        return np.asarray(self.classifier.angles(self.embed(photo).embedding[None])[0])

    def kernel_row(self, photo: Photo) -> np.ndarray:
        """A photo's kernel values against the support vectors, from which the SVM scores it.

        Parameters
        ----------
        photo : photo
            As for `diagnose`. Raises `BadPhoto` if it cannot be read.

        Returns
        -------
        ndarray of shape (len(classifier.support_vectors),)
        """
        return np.asarray(self.classifier.quantum_svm.kernel_rows(self.angles(photo)[None])[0])

    def predict(self, features: Features) -> Prediction:
        """Run SLR, AALR, the kernel, the SVM and the calibration."""
        scores = self.classifier.scores(features.embedding[None])[0]
        probabilities = self.calibration(scores)
        if self.novelty:
            probabilities = self.novelty.temper(probabilities, features.embedding)
        return Prediction(probabilities, bool(self.familiarity(features.stage_statistics)))

    def decide(
        self, prediction: Prediction, options: DiagnosisOptions, path: str = ""
    ) -> Diagnosis:
        """Apply the user's thresholds. This needs no photo."""
        probabilities = prediction.probabilities
        ranking = np.argsort(-probabilities, kind="stable").tolist()
        best = ranking[0]
        if not prediction.familiar:
            # Calibration says nothing of such a photo, so no class is ruled out.
            return Diagnosis(
                path,
                "ok",
                candidates=tuple(self.classes[k] for k in ranking),
                review="unfamiliar",
                model=self.fingerprint,
            )
        confidence = float(probabilities[best])
        sure = self.calibration.photos > 0 and confidence >= options.review_below
        least = min(confidence, self.calibration.threshold(options.coverage))
        symptoms = (probabilities @ self._class_symptoms).clip(0, 1)
        return Diagnosis(
            path,
            "ok",
            label=self.classes[best],
            confidence=confidence,
            candidates=tuple(self.classes[k] for k in ranking if probabilities[k] >= least),
            review="" if sure else "uncertain",
            model=self.fingerprint,
            probabilities=dict(zip(self.classes, probabilities.tolist(), strict=True)),
            symptoms=dict(zip(self.symptoms, symptoms.tolist(), strict=True)),
        )

    def decide_again(self, row: Diagnosis, options: DiagnosisOptions) -> Diagnosis:
        """One of this model's rows under other thresholds, from its exact probabilities."""
        if not row.probabilities:
            return row
        probabilities = np.array([row.probabilities[name] for name in self.classes])
        decided = self.decide(Prediction(probabilities, familiar=True), options, row.path)
        kept = {name: getattr(row, name) for name, column in COLUMNS.items() if column.from_photo}
        return replace(decided, photo_id=row.photo_id, trained_on=row.trained_on, **kept)

    def layout(self, options: DiagnosisOptions) -> Layout:
        """What its results look like under these options."""
        embedding_size = len(self.familiarity.gaussian.scale) if options.embedding else 0
        return Layout(self.fingerprint, self.classes, self.symptoms, embedding_size, options)

    def _saw_label(self, photo_id: str) -> Literal["yes", "no", ""]:
        if self.trained_on is None or not photo_id:
            return ""
        return "yes" if photo_id in self.trained_on else "no"

    def _evidence(self, features: Features, prediction: Prediction) -> np.ndarray | None:
        """The likeliest class's strongest symptom at each place; for a healthy leaf, any.

        The network has no map for a symptom that was added after it was trained.
        """
        best = prediction.probabilities.argmax()
        own = self._class_maps[best]
        if not own.any() and not is_healthy(self.classes[best]):
            return None
        maps = features.maps[own] if own.any() else features.maps
        return (1 + np.tanh(maps.max(axis=0) / 2)) / 2

    @cached_property
    def _class_symptoms(self) -> np.ndarray:
        return class_parts(self.classes, self.symptoms)

    @cached_property
    def _class_maps(self) -> np.ndarray:
        return class_parts(self.classes, self.backbone.map_names)

    @cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, some of which belongs to this process."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __repr__(self) -> str:
        return f"<slrq model {self.fingerprint}: {len(self.classes)} classes>"
