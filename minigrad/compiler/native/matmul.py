"""A matrix product as jobs: in tiles, in tiles of packed panels, or in BLAS."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.autograd.tensor import Array
from minigrad.compiler.native import tiles, toolchain
from minigrad.compiler.native.plan import Plan
from minigrad.kernels.sums import SHORT

# Entries in the smallest of a product's three matrices. Below BLAS_FROM, BLAS is no
# faster, and its threads would go on spinning while ours did the next job.
PANELS_FROM, BLAS_FROM = 2**13, 2**17
LONG_ROWS = 2**12  # entries. Going down a column of such rows misses every cache.


def matmul(plan: Plan, step: Any, a: Array, b: Array) -> Array:
    (rows, terms), columns = a.shape[-2:], b.shape[-1]
    smallest = min(rows * terms, terms * columns, rows * columns)
    flipped = [*range(-len(step.shape), -2), -1, -2]
    # As `kernels` does, lay a weight's gradient out as the weight is.
    order = flipped if len(flipped) == 2 and a.flags.f_contiguous else []
    if plan.calls_out and (smallest >= BLAS_FROM or terms > 8 * SHORT):
        out = plan.new(step.shape, step.dtype, order)
        return plan.call(lambda out, a, b: np.matmul(a, b, out=out), out, a, b)
    if plan.calls_out and smallest >= PANELS_FROM:
        if len(flipped) == 2 and b.flags.f_contiguous and a.size < b.size:
            order = flipped  # then it is the smaller factor that has to be packed
        out = plan.new(step.shape, step.dtype, order)
        _in_panels(plan, *((out.mT, b.mT, a.mT) if order else (out, a, b)))
        return out
    a, b = (plan.in_dtype(x, step.dtype) for x in (a, b))
    size = b.itemsize
    # Whether a's columns fill the vectors. A long batch is better left as rows.
    if a.strides[-2] == size and rows >= 16 and (columns < 16 or rows < 1024):
        out = plan.new(step.shape, step.dtype, flipped)
    else:
        out = plan.new(step.shape, step.dtype)
        dots = a.strides[-1] == b.strides[-2] == size and min(rows, columns) < 8 < terms
        if b.strides[-1] != size and not dots:
            b = plan.copy(plan.new(b.shape, b.dtype), b)
    box = out[..., None, :], a[..., None], b[..., None, :, :]
    if columns >= LONG_ROWS and b.strides[-1] == size:  # read a few of b's at a time
        plan.fill(out, 0)
        plan.multiply(*box, adding=True, depth=8)
    else:
        plan.multiply(*box)
    return out


def in_strips(plan: Plan, out: Array, a: Array, b: Array, **how: Any) -> None:
    """`plan.multiply`, with `b` packed. `a` is the same all along the last axis."""
    vector = toolchain.vector_bytes()
    for columns, strips in _strips(plan, b, 2 * vector // out.itemsize, out.dtype):
        cut = out[..., columns].reshape(*out.shape[:-1], *strips.shape[-3::2])
        plan.multiply(cut, a[..., None], strips.swapaxes(-3, -2), vector=vector, **how)


def _in_panels(plan: Plan, out: Array, a: Array, b: Array) -> None:
    """Copy the factors into strips as wide as a tile, which it then reads straight on.

    Rows that lie a power of two apart would all fall in the same part of the cache.
    """
    vector = toolchain.vector_bytes()
    across = [*_strips(plan, b, 2 * vector // out.itemsize, out.dtype)]
    if a.strides[-1] == a.itemsize:  # its rows are read straight on already
        down = [(slice(None), plan.in_dtype(a, out.dtype).mT[..., None, :, :])]
    else:
        down = [*_strips(plan, a.mT, tiles.PANEL, out.dtype)]
    for (rows, left), (columns, right) in itertools.product(down, across):
        # The axes are: strip of rows, row, term, strip of columns, column.
        shape = (*left.shape[-3::2], 1, *right.shape[-3::2])
        plan.multiply(
            out[..., rows, columns].reshape(*out.shape[:-2], *shape),
            left.mT[..., None, None],
            right.swapaxes(-3, -2)[..., None, None, :, :, :],
            vector=vector,
        )


def _strips(
    plan: Plan, x: Array, width: int, dtype: np.dtype[Any]
) -> Iterator[tuple[slice, Array]]:
    """Some columns of `x`, and a copy of them as (..., strip, row, column)."""
    whole = x.shape[-1] - x.shape[-1] % width
    for columns in (slice(whole), slice(whole, None)):
        if count := x[..., columns].shape[-1]:
            cut = x[..., columns].reshape(*x.shape[:-1], math.ceil(count / width), -1)
            strips = cut.swapaxes(-3, -2)
            whole_strips = [-3, *range(strips.ndim - 3), -2, -1]
            yield (
                columns,
                plan.copy(plan.new(strips.shape, dtype, whole_strips), strips),
            )
