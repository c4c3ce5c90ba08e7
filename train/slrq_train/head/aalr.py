"""Angle-aware latent rescaling (AALR), and the intervals that are worth trying for it."""

import numpy as np
from scipy.optimize import bisect

from slrq.head.latent import Aalr
from slrq.quantum.circuit import Circuit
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


def candidate_intervals(z: np.ndarray, circuit: Circuit, settings: AngleSettings) -> list[Interval]:
    if settings.interval != "tuned":
        return [settings.interval]
    return [interval_for(median, z, circuit, settings.shared_scale) for median in settings.medians]


def interval_for(
    median: float,
    z: np.ndarray,
    circuit: Circuit,
    shared_scale: bool = False,
    y: np.ndarray | None = None,
) -> Interval:
    """The interval about the circuit's centre at which the kernel's median value is `median`."""
    some = np.random.default_rng(0).permutation(len(z))[:_ROWS_FOR_A_MEDIAN]
    unit = fit_aalr(z, (-0.5, 0.5), shared_scale, y)(z[some])
    above = np.triu_indices(len(unit), 1)

    def excess(log_width: float) -> float:
        gram = kernel_matrix(circuit, circuit.centre + np.exp(log_width) * unit)
        return float(np.median(gram[above])) - median

    # The kernel is periodic, so its median may rise again. Only the first crossing will do.
    log_widths = np.log(_WIDTHS)
    first = next((k for k, each in enumerate(log_widths) if excess(each) <= 0), None)
    if first is None:  # few qubits may never get down to the median
        width = float(_WIDTHS[-1])
    elif first == 0:
        width = float(_WIDTHS[0])
    else:
        width = float(np.exp(bisect(excess, *log_widths[first - 1 : first + 1], xtol=0.01)))
    return circuit.centre - width / 2, circuit.centre + width / 2
