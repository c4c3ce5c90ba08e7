"""Correcting counts by a latent-class model.

A photo's score for a symptom falls in one of a few bins. Leaves that have the symptom have one
distribution over the bins, and leaves that lack it another; both are shared by all groups. Each
group has its own incidence, from a beta distribution that is learnt too. Audited photos are known.
"""

import math
from typing import NamedTuple, Self

import numpy as np

DRAWS = 1000

_BINS = 7
_PRIOR_PHOTOS = 3  # what the model's own probabilities are worth, beside the audit's photos
_PRIOR_FLOOR = 0.15  # photos in each bin

# The sampler's steps shrink as unaudited photos are added, and they would drown the audit.
_MOST_UNAUDITED_AN_ANSWER = 15
_MOST_GROUPS_SAMPLED = 120
_CHAINS = 20
_WARM_UP = 120
_THINNING = 4

_SHAPES = np.geomspace(0.3, 60, 9)
_A, _B = (each.ravel() for each in np.meshgrid(_SHAPES, _SHAPES))
_LOG_BETA = np.array(
    [math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b) for a, b in zip(_A, _B, strict=True)]
)
_LOG_SHAPE_PRIOR = -np.log(_A + _B)  # groups are taken to differ until they show otherwise

_GRID_POINTS = 96
_GRID_STEP = np.pi / 2 / _GRID_POINTS  # of arcsin √incidence, which is finest near 0 and 1
_CELLS_A_BATCH = 2**20
_MANY_GROUPS = 100  # past this the grids are most of the work, so each is drawn from several times
_DRAWS_A_POSTERIOR = 5


class Counts(NamedTuple):
    """Photos by group and bin: (groups, bins)."""

    unknown: np.ndarray
    present: np.ndarray
    absent: np.ndarray

    @classmethod
    def of(cls, bins: np.ndarray, groups: np.ndarray, truth: np.ndarray) -> Self:
        cells = groups * _BINS + bins
        size = (groups.max() + 1) * _BINS
        kinds = (np.isnan(truth), truth == 1, truth == 0)
        return cls(*(np.bincount(cells[kind], minlength=size).reshape(-1, _BINS) for kind in kinds))


class Parameters(NamedTuple):
    """Draws of what all groups share."""

    if_present: np.ndarray  # (draws, bins): the distribution of a score's bin
    if_absent: np.ndarray
    shape: np.ndarray  # (draws,): which of `_A` and `_B` the incidences come from

    def only(self, draws: np.ndarray) -> Parameters:
        return Parameters(*(part[draws] for part in self))

    def chances(self, incidence: np.ndarray) -> np.ndarray:
        """That a photo has the symptom: (draws, groups, bins), for incidences (draws, groups)."""
        present = incidence[..., None] * self.if_present[:, None]
        absent = (1 - incidence[..., None]) * self.if_absent[:, None]
        return np.asarray(present / (present + absent))


class Correction(NamedTuple):
    cases: np.ndarray  # (draws, groups): how many photos have the symptom
    chances: np.ndarray  # (photos,): that each has it, by its score and its group
    own_variance: np.ndarray  # (groups,): of `cases`, if the model's errors were known exactly


def correct(
    scores: np.ndarray, groups: np.ndarray, truth: np.ndarray, rng: np.random.Generator
) -> Correction:
    """For one symptom. Each array has a value a photo; `truth` is 0 or 1 if audited, else NaN."""
    bins = _bin(scores)
    counts = Counts.of(bins, groups, truth)
    parameters = _sample_parameters(counts, _prior(scores, bins), rng)
    each = _DRAWS_A_POSTERIOR if len(counts.unknown) > _MANY_GROUPS else 1
    cases, chances = _sample_cases(counts, parameters.only(np.arange(0, DRAWS, each)), each, rng)
    some = np.arange(0, DRAWS, 2 * _DRAWS_A_POSTERIOR)
    again, _ = _sample_cases(counts, parameters.only(some), 1, rng)
    return Correction(cases, chances[groups, bins], np.mean((again - cases[some]) ** 2, axis=0) / 2)


def _bin(scores: np.ndarray) -> np.ndarray:
    """Of even width in log odds, over the range that these scores take."""
    bounded = scores.clip(0.01, 0.99)
    log_odds = np.log(bounded / (1 - bounded))
    low, high = np.quantile(log_odds, [0.02, 0.995])
    edges = np.linspace(low, high, _BINS + 1)
    return np.searchsorted(edges[1:-1], log_odds)


def _prior(scores: np.ndarray, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Dirichlet priors of the two distributions, which lean as the scores themselves do."""

    def leaning(weights: np.ndarray) -> np.ndarray:
        mass = np.bincount(bins, weights + 1e-6, _BINS)
        return np.asarray(_PRIOR_PHOTOS * mass / mass.sum() + _PRIOR_FLOOR * (mass > 0) + 1e-3)

    return leaning(scores), leaning(1 - scores)


def _sample_parameters(
    counts: Counts, prior: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> Parameters:
    """Gibbs sampling, with several chains side by side."""
    with_symptom = prior[0] + counts.present.sum(axis=0)
    without = prior[1] + counts.absent.sum(axis=0)
    unknown, present, absent = _thinned(counts, rng)
    known_cases = present.sum(axis=1)
    photos = (unknown + present + absent).sum(axis=1)

    cases = np.zeros((_CHAINS, *unknown.shape), int)
    others = cases
    incidence = rng.uniform(0.1, 0.9, (_CHAINS, len(unknown)))
    kept = []
    for _ in range(_WARM_UP + _THINNING * DRAWS // _CHAINS):
        parameters = Parameters(
            _dirichlet(with_symptom + cases.sum(axis=1), rng),
            _dirichlet(without + others.sum(axis=1), rng),
            _draw_shape(incidence, rng),
        )
        cases = rng.binomial(unknown, parameters.chances(incidence))
        others = unknown - cases
        total = known_cases + cases.sum(axis=2)
        a = _A[parameters.shape, None]
        b = _B[parameters.shape, None]
        incidence = rng.beta(a + total, b + photos - total).clip(1e-9, 1 - 1e-9)
        kept.append(parameters)
    return Parameters(*map(np.concatenate, zip(*kept[_WARM_UP::_THINNING], strict=True)))


def _thinned(counts: Counts, rng: np.random.Generator) -> Counts:
    """Few enough groups, the audited ones first, and few enough unaudited photos in them."""
    answers = (counts.present + counts.absent).sum(axis=1)
    order = np.argsort(-answers - rng.random(len(answers)))[:_MOST_GROUPS_SAMPLED]
    unknown, present, absent = (part[order] for part in counts)
    share = min(_MOST_UNAUDITED_AN_ANSWER * max(answers.sum(), 1) / max(unknown.sum(), 1), 1)
    return Counts(rng.binomial(unknown, share), present, absent)


def _draw_shape(incidence: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    log_likelihood = (
        np.log(incidence).sum(axis=1, keepdims=True) * _A
        + np.log1p(-incidence).sum(axis=1, keepdims=True) * _B
        - incidence.shape[1] * _LOG_BETA
    )
    return _draw_index(_running_weights(log_likelihood + _LOG_SHAPE_PRIOR), rng)


def _sample_cases(
    counts: Counts, parameters: Parameters, each: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Every group's cases, `each` times for every draw; and the mean chance by group and bin."""
    draws = np.arange(len(parameters.shape))
    batches = math.ceil(len(draws) * len(counts.unknown) * _GRID_POINTS / _CELLS_A_BATCH)
    cases = []
    summed_chances = np.zeros(counts.unknown.shape)
    for some in np.array_split(draws, min(batches, len(draws))):
        running = _running_weights(_log_posterior(counts, parameters.only(some)))
        incidence = np.stack([_draw_incidence(running, rng) for _ in range(each)], axis=1)
        chances = parameters.only(some.repeat(each)).chances(np.concatenate(incidence))
        found = rng.binomial(counts.unknown, chances).sum(axis=2) + counts.present.sum(axis=1)
        cases.append(found.astype(np.float32))
        summed_chances += chances.sum(axis=0)
    return np.concatenate(cases), summed_chances / (each * len(draws))


def _log_posterior(counts: Counts, parameters: Parameters) -> np.ndarray:
    """Of each group's incidence, on the grid: (draws, groups, points)."""
    grid = np.sin((np.arange(_GRID_POINTS) + 0.5) * _GRID_STEP) ** 2
    mixed = grid * parameters.if_present[..., None] + (1 - grid) * parameters.if_absent[..., None]
    a = _A[parameters.shape, None] + counts.present.sum(axis=1)
    b = _B[parameters.shape, None] + counts.absent.sum(axis=1)
    log_posterior = counts.unknown.astype(float) @ np.log(mixed)
    log_posterior += np.stack([a - 0.5, b - 0.5], axis=2) @ np.log([grid, 1 - grid])
    return np.asarray(log_posterior)


def _draw_incidence(running: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    points = _draw_index(running, rng)
    return np.asarray(np.sin((points + rng.uniform(0.001, 0.999, points.shape)) * _GRID_STEP) ** 2)


def _running_weights(log_weights: np.ndarray) -> np.ndarray:
    relative = (log_weights - log_weights.max(axis=-1, keepdims=True)).astype(np.float32)
    return np.asarray(np.exp(relative.clip(min=-40)).cumsum(axis=-1))


def _draw_index(running: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One along the last axis of running sums of weights."""
    drawn = rng.random(running.shape[:-1], np.float32)[..., None] * running[..., -1:]
    return np.asarray((running >= drawn).argmax(axis=-1))


def _dirichlet(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    drawn = rng.standard_gamma(weights) + 1e-12
    return np.asarray(drawn / drawn.sum(axis=-1, keepdims=True))
