"""The C back end: compile a Program, and run it on arrays (chapter 19)."""

import ctypes
from collections.abc import Callable
from functools import partial
from threading import Lock, local
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from minigrad.autograd.tensor import Array
from minigrad.compiler import to_numpy
from minigrad.compiler.native import team, toolchain
from minigrad.compiler.native.layout import ALIGNMENT, Layout
from minigrad.compiler.native.plan import address
from minigrad.compiler.native.to_c import lower, stretches, write
from minigrad.compiler.program import Program

# An area, and how to make an array in it.
Place: TypeAlias = tuple[int, Callable[..., Array]]

_SHARED_FROM = 2**24  # bytes. Programs that need more take turns with one block.
_spare = local()  # each thread's shared block, while no program is using it


def build(program: Program) -> tuple[str, Callable[..., list[Array]]]:
    """The source, and a function from the program's inputs to its results."""
    runner = Runner(program)
    return runner.source, runner


class Workspace(NamedTuple):
    """Area 0, and the arrays in it through which values come and go."""

    block: Array
    inputs: list[Array]
    results: list[Array]
    fault: Array


class Runner:
    """Small inputs and results are copied in and out. Large ones stay in place."""

    def __init__(self, program: Program) -> None:
        plan = lower(program, calls_out=True)
        inputs = [plan.values[name] for name in program.inputs]
        results = [plan.values[name] for name in program.results]
        large = [x for x in inputs + results if x.nbytes >= to_numpy.LARGE]
        constant = {*map(plan.block_of, plan.constants)}
        large = [x for x in large if plan.block_of(x) not in constant]
        layout = Layout(plan, inputs, results, large)
        self.source, self._program, self._busy = write(plan, layout), program, Lock()
        library = ctypes.CDLL(str(toolchain.binary(self.source, toolchain.NATIVE)))
        self._sizes = layout.sizes
        self._table = (ctypes.c_void_p * len(layout.sizes))()

        def placed(x: Array) -> Place:
            area, offset = layout.find(x)
            how = {"offset": offset, "strides": x.strides}
            return area, partial(cast(Any, np.ndarray), x.shape, x.dtype, **how)

        self._constants = [(placed(c)[1], c) for c in plan.constants]
        self._inputs, self._results = [*map(placed, inputs)], [*map(placed, results)]
        self._fault = placed(plan.fault)[1]
        self._actions: list[tuple[Any, list[Place] | None]] = []
        for k, (in_c, jobs) in enumerate(stretches(plan)):
            if in_c:
                shared = sum(job.work for job in jobs if job.parts > 1)
                self._actions.append((team.sharing(library[f"run{k}"], shared), None))
            else:
                self._actions += [(j.call, [*map(placed, j.arrays)]) for j in jobs]
        small = self._sizes[0] < _SHARED_FROM
        self._own = self._furnished(_block(self._sizes[0])) if small else None

    def __call__(self, *arrays: Array) -> list[Array]:
        with self._busy:
            if self._own:
                return self._run(self._own, arrays)
            block = vars(_spare).pop("block", ())
            if len(block) < self._sizes[0]:
                del block
                block = _block(self._sizes[0])
            results = self._run(self._furnished(block), arrays)
            _spare.block = block
            return results

    def _furnished(self, block: Array) -> Workspace:
        self._table[0] = address(block)
        for view, values in self._constants:
            view(block)[...] = values
        inputs, results = (
            [view(block) for area, view in places if not area]
            for places in (self._inputs, self._results)
        )
        return Workspace(block, inputs, results, self._fault(block))

    def _run(self, space: Workspace, arrays: tuple[Array, ...]) -> list[Array]:
        areas, small = {0: space.block}, arrays
        if len(self._sizes) > 1:
            small = self._supply(areas, arrays)
        for place, array in zip(space.inputs, small, strict=True):
            place[...] = array
        for action, places in self._actions:
            if places:
                action(*[view(areas[k]) for k, view in places])
                continue
            action(self._table)
            if space.fault:  # NumPy will meet the same index, and say what is wrong
                space.fault[...] = 0
                return to_numpy.build(self._program)[1](*arrays)
        copies = map(np.ndarray.__copy__, space.results)
        if len(areas) == 1:
            return [*copies]
        return [view(areas[k]) if k else next(copies) for k, view in self._results]

    def _supply(
        self, areas: dict[int, Array], arrays: tuple[Array, ...]
    ) -> tuple[Array, ...]:
        """Give each large input and result its area. Return the small inputs."""
        pairs = [*zip(self._inputs, arrays, strict=True)]
        for (k, _), x in pairs:
            if k:
                areas[k] = x if x.flags.c_contiguous and x.flags.aligned else x.copy()
        for k in range(1, len(self._sizes)):
            if k not in areas:
                areas[k] = _block(self._sizes[k])
            self._table[k] = address(areas[k])
        return tuple([x for (k, _), x in pairs if not k])


def make_room() -> None:
    """Let go of the shared block. A trace needs as much again."""
    vars(_spare).clear()


def _block(size: int) -> Array:
    spare = np.empty(size + ALIGNMENT, np.uint8)
    return spare[-address(spare) % ALIGNMENT :]
