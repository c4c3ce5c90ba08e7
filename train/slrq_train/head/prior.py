"""The class prior: how common each class is taken to be in the field. Recipes call it the mix."""

from dataclasses import replace

import numpy as np

from slrq.errors import SlrqError
from slrq.head.calibration import Calibration
from slrq.labels.names import class_names, symptoms_of
from slrq.messages import join_names
from slrq_train.recipe import MixSettings

_MOST_MOVE = 1.5
_ASSUMED_PHOTOS = 2  # a class: what the assumed shares are worth beside an audit


def class_prior(
    classes: list[str], settings: MixSettings, audit_counts: np.ndarray | None = None
) -> np.ndarray:
    """The recipe's shares; or else classes are rarer for more symptoms, until an audit says more.

    How many photos of each class a person chose to label says nothing of the field.
    """
    if settings.shares:
        names = class_names(dict.fromkeys(settings.shares, "the recipe's mix"), classes)
        stated = {names[name]: share for name, share in settings.shares.items()}
        if wrong := join_names(sorted(stated.keys() ^ set(classes))):
            raise SlrqError(f"the recipe's mix and the data's classes differ in {wrong}")
        prior = np.array([stated[name] for name in classes])
    else:
        further = np.array([max(len(symptoms_of(name)) - 1, 0) for name in classes])
        prior = settings.further_symptom**further
        if audit_counts is not None and audit_counts.any():
            prior = audit_counts + _ASSUMED_PHOTOS * prior / prior.mean()
    return prior / prior.sum()


def uniform_prior(classes: int) -> np.ndarray:
    return np.ones(classes) / classes


def estimate_prior(scores: np.ndarray, calibration: Calibration) -> np.ndarray:
    """By EM, the prior under which unlabelled photos' scores are likeliest.

    The assumed prior keeps a share of the weight however many photos there are, since the scores
    are only roughly calibrated and no class may become impossible. A weak model's bias also
    feeds on itself here, above all towards `healthy`, so each share may move only so far.
    """
    assumed = calibration.class_prior
    pull = 10 * len(assumed) + 0.1 * len(scores)
    prior = assumed
    for _ in range(100):
        expected = replace(calibration, class_prior=prior)(scores).sum(axis=0)
        prior = (expected + pull * assumed) / (len(scores) + pull)
    prior = prior.clip(assumed / _MOST_MOVE, assumed * _MOST_MOVE)
    return prior / prior.sum()
