"""One trace of a function, ready to be run again on other values."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.mode import traced
from minigrad.autograd.tensor import Array, Tensor, assign, link, wrap
from minigrad.autograd.tree import Tree, tree_leaves, tree_like, tree_map
from minigrad.compiler import to_numpy
from minigrad.compiler.guards import Guards
from minigrad.compiler.native import runner
from minigrad.compiler.passes import optimised
from minigrad.compiler.program import Kind
from minigrad.compiler.reach import ATOMS
from minigrad.compiler.recorder import Look, Recorder, kind_of
from minigrad.compiler.stand_ins import PlainArray

BACK_ENDS = ["numpy", "c"]


class Opaque(Function):
    """Stands in the graph for a whole compiled function."""

    def backward(self, *_: Any) -> Tensor:
        raise RuntimeError(
            "A gradient cannot go back through mg.jit. Take it inside: compile a "
            "function that calls backward, or write jit(grad(f)) for grad(jit(f))."
        )


_OPAQUE = Opaque()


def call_on(f: Callable[..., Tree], arguments: Tree, arrays: Iterator[Tensor]) -> Tree:
    """Call `f`, with a stand-in for each NumPy array. `arrays` has them as Tensors."""

    def stand_in(x: Any) -> Any:
        return PlainArray(next(arrays)) if isinstance(x, np.ndarray) else x

    args, kwargs = tree_map(stand_in, arguments)
    results = f(*args, **kwargs)
    return tree_map(lambda x: x.tensor if isinstance(x, PlainArray) else x, results)


class Compiled:
    """`trace` runs `f`. If that leaves no `obstacle`, calls repeat what it did."""

    obstacle: str | None

    def __init__(self, key: Hashable, backend: str) -> None:
        self.key, self.backend = key, backend

    def trace(
        self, f: Callable[..., Tree], arguments: Tree, given: list[Tensor], undo: bool
    ) -> Tree:
        """Return the result of `f`. With `undo`, take its updates back afterwards."""
        runner.make_room()
        leaves = tree_leaves(arguments)
        self.guards = Guards(f, *[x for x in leaves if not isinstance(x, Tensor)])
        arrays = iter([x for x in given if all(x is not leaf for leaf in leaves)])
        recorder = Recorder(list(dict.fromkeys(given)), self.guards.kinds)
        try:
            results = traced(recorder, call_on, f, arguments, arrays)
            outputs = [x for x in tree_leaves(results) if isinstance(x, Tensor)]
            self.traced = recorder.program(outputs)
            self._check(recorder, results)
            self.guards.settle(recorder, given)
            self._note_places(recorder, given)
            # C rounds in its own way, so repeat the first call to match later ones.
            repeatable = all(s.op.pure or s.op.built_in for s in recorder.steps)
            again = (
                self.backend == "c" and repeatable and not (undo or recorder.obstacle)
            )
            undo = undo or again
        finally:
            for restore in reversed(recorder.undo if undo else []):
                restore()
        self.obstacle = recorder.obstacle
        recorder.names.clear()  # or an optimizer's loads would keep every value alive
        if self.obstacle:
            return results
        # Python values in the results are kept. `Tensor` marks a place to fill.
        self._results = tree_map(lambda x: Tensor if kind_of(x) else x, results)
        self._tracked = [k for k, x in enumerate(outputs) if x.requires_grad]
        if again:
            del results, outputs  # and their graph, to make room
            return self.run(given)
        return self._returned([wrap(x.array) for x in outputs], given + self.captured)

    @cached_property
    def built(self) -> tuple[str, Callable[[list[Array]], list[Any]]]:
        """The source, and the function. It gives Tensors, and then arrays to store."""
        program = optimised(self.traced)
        tensors = len(program.results) - len(self._stores)
        if self.backend == "c":
            return (in_c := runner.Runner(program, tensors)).source, in_c.run
        source, run = to_numpy.build(program)
        return source, lambda arrays: to_numpy.wrapped(run(*arrays), tensors)

    def fits(self, key: Hashable, given: list[Tensor]) -> bool:
        if key != self.key or [*map(self._known.get, given)] != self._aliases:
            return False
        for k, kind in self._grads_read.items():
            if kind_of((given + self.captured)[k].grad) != kind:
                return False
        return self.guards.hold()

    def why_not_alone(self) -> str | None:
        """What would go wrong if the program ran on and on, with no Python between."""
        had = self._grads_read
        for k, part, result in self._written:
            if part == "grad" and k in had and (result is None) != (had[k] is None):
                return "does not start by clearing its gradients"
        return "steps a schedule" if self.afterwards else None

    def inputs(self, given: list[Tensor]) -> list[Array]:
        """The present values of the program's inputs."""
        tensors = given + self.captured
        arrays = [tensors[k].array for k in self._read]
        for k in self._grads_used:
            arrays.append(tensors[k].grad.array)  # type: ignore[union-attr]
        for load in self._loads:
            arrays.append(load())
        return arrays

    def run(self, given: list[Tensor]) -> Tree:
        tensors, results = given + self.captured, self.built[1](self.inputs(given))
        for k, part, result in self._written:
            assign(tensors[k], part, None if result is None else results[result])
        for result, write in self._stores:
            write(results[result])
        for action in self.afterwards:
            action()
        return self._returned(results, tensors)

    def _returned(self, outputs: list[Tensor], inputs: list[Tensor]) -> Tree:
        for k in self._tracked:
            link(outputs[k], _OPAQUE, tuple(inputs))
        if self._results is Tensor:
            return outputs[0]
        leaves = tree_leaves(self._results)
        filled = [outputs.pop(0) if x is Tensor else x for x in leaves]
        return tree_like(self._results, filled)

    def _check(self, recorder: Recorder, results: Tree) -> None:
        for x in tree_leaves(results):
            if not isinstance(x, (Tensor, *ATOMS)):
                recorder.cannot_repeat(f"returns a {type(x).__name__}")
        sends_back = any(part == "grad" for _, part in recorder.written)
        if sends_back and any(x.op and x.requires_grad for x in recorder.outside):
            recorder.cannot_repeat("may send gradients into an older graph")

    def _note_places(self, recorder: Recorder, given: list[Tensor]) -> None:
        """Tensors go by their place in `given + captured`, since arguments change."""
        self.captured = list(recorder.outside)[len(set(given)) :]
        place = {x: k for k, x in enumerate(given + self.captured)}
        self._known = {x: k for k, x in enumerate(self.guards.kinds)}
        self._aliases = [*map(self._known.get, given)]
        self._read = [place[x] for x in recorder.outside]
        self._grads_read = {place[x]: kind for x, kind in recorder.grads_read.items()}
        self._grads_used = [place[x] for x, had in recorder.grads_read.items() if had]
        result = count(len(self.traced.outputs))  # the updates come after the outputs
        self._written = [
            (
                place[x],
                part,
                next(result) if part == "data" or x.grad is not None else None,
            )
            for x, part in recorder.written
        ]
        self._loads = [  # C copies a number in as it is, and NumPy needs an array
            read
            if self.backend == "c"
            else partial(_as_input, read, recorder.inputs[m])
            for m, read in recorder.loads.items()
        ]
        self._stores = [(next(result), write) for _, write in recorder.stores.values()]
        self.afterwards = recorder.afterwards


def _as_input(read: Look, kind: Kind) -> Array:
    return np.asarray(read(), kind.dtype)
