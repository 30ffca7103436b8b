"""Nests of C loops over arrays that lie in memory with any strides (chapter 19)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

C_TYPES: dict[np.dtype[Any], str] = {
    np.dtype(bool): "_Bool",
    np.dtype("f4"): "float",
    np.dtype("f8"): "double",
    **{np.dtype(f"i{size}"): f"int{8 * size}_t" for size in (1, 2, 4, 8)},
    **{np.dtype(f"u{size}"): f"uint{8 * size}_t" for size in (1, 2, 4)},
}
MOST_PARTS = 8


class Axis(NamedTuple):
    length: int
    strides: tuple[int, ...]  # for each array, in entries. The first array is written.


class Pointer(NamedTuple):
    name: str
    offset: int


def axes_of(arrays: Sequence[np.ndarray[Any, Any]]) -> list[Axis]:
    """The axes of the arrays, broadcast together: few, long, and slowest first."""
    full = np.broadcast_arrays(*arrays)
    axes = [
        Axis(length, tuple(x.strides[k] // x.itemsize for x in full))
        for k, length in enumerate(full[0].shape)
        if length > 1
    ]
    # Go through the largest array in the order in which it lies.
    guide = max(range(len(full)), key=lambda k: entries(axes, k))
    axes.sort(key=lambda axis: abs(axis.strides[guide]) or math.inf)
    merged: list[Axis] = []
    for axis in axes:
        for k, inner in enumerate(merged):
            if axis.strides == tuple(inner.length * s for s in inner.strides):
                merged[k] = Axis(axis.length * inner.length, inner.strides)
                break
        else:
            merged.append(axis)
    return merged[::-1]


def divisible(axes: list[Axis]) -> int | None:
    """An axis along which threads would write to separate places, if there is one."""
    reaches = [(axis.length - 1) * abs(axis.strides[0]) for axis in axes]
    for k, axis in enumerate(axes):
        if abs(axis.strides[0]) > sum(reaches) - reaches[k]:
            return k
    return None


def header(k: int, start: int, stop: int, step: int = 1, parts: int = 1) -> str:
    """The head of loop number `k`, or of one of its `parts`."""
    first, last, count = str(start), str(stop), (stop - start) // step
    if parts > 1:
        scale = f" * {step}" * (step > 1) + f" + {start}" * (start > 0)
        first, last = (
            f"{count} * {p} / {parts}{scale}" for p in ("part", "(part + 1)")
        )
    advance = f"i{k}++" if step == 1 else f"i{k} += {step}"
    return f"for (long i{k} = {first}; i{k} < {last}; {advance})"


def entry(pointer: Pointer, axes: list[Axis], which: int, more: int = 0) -> str:
    """The place in array number `which` that the loops have come to."""
    strides = [(k, axis.strides[which]) for k, axis in enumerate(axes)]
    terms = [f"i{k}" if s == 1 else f"{s} * i{k}" for k, s in strides if s]
    if pointer.offset + more or not terms:
        terms.append(str(pointer.offset + more))
    return f"{pointer.name}[{' + '.join(terms)}]"


def nested(headers: Sequence[str], body: list[str]) -> list[str]:
    for head in reversed(headers):
        inside = [f"  {line}" for line in body]
        body = [head, *inside] if len(body) == 1 else [f"{head} {{", *inside, "}"]
    return body


def loop_nest(
    text: str, pointers: list[Pointer], axes: list[Axis], shared: bool
) -> tuple[list[str], int]:
    """The lines that run `text` on every entry, and how many parts they come in."""
    split = divisible(axes) if shared else None
    parts = 1 if split is None else min(axes[split].length, MOST_PARTS)
    if split == len(axes) - 1:  # the innermost loop must stay long
        parts = max(min(parts, axes[-1].length // 32), 1)
    headers = [
        header(k, 0, axis.length, 1, parts if k == split else 1)
        for k, axis in enumerate(axes)
    ]
    places = [entry(pointer, axes, k) for k, pointer in enumerate(pointers)]
    return nested(headers, text.format(*places).splitlines()), parts


def entries(axes: list[Axis], which: int) -> int:
    """How many there are in array number `which`."""
    return math.prod(axis.length for axis in axes if axis.strides[which])
