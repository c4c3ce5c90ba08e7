"""Running a network over many photos."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch

from slrq.messages import progress
from slrq_train.backbone.augment import augment, on_device
from slrq_train.backbone.network import Network
from slrq_train.data.photos import Photos
from slrq_train.device import mixed_precision


class Embedded(NamedTuple):
    embeddings: np.ndarray
    stage_statistics: np.ndarray


def embed(
    network: Network,
    photos: Photos,
    indices: np.ndarray | None = None,
    rng: np.random.Generator | None = None,
    low_precision: bool = False,
) -> Embedded:
    """Of all the photos or some; with `rng`, of a random view of each.

    A network that will be exported needs single precision, as the exported one has.
    """

    def forward(batch: torch.Tensor) -> Sequence[torch.Tensor]:
        with mixed_precision(network.device) if low_precision else nullcontext():
            return list(network(batch)[:2])

    return Embedded(*over_batches(network, forward, photos, indices, rng))


@torch.no_grad()
def over_batches(
    network: Network,
    function: Callable[[torch.Tensor], Sequence[torch.Tensor]],
    photos: Photos,
    indices: np.ndarray | None = None,
    rng: np.random.Generator | None = None,
) -> list[np.ndarray]:
    pixels = photos.pixels(network.size)
    indices = np.arange(len(photos)) if indices is None else indices
    size = 64 if network.device == "cuda" else 4  # small batches stay in a CPU's cache
    starts = range(0, len(indices), size)
    outputs: list[np.ndarray] = []
    for start in progress(starts, len(starts), "Embedding", "batch"):
        batch = on_device(pixels[indices[start : start + size]], network.device)
        if rng:
            batch = augment(batch, rng, network.size)
        parts = [part.float().cpu().numpy() for part in function(batch)]
        if not outputs:
            outputs = [np.empty((len(indices), *part.shape[1:]), np.float32) for part in parts]
        for output, part in zip(outputs, parts, strict=True):
            output[start : start + size] = part
    return outputs
