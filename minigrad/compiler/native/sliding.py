"""Convolution and pooling as jobs, with the examples last in memory (chapter 19).

A vector then holds one pixel of several examples, and no patch is ever copied.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Array, Shape
from minigrad.compiler.native import wide
from minigrad.compiler.native.entrywise import reduce
from minigrad.compiler.native.plan import Plan
from minigrad.ops.convolution import Conv, ConvInputGrad, ConvWeightGrad
from minigrad.ops.pooling import MaxPool, Pool, Unpool, Winners
from minigrad.ops.reductions import Max, Sum
from minigrad.ops.windows import SlidingWindow

WIDE = 64  # channels, from which they fill the lanes better than the examples do
# From each factor's own axes to all of (n, o, c, h, w, i, j).
PATCHES = np.s_[..., None, :, :, :, :, :]
WEIGHTS = np.s_[..., None, :, :, None, None, :, :]
OUTPUTS = np.s_[..., None, :, :, None, None]


def convolution(plan: Plan, step: Any, a: Array, b: Array) -> Array:
    window, dtype = step.op.window, step.dtype
    weights = step.shape if isinstance(step.op, ConvWeightGrad) else b.shape
    if plan.calls_out and max(weights[-4:-2]) >= WIDE:
        return wide.convolution(plan, step, a, b)
    if isinstance(step.op, ConvInputGrad):
        canvas = _examples_last(plan, (*step.shape[:-2], *window.padded), dtype)
        places, dy = window.view(plan.fill(canvas, 0)), _laid_out(plan, a, dtype)
        plan.multiply(
            places[PATCHES], _filters(plan, b, dtype), dy[OUTPUTS], adding=True
        )
        return np.asarray(window.crop(canvas))
    patches = window.view(_laid_out(plan, a, dtype, window))[PATCHES]
    if isinstance(step.op, Conv):
        out = _examples_last(plan, step.shape, dtype)
        plan.multiply(out[OUTPUTS], _filters(plan, b, dtype), patches)
    else:
        lead = len(step.shape) - 4  # under vmap, these are the examples
        out = plan.new(step.shape, dtype, np.roll(range(lead + 4), -lead))
        plan.multiply(out[WEIGHTS], _laid_out(plan, b, dtype)[OUTPUTS], patches)
    return out


def pool(plan: Plan, step: Any, x: Array, winners: Array | None = None) -> Array:
    how, fill = (Max, "-INFINITY") if isinstance(step.op, MaxPool) else (Sum, "0")
    operands, value = [_padded_windows(plan, step.op.window, x, fill)], "{1}"
    if winners is not None:
        operands += [winners[..., None, None], _numbers(plan, step.op.window, winners)]
        value = "({2} == {3} ? {1} : 0)"
    out = reduce(plan, how, (*step.shape, 1, 1), step.dtype, [], value, *operands)
    return out[..., 0, 0]


def winners(plan: Plan, step: Any, x: Array, largest: Array) -> Array:
    out = plan.fill(
        plan.like(step.shape, step.dtype, largest), np.iinfo(step.dtype).max
    )
    patches = _padded_windows(plan, step.op.window, x, "-INFINITY")
    text = "{0} = ({1} == {2} | {1} != {1}) & ({3} < {0}) ? {3} : {0};"
    others = largest[..., None, None], _numbers(plan, step.op.window, out)
    plan.loop(text, out[..., None, None], patches, *others)
    return out


def unpool(plan: Plan, step: Any, y: Array, winners: Array | None = None) -> Array:
    window, guide = step.op.window, y if winners is None else winners
    canvas = plan.like((*step.shape[:-2], *window.padded), step.dtype, guide)
    places, text, others = window.view(plan.fill(canvas, 0)), "{0} += {1};", []
    if winners is not None:
        y = plan.copy(plan.like(y.shape, y.dtype, winners), y)
        text = "{0} += {2} == {3} ? {1} : 0;"
        others = [winners[..., None, None], _numbers(plan, window, winners)]
    plan.loop(text, places, y[..., None, None], *others)
    return np.asarray(window.crop(canvas))


def _examples_last(plan: Plan, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return plan.new(shape, dtype, np.roll(range(len(shape)), 3))


def _laid_out(
    plan: Plan, x: Array, dtype: np.dtype[Any], window: SlidingWindow | None = None
) -> Array:
    """`x` with its examples last, and with the padding of `window`."""
    if window and window.padded != window.image:
        canvas = _examples_last(plan, (*x.shape[:-2], *window.padded), dtype)
        plan.copy(window.crop(plan.fill(canvas, 0)), x)
        return canvas
    out = _examples_last(plan, x.shape, dtype)
    ready = x.dtype == dtype and x.squeeze().strides == out.squeeze().strides
    return x if ready else plan.copy(out, x)


def _filters(plan: Plan, weight: Array, dtype: np.dtype[Any]) -> Array:
    same = weight.dtype == dtype
    return (weight if same else plan.copy(plan.new(weight.shape, dtype), weight))[
        WEIGHTS
    ]


def _padded_windows(plan: Plan, window: SlidingWindow, x: Array, fill: str) -> Array:
    if window.padded != window.image:
        canvas = plan.like((*x.shape[:-2], *window.padded), x.dtype, x)
        plan.copy(window.crop(plan.fill(canvas, fill)), x)
        x = canvas
    return window.view(x)


def _numbers(plan: Plan, window: SlidingWindow, winners: Array) -> Array:
    """Each entry's number in its window. The padding gets one that never wins."""
    numbers = np.arange(np.prod(window.kernel), dtype=winners.dtype).reshape(
        window.kernel
    )
    if window.padded != window.image:
        inside = window.patches(np.ones(window.image, bool))
        numbers = np.where(inside, numbers, np.iinfo(winners.dtype).max)
    return plan.constant(numbers)


RULES: dict[type[Function], Callable[..., Array | None]] = {
    **dict.fromkeys((Conv, ConvInputGrad, ConvWeightGrad), convolution),
    **dict.fromkeys((MaxPool, Pool), pool),
    Winners: winners,
    Unpool: unpool,
}
