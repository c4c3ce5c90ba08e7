"""Running a network over many photos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from slrq.messages import progress
from slrq_train.backbone.augment import on_device
from slrq_train.backbone.network import Network
from slrq_train.data.photos import Photos
from slrq_train.side_by_side import side_by_side


class Embedded(NamedTuple):
    embeddings: np.ndarray
    stage_statistics: np.ndarray


def embed(network: Network, photos: Photos, indices: np.ndarray | None = None) -> Embedded:
    """Of all the photos or some, in single precision as the exported network is."""
    batches = pixel_batches(photos, network.size, network.device, indices)
    return Embedded(*over_batches(lambda x: network(x)[:2], batches, network.device))


def batches_of(indices: np.ndarray, device: str, quiet: bool = False) -> Iterator[np.ndarray]:
    size = 64 if device == "cuda" else 8  # small batches stay in a CPU's cache
    starts = range(0, len(indices), size)
    for start in starts if quiet else progress(starts, len(starts), "Embedding", "batch"):
        yield indices[start : start + size]


def pixel_batches(
    photos: Photos, size: int, device: str, indices: np.ndarray | None = None, quiet: bool = False
) -> Iterator[torch.Tensor]:
    pixels = photos.pixels(size)
    for some in batches_of(np.arange(len(photos)) if indices is None else indices, device, quiet):
        yield on_device(pixels[some], device)


def over_batches(
    function: Callable[..., Sequence[torch.Tensor]], batches: Iterable[object], device: str
) -> list[np.ndarray]:
    """Each of the function's outputs, joined over the batches."""

    @torch.no_grad()
    def arrays(batch: object) -> list[np.ndarray]:
        return [part.float().cpu().numpy().copy() for part in function(batch)]

    outputs = list(side_by_side(arrays, batches, device))
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
