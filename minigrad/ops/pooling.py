"""Shrinking images (..., C, H, W) by the largest entry or the sum of each window.

Chapter 8. Once it is known which entry wins each window, max pooling is linear too. So
both kinds share `Pool` and its adjoint `Unpool`, with the winners as extra inputs.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from minigrad.autograd.tensor import Array, Tensor
from minigrad.ops.choice import masked
from minigrad.ops.convolution import Sliding
from minigrad.ops.windows import Window, channels_first, channels_last


class MaxPool(Sliding):
    def forward(self, x: Array) -> ArrayLike:
        first, *others = self.window.taps(self.window.pad(channels_last(x), -np.inf))
        out = first.copy()
        for tap in others:
            np.maximum(out, tap, out=out)
        return channels_first(out)

    def backward(self, i: int, grad: Tensor, out: Tensor, x: Tensor) -> Tensor:
        return Unpool(self.window)(grad, x.detach(), out.detach())


class Pool(Sliding):
    """Each window's sum; or given a MaxPool's input and output, its winner's entry."""

    def forward(self, values: Array, *winners: Array) -> ArrayLike:
        taps = self.window.taps(self.window.pad(channels_last(values)))
        if winners:
            taps = map(masked, taps, _masks(self.window, *winners))
        return channels_first(np.asarray(sum(taps)))

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        return Unpool(self.window)(grad, *inputs[1:])


class Unpool(Sliding):
    """Add each value to all of its window, or to its window's winner."""

    def forward(self, values: Array, *winners: Array) -> ArrayLike:
        values = channels_last(np.broadcast_arrays(values, *winners[1:])[0])
        canvas = self.window.canvas(values.shape, values.dtype)
        masks = _masks(self.window, *winners) if winners else None
        for tap in self.window.taps(canvas, writeable=True):
            tap += values if masks is None else masked(values, next(masks))
        return channels_first(self.window.crop(canvas))

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        return Pool(self.window)(grad, *inputs[1:])


def _masks(window: Window, x: Array, largest: Array) -> Iterator[Array]:
    """For each entry of the kernel, the windows in which it is the first largest."""
    taken = np.zeros((), bool)
    for tap in window.taps(window.pad(channels_last(x), np.nan)):
        equal = tap == channels_last(largest)
        yield equal & ~taken
        taken = taken | equal
