"""Minimising a loss over θ: by L-BFGS or Adam with exact gradients, or by SPSA."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from slrq.quantum.arrays import Array
from slrq_train.recipe import AlignmentSettings

Loss = Callable[[Array, int], Array]  # of θ, on the mini-batch of a step

_MOST_THETA = 2.0  # a longer trial step could leave the kernel flat, with no gradient to return by
_SMALL_GAIN = 1e-3  # as a share of the loss


class Descent(NamedTuple):
    theta: np.ndarray
    losses: list[float]  # from the one at θ = 0 to the one at `theta`


def lbfgs(loss: Callable[[Array], Array], scales: np.ndarray, steps: int, device: str) -> Descent:
    """From θ = 0, until a step gains little. `scales` are about how far each entry may move."""
    import torch

    losses = []

    def value_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        theta = torch.tensor(scaled * scales, device=device, requires_grad=True)
        value = loss(theta)
        value.backward()
        gradient = theta.grad
        losses.append(value.item())
        return losses[-1], gradient.cpu().numpy() * scales

    # SciPy's products here are tiny, and its idle threads would spin on the cores that torch needs.
    with threadpool_limits(1, "blas"):
        found = minimize(
            value_and_gradient,
            np.zeros_like(scales),
            method="L-BFGS-B",
            jac=True,
            bounds=[(-most, most) for most in _MOST_THETA / scales],
            options={"maxiter": steps, "ftol": _SMALL_GAIN, "gtol": 0},
        )
    return Descent(found.x * scales, [losses[0], float(found.fun)])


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
