"""The C back end: compile a Program, and run it on arrays (chapter 19)."""

import ctypes
from collections.abc import Callable, Iterable
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, TypeAlias, cast
from weakref import finalize

import numpy as np

from minigrad.autograd.tensor import Array, Tensor, wrap
from minigrad.compiler import to_numpy
from minigrad.compiler.native import room, team, toolchain
from minigrad.compiler.native.layout import Layout
from minigrad.compiler.native.plan import Plan, address
from minigrad.compiler.native.shelf import Shelf
from minigrad.compiler.native.to_c import lower, stretches, write
from minigrad.compiler.program import Program

# An area, and how to make an array in it.
Place: TypeAlias = tuple[int, Callable[..., Array]]

_SHARED_FROM = 2**24  # bytes. Programs that need more take turns with one block.
_SHELF = 2**20  # bytes. If the updates need more, only the small ones are shelved.


class Workspace(NamedTuple):
    """Area 0, and the arrays in it through which values come and go."""

    block: Array
    address: int
    inputs: list[tuple[int, Array]]  # each with its number among the inputs
    results: list[tuple[int, Array]]
    fault: Array


class Runner:
    """A function from a program's inputs to its results. It wraps the first `tensors`.

    Small inputs and outputs are copied in and out of area 0, and small updates are
    written to a `Shelf`. A large array has an area of its own, and stays where it is.
    """

    def __init__(self, program: Program, tensors: int) -> None:
        room.hand_back()
        plan = lower(program, calls_out=True)
        inputs = [plan.values[name] for name in program.inputs]
        results, shelved = _handed_back(plan, program)
        large = [x for x in inputs + results if x.nbytes >= to_numpy.LARGE]
        layout = Layout(plan, inputs, results, shelved + large)
        self.source, self._program, self._busy = write(plan, layout), program, Lock()
        library = ctypes.CDLL(str(toolchain.binary(self.source, toolchain.NATIVE)))
        self._sizes, self._tensors = layout.sizes, tensors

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
                self._actions.append((team.sharing(library, f"run{k}", shared), None))
            else:
                self._actions += [(j.call, [*map(placed, j.arrays)]) for j in jobs]
        self._shelved = {layout.find(x)[0] for x in shelved}
        self._lent = {
            area: (k, inputs[k].dtype)
            for k, (area, _) in enumerate(self._inputs)
            if area
        }
        self._fresh = {*range(1, len(self._sizes))} - self._shelved - {*self._lent}
        if self._sizes[0] >= _SHARED_FROM:
            finalize(self, room.kept.shared.clear)
        self.release()

    def release(self) -> None:
        """Keep no memory until the next call."""
        self._shelves: list[Shelf | None] = [None, None]  # the older comes first
        self._own: Workspace | None = None

    def run(self, arrays: list[Array]) -> list[Any]:
        with self._busy:
            if space := self._own:
                return self._run(space, arrays)
            room.kept.owners.add(self)
            if (size := self._sizes[0]) < _SHARED_FROM:
                self._own = space = self._furnished(room.new_block(size))
                return self._run(space, arrays)
            block = room.borrow(size)
            results = self._run(self._furnished(block), arrays)
            room.kept.shared[:] = [block]
            return results

    def _furnished(self, block: Array) -> Workspace:
        for view, values in self._constants:
            view(block)[...] = values
        inputs, results = (
            [(k, view(block)) for k, (area, view) in enumerate(places) if not area]
            for places in (self._inputs, self._results)
        )
        return Workspace(block, address(block), inputs, results, self._fault(block))

    def _shelf(self) -> Shelf:
        table = (ctypes.c_void_p * len(self._sizes))()
        areas = {k: room.new_block(self._sizes[k]) for k in self._shelved}
        for k in areas:
            table[k] = address(areas[k])
        results = [
            self._result(k, view(areas[area])) if area in areas else None
            for k, (area, view) in enumerate(self._results)
        ]
        return Shelf(table, areas, results)

    def _run(self, space: Workspace, arrays: list[Array]) -> list[Any]:
        shelf, newer = self._shelves
        if not (shelf and shelf.is_free()):
            shelf = self._shelves[0] = None  # most of it can go before another comes
            shelf = self._shelf()
        self._shelves, results = [newer, shelf], shelf.results.copy()
        shelf.table[0] = space.address
        for k, place in space.inputs:
            place[...] = arrays[k]
        large = (
            self._supply(shelf, arrays, results) if self._lent or self._fresh else {}
        )
        for action, places in self._actions:
            if places:
                areas = {0: space.block, **shelf.areas, **large}
                action(*[view(areas[k]) for k, view in places])
                continue
            action(shelf.table)
            if space.fault:  # NumPy will meet the same index, and say what is wrong
                space.fault[...] = 0
                return self._in_numpy(arrays)
        for k, place in space.results:
            results[k] = self._result(k, place.__copy__())
        return results

    def _in_numpy(self, arrays: list[Array]) -> list[Any]:
        run = to_numpy.build(self._program)[1]
        dtypes = [kind.dtype for kind in self._program.inputs.values()]
        return to_numpy.wrapped(run(*map(np.array, arrays, dtypes)), self._tensors)

    def _supply(
        self, shelf: Shelf, arrays: list[Array], results: list[Any]
    ) -> dict[int, Array]:
        """The areas of the large inputs and results. The latter go into `results`."""
        areas = {area: room.new_block(self._sizes[area]) for area in self._fresh}
        for k, (area, view) in enumerate(self._results):
            if area in areas:
                results[k] = self._result(k, view(areas[area]))
        for area, (k, dtype) in self._lent.items():
            x = np.asarray(arrays[k], dtype, order="C")
            areas[area] = x if x.flags.aligned else x.copy()
        for area, x in areas.items():
            shelf.table[area] = address(x)
        return areas

    def _result(self, k: int, x: Array) -> Array | Tensor:
        return wrap(x) if k < self._tensors else x


def _handed_back(plan: Plan, program: Program) -> tuple[list[Array], list[Array]]:
    """The results, and those of them that go on a shelf.

    No result may be a view of an argument, which the caller could change, and no output
    may lie on a shelf. Those that would are copied.
    """

    def outside(names: Iterable[str], blocks: Iterable[Array]) -> list[Array]:
        taken = {*map(plan.block_of, blocks)}
        return [
            plan.copy(plan.new(x.shape, x.dtype), x)
            if x.size and plan.block_of(x) in taken
            else x
            for x in map(plan.values.__getitem__, names)
        ]

    plan.note = "the results"
    given = [*map(plan.values.__getitem__, program.inputs), *plan.constants]
    updates = outside(program.updates.values(), given)
    sizes = [x.size and plan.size_of(plan.block_of(x) or 0) for x in updates]
    most = _SHELF if sum(sizes) < _SHELF else to_numpy.LARGE
    shelved = [x for x, size in zip(updates, sizes, strict=True) if 0 < size < most]
    return outside(program.outputs, given + shelved) + updates, shelved
