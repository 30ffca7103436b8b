"""The activation functions that need a rule of their own (chapter 6)."""

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.function import Elementwise
from minigrad.autograd.mode import mode
from minigrad.autograd.tensor import Array, Tensor, zeros_like
from minigrad.ops.choice import Mask


class Step(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        return np.heaviside(x, np.zeros((), x.dtype))

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return zeros_like(x)


class Sigmoid(Elementwise):
    @np.errstate(over="ignore")  # 1 / (1 + infinity) is the right answer
    def forward(self, x: Array) -> ArrayLike:
        x = x if x.dtype.kind == "f" else 1.0 * x
        return np.asarray(np.reciprocal(1 + np.exp(-x)))

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return grad * out * (1 - out)


class Silu(Elementwise):
    """`x * s`, for s = sigmoid(x). The rule for x covers s, which comes detached."""

    def forward(self, x: Array, s: Array) -> ArrayLike:
        return x * s

    def backward(
        self, i: int, grad: Tensor, out: Tensor, x: Tensor, s: Tensor
    ) -> Tensor:
        if mode.recording:  # this will be differentiated, so s needs its graph
            s = Sigmoid()(x)
        return SiluGrad()(grad, x, s)


class DetachedSigmoid(Sigmoid):
    differentiable = False


class SiluGrad(Elementwise):
    def forward(self, dy: Array, x: Array, s: Array) -> ArrayLike:
        return np.asarray(dy * (s + x * (s - s * s)))

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        dy, x, s = inputs
        if i == 0:
            return self(grad, x, s)
        return grad * dy * (s - s * s if i == 1 else 1 + x * (1 - 2 * s))


class Relu(Elementwise):
    def forward(self, x: Array) -> ArrayLike:
        return np.maximum(x, 0)

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return Mask()(grad, x > 0)
