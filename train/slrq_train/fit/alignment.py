"""Quantum kernel alignment: choosing θ so that the kernel agrees with the labels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from slrq.quantum.arrays import Array
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix
from slrq_train.fit.objectives import centred_alignment, svc_loss
from slrq_train.fit.svm import balanced_rows
from slrq_train.quantum.exact import KernelFunction
from slrq_train.recipe import AlignmentSettings

Labelled = tuple[np.ndarray, np.ndarray]  # angles (rows, qubits), and classes (rows,)
Loss = Callable[[Array, int], Array]  # of θ, on the mini-batch of a step


class Aligned(NamedTuple):
    theta: np.ndarray
    losses: list[float]  # before each step, and after the last


def align(
    circuit: Circuit,
    sets: Sequence[Labelled],
    settings: AlignmentSettings,
    seed: int = 0,
    device: str = "cpu",
    kernel: KernelFunction = kernel_matrix,
) -> Aligned:
    """Minimise the objective's mean over `sets`, starting from θ = 0."""
    start = np.zeros(circuit.parameters)
    if not settings.steps or (circuit.inert and not circuit.bandwidth):
        return Aligned(start, [])
    loss = partial(_loss, circuit, sets, settings, seed, kernel)
    if settings.optimiser == "gradient":
        return _descend(loss, start, settings, device)
    batched = any(len(y) > settings.batch for _, y in sets)
    return _spsa(loss, start, settings, np.random.default_rng(seed), batched)


def mean_alignment(circuit: Circuit, sets: Sequence[Labelled], theta: np.ndarray) -> float:
    """Centred kernel-target alignment, from 0 to 1, whatever objective was minimised."""
    measure = AlignmentSettings(objective="centred", batch=512)
    return 1 - float(_loss(circuit, sets, measure, 0, kernel_matrix, theta, 0))


def _loss(
    circuit: Circuit,
    sets: Sequence[Labelled],
    settings: AlignmentSettings,
    seed: int,
    kernel: KernelFunction,
    theta: Array,
    step: int,
) -> Array:
    # A mini-batch must hold pairs of one class, so with many classes the sets take turns.
    if sum(len(y) for _, y in sets) > settings.batch:
        sets = [sets[step % len(sets)]]
    total = 0
    for angles, y in sets:
        rows = _mini_batch(y, settings.batch, np.random.default_rng([seed, step]))
        gram, labels = kernel(circuit, angles[rows], theta=theta), y[rows]
        svc = settings.objective == "svc"
        total = total + (svc_loss(gram, labels) if svc else 1 - centred_alignment(gram, labels))
    return total / len(sets)


def _mini_batch(y: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of few enough classes that each can have about four."""
    if len(y) <= most:
        return np.arange(len(y))
    rows = np.flatnonzero(np.isin(y, rng.permutation(np.unique(y))[: max(2, most // 4)]))
    return rows[balanced_rows(y[rows], most, int(rng.integers(2**32)))]


def _descend(loss: Loss, start: np.ndarray, settings: AlignmentSettings, device: str) -> Aligned:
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
    return Aligned(theta.detach().cpu().numpy(), losses)


def _spsa(
    loss: Loss,
    theta: np.ndarray,
    settings: AlignmentSettings,
    rng: np.random.Generator,
    batched: bool,
) -> Aligned:
    """SPSA with blocking: a step that raises the loss by more than is allowed is not taken."""
    losses = [current := float(loss(theta, 0))]
    for step in range(settings.steps):
        if batched and step:
            current = float(loss(theta, step))
        signs = rng.choice([-1.0, 1.0], len(theta))
        nudge = settings.perturbation * signs
        rise = float(loss(theta + nudge, step)) - float(loss(theta - nudge, step))
        proposal = theta - settings.learning_rate * rise / (2 * settings.perturbation) * signs
        if (value := float(loss(proposal, step))) < current + settings.allowed_increase:
            theta, current = proposal, value
        losses.append(current)
    return Aligned(theta, losses)
