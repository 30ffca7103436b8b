"""The activation functions that need a rule of their own (chapter 6)."""

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.function import Elementwise
from minigrad.autograd.tensor import Array, Tensor
from minigrad.ops.choice import Mask


class Step(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        return np.heaviside(x, np.zeros((), x.dtype))

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return Tensor(np.zeros(x.shape, x.dtype))


class Sigmoid(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        with np.errstate(over="ignore"):  # 1 / (1 + infinity) is the right answer
            return np.asarray(1 / (1 + np.exp(-1.0 * x)))

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return grad * out * (1 - out)


class Relu(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        return np.maximum(x, 0)

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return Mask()(grad, x > 0)
