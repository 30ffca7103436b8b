"""One trace of a function, ready to be run again on other values."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from minigrad.autograd.mode import traced
from minigrad.autograd.tensor import Tensor, wrap
from minigrad.autograd.tree import Tree, tree_leaves, tree_map
from minigrad.compiler import to_numpy
from minigrad.compiler.arguments import Arguments
from minigrad.compiler.guards import Guards
from minigrad.compiler.native import room, runner
from minigrad.compiler.passes import optimised
from minigrad.compiler.reach import ATOMS
from minigrad.compiler.recorder import Recorder
from minigrad.compiler.script import Script
from minigrad.compiler.stand_ins import PlainArray
from minigrad.compiler.wiring import Results, Wiring

BACK_ENDS = ["numpy", "c"]


def call_on(f: Callable[..., Tree], arguments: Tree, arrays: Iterator[Tensor]) -> Tree:
    """Call `f`, with a stand-in for each NumPy array. `arrays` has them as Tensors."""

    def stand_in(x: Any) -> Any:
        return PlainArray(next(arrays)) if isinstance(x, np.ndarray) else x

    args, kwargs = tree_map(stand_in, arguments)
    results = f(*args, **kwargs)
    return tree_map(lambda x: x.tensor if isinstance(x, PlainArray) else x, results)


class Compiled:
    """`trace` runs `f`. If that leaves no `obstacle`, `run` repeats what it did.

    `match(args, kwargs)` gives the arrays and Tensors among a later call's arguments,
    which are what `run` takes, or None if a guard fails.
    """

    obstacle: str | None

    def __init__(self, backend: str) -> None:
        self._in_c = backend == "c"

    def trace(
        self, f: Callable[..., Tree], args: Tree, kwargs: Tree, undo: bool
    ) -> Tree:
        """Return the result of `f`. With `undo`, take its updates back afterwards."""
        room.make_room()
        script, tree = Script(), (args, kwargs)
        arguments = Arguments(script, args, kwargs)
        given, leaves = arguments.given, tree_leaves(tree)
        self.guards = Guards(f, *[x for x in leaves if not isinstance(x, Tensor)])
        recorder = Recorder(list(dict.fromkeys(given)), self.guards.kinds)
        try:
            results = traced(recorder, call_on, f, tree, iter(arguments.plain))
            outputs = [x for x in tree_leaves(results) if isinstance(x, Tensor)]
            self.traced = recorder.program(outputs)
            _check(recorder, results)
            guards = self.guards.settle(recorder, given, script)
            self.wiring = Wiring(script, arguments, recorder, keeps=not self._in_c)
            # C rounds in its own way, so repeat the first call to match later ones.
            repeatable = all(s.op.pure or s.op.built_in for s in recorder.steps)
            again = self._in_c and repeatable and not (undo or recorder.obstacle)
            undo = undo or again
        finally:
            for restore in reversed(recorder.undo if undo else []):
                restore()
        self.obstacle = recorder.obstacle
        if self.obstacle:
            return results
        tests = arguments.tests(self.guards.kinds, recorder.grads_read) + guards
        found, hold = ", ".join(arguments.paths), " and ".join(dict.fromkeys(tests))
        self.match = script.function(
            ["args", "kwargs"], [f"if {hold}: return [{found}]"]
        )
        self.captured = list(recorder.outside)[len({*given}) :]
        self._results = Results(results)
        if again:
            del results, outputs  # and their graph, to make room
            plain = {x: x.array for x in arguments.plain}
            return self.run(*[plain.get(x, x) for x in given])
        outputs = [wrap(x.array) for x in outputs]
        return self._results.filled(outputs, tuple(recorder.outside))

    @cached_property
    def built(self) -> tuple[str, Callable[[list[Any]], list[Any]]]:
        """The source, and the function. It gives Tensors, and then arrays to store."""
        program = optimised(self.traced)
        tensors = len(program.results) - len(self.wiring.stores)
        if self._in_c:
            return (in_c := runner.Runner(program, tensors)).source, in_c.run
        source, run = to_numpy.build(program)
        return source, lambda arrays: to_numpy.wrapped(run(*arrays), tensors)

    @cached_property
    def run(self) -> Any:
        return self.wiring.around(self.built[1], self._results)


def _check(recorder: Recorder, results: Tree) -> None:
    for x in tree_leaves(results):
        if not isinstance(x, (Tensor, *ATOMS)):
            recorder.cannot_repeat(f"returns a {type(x).__name__}")
    sends_back = any(part == "grad" for _, part in recorder.written)
    if sends_back and any(x.op and x.requires_grad for x in recorder.outside):
        recorder.cannot_repeat("may send gradients into an older graph")
