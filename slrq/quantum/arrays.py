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
