"""Random views of photos, made on the device that holds them."""

import math

import numpy as np
import torch
from torch.nn import functional

_ZOOM = (0.7, 1.05)
_COLOUR = 0.25  # hue is left alone, since it is a symptom


def on_device(pixels: np.ndarray, device: str, size: int) -> torch.Tensor:
    """Bytes (photos, height, width, 3) as floats (photos, 3, size, size)."""
    batch = torch.from_numpy(np.ascontiguousarray(pixels)).to(device).permute(0, 3, 1, 2).float()
    if batch.shape[-1] == size:
        return batch
    return functional.interpolate(batch, size, mode="bilinear", antialias=True)


def augmented(batch: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Any rotation, a flip, a crop, and changes of saturation, contrast and brightness."""
    n = len(batch)
    turn, zoom = rng.uniform(0, math.tau, n), rng.uniform(*_ZOOM, n)
    flip, (right, down) = rng.choice([-1, 1], n), abs(1 - zoom) * rng.uniform(-1, 1, (2, n))
    cos, sin = zoom * np.cos(turn), zoom * np.sin(turn)
    warp = batch.new_tensor(np.stack([flip * cos, -sin, right, flip * sin, cos, down], 1))
    grid = functional.affine_grid(warp.view(n, 2, 3), list(batch.shape), align_corners=False)
    view = functional.grid_sample(
        batch.contiguous(), grid, padding_mode="reflection", align_corners=False
    )
    factors = batch.new_tensor(rng.uniform(1 - _COLOUR, 1 + _COLOUR, (3, n, 1, 1, 1)))
    grey = view.mean(1, keepdim=True)
    view = torch.lerp(grey, view, factors[0])
    view = torch.lerp(grey.mean((2, 3), keepdim=True), view, factors[1])
    return view.mul_(factors[2]).clamp_(0, 255)
