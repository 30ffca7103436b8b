"""Watching one run of a function, and writing down what it did as a Program.

The run is a real one, with all its effects. If it does something that a Program cannot
repeat, the recorder only notes the reason, and the run's own result is still right.
"""

from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike

from minigrad.autograd.function import Function
from minigrad.autograd.mode import Tracer, switched, watching
from minigrad.autograd.tensor import Array, Part, Tensor, assign, tick, wrap
from minigrad.compiler.program import Kind, Program, Step
from minigrad.ops import get_rng_state, set_rng_state

Look: TypeAlias = Callable[[], Any]


class _Names:
    """A dict from Tensors to names, which lets a Tensor go when the function does.

    `WeakKeyDictionary` would compare Tensors by `==`, which is an op.
    """

    def __init__(self) -> None:
        self._alive: WeakValueDictionary[int, Tensor] = WeakValueDictionary()
        self._names: dict[int, str] = {}  # a new Tensor may have a dead one's id

    def __contains__(self, x: Tensor | None) -> bool:
        return id(x) in self._alive

    def __getitem__(self, x: Tensor) -> str:
        return self._names[id(x)]

    def __setitem__(self, x: Tensor, name: str) -> None:
        self._alive[id(x)], self._names[id(x)] = x, name


class Recorder(Tracer):
    """Arguments are x0, x1…, other Tensors from before the run w0…, and memory m0…."""

    def __init__(
        self, arguments: Sequence[Tensor], reachable: Container[Tensor]
    ) -> None:
        self._start, self._reachable = tick(), reachable
        self.obstacle: str | None = None  # why the run cannot be repeated
        self.names = _Names()  # what each Tensor holds at present
        self.varying: set[str] = set()
        self.inputs: dict[str, Kind] = {}
        self.constants: dict[str, Array] = {}
        self.steps: list[Step] = []
        self.outside: dict[Tensor, str] = {}  # the arguments, and then the w's
        self.grads_read: dict[Tensor, Any] = {}  # with the kind that each had
        self.written: dict[tuple[Tensor, Part], None] = {}
        # For state that is no Tensor, such as an optimizer's.
        self.loads: dict[str, Look] = {}
        self.stores: dict[str, tuple[str, Callable[[Array], None]]] = {}
        self.expected: list[tuple[Look, Any]] = []
        self.afterwards: list[Callable[[], None]] = []
        self.undo: list[Callable[[], None]] = [partial(set_rng_state, get_rng_state())]
        self.visited: set[object] = set()
        for x in arguments:
            self.outside[x] = self._input(x, f"x{len(self.outside)}")
        self._arguments = len(self.outside)

    def saw(self, op: Function, inputs: tuple[Tensor, ...], out: Tensor) -> None:
        uses = tuple(map(self.name, inputs))
        name = self.names[out] = f"v{len(self.steps)}"
        self.steps.append(Step(name, op, uses, out.shape, out.dtype))
        if not op.pure or not self.varying.isdisjoint(uses):
            self.varying.add(name)

    def varies(self, x: Tensor) -> bool:
        if x in self.names:
            return self.names[x] in self.varying
        return x.counter < self._start or x in self._reachable  # unfreezing renews it

    def reading_grad(self, x: Tensor) -> None:
        if x in self.grads_read or (x, "grad") in self.written or not self._is_old(x):
            return
        grad = _unwatched_grad(x)
        self.grads_read[x] = kind_of(grad)
        if grad in self.names:
            self.cannot_repeat("reaches one gradient both as .grad and by another name")
        if grad is not None:
            self._input(grad, f"{self.outside[x]}_grad")

    def assigning(self, x: Tensor, part: Part, value: Tensor | None) -> None:
        if value is not None and value.requires_grad and part == "grad":
            self.cannot_repeat("stores a gradient that has a graph")
        if self._is_old(x):
            if (x, part) not in self.written:
                self.written[x, part] = None
                self.undo.append(_restorer(x, part))
        elif x in self.names and self.names[x].endswith("_grad"):
            self.cannot_repeat("changes an earlier .grad in place")
        if part == "data" and value is not None:
            self.names[x] = self.name(value)

    def cannot_repeat(self, deed: str) -> None:
        self.obstacle = self.obstacle or deed

    def load(self, read: Look, dtype: DTypeLike) -> Tensor:
        """An input that `read` gives before each run, as an array or a number."""
        x = wrap(np.asarray(read(), dtype).view())
        self.loads[self._input(x, f"m{len(self.loads)}")] = read
        return x

    def store(
        self, loaded: Tensor, new: Tensor, write: Callable[[Array], None]
    ) -> None:
        """The next value of an input from `load`. Each run passes it to `write`."""
        self.stores[self.names[loaded]] = self.name(new), write
        write(new.array)

    def expect(self, look: Look) -> None:
        """Use the program only while `look()` equals what it is now."""
        self.expected.append((look, look()))

    def name(self, x: Tensor) -> str:
        if x not in self.names and not self._is_old(x):
            self.names[x] = f"c{len(self.constants)}"
            self.constants[self.names[x]] = x.array
        return self.names[x]

    def program(self, outputs: Sequence[Tensor]) -> Program:
        """Its inputs are `outside`, the gradients that were read, and the `loads`."""
        updates = {}
        for x, part in self.written:
            if (value := x if part == "data" else x.grad) is not None:
                updates[self.outside[x] + "_grad" * (part == "grad")] = self.name(value)
        updates |= {place: name for place, (name, _) in self.stores.items()}
        returned = tuple(map(self.name, outputs))
        grads = [f"{self.outside[x]}_grad" for x, had in self.grads_read.items() if had]
        order = [*self.outside.values(), *grads, *self.loads]
        inputs = {name: self.inputs[name] for name in order}
        return Program(inputs, self.constants, self.steps, returned, updates)

    def _is_old(self, x: Tensor) -> bool:
        """Whether `x` was there before the run. If so it is made an input."""
        if x not in self.names and self.varies(x):
            self.outside[x] = self._input(x, f"w{len(self.outside) - self._arguments}")
        return x in self.outside

    def _input(self, x: Tensor, name: str) -> str:
        self.names[x], self.inputs[name] = name, Kind(x.shape, x.dtype)
        self.varying.add(name)
        return name


def kind_of(x: Any) -> Any:
    """All about a Tensor, but its values, that could change what a function does."""
    if isinstance(x, Tensor):
        return x.array.shape, x.array.dtype, x.requires_grad, x.op is None
    return None


def _unwatched_grad(x: Tensor) -> Tensor | None:
    return switched(watching, (), lambda: x.grad)


def _restorer(x: Tensor, part: Part) -> Callable[[], None]:
    counter, old = x.counter, wrap(x.array) if part == "data" else _unwatched_grad(x)

    def restore() -> None:
        assign(x, part, old)
        x.counter = counter if part == "data" else x.counter

    return restore
