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


def contiguous(array: Array) -> Array:
    """BLAS multiplies small matrices far faster when neither is transposed."""
    return np.ascontiguousarray(array) if namespace(array) is np else array.contiguous()


def cos_and_sin(phases: Array) -> Array:
    """Stacked. In NumPy they share one allocation, since fresh pages cost more than sines."""
    xp = namespace(phases)
    if xp is not np:
        return xp.stack([xp.cos(phases), xp.sin(phases)])
    both = np.empty((2, *phases.shape), phases.dtype)
    np.cos(phases, out=both[0])
    np.sin(phases, out=both[1])
    return both


def complex_product(a: Array, b: Array) -> Array:
    """Of arrays whose first axis holds the real part and, in `b` at least, the imaginary."""
    product = a[0] * b
    return product if a.shape[0] == 1 else plus_i_times(product, a[1] * b)


def plus_i_times(a: Array, b: Array) -> Array:
    """a + i b, for parts stacked as in `complex_product`. NumPy writes it over `a`."""
    xp = namespace(a)
    if a.shape[0] == 1:
        return xp.concat([a, b])
    if xp is not np:
        return xp.stack([a[0] - b[1], a[1] + b[0]])
    a[0] -= b[1]
    a[1] += b[0]
    return a
