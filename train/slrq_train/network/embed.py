"""Running a network over many photos, in single precision as the exported model will."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from slrq.backbone import Features
from slrq.messages import progress
from slrq_train.network.augment import augmented, on_device
from slrq_train.network.network import Network


@torch.no_grad()
def embed(
    network: Network,
    pixels: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator | None = None,
) -> Features:
    """The features of `pixels[rows]`, or with `rng` of a random view of each. Maps are left out."""
    embedding, signature = over_batches(network, lambda x: network(x)[:2], pixels, rows, rng)
    return Features(embedding, signature, np.empty((len(rows), 0)))


@torch.no_grad()
def over_batches(
    network: Network,
    function: Callable[[torch.Tensor], Sequence[torch.Tensor]],
    pixels: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator | None = None,
) -> list[np.ndarray]:
    device = network.head.weight.device.type
    size = 64 if device == "cuda" else 4  # small batches stay in a CPU's cache
    starts = range(0, len(rows), size)
    outputs: list[np.ndarray] = []
    for start in progress(starts, len(starts), "Embedding", "batch"):
        batch = on_device(pixels[rows[start : start + size]], device, network.size)
        parts = [
            part.float().cpu().numpy()
            for part in function(augmented(batch, rng, network.size) if rng else batch)
        ]
        outputs = outputs or [np.empty((len(rows), *part.shape[1:]), np.float32) for part in parts]
        for output, part in zip(outputs, parts, strict=True):
            output[start : start + size] = part
    return outputs
