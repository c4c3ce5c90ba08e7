"""Each group's incidence of each symptom, counted and corrected.

Photos are corrected in strata, each by its own audited photos: every model's rows apart, the
unfamiliar photos apart, and any further division that the audit calls for.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from slrq.cores import map_in_order
from slrq.labels.answers import NOT_A_LEAF
from slrq_infer.survey.answers import Answers
from slrq_infer.survey.correction import DRAWS, Correction, correct
from slrq_infer.survey.photos import FieldPhotos, has_symptoms

_SEED = 0
_UNFAMILIAR_ALIKE = 4  # a group's unfamiliar photos follow the others' as if by so many photos
_LEAST_DRAWN_FROM = 0.5  # of a group's photos; below this the audit does not speak for it


class Evidence(NamedTuple):
    """What is known of each photo."""

    counts: np.ndarray  # (photos,): it is readable, and was not labelled "not a leaf"
    junk: np.ndarray  # (photos,): it was so labelled
    truth: np.ndarray  # (photos, symptoms): 0 or 1 if audited, else NaN
    correctable: np.ndarray  # (photos,): an audit of its model speaks for its group

    @classmethod
    def of(cls, field: FieldPhotos, answers: Answers) -> Self:
        junk = np.array([label == NOT_A_LEAF for label in answers.labels]) & field.readable
        counts = field.readable & ~junk
        audited = np.array(list(map(bool, answers.labels))) & counts
        truth = np.where(audited[:, None], has_symptoms(answers.labels, field.symptoms), np.nan)

        models = np.array([photo.model for photo in field.photos])
        has_audit = np.isin(models, np.unique(models[audited]))
        photos = field.by_group(counts)
        drawn_from = field.by_group(counts & answers.drawn_from)
        spoken_for = (field.by_group(counts & has_audit) == photos) & (
            drawn_from >= _LEAST_DRAWN_FROM * photos
        )
        return cls(counts, junk, truth, counts & spoken_for[field.group])

    @property
    def audited(self) -> np.ndarray:
        return ~np.isnan(self.truth[:, 0])


class Figure(NamedTuple):
    """A share or an area, with its 95% interval. NaN stands for what cannot be said."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Incidence:
    photos: np.ndarray  # (groups,)
    excluded: np.ndarray  # (groups,)
    counted_cases: np.ndarray  # (groups, symptoms)
    judged: np.ndarray  # (groups, symptoms): the photos whose model could have found it
    cases: np.ndarray  # (draws, groups, symptoms)
    leaves: np.ndarray  # (draws, groups): 0 for a group that is not corrected
    chances: np.ndarray  # (photos, symptoms): NaN unless the latent-class model gave one
    own_variance: np.ndarray  # (groups, symptoms): of `cases`, which no audit elsewhere removes

    @cached_property
    def corrected(self) -> np.ndarray:
        return np.asarray(self.leaves.any(axis=0))

    @cached_property
    def group_figures(self) -> list[list[Figure]]:
        """For each group, and in it each symptom."""
        return [self.figures(np.array([group])) for group in range(len(self.photos))]

    def counted(self, groups: np.ndarray) -> np.ndarray:
        """(symptoms,), over the photos of these groups together, where their model knows it."""
        return _share(self.counted_cases[groups].sum(axis=0), self.judged[groups].sum(axis=0))

    def draws(self, groups: np.ndarray) -> np.ndarray:
        """(draws, symptoms), over the photos of these groups together."""
        leaves = self.leaves[:, groups].sum(axis=1, keepdims=True)
        return _share(self.cases[:, groups].sum(axis=1), leaves)

    def figures(self, groups: np.ndarray) -> list[Figure]:
        """One for each symptom."""
        draws = self.draws(groups)
        draws = draws[~np.isnan(draws[:, 0])]
        if not len(draws):
            return [Figure()] * draws.shape[1]
        mean = draws.mean(axis=0, dtype=float)
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        bounds = zip(mean, np.minimum(low, mean), np.maximum(high, mean), strict=True)
        return [Figure(*map(float, each)) for each in bounds]


def estimate_incidence(field: FieldPhotos, evidence: Evidence, division: np.ndarray) -> Incidence:
    """`division` has a number for each group. Those that share one share the model's errors."""
    groups = len(field.groups)
    symptoms = len(field.symptoms)
    draws = DRAWS if evidence.correctable.any() else 1
    incidence = Incidence(
        photos=field.by_group(evidence.counts),
        excluded=field.by_group(~evidence.counts),
        counted_cases=np.stack(
            [field.by_group(has & evidence.counts) for has in field.counted.T], 1
        ),
        judged=np.stack([field.by_group(can & evidence.counts) for can in field.judged.T], 1),
        cases=np.zeros((draws, groups, symptoms), np.float32),
        leaves=np.zeros((draws, groups), np.float32),
        chances=np.full(field.scores.shape, np.nan),
        own_variance=np.zeros((groups, symptoms)),
    )
    rng = np.random.default_rng(_SEED)
    models = np.unique([photo.model for photo in field.photos], return_inverse=True)[1]
    strata = models * (division.max() + 1) + division[field.group]
    unfamiliar = field.unfamiliar
    for stratum in np.unique(strata[evidence.correctable]):
        own = strata == stratum
        _add_familiar(incidence, field, evidence, own & ~unfamiliar, rng)
        _add_unfamiliar(incidence, field, evidence, own & unfamiliar, rng)
    return incidence


def _add_familiar(
    incidence: Incidence,
    field: FieldPhotos,
    evidence: Evidence,
    stratum: np.ndarray,
    rng: np.random.Generator,
) -> None:
    rows = np.flatnonzero(stratum & evidence.correctable)
    if not len(rows):
        return
    groups, numbers = np.unique(field.group[rows], return_inverse=True)
    incidence.leaves[:, groups] += np.bincount(numbers)
    generators = rng.spawn(len(field.symptoms))

    def correct_symptom(k: int) -> Correction:
        return correct(field.scores[rows, k], numbers, evidence.truth[rows, k], generators[k])

    for k, correction in enumerate(map_in_order(correct_symptom, range(len(generators)))):
        incidence.cases[:, groups, k] += correction.cases
        incidence.chances[rows, k] = correction.chances
        incidence.own_variance[groups, k] += correction.own_variance


def _add_unfamiliar(
    incidence: Incidence,
    field: FieldPhotos,
    evidence: Evidence,
    stratum: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """They have no score, so only the audited ones among them speak for them. They are taken for
    leaves, unless the audit found some that are not."""
    counting = stratum & evidence.correctable
    groups = np.flatnonzero(field.by_group(counting))
    known = counting & evidence.audited

    def shares(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
        """(draws, groups): about the share in all groups, and moved by each one's own photos."""
        overall = rng.beta(hits.sum() + 0.5, misses.sum() + 0.5, (DRAWS, 1))
        return rng.beta(
            _UNFAMILIAR_ALIKE * overall + field.by_group(hits)[groups] + 1e-6,
            _UNFAMILIAR_ALIKE * (1 - overall) + field.by_group(misses)[groups] + 1e-6,
        )

    unknown = np.tile(field.by_group(counting & ~known)[groups], (DRAWS, 1))
    if (stratum & evidence.junk).any():
        unknown = rng.binomial(unknown, shares(known, stratum & evidence.junk))
    incidence.leaves[:, groups] += unknown + field.by_group(known)[groups]
    for k, truth in enumerate(evidence.truth.T):
        present = known & (truth == 1)
        cases = rng.binomial(unknown, shares(present, known & ~present))
        incidence.cases[:, groups, k] += cases + field.by_group(present)[groups]


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
