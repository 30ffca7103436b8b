"""Picking entries out, and adding them back in (chapters 2 and 3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Array, Shape, Tensor, as_tensor

# An index in hashable form. Integers, None and ... stand for themselves, a slice is
# (start, stop, step), and ARRAY marks the place of an array, which is an input.
Key: TypeAlias = tuple[Any, ...]
ARRAY = "array"
_ARRAY_LIKE = (Tensor, np.ndarray, list, tuple, range, bool, np.bool_)


@dataclass(frozen=True)
class Index(Function):
    key: Key
    remedy = "Index with integers, slices or boolean masks that fit the axes."

    def forward(self, x: Array, *arrays: Array) -> ArrayLike:
        return np.asarray(x[_numpy_key(self.key, arrays)])

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        x, *arrays = inputs
        return Scatter(self.key, x.shape)(grad, *arrays)


@dataclass(frozen=True)
class Scatter(Function):
    """Add values into an array of zeros, at the places that `key` picks."""

    key: Key
    shape: Shape

    def forward(self, values: Array, *arrays: Array) -> ArrayLike:
        out, key = np.zeros(self.shape, values.dtype), _numpy_key(self.key, arrays)
        if arrays:
            np.add.at(out, key, values)  # `+=` would count a repeated index once
        else:
            out[key] = values
        return out

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        return Index(self.key)(grad, *inputs[1:])


@dataclass(frozen=True)
class Labels(Function):
    """Pass on integers from 0 to `count` - 1. Indexing alone would accept -1."""

    count: int
    remedy = "Number the classes or tokens with integers, starting at 0."

    def forward(self, labels: Array) -> ArrayLike:
        if labels.size and labels.dtype.kind not in "iu":
            raise TypeError(f"expected integers, not {labels.dtype}")
        outside = labels[(labels < 0) | (labels >= self.count)]
        if outside.size:
            raise IndexError(f"{outside[0]} is not between 0 and {self.count - 1}")
        return labels.astype(np.intp)


def index(x: ArrayLike, key: Any) -> Tensor:
    """`x[key]`, for any key that NumPy takes."""
    parts, arrays = [], []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            part = tuple(n.item() if hasattr(n, "item") else n for n in ends)
        elif isinstance(part, _ARRAY_LIKE):
            array = as_tensor(part)
            empty_list = array.size == 0 and array.dtype.kind == "f"
            arrays.append(array.astype(np.intp) if empty_list else array)
            part = ARRAY
        elif isinstance(part, str):
            raise IndexError(f"Cannot index by the string {part!r}. {Index.remedy}")
        parts.append(part)
    return Index(tuple(parts))(x, *arrays)


def _numpy_key(key: Key, arrays: Sequence[Array]) -> Any:
    remaining = iter(arrays)
    parts = [slice(*part) if isinstance(part, tuple) else part for part in key]
    return tuple(next(remaining) if part == ARRAY else part for part in parts)
