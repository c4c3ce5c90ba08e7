"""Minimising a loss over θ: by Adam with exact gradients, or by SPSA."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slrq.quantum.arrays import Array
from slrq_train.recipe import AlignmentSettings

Loss = Callable[[Array, int], Array]  # of θ, on the mini-batch of a step


class Descent(NamedTuple):
    theta: np.ndarray
    losses: list[float]  # before each step, and after the last


def adam(loss: Loss, start: np.ndarray, settings: AlignmentSettings, device: str) -> Descent:
    import torch

    theta = torch.tensor(start, device=device, requires_grad=True)
    optimiser = torch.optim.Adam([theta], settings.learning_rate, eps=1e-5)
    losses = []
    for step in range(settings.steps + 1):
        value = loss(theta, step)
        losses.append(value.item())
        if step < settings.steps:
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
    return Descent(theta.detach().cpu().numpy(), losses)


def spsa(
    loss: Loss,
    theta: np.ndarray,
    settings: AlignmentSettings,
    rng: np.random.Generator,
    batched: bool,
) -> Descent:
    """SPSA with blocking: a step that raises the loss by more than is allowed is not taken."""
    current = float(loss(theta, 0))
    losses = [current]
    for step in range(settings.steps):
        if batched and step:
            current = float(loss(theta, step))
        signs = rng.choice([-1.0, 1.0], len(theta))
        nudge = settings.perturbation * signs
        rise = float(loss(theta + nudge, step)) - float(loss(theta - nudge, step))
        proposal = theta - settings.learning_rate * rise / (2 * settings.perturbation) * signs
        value = float(loss(proposal, step))
        if value < current + settings.allowed_increase:
            theta = proposal
            current = value
        losses.append(current)
    return Descent(theta, losses)
