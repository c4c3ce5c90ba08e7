"""Fitting SLR and AALR."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh, orthogonal_procrustes

from slrq.head.latent import Aalr, Slr
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.recipe import LatentSettings

_LEAST_SHRINKAGE = 1e-6  # keeps the scatter invertible when a class's photos are all alike
_ROWS_FOR_A_MEDIAN = 64
_DAMPING = 0.1


def components_for(rows: int, width: int, classes: int, settings: LatentSettings) -> int:
    """Without shrinkage, LDA can use no more directions than the within-class scatter has."""
    rank = rows - 1 if settings.shrinkage else max(rows - classes, classes - 1)
    return max(1, min(settings.components, width, rank))


def fit_slr(x: np.ndarray, y: np.ndarray, settings: LatentSettings, dimensions: int) -> Slr:
    """PCA, then the leading `dimensions` directions of LDA, for x (rows, embedding)."""
    x = np.asarray(x, np.float64)
    mean, spread = x.mean(axis=0), x.std(axis=0)
    # A channel that hardly fires on these photos would otherwise be magnified on new ones.
    scale = spread + _DAMPING * spread.mean() + 1e-30 if settings.standardise else 1.0
    scaled = (x - mean) / scale
    components = max(dimensions, components_for(len(x), x.shape[1], y.max() + 1, settings))
    axes = principal_axes(scaled, components)[1]
    z = scaled @ axes

    means = class_means(z, y)
    weights = 1 / np.bincount(y)[y, None] / len(means)  # every class counts alike
    within = (weights * (z - means[y])).T @ (z - means[y])
    shrinkage = max(settings.shrinkage, _LEAST_SHRINKAGE)
    typical = max(np.trace(within), 1e-9 * z.var(axis=0).sum(), 1e-30) / len(within)
    within = (1 - shrinkage) * within + shrinkage * typical * np.eye(len(within))
    centred = means - means.mean(axis=0)
    directions = eigh(centred.T @ centred, within)[1][:, ::-1][:, :dimensions]
    return Slr(mean, (axes.T / scale).T, np.ascontiguousarray(directions))


def principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading variances (most,) and axes (width, most), by the cheaper decomposition."""
    if len(centred) >= centred.shape[1]:
        squares, axes = (part[..., ::-1] for part in eigh(centred.T @ centred))
    else:
        _, values, rows = np.linalg.svd(centred, full_matrices=False)
        squares, axes = values**2, rows.T
    return squares[:most].clip(0) / len(centred), axes[:, :most]


def class_means(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([z[y == k].mean(axis=0) for k in range(y.max() + 1)])


def turned_to(slr: Slr, x: np.ndarray, y: np.ndarray, target_means: np.ndarray) -> Slr:
    """Rotate a fold's latent space onto the final one, so that θ means the same in both."""
    means = class_means(slr(x), y)
    rotation = orthogonal_procrustes(means - means.mean(axis=0), target_means)[0]
    return replace(slr, lda_axes=slr.lda_axes @ rotation)


def fit_aalr(z: np.ndarray, interval: tuple[float, float], shared_scale: bool = False) -> Aalr:
    """With a shared scale only the widest dimension fills the interval, so LDA's weak directions
    are not magnified."""
    low, high = z.min(axis=0), z.max(axis=0)
    slack = ((high - low).max() - (high - low)) / 2 if shared_scale else 0
    return Aalr(low - slack, high + slack, interval)


def interval_for(
    median: float, z: np.ndarray, circuit: Circuit, shared_scale: bool = False
) -> tuple[float, float]:
    """The interval about the circuit's centre at which the kernel's median value is `median`."""
    rows = np.random.default_rng(0).permutation(len(z))[:_ROWS_FOR_A_MEDIAN]
    unit = fit_aalr(z, (-0.5, 0.5), shared_scale)(z[rows])
    above = np.triu_indices(len(unit), 1)
    narrow, wide = 1e-4, np.pi
    for _ in range(10):
        width = float(np.sqrt(narrow * wide))
        alike = np.median(kernel_matrix(circuit, circuit.centre + width * unit)[above])
        narrow, wide = (width, wide) if alike > median else (narrow, width)
    return circuit.centre - width / 2, circuit.centre + width / 2
