"""Supervised latent restructuring (SLR): PCA, then LDA."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh, orthogonal_procrustes
from sklearn.decomposition import PCA

from slrq.head.latent import Slr
from slrq_train.data.rows import Dataset, PerFit, Rows
from slrq_train.head.constant import constant_features
from slrq_train.recipe import LatentSettings

_LEAST_SHRINKAGE = 1e-6  # keeps the scatter invertible when a class's photos are all alike
_DAMPING = 0.1
_EXACT_PCA_UP_TO = 400


def latent_dimensions(rows: int, width: int, classes: int, settings: LatentSettings) -> int:
    """As many as LDA can give, up to the cap on qubits."""
    return min(classes - 1, _components(rows, width, classes, settings), settings.max_qubits)


def fit_slrs(embeddings: Dataset, settings: LatentSettings) -> PerFit[Slr]:
    """Each fold's latent space is turned onto the final one, so that θ means the same in all."""
    final_rows = embeddings.final
    fewest = min(len(rows) for rows in (final_rows, *(fold.train for fold in embeddings.folds)))
    dimensions = latent_dimensions(fewest, final_rows.x.shape[1], embeddings.classes, settings)
    slrs = embeddings.fit_each(lambda rows: fit_slr(rows.x, rows.y, settings, dimensions))
    target = class_means(slrs.final(final_rows.x), final_rows.y)
    folds = [
        procrustes_align(slr, fold.train, target)
        for slr, fold in zip(slrs.folds, embeddings.folds, strict=True)
    ]
    return PerFit(slrs.final, folds)


def fit_slr(x: np.ndarray, y: np.ndarray, settings: LatentSettings, dimensions: int) -> Slr:
    """PCA, then the leading `dimensions` directions of LDA, for x (rows, embedding)."""
    x = np.asarray(x, np.float64)
    mean = x.mean(axis=0)
    scale = damped_spread(x) if settings.standardise else np.ones(x.shape[1])
    scale[constant_features(x)] = np.inf  # so they get no weight
    scaled = (x - mean) / scale
    components = max(dimensions, _components(len(x), x.shape[1], y.max() + 1, settings))
    _, axes = principal_axes(scaled, components)
    directions = _discriminant_axes(scaled @ axes, y, settings.shrinkage)
    return Slr(mean, (axes.T / scale).T, np.ascontiguousarray(directions[:, :dimensions]))


def damped_spread(x: np.ndarray) -> np.ndarray:
    """To divide each column by. One that hardly varies here is not magnified on new photos."""
    spread = x.std(axis=0)
    return np.asarray(spread + _DAMPING * spread.mean() + 1e-30)


def principal_axes(x: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading variances (most,) and axes (width, most). Exact, unless that would be slow."""
    solver = "full"
    if min(x.shape) > _EXACT_PCA_UP_TO:
        solver = "randomized"
        x = x.astype(np.float32)  # twice as fast, and the method's own error is far larger
    with np.errstate(divide="ignore", invalid="ignore"):  # in shares of a variance that may be 0
        pca = PCA(min(most, *x.shape), svd_solver=solver, random_state=0).fit(x)
    variances = pca.singular_values_.astype(np.float64) ** 2 / len(x)
    return variances, pca.components_.T.astype(np.float64)


def class_means(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([z[y == k].mean(axis=0) for k in range(y.max() + 1)])


def procrustes_align(slr: Slr, rows: Rows, target_means: np.ndarray) -> Slr:
    """Rotate the latent space so that its class means lie nearest to the target's."""
    means = class_means(slr(rows.x), rows.y)
    rotation, _ = orthogonal_procrustes(means - means.mean(axis=0), target_means)
    return replace(slr, lda_axes=slr.lda_axes @ rotation)


def _components(rows: int, width: int, classes: int, settings: LatentSettings) -> int:
    """Without shrinkage, LDA can use no more directions than the within-class scatter has."""
    rank = rows - 1 if settings.shrinkage else max(rows - classes, classes - 1)
    return max(1, min(settings.components, width, rank))


def _discriminant_axes(z: np.ndarray, y: np.ndarray, shrinkage: float) -> np.ndarray:
    """LDA with every class counting alike, and its scatter shrunk towards a sphere. Best first."""
    means = class_means(z, y)
    weights = 1 / np.bincount(y)[y, None] / len(means)
    within = (weights * (z - means[y])).T @ (z - means[y])
    shrinkage = max(shrinkage, _LEAST_SHRINKAGE)
    mean_variance = max(np.trace(within), 1e-9 * z.var(axis=0).sum(), 1e-30) / len(within)
    within = (1 - shrinkage) * within + shrinkage * mean_variance * np.eye(len(within))
    centred = means - means.mean(axis=0)
    _, directions = eigh(centred.T @ centred, within)
    return np.asarray(directions[:, ::-1])
