"""The exact kernel, computed on a chosen device."""

from collections.abc import Callable

import numpy as np

from slrq.quantum.arrays import Array
from slrq.quantum.circuit import Circuit
from slrq.quantum.kernel import kernel_matrix

KernelFunction = Callable[..., Array]  # shaped like `kernel_matrix`

_GPU_MEMORY = 4 * 2**30


def exact_kernel(device: str) -> KernelFunction:
    """Gives NumPy arrays, unless θ is a tensor whose gradient is wanted."""
    if device == "cpu":
        return kernel_matrix
    import torch

    def kernel(circuit: Circuit, x: np.ndarray, y: Array = None, theta: Array = None) -> Array:
        result = kernel_matrix(
            circuit, torch.tensor(x, device=device), y, theta, memory=_GPU_MEMORY
        )
        return result if torch.is_tensor(theta) else result.cpu().numpy()

    return kernel
