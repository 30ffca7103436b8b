"""Ops that keep the values and change only their type or their history (chapter 2)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.autograd.function import Elementwise
from minigrad.autograd.tensor import Array, Tensor, as_tensor


class Identity(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        return x

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return grad


class Detach(Identity):
    differentiable = False


@dataclass(frozen=True)
class Cast(Identity):
    dtype: np.dtype[Any]

    def forward(self, x: Array) -> ArrayLike:
        return x.astype(self.dtype)


def positive(x: ArrayLike) -> Tensor:
    """`+x`: a new node with the same values."""
    return Identity()(x)


def detach(x: ArrayLike) -> Tensor:
    """The same values as a constant."""
    return Detach()(x)


def astype(x: ArrayLike, dtype: DTypeLike) -> Tensor:
    """The values in another dtype."""
    x = as_tensor(x)
    return x if x.dtype == dtype else Cast(np.dtype(dtype))(x)
