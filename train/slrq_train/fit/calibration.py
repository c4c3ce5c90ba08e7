"""Fitting the temperature, the conformal sets and the class mix."""

import numpy as np
from scipy.optimize import minimize_scalar

from slrq.errors import SlrqError
from slrq.head.calibration import Calibration, probabilities
from slrq.labels.names import class_names, symptoms_of
from slrq.messages import join_names
from slrq_train.recipe import MixSettings

DEFAULT_TEMPERATURE = 0.5

# Thirty photos say little of a temperature, so it has a log-normal prior: a share of the scores'
# own spread, about which well-fitted temperatures lie on several crops. More photos outweigh it.
_USUAL_TEMPERATURE = 0.7
_USUAL_DEVIATION = 0.2

_MOST_MOVE = 1.5


def assumed_mix(classes: list[str], counts: np.ndarray, settings: MixSettings) -> np.ndarray:
    """The recipe's shares; or else classes are rarer for more symptoms and for fewer photos."""
    if settings.shares:
        names = class_names(dict.fromkeys(settings.shares, "the recipe's mix"), classes)
        stated = {names[name]: share for name, share in settings.shares.items()}
        if wrong := sorted(stated.keys() ^ set(classes)):
            raise SlrqError(
                f"the recipe's mix and the data's classes differ in {join_names(wrong)}"
            )
        mix = np.array([stated[name] for name in classes])
    else:
        further = np.array([max(len(symptoms_of(name)) - 1, 0) for name in classes])
        mix = np.minimum(settings.further_symptom**further, np.sqrt(counts / counts.max()))
    return mix / mix.sum()


def estimated_mix(scores: np.ndarray, start: Calibration) -> np.ndarray:
    """The mix under which unlabelled photos' scores are likeliest, held back by the assumed one.

    The assumption keeps a share of the weight however many photos there are, since the scores
    are only roughly calibrated and no class may become impossible. A weak model's bias also
    feeds on itself here, above all towards `healthy`, so each share may move only so far.
    """
    mix, pull = start.class_prior, 10 * len(start.class_prior) + 0.1 * len(scores)
    for _ in range(100):
        seen = probabilities(scores, start.temperature, mix).sum(axis=0)
        mix = (seen + pull * start.class_prior) / (len(scores) + pull)
    mix = mix.clip(start.class_prior / _MOST_MOVE, start.class_prior * _MOST_MOVE)
    return mix / mix.sum()


def calibrate(scores: np.ndarray, y: np.ndarray, mix: np.ndarray) -> Calibration:
    """From held-out scores (photos, classes); with none, a calibration that says so."""
    if not len(y):
        return Calibration(DEFAULT_TEMPERATURE, mix, np.empty(0), np.empty(0))
    weights = mix_weights(y, mix)
    usual = usual_temperature(scores)

    def cost(log_ratio: float) -> float:
        loss = weights @ log_losses(scores, y, usual * np.exp(log_ratio), mix)
        return float(loss + (log_ratio / _USUAL_DEVIATION) ** 2 / 2)

    temperature = usual * float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x))
    truths = probabilities(scores, temperature, mix)[np.arange(len(y)), y]
    order = np.argsort(truths, kind="stable")
    return Calibration(temperature, mix, truths[order], weights[order])


def usual_temperature(scores: np.ndarray) -> float:
    return _USUAL_TEMPERATURE * float(scores.std()) + 1e-12


def mix_weights(y: np.ndarray, mix: np.ndarray) -> np.ndarray:
    weights = mix[y] / np.bincount(y)[y]
    return weights / weights.mean()


def log_losses(
    scores: np.ndarray, y: np.ndarray, temperature: float, mix: np.ndarray
) -> np.ndarray:
    """Each photo's loss. Half an error is assumed, so a faultless few do not imply certainty."""
    losses = -np.log(probabilities(scores, temperature, mix) + 1e-300)
    doubt = 0.5 / (len(y) + 1)
    return (1 - doubt) * losses[np.arange(len(y)), y] + doubt * losses.mean(axis=1)
