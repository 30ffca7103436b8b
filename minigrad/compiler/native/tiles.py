"""Sums of products, a tile at a time in vector registers (chapters 5 and 19).

A matrix product and the three convolutions are all `out += a * b` over some axes. One
axis goes in the lanes of the vectors. If that is the examples' axis and `out` has it
too, each lane is one example's result; if not, the lanes are added up at the end.
"""

import itertools
import math
from typing import Any, TypeAlias

import numpy as np

from minigrad.compiler.native import loops
from minigrad.compiler.native.loops import Axis, Pointer, entry, header, nested

Span: TypeAlias = tuple[int, int, int]  # start, stop and step

REGISTERS = {32: 12, 64: 24}  # for sums, by their bytes: AVX2 has 16, and AVX-512 32
PANEL = 16  # rows that lie side by side, and so are the best to take together
_NOWHERE = Axis(1, (0, 0, 0))


def tiled(
    pointers: list[Pointer],
    axes: list[Axis],
    dtype: np.dtype[Any],
    adding: bool,
    vector: int,
    depth: int,
) -> tuple[list[str], int]:
    """The lines that compute the sums, and how many parts they come in."""
    rounds, axes = _in_rounds(axes, depth) if depth else ([], axes)
    axes = [*sorted(axes, key=lambda axis: -abs(axis.strides[0])), *[_NOWHERE] * 3]
    lane = _best(axes, -1, lambda s: {*s} <= {0, 1} and s[1] + s[2] > 0)
    if axes[lane].strides[2] == 0:  # let b be the one that fills a vector
        pointers = [pointers[0], pointers[2], pointers[1]]
        axes, rounds = (
            [Axis(n, (out, b, a)) for n, (out, a, b) in each] for each in (axes, rounds)
        )
    rows = _best(axes, -2, lambda s: s[0] and s[1] == 1 and not s[2])
    if axes[rows].length < PANEL:
        rows = _best(axes, -2, lambda s: s[0] and not s[2])
    register, length = vector // dtype.itemsize, axes[lane].length
    work = math.prod(axis.length for axis in axes)
    split = _split(axes, lane, adding) if work >= 2**18 else None
    repeatable = bool(axes[lane].strides[0]) and not adding and split != lane
    if axes[lane].strides[1]:  # a fills one too, so use each for several sums
        columns = _best(axes, -3, lambda s: s[0] and not s[1])
        widths = _widths(length, register, repeatable)
        across = _even(axes[columns].length, 5)
    else:
        columns = len(axes) - 3
        widths, across = _widths(length, 2 * register, repeatable), [(0, 1, 1)]
    each = across[0][2] * math.ceil(max(step for *_, step in widths) / register)
    down = _even(axes[rows].length, min(REGISTERS[vector] // each, 8))

    first = {lane: widths[0], rows: down[0], columns: across[0]}
    steps = 1 if split is None else axes[split].length // first.get(split, (1,))[-1]
    parts, lines = max(min(steps, loops.MOST_PARTS), 1), []
    for spans in itertools.product(widths, down, across):
        tile = dict(zip((lane, rows, columns), spans, strict=True))
        heads = {
            k: header(k, *tile.get(k, (0, axis.length, 1)), parts if k == split else 1)
            for k, axis in enumerate(axes)
            if axis.length > 1
        }
        more = adding or (spans[0][0] > 0 and not axes[lane].strides[0])
        lines += _tile(pointers, axes + rounds, heads, tile, loops.C_TYPES[dtype], more)
    outer = [header(k, 0, axis.length) for k, axis in enumerate(rounds, len(axes))]
    return nested(outer, lines), parts


def _split(axes: list[Axis], lane: int, adding: bool) -> int | None:
    """The axis to share out. If b is the largest, each thread should read only part."""
    out, a, b = (loops.entries(axes, k) for k in range(3))
    if b > max(out, a) and not adding:
        for k, (length, strides) in enumerate(axes):
            if (
                k != lane
                and length >= loops.MOST_PARTS
                and strides[0]
                and not strides[1]
            ):
                return k
    return loops.divisible(axes)


def _in_rounds(axes: list[Axis], depth: int) -> tuple[list[Axis], list[Axis]]:
    """Cut the summed axes into loops around all the tiles, and `depth` terms inside."""
    rounds, inside = [], []
    for axis in reversed(axes):
        if not axis.strides[0]:
            part = max(n for n in range(1, depth + 1) if axis.length % n == 0)
            onward = tuple(part * stride for stride in axis.strides)
            rounds.append(Axis(axis.length // part, onward))
            axis, depth = Axis(part, axis.strides), depth // part
        inside.append(axis)
    outer, inner = ([x for x in xs[::-1] if x.length > 1] for xs in (rounds, inside))
    return outer, inner


def _tile(
    pointers: list[Pointer],
    axes: list[Axis],
    heads: dict[int, str],
    tile: dict[int, Span],
    scalar: str,
    adding: bool,
) -> list[str]:
    (lane, width), (rows, height), (columns, count) = (
        (k, s[2]) for k, s in tile.items()
    )
    vector = "vector" if width > 1 else scalar

    def at(which: int, p: int = 0, q: int = 0) -> str:
        more = p * axes[rows].strides[which] + q * axes[columns].strides[which]
        place = entry(pointers[which], axes, which, more)
        return f"*({vector} *)&{place}" if axes[lane].strides[which] else place

    kind = vector if axes[lane].strides[1] else scalar
    cells = list(itertools.product(range(height), range(count)))
    step = [f"{vector} b{q} = {at(2, q=q)};" for q in range(count)]
    for p in range(height):
        step.append(f"{kind} a{p} = {at(1, p)};")
        step.append(" ".join(f"s{p}{q} += a{p} * b{q};" for q in range(count)))
    body = [f"{vector} {', '.join(f's{p}{q} = 0' for p, q in cells)};"]
    body += nested([heads[k] for k in heads if not axes[k].strides[0]], step)
    for p, q in cells:
        in_lanes = width > 1 and not axes[lane].strides[0]
        total = f"across(s{p}{q}, {width})" if in_lanes else f"s{p}{q}"
        body.append(f"{at(0, p, q)} {'+=' if adding else '='} {total};")
    # A strip of b stays in the cache while the rows of a go by.
    strips = [k for k in heads if k != lane and not axes[k].strides[1]]
    outer = dict.fromkeys([*strips, *heads])
    kept = nested([heads[k] for k in outer if axes[k].strides[0]], body)
    declared = [f"typedef {scalar} vector lanes({width});"] * (width > 1)
    return ["{", *(f"  {line}" for line in declared + kept), "}"]


def _best(axes: list[Axis], spare: int, suits: Any) -> int:
    """The longest axis whose strides suit, or else one of length 1."""
    found = [k for k, axis in enumerate(axes) if suits(axis.strides)]
    return max(found, key=lambda k: axes[k].length, default=len(axes) + spare)


def _widths(length: int, most: int, repeatable: bool) -> list[Span]:
    """Steps that are powers of two. A vector of ten takes far longer than two of eight.

    If doing an entry twice does no harm, the last step goes back over the one before.
    """
    spans, start = [], 0
    while left := length - start:
        step = min(most, 1 << left.bit_length() - 1)
        if repeatable and step < left < 2 * step <= min(length, most):
            step *= 2
            start = length - step
        spans.append((start, start := length - (length - start) % step, step))
    return spans


def _even(length: int, most: int) -> list[Span]:
    """Steps of at most `most`. On a short axis they are equal, if not much shorter."""
    step = max(n for n in range(1, most + 1) if length % n == 0)
    step = step if length < 64 and 2 * step > min(most, length) else most
    end = length - length % step
    spans = (0, end, step), (end, length, length - end)
    return [span for span in spans if span[0] < span[1]]
