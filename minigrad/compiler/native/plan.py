"""A Program as jobs on blocks of memory (chapter 19).

While planning, every value is a real NumPy array that is never read. So a reshape, a
transpose or a slice is just NumPy's own view, and costs no job at all.
"""

import bisect
import math
import mmap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.autograd.tensor import Array, Shape
from minigrad.compiler.native import loops, tiles


@dataclass
class Job:
    """Lines of C with a pointer to each of `arrays`, or else a `call` on them."""

    note: str
    arrays: list[Array]
    lines: list[str]
    parts: int = 1  # that threads may share out
    work: int = 0  # roughly, in entries read and written
    call: Callable[..., Any] | None = None


class Plan:
    def __init__(self, calls_out: bool) -> None:
        self.calls_out = calls_out  # whether NumPy will be there to call
        self.jobs: list[Job] = []
        self.values: dict[str, Array] = {}  # what stands for each of the program's
        self.note = ""  # on the step whose jobs are being added
        self.constants: list[Array] = []
        self._blocks: dict[int, Array] = {}  # by address
        self._starts: list[int] = []
        self.fault = self.constant(np.int32(0))  # set by an index out of range

    def new(self, shape: Shape, dtype: DTypeLike, order: Any = ()) -> Array:
        """A block of its own. `order` lists the axes from slowest to fastest."""
        axes = [axis % len(shape) for axis in order] or [*range(len(shape))]
        block = _untouched([shape[axis] for axis in axes], np.dtype(dtype))
        self._blocks[address(block)] = block
        bisect.insort(self._starts, address(block))
        return block.transpose([*map(axes.index, range(len(shape)))])

    def like(self, shape: Shape, dtype: DTypeLike, *guides: Array) -> Array:
        """The same, laid out as the largest guide is, if that has as many axes."""
        guide = max(guides, key=lambda x: _without_repeats(x).size)
        if guide.ndim != len(shape) or _without_repeats(guide).size < guide.size:
            return self.new(shape, dtype)
        order = sorted(range(guide.ndim), key=lambda axis: -abs(guide.strides[axis]))
        return self.new(shape, dtype, order)

    def constant(self, values: ArrayLike) -> Array:
        core = _without_repeats(np.asarray(values))
        self.constants.append(block := self.new(core.shape, core.dtype))
        block[...] = core
        return np.broadcast_to(block, np.shape(values))

    def loop(
        self, text: str, *arrays: Array, in_order: bool = False, each: int = 1
    ) -> Array:
        """Run `text` on each entry of the arrays, broadcast. It writes to the first.

        `each` is how many entries' worth of work the text does.
        """
        (firsts, pointers), work = self._pointers(arrays), each * _work(arrays)
        shared = work >= 2**16 and not in_order
        lines, parts = loops.loop_nest(text, pointers, loops.axes_of(arrays), shared)
        self.jobs.append(Job(self.note, firsts, lines, parts, work))
        return arrays[0]

    def copy(self, out: Array, x: Array) -> Array:
        """If the two run along different axes, it goes in squares of 8 by 8."""
        alike = (out.shape, out.dtype) == (x.shape, x.dtype) and x.dtype == np.float32
        along = _long_axes(out) + _long_axes(x)
        if not (alike and len(along) == len({*along}) == 2 and x.size >= 2**12):
            return self.loop("{0} = {1};", out, x)
        to, source = (np.moveaxis(y, along, (0, 1)) for y in (out, x))
        rows, columns = (n - n % 8 for n in to.shape[:2])
        steps = [stride // x.itemsize for stride in (to.strides[1], source.strides[0])]
        text = f"transpose(float, &{{0}}, {steps[0]}, &{{1}}, {steps[1]});"
        self.loop(text, to[:rows:8, :columns:8], source[:rows:8, :columns:8], each=64)
        for edge in (np.s_[rows:], np.s_[:rows, columns:]):
            if to[edge].size:
                self.loop("{0} = {1};", to[edge], source[edge])
        return out

    def in_dtype(self, x: Array, dtype: np.dtype[Any]) -> Array:
        return x if x.dtype == dtype else self.copy(self.like(x.shape, dtype, x), x)

    def fill(self, out: Array, value: object) -> Array:
        return self.loop(f"{{0}} = {value};", out)

    def multiply(
        self,
        out: Array,
        a: Array,
        b: Array,
        adding: bool = False,
        vector: int = 32,
        depth: int = 0,
    ) -> None:
        """`out = a * b`, summed over the axes along which `out` is broadcast.

        `vector` is the size of a register, in bytes. When `adding`, a `depth` takes the
        terms in rounds of about so many, which can stay in the cache.
        """
        firsts, pointers = self._pointers((out, a, b))
        lines, parts = tiles.tiled(
            pointers, loops.axes_of((out, a, b)), out.dtype, adding, vector, depth
        )
        self.jobs.append(Job(self.note, firsts, lines, parts, _work((out, a, b)) // 16))

    def call(self, f: Callable[..., Any], out: Array, *inputs: Array) -> Array:
        """Leave C, to run `f(out, *inputs)`."""
        self.jobs.append(Job(self.note, [out, *inputs], [], call=f))
        return out

    def block_of(self, x: Array) -> int | None:
        """The address of the block that `x` is a view of."""
        start = self._starts[bisect.bisect(self._starts, address(x)) - 1]
        inside = 0 <= address(x) - start < max(self._blocks[start].nbytes, 1)
        return start if inside else None

    def size_of(self, block: int) -> int:
        return self._blocks[block].nbytes

    def _pointers(
        self, arrays: tuple[Array, ...]
    ) -> tuple[list[Array], list[loops.Pointer]]:
        """One pointer for each block, so that C knows that no two overlap."""
        firsts: dict[int | None, tuple[str, Array]] = {}
        pointers = []
        for x in arrays:
            name, first = firsts.setdefault(self.block_of(x), (name_of(len(firsts)), x))
            pointers.append(
                loops.Pointer(name, (address(x) - address(first)) // x.itemsize)
            )
        return [x for _, x in firsts.values()], pointers


def name_of(pointer: int) -> str:
    return "out" if pointer == 0 else f"in{pointer}"


def _untouched(shape: list[int], dtype: np.dtype[Any]) -> Array:
    """A large one stays out of the heap, which it would leave scattered and swollen."""
    size = math.prod(shape) * dtype.itemsize
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY) if size >= 2**16 else None
    return np.ndarray(shape, dtype, pages)


def _work(arrays: tuple[Array, ...]) -> int:
    return len(arrays) * math.prod(np.broadcast_shapes(*(x.shape for x in arrays)))


def _long_axes(x: Array) -> list[int]:
    """The first axis along which 8 or more entries lie side by side, or none."""
    pairs = enumerate(zip(x.shape, x.strides, strict=True))
    return [k for k, (n, step) in pairs if n >= 8 and step == x.itemsize][:1]


def _without_repeats(x: Array) -> Array:
    return x[..., *(slice(None if stride else 1) for stride in x.strides)]


def address(x: Array) -> int:
    return int(x.ctypes.data)
