"""Reading a table of features as a smooth function of position (chapter 16).

The long axis is always the last, so that NumPy's inner loops are long too.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigrad import ops
from minigrad.autograd.function import Elementwise, Function
from minigrad.autograd.tensor import Array, Tensor
from minigrad.compiler.native.entrywise import FORMULAS
from minigrad.compiler.native.plan import Plan
from minigrad.compiler.native.to_c import RULES
from minigrad.ops.shapes import all_batched

# From Müller and others, Instant Neural Graphics Primitives (2022).
PRIMES = 1, 2654435761, 805459861


@dataclass(frozen=True)
class Cell(Elementwise):
    """The whole part of a coordinate. The edges belong to the outermost cells."""

    resolution: int
    differentiable = False

    def forward(self, x: Array) -> ArrayLike:
        return np.fmax(np.fmin(np.floor(x), self.resolution - 1), 0)


@dataclass(frozen=True)
class Corners(Function):
    """From cells (D, N) to where their corners are in a table of `size`: (2**D, N).

    If the table is too small to give each corner an entry, its size is a power of two.
    """

    resolution: int
    size: int

    def factors(self, dims: int) -> tuple[bool, list[int]]:
        """Whether it hashes, and what each coordinate is multiplied by."""
        side = self.resolution + 1
        hashed = side**dims > self.size
        return hashed, [
            (PRIMES[k] if hashed else side**k) % self.size for k in range(dims)
        ]

    def forward(self, cells: Array) -> ArrayLike:
        count, (hashed, factors) = cells.shape[1], self.factors(len(cells))
        ends = cells.astype(np.intp)[:, None] + np.array([[0], [1]])
        ends *= np.array(factors, np.intp)[:, None, None]
        ends = ends & (self.size - 1) if hashed else ends
        join = np.bitwise_xor if hashed else np.add
        return np.asarray(
            reduce(lambda a, b: join(a[:, None], b).reshape(2 * len(a), count), ends)
        )

    def batch(self, batched: tuple[bool, ...], *inputs: Tensor) -> Tensor:
        return _apart(self(_together(inputs[0])), inputs[0])


class Blend(Function):
    """Weighted sums (F, N) from a table (F, T), and places and weights (C, N)."""

    def forward(self, table: Array, places: Array, weights: Array) -> ArrayLike:
        return np.array(
            [np.einsum("cn,cn->n", row.take(places), weights) for row in table]
        )

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        table, places, weights = inputs
        if i == 0:
            return Spread(table.shape[1])(grad, places, weights)
        return (table[:, places] * grad[:, None]).sum(0)

    def batch(self, batched: tuple[bool, ...], *inputs: Tensor) -> Tensor:
        table, (tables, places, weights) = inputs[0], all_batched(batched, inputs)
        if batched[0]:
            table, places = _together(tables), _shifted(places, tables.shape[-1])
        return _apart(self(table, _together(places), _together(weights)), places)


@dataclass(frozen=True)
class Spread(Function):
    """Blend's adjoint: each entry gets the sum of the shares of all who used it."""

    size: int

    def forward(self, values: Array, places: Array, weights: Array) -> ArrayLike:
        out = np.zeros((len(values), self.size), np.result_type(values, weights))
        for total, row in zip(out, values, strict=True):
            np.add.at(total, places.ravel(), (weights * row).ravel())
        return out

    def backward(self, i: int, grad: Tensor, out: Tensor, *inputs: Tensor) -> Tensor:
        values, places, weights = inputs
        if i == 0:
            return Blend()(grad, places, weights)
        return (grad[:, places] * values[:, None]).sum(0)

    def batch(self, batched: tuple[bool, ...], *inputs: Tensor) -> Tensor:
        values, places, weights = all_batched(batched, inputs)
        parts = map(_together, (values, _shifted(places, self.size), weights))
        joined = Spread(len(values) * self.size)(*parts)
        return joined.reshape(len(joined), len(values), self.size).swapaxes(0, 1)


def _together(x: Tensor) -> Tensor:
    """A batch (B, R, N) as one (R, B * N)."""
    return x.swapaxes(0, 1).reshape(x.shape[1], len(x) * x.shape[2])


def _apart(x: Tensor, like: Tensor) -> Tensor:
    return x.reshape(len(x), len(like), like.shape[2]).swapaxes(0, 1)


def _shifted(places: Tensor, size: int) -> Tensor:
    """Each example's places, once the tables lie end to end."""
    return places + size * np.arange(len(places))[:, None, None]


def interpolate(table: Tensor, positions: Tensor, resolution: int) -> Tensor:
    """Features (F, N) at `positions` (D, N), which run from 0 to 1."""
    scaled = positions * resolution
    cells = Cell(resolution)(scaled)
    far = scaled - cells
    weights, *others = ops.stack([1 - far, far], 1)  # for each axis, its two ends
    for ends in others:
        weights = (weights[:, None] * ends).reshape(2 * len(weights), far.shape[1])
    return Blend()(table, Corners(resolution, table.shape[1])(cells), weights)


def _corners_in_c(plan: Plan, step: Any, cells: Array) -> Array:
    dims, (hashed, factors) = len(cells), step.op.factors(len(cells))
    ends = plan.constant(np.indices((2,) * dims, np.int32).reshape(dims, -1, 1))
    terms = [
        f"((int){{{1 + k}}} + {{{1 + dims + k}}}) * {n}u" for k, n in enumerate(factors)
    ]
    text = (
        f"({' ^ '.join(terms)}) & {step.op.size - 1}" if hashed else " + ".join(terms)
    )
    return plan.loop(f"{{0}} = {text};", plan.new(*step.kind), *cells, *ends)


def _blend_in_c(
    plan: Plan, step: Any, table: Array, places: Array, weights: Array
) -> Array:
    """One look at a place and its weight serves all the features."""
    out, count = plan.new(*step.kind), len(places)
    row, column = (stride // table.itemsize for stride in table.strides)
    lines = [
        f"long at{k} = {column} * within({{{k}}}, {table.shape[1]}, &{{2}});"
        for k in range(3, 3 + count)
    ]
    for feature in range(len(table)):
        terms = [
            f"(&{{1}})[at{k} + {feature * row}] * {{{count + k}}}"
            for k in range(3, 3 + count)
        ]
        lines.append(f"(&{{0}})[{feature * out.shape[1]}] = {' + '.join(terms)};")
    firsts = out[0], table[0, :1], plan.fault
    plan.loop("\n".join(lines), *firsts, *places, *weights, each=len(table))
    return out


def _spread_in_c(
    plan: Plan, step: Any, values: Array, places: Array, weights: Array
) -> Array:
    """A thread takes a feature, and does a point's corners together.

    The next point often has the same corners, and would have to wait for each sum.
    """
    out, count = plan.fill(plan.new(*step.kind), 0), len(places)
    rows = plan.copy(plan.new(values.shape, values.dtype), values)
    lines = [
        f"(&{{0}})[within({{{k}}}, {step.op.size}, &{{2}})] += {{1}} * {{{count + k}}};"
        for k in range(3, 3 + count)
    ]
    plan.loop("\n".join(lines), out[:, :1], rows, plan.fault, *places, *weights)
    return out


FORMULAS[Cell] = (
    "{0} < {op.resolution} ? larger(floor{f}({0}), 0) : {op.resolution} - 1"
)
RULES.update({Corners: _corners_in_c, Blend: _blend_in_c, Spread: _spread_in_c})
