"""Running a network over many photos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from slrq.messages import progress
from slrq_train.backbone.augment import on_device
from slrq_train.backbone.network import Network
from slrq_train.data.photos import Photos


class Embedded(NamedTuple):
    embeddings: np.ndarray
    stage_statistics: np.ndarray


def embed(network: Network, photos: Photos, indices: np.ndarray | None = None) -> Embedded:
    """Of all the photos or some, in single precision as the exported network is."""
    return Embedded(
        *over_batches(lambda x: network(x)[:2], pixel_batches(network, photos, indices))
    )


def batches_of(indices: np.ndarray, device: str, quiet: bool = False) -> Iterator[np.ndarray]:
    size = 64 if device == "cuda" else 8  # small batches stay in a CPU's cache
    starts = range(0, len(indices), size)
    for start in starts if quiet else progress(starts, len(starts), "Embedding", "batch"):
        yield indices[start : start + size]


def pixel_batches(
    network: Network, photos: Photos, indices: np.ndarray | None = None
) -> Iterator[torch.Tensor]:
    pixels = photos.pixels(network.size)
    for some in batches_of(np.arange(len(photos)) if indices is None else indices, network.device):
        yield on_device(pixels[some], network.device)


@torch.no_grad()
def over_batches(
    function: Callable[..., Sequence[torch.Tensor]], batches: Iterable[object]
) -> list[np.ndarray]:
    """Each of the function's outputs, joined over the batches."""
    outputs = [[part.float().cpu().numpy().copy() for part in function(each)] for each in batches]
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
