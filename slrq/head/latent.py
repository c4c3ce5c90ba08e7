"""From an embedding to rotation angles: SLR, then AALR."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

EPSILON = 1e-8


@dataclass(frozen=True)
class Slr:
    """Supervised latent restructuring: PCA, then LDA."""

    pca_mean: np.ndarray  # (embedding,)
    pca_axes: np.ndarray  # (embedding, components)
    lda_axes: np.ndarray  # (components, latent)

    def principal(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings - self.pca_mean) @ self.pca_axes

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings - self.pca_mean) @ self._axes

    @cached_property
    def _axes(self) -> np.ndarray:
        return self.pca_axes @ self.lda_axes


@dataclass(frozen=True)
class Aalr:
    """Angle-aware latent rescaling: a + (b - a) (z - low) / (high - low + ε), unclipped."""

    low: np.ndarray  # (latent,)
    high: np.ndarray  # (latent,)
    interval: tuple[float, float]

    @classmethod
    def identity(cls, dimensions: int) -> Self:
        """For latents that are angles already."""
        return cls(np.zeros(dimensions), np.ones(dimensions), (0.0, 1 + EPSILON))

    def __call__(self, latents: np.ndarray) -> np.ndarray:
        a, b = self.interval
        return a + (b - a) * (latents - self.low) / (self.high - self.low + EPSILON)
