"""Fitting the temperature and the conformal sets to held-out scores."""

import numpy as np
from scipy.optimize import minimize_scalar

from slrq.head.calibration import Calibration, probabilities

DEFAULT_TEMPERATURE = 0.5

# Thirty photos say little of a temperature, so it has a log-normal prior: a share of the scores'
# own spread, about which well-fitted temperatures lie on several crops. More photos outweigh it.
_USUAL_TEMPERATURE = 0.7
_USUAL_DEVIATION = 0.2


def calibrate(scores: np.ndarray, y: np.ndarray, prior: np.ndarray) -> Calibration:
    """From held-out scores (photos, classes); with none, a calibration that says so."""
    if not len(y):
        return Calibration(DEFAULT_TEMPERATURE, prior, np.empty(0), np.empty(0))
    weights = prior_weights(y, prior)
    usual = usual_temperature(scores)

    def cost(log_ratio: float) -> float:
        loss = weights @ log_losses(scores, y, usual * np.exp(log_ratio), prior)
        return float(loss + (log_ratio / _USUAL_DEVIATION) ** 2 / 2)

    temperature = usual * float(np.exp(minimize_scalar(cost, bounds=(-4, 4), method="bounded").x))
    of_truth = probabilities(scores, temperature, prior)[np.arange(len(y)), y]
    order = np.argsort(of_truth, kind="stable")
    return Calibration(temperature, prior, of_truth[order], weights[order])


def calibrated_log_losses(scores: np.ndarray, y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each photo's loss at the best temperature, weighted to stand for the prior."""
    temperature = calibrate(scores, y, prior).temperature
    return prior_weights(y, prior) * log_losses(scores, y, temperature, prior)


def usual_temperature(scores: np.ndarray) -> float:
    return _USUAL_TEMPERATURE * float(scores.std()) + 1e-12


def prior_weights(y: np.ndarray, prior: np.ndarray) -> np.ndarray:
    weights = prior[y] / np.bincount(y)[y]
    return weights / weights.mean()


def log_losses(
    scores: np.ndarray, y: np.ndarray, temperature: float, prior: np.ndarray
) -> np.ndarray:
    """Each photo's loss. Half an error is assumed, so a faultless few do not imply certainty."""
    losses = -np.log(probabilities(scores, temperature, prior) + 1e-300)
    doubt = 0.5 / (len(y) + 1)
    return (1 - doubt) * losses[np.arange(len(y)), y] + doubt * losses.mean(axis=1)
