"""The little that differs between NumPy arrays and torch tensors."""

from typing import Any

import numpy as np

Array = Any


def namespace(*arrays: Array) -> Any:
    """The array API of the first tensor among the arguments, or else NumPy's own."""
    for array in arrays:
        if hasattr(array, "requires_grad"):
            from array_api_compat import array_namespace

            return array_namespace(array)
    return np


def constant(values: Any, like: Array, dtype: Any = None) -> Array:
    """`values` on the device of `like`, in its type unless another is given."""
    return namespace(like).asarray(values, dtype=dtype or like.dtype, device=like.device)


def cos_and_sin(phases: Array) -> Array:
    """Stacked. In NumPy they share one allocation, since fresh pages cost more than sines."""
    xp = namespace(phases)
    if xp is not np:
        return xp.stack([xp.cos(phases), xp.sin(phases)])
    both = np.empty((2, *phases.shape), phases.dtype)
    np.cos(phases, out=both[0])
    np.sin(phases, out=both[1])
    return both
