"""Angle-aware latent rescaling (AALR), and the intervals that are worth trying for it."""

from dataclasses import replace

import numpy as np
from scipy.optimize import bisect

from slrq.head.latent import Aalr
from slrq.quantum.gates import AnyCircuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.data.rows import Dataset, PerFit
from slrq_train.head.constant import constant_features
from slrq_train.recipe import AngleSettings

Interval = tuple[float, float]

_ROWS_FOR_A_MEDIAN = 64
_WIDTHS = np.array([1e-4, *np.geomspace(0.1, np.pi, 10)])
_BOUNDLESS = 1e30  # a range so wide that no value moves the angle; model files hold no infinity


def fit_aalrs(latents: Dataset, interval: Interval, shared_scale: bool) -> PerFit[Aalr]:
    return latents.fit_each(lambda rows: fit_aalr(rows.x, interval, shared_scale))


def fit_aalr(
    z: np.ndarray, interval: Interval, shared_scale: bool = False, y: np.ndarray | None = None
) -> Aalr:
    """With a shared scale only the widest dimension fills the interval, so LDA's weak directions
    are not magnified. Otherwise each does, but a constant one stays at the low end."""
    low = z.min(axis=0)
    high = z.max(axis=0)
    ranges = high - low
    if shared_scale and ranges.any():
        slack = (ranges.max() - ranges) / 2
        return Aalr(low - slack, high + slack, interval)
    return Aalr(low, np.where(constant_features(z, y), low + _BOUNDLESS, high), interval)


def candidate_intervals(
    z: np.ndarray, circuit: AnyCircuit, settings: AngleSettings
) -> list[Interval]:
    if settings.interval != "tuned":
        return [settings.interval]
    return [interval_for(median, z, circuit, settings.shared_scale) for median in settings.medians]


def interval_for(
    median: float,
    z: np.ndarray,
    circuit: AnyCircuit,
    shared_scale: bool = False,
    y: np.ndarray | None = None,
) -> Interval:
    """The interval about the circuit's centre at which the kernel's median value is `median`."""
    some = np.random.default_rng(0).permutation(len(z))[:_ROWS_FOR_A_MEDIAN]
    unit = fit_aalr(z, (-0.5, 0.5), shared_scale, y)(z[some])
    width = _width_for(median, unit, circuit)
    if circuit.kernel == "projected":
        # Entanglement can leave single qubits so faint that this kernel stays near 1 until the
        # states are scrambled. It follows the latents only well inside the fidelity's interval.
        of_fidelity = _width_for(median, unit, replace(circuit, kernel="fidelity"))
        if _width_for(median, unit, replace(circuit, gamma=1.0)) > 2 * of_fidelity:
            width = of_fidelity / 4
    return circuit.centre - width / 2, circuit.centre + width / 2


def _width_for(median: float, unit: np.ndarray, circuit: AnyCircuit) -> float:
    """`unit` holds latents that are rescaled to a width of 1 about 0."""
    above = np.triu_indices(len(unit), 1)

    def excess(log_width: float) -> float:
        angles = circuit.centre + np.exp(log_width) * unit
        gram = kernel_matrix(circuit, angles, theta=circuit.initial_theta)
        return float(np.median(gram[above])) - median

    # The kernel is periodic, so its median may rise again. Only the first crossing will do.
    log_widths = np.log(_WIDTHS)
    first = next((k for k, each in enumerate(log_widths) if excess(each) <= 0), None)
    if first is None:  # few qubits may never get down to the median
        return float(_WIDTHS[-1])
    if first == 0:
        return float(_WIDTHS[0])
    return float(np.exp(bisect(excess, *log_widths[first - 1 : first + 1], xtol=0.01)))
