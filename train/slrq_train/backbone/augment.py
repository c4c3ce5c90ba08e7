"""Random views of photos, made on the device that holds them."""

import math

import numpy as np
import torch
from torch.nn import functional

_ZOOM = (0.6, 1.5)
_STRETCH = 0.2
_SHARPNESS = (0.2, 2.6)  # 1 leaves it; resampling has softened the view already
_COLOUR = 0.35
_TINT = 0.1
_NOISE = 8
_LIGHT = (0.45, 1.75)


def on_device(pixels: np.ndarray, device: str) -> torch.Tensor:
    """Bytes (photos, size, size, 3) as floats (photos, 3, size, size)."""
    return torch.from_numpy(np.ascontiguousarray(pixels)).to(device).permute(0, 3, 1, 2).float()


def augment(batch: torch.Tensor, rng: np.random.Generator, side: int) -> torch.Tensor:
    """A window of `side` pixels on each photo, as another camera in another light might see it."""
    view = _reframe(batch, rng, side)

    def draw(low: float, high: float, channels: int = 1) -> torch.Tensor:
        return view.new_tensor(rng.uniform(low, high, (len(view), channels, 1, 1)))

    view = torch.lerp(_blur(view), view, draw(*_SHARPNESS))
    grey = view.mean(1, keepdim=True)
    saturation, contrast, brightness = (draw(1 - _COLOUR, 1 + _COLOUR) for _ in range(3))
    view = torch.lerp(grey, view, saturation)
    view = torch.lerp(grey.mean((2, 3), keepdim=True), view, contrast)
    view *= brightness * draw(1 - _TINT, 1 + _TINT, 3)
    view += draw(0, _NOISE) * view.new_tensor(rng.standard_normal((side, side), np.float32))
    return view.clamp_(0, 255)


def relight(batch: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Each whole photo in much more or less light, and perhaps out of focus."""

    def draw(low: float, high: float) -> torch.Tensor:
        return batch.new_tensor(rng.uniform(low, high, (len(batch), 1, 1, 1)))

    view = torch.lerp(batch, _blur(_blur(batch)), draw(-0.6, 1.2).clamp(0, 1))
    view = torch.lerp(view.mean(1, keepdim=True), view, draw(0.8, 1.2))
    return (view * draw(*np.log(_LIGHT)).exp()).clamp_(0, 255)


def _reframe(batch: torch.Tensor, rng: np.random.Generator, side: int) -> torch.Tensor:
    """Any rotation, a flip, a zoom, a stretch and a shift."""
    n = len(batch)
    turn = rng.uniform(0, math.tau, n)
    flip = rng.choice([-1, 1], n)
    span = np.exp(rng.uniform(math.log(_ZOOM[0]), math.log(_ZOOM[1]), n)) * side / batch.shape[-1]
    stretch = np.exp(rng.uniform(-_STRETCH, _STRETCH, n))
    wide = flip * span * stretch
    high = span / stretch
    right, down = abs(1 - span) * rng.uniform(-1, 1, (2, n))
    cos = np.cos(turn)
    sin = np.sin(turn)
    warp = np.stack([wide * cos, -high * sin, right, wide * sin, high * cos, down], 1)
    # As affine_grid would make it, which takes as long as the sampling.
    by_column, by_row, shift = batch.new_tensor(warp).view(n, 1, 1, 2, 3).unbind(-1)
    centres = batch.new_tensor((2 * np.arange(side) + 1) / side - 1)
    grid = (by_column * centres[:, None] + shift) + by_row * centres[:, None, None]
    return functional.grid_sample(
        batch.contiguous(), grid, padding_mode="reflection", align_corners=False
    )


def _blur(view: torch.Tensor) -> torch.Tensor:
    padded = functional.pad(view, (1, 1, 1, 1), "replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
