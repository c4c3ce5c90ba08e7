"""Fitting the calibration to held-out scores. A model is as sure as those photos bear out."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit

from slrq.head.calibration import Calibration, probabilities

DEFAULT_TEMPERATURE = 0.5

# Thirty photos say little of a temperature, so it has a prior: a share of the scores' own spread,
# about which well-fitted temperatures lie on several crops. Its tails are heavy, so that photos
# which contradict it prevail.
_USUAL_TEMPERATURE = 0.7
_USUAL_DEVIATION = 0.2

# The prior of the logits that a fit gives a class for each e-fold of its photos.
_USUAL_LEAN = 0.5
_LEAN_DEVIATION = 0.25

_BEATS_CHANCE = 1.35  # a gain in log likelihood that guessing reaches one time in twenty
_TWIN_ODDS = 0.3  # that a class cannot be told from some other, before any photo is seen
_KEPT_APART = 0.02  # of a score, so that it still picks the label among classes that are alike


@dataclass(frozen=True)
class HeldOut:
    """Photos with the scores of fits that had not seen them."""

    scores: np.ndarray  # (photos, classes)
    y: np.ndarray  # (photos,)


def calibrate(held_out: HeldOut, prior: np.ndarray, counts: np.ndarray) -> Calibration:
    """`counts` are each class's training photos. A model that has no held-out photos, or is no
    better than chance on them, gets a calibration that says so."""
    plain = Calibration.plain(DEFAULT_TEMPERATURE, prior)
    y = held_out.y
    if not len(y):
        return plain
    fitted = _fit_temperature(plain, held_out, counts)
    logits = held_out.scores / fitted.temperature + fitted.offsets
    if not beats_chance(logits, y):
        return replace(fitted, confusion=_shared_out(np.ones_like(plain.confusion), prior))
    confusion = _shared_out(_alike(logits, y), prior)
    fitted = _fit_temperature(replace(plain, confusion=confusion), held_out, counts)

    of_truth = fitted(held_out.scores)[np.arange(len(y)), y]
    order = np.argsort(of_truth, kind="stable")
    weights = prior_weights(y, prior)
    return replace(fitted, true_class_probabilities=of_truth[order], weights=weights[order])


def beats_chance(logits: np.ndarray, y: np.ndarray) -> bool:
    """A likelihood-ratio test against guessing, among the classes that have held-out photos."""
    tested, y = np.unique(y, return_inverse=True)
    even = np.ones(len(tested)) / len(tested)
    weights = _evidence_weights(y, even)

    def loss(log_temperature: float) -> float:
        found = probabilities(logits[:, tested], np.exp(log_temperature), even)
        return float(weights @ _log_losses(found, y))

    best = minimize_scalar(loss, bounds=(-3, 6), method="bounded").fun
    return bool(weights.sum() * np.log(len(tested)) - best > _BEATS_CHANCE)


def calibrated_log_losses(scores: np.ndarray, y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each photo's loss at the best temperature, weighted to stand for the prior."""
    calibration = temperature_scaling(HeldOut(scores, y), prior)
    return prior_weights(y, prior) * _log_losses(calibration(scores), y)


def temperature_scaling(held_out: HeldOut, prior: np.ndarray) -> Calibration:
    """With no other correction, so that under a uniform prior the best score stays the best."""
    plain = Calibration.plain(DEFAULT_TEMPERATURE, prior)
    return _fit_temperature(plain, held_out, np.ones(len(prior))) if len(held_out.y) else plain


def usual_temperature(scores: np.ndarray) -> float:
    return _USUAL_TEMPERATURE * float(scores.std()) + 1e-12


def usual_offsets(counts: np.ndarray) -> np.ndarray:
    """What undoes a fit's lean towards well-stocked classes, before any photo has shown it."""
    return _USUAL_LEAN * _scarcity(counts)


def prior_weights(y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    weights = prior[y] / np.bincount(y)[y]
    return weights / weights.mean()


def _fit_temperature(start: Calibration, held_out: HeldOut, counts: np.ndarray) -> Calibration:
    """The temperature, and how far the fit leans towards the classes that had more photos."""
    weights = _evidence_weights(held_out.y, start.class_prior)
    usual = usual_temperature(held_out.scores)
    scarcity = _scarcity(counts)

    def at(point: np.ndarray) -> Calibration:
        log_ratio, lean = point
        return replace(start, temperature=usual * float(np.exp(log_ratio)), offsets=lean * scarcity)

    def cost(point: np.ndarray) -> float:
        log_ratio, lean = point
        loss = weights @ _log_losses(at(point)(held_out.scores), held_out.y)
        loss += 2 * np.log1p((log_ratio / _USUAL_DEVIATION) ** 2 / 3)  # Student's t, 3 degrees
        return float(loss + ((lean - _USUAL_LEAN) / _LEAN_DEVIATION) ** 2 / 2)

    return at(minimize(cost, [0, _USUAL_LEAN], bounds=[(-4, 4), (0, 4)]).x)


def _scarcity(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(counts).mean() - np.log(counts))


def _alike(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each pair of classes, the probability that the scores say nothing of which is which."""
    alike = np.eye(logits.shape[1])
    log_odds = np.log(_TWIN_ODDS / (len(alike) - 1))
    for a, b in combinations(np.unique(y), 2):
        pair = (y == a) | (y == b)
        is_a = y[pair] == a
        margins = np.where(is_a, 1, -1) * (logits[pair, a] - logits[pair, b])
        weights = _evidence_weights(is_a.astype(int), np.ones(2))
        # Scores that tell the two apart may still be too bold for them.
        gains = [weights @ (log_expit(margins * trust) + np.log(2)) for trust in (0.5, 1)]
        alike[a, b] = alike[b, a] = expit(log_odds - np.logaddexp(*gains) + np.log(2))
    return alike


def _shared_out(alike: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A class's probability goes to those that are like it, in the prior's proportions."""
    shares = alike * prior
    shares /= shares.sum(axis=1, keepdims=True)
    return _KEPT_APART * np.eye(len(prior)) + (1 - _KEPT_APART) * shares


def _evidence_weights(y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Weights that stand for the prior, and sum to the number of photos that they are worth."""
    weights = prior_weights(y, prior)
    return weights / np.mean(weights**2)


def _log_losses(found: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each photo's loss. Half an error is assumed, so a faultless few do not imply certainty."""
    losses = -np.log(found + 1e-300)
    doubt = 0.5 / (len(y) + 1)
    return (1 - doubt) * losses[np.arange(len(y)), y] + doubt * losses.mean(axis=1)
