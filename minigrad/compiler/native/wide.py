"""Convolution of many channels, which lie last in memory (chapter 19).

Each of the three ops is then a matrix product, with a view of the patches as a matrix.
"""

from typing import Any

import numpy as np

from minigrad.autograd.tensor import Array, Shape
from minigrad.compiler.native.matmul import in_strips
from minigrad.compiler.native.plan import Plan
from minigrad.ops.convolution import Conv, ConvInputGrad


def convolution(plan: Plan, step: Any, a: Array, b: Array) -> Array:
    window, dtype, ndim = step.op.window, step.dtype, len(step.shape)
    if isinstance(step.op, ConvInputGrad):
        canvas = plan.fill(_images(plan, step.shape, dtype, window.padded), 0)
        dy = plan.copy(_images(plan, a.shape, dtype), a)
        box = _box("nhwijoc", nchwij=window.view(canvas), nohw=dy, ocij=b)
        in_strips(plan, *box, adding=True)
        return np.asarray(window.crop(canvas))
    canvas = plan.fill(_images(plan, a.shape, dtype, window.padded), 0)
    plan.copy(window.crop(canvas), a)
    patches = window.view(canvas)
    if isinstance(step.op, Conv):
        out = plan.new(step.shape, dtype, [*range(ndim - 3), -2, -1, -3])
        in_strips(plan, *_box("nhwijco", nohw=out, nchwij=patches, ocij=b))
    else:
        out = plan.new(step.shape, dtype, [*range(ndim - 4), -2, -1, -3, -4])
        box = _box("ijcnhwo", ocij=plan.fill(out, 0), nchwij=patches, nohw=b)
        in_strips(plan, *box, adding=True, depth=256)
    return out


def _box(letters: str, **arrays: Array) -> list[Array]:
    """Each array, named after its last axes, as a view with an axis for each letter."""
    views = []
    for own, x in arrays.items():
        order = sorted(range(-len(own), 0), key=lambda k: letters.index(own[k]))
        spread = [slice(None) if letter in own else None for letter in letters]
        views.append(np.moveaxis(x, order, sorted(order))[..., *spread])
    return views


def _images(plan: Plan, shape: Shape, dtype: np.dtype[Any], size: Shape = ()) -> Array:
    """With a gap after each pixel, so that pixels do not lie a power of two apart."""
    *lead, channels = shape[:-2]
    roomy = (*lead, channels + 16, *(size or shape[-2:]))
    return plan.new(roomy, dtype, [*range(len(lead)), -2, -1, -3])[..., :channels, :, :]
