import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from slrq import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.head.aalr import fit_aalr, interval_for

LATENTS = np.random.default_rng(0).normal(size=(30, 8))


def between_photos(circuit, median):
    angles = fit_aalr(LATENTS, interval_for(median, LATENTS, circuit))(LATENTS)
    return kernel_matrix(circuit, angles)[np.triu_indices(len(angles), 1)], pdist(angles)


@pytest.mark.parametrize("median", [0.5, 0.9])
def test_under_full_entanglement_the_projected_kernel_still_falls_with_distance(median):
    values, distances = between_photos(Circuit(8, kernel="projected"), median)
    assert spearmanr(values, distances).statistic < -0.4


@pytest.mark.parametrize("gamma", [0.3, 1, 3])
def test_otherwise_the_projected_kernel_gets_the_median_that_was_asked_for(gamma):
    circuit = Circuit(8, entanglement="linear", centre=np.pi, kernel="projected", gamma=gamma)
    values, _ = between_photos(circuit, 0.5)
    assert np.median(values) == pytest.approx(0.5, abs=0.02)
