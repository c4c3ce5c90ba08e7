"""Where a fit's kernel values come from."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from slrq.errors import SlrqError
from slrq.quantum.arrays import Array
from slrq.quantum.gates import AnyCircuit
from slrq.quantum.kernel import KernelFunction, kernel_matrix

if TYPE_CHECKING:
    from slrq_train.checkpoint import Checkpoint

_GPU_MEMORY = 4 * 2**30


@dataclass(frozen=True)
class Usage:
    """What some work takes of a quantum device."""

    circuits: int = 0
    jobs: int = 0
    seconds: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.circuits + other.circuits, self.jobs + other.jobs, self.seconds + other.seconds
        )


@runtime_checkable
class MeteredKernel(Protocol):
    """A kernel whose every circuit costs something, as on a quantum device."""

    def usage(self, circuit: AnyCircuit, rows: int, columns: int | None) -> Usage: ...

    def check_budget(self, usage: Usage) -> None: ...

    def announce(self, usage: Usage) -> None: ...

    def keeping_jobs(self, checkpoint: Checkpoint | None) -> AbstractContextManager[None]: ...


@dataclass(frozen=True)
class Backend:
    """`exact` serves searches and gradients, and `kernel` serves SPSA and the fits."""

    kernel: KernelFunction = kernel_matrix
    device: str = "cpu"

    @property
    def exact(self) -> KernelFunction:
        return exact_kernel(self.device)

    def keeping_jobs(self, checkpoint: Checkpoint | None = None) -> AbstractContextManager[None]:
        """If this block fails, a metered kernel keeps its finished jobs for the next try."""
        if isinstance(self.kernel, MeteredKernel):
            return self.kernel.keeping_jobs(checkpoint)
        return nullcontext()

    def count_circuits(self, work: Callable[[Backend], object]) -> Usage:
        """Rehearse the work in simulation, and count what a metered kernel would be sent."""
        metered = self.kernel
        assert isinstance(metered, MeteredKernel)
        counts = []

        def counting(circuit: AnyCircuit, x: Any, y: Any = None, theta: Any = None) -> Array:
            counts.append(metered.usage(circuit, len(x), None if y is None else len(y)))
            return kernel_matrix(circuit, x, y, theta)

        work(replace(self, kernel=counting))
        return sum(counts, Usage())


def exact_kernel(device: str) -> KernelFunction:
    """Gives NumPy arrays, unless θ is a tensor whose gradient is wanted."""
    if device == "cpu":
        return kernel_matrix
    import torch

    def kernel(circuit: AnyCircuit, x: np.ndarray, y: Array = None, theta: Array = None) -> Array:
        on_device = torch.tensor(x, device=device)
        result = kernel_matrix(circuit, on_device, y, theta, memory=_GPU_MEMORY)
        return result if torch.is_tensor(theta) else result.cpu().numpy()

    return kernel


def check_qubits(kernel: KernelFunction, circuit: AnyCircuit) -> None:
    """A kernel that has a limit of its own states it as `max_qubits`."""
    most = getattr(kernel, "max_qubits", circuit.qubits)
    if circuit.qubits > most:
        raise SlrqError(
            f"this back end takes {most} qubits, and the circuit has {circuit.qubits}; "
            "lower latent.max_qubits in the recipe"
        )


def nearest_psd(gram: np.ndarray) -> np.ndarray:
    """Drop the negative eigenvalues that noise brings, and restore the unit diagonal."""
    values, vectors = np.linalg.eigh(gram)
    repaired = (vectors * values.clip(0)) @ vectors.T
    lengths = np.sqrt(np.diag(repaired))
    return repaired / lengths / lengths[:, None]
