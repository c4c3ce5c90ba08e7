"""Kinds of patch, learned with no label, so that a small lesion counts however small it is."""

from dataclasses import dataclass
from typing import Self

import torch
from torch.nn import functional

_WORDS = 1536
_COARSE_WORDS = 256
_DIMENSIONS = 384
_PATCHES_FOR_AXES = 8000
_REFINEMENTS = 2


@dataclass(frozen=True)
class Codebook:
    mean: torch.Tensor  # (channels,)
    axes: torch.Tensor  # (channels, dimensions)
    words: torch.Tensor  # (words, dimensions), of length 1

    @classmethod
    def fit(cls, patches: torch.Tensor) -> Self:
        """Spherical k-means on patches (patches, channels), started from unusual ones.

        Lesions are rare beside leaf and soil, and would get no word of their own otherwise.
        """
        generator = torch.Generator().manual_seed(0)
        order = torch.randperm(len(patches), generator=generator).to(patches.device)
        mean, axes = _half_whitening(patches[order[:_PATCHES_FOR_AXES]].float())
        points = _directions(patches, mean, axes)

        usual = (points @ points[order[:_COARSE_WORDS]].T).amax(dim=1)
        chances = (1 - usual.float().cpu()).clamp(min=0) ** 2 + 1e-9
        words = points[torch.multinomial(chances, min(_WORDS, len(points)), generator=generator)]
        for _ in range(_REFINEMENTS):
            nearest = torch.cat([(some @ words.T).argmax(dim=1) for some in points.split(4096)])
            sums = (1e-3 * words.float()).index_add(0, nearest, points.float())
            words = functional.normalize(sums, dim=1).to(points.dtype)
        return cls(mean, axes, words)

    def peaks(self, patches: torch.Tensor) -> torch.Tensor:
        """How well each word fits its best patch: (photos, words), for (photos, patches, ...)."""
        likeness = _directions(patches, self.mean, self.axes) @ self.words.T
        return likeness.amax(dim=1).float().clamp(min=0) ** 2


def _half_whitening(patches: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Principal axes, each shortened by the root of its spread, so that no few of them rule."""
    mean = patches.mean(dim=0)
    spread = patches.std(dim=0) + 1e-6
    variances, axes = torch.linalg.eigh(torch.cov(((patches - mean) / spread).T))
    variances = variances[-_DIMENSIONS:].clamp(min=1e-4 * float(variances[-1]) + 1e-12)
    return mean, axes[:, -_DIMENSIONS:] / spread[:, None] / variances**0.25


def _directions(patches: torch.Tensor, mean: torch.Tensor, axes: torch.Tensor) -> torch.Tensor:
    return functional.normalize((patches - mean.to(patches)) @ axes.to(patches), dim=-1)
