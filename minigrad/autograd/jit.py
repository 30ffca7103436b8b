"""jit: run a function once, then print its graph as a NumPy program (chapter 12)."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial, update_wrapper
from itertools import chain
from operator import attrgetter, is_
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np

from minigrad.autograd.codegen import generate
from minigrad.autograd.function import Function
from minigrad.autograd.mode import Tape, mode
from minigrad.autograd.tensor import Plain, Tensor, leaf, tick
from minigrad.autograd.tree import Tree, tree_leaves, tree_map

CACHE_SIZE = 16

_kind = attrgetter("_data.shape", "_data.dtype", "_requires_grad")


class Opaque(Function):
    """Stands in the graph for a whole compiled function."""

    def backward(self, *_: Any) -> Tensor:
        raise RuntimeError(
            "A gradient cannot go back through mg.jit. Take it inside: compile a "
            "function that calls backward, or write jit(grad(f)) for grad(jit(f))."
        )


class Program:
    """One trace of `f`, compiled, and what must stay true for it to be used again."""

    def __init__(self, f: Callable[..., Tree], arguments: Tree, key: Hashable) -> None:
        tape = mode.tape = Tape(tick())
        try:
            args, kwargs = stand_ins = tree_map(_tracer, arguments)
            results = f(*args, **kwargs)
        finally:
            mode.tape = None
        outputs = [x for x in tree_leaves(results) if isinstance(x, Tensor)]
        tracers = [x for x in tree_leaves(stand_ins) if isinstance(x, Tensor)]
        leaves, grads = list(tape.grads), list(tape.grads.values())
        self.source, self.run, self.captured = generate(
            tracers, outputs + grads, tape.start
        )
        # Python values in the results are kept. `Tensor` marks a place to fill.
        self.results = tree_map(
            lambda x: Tensor if isinstance(x, Tensor) else x, results
        )
        self.tracked = [x.requires_grad for x in outputs]
        numbers = {x: k for k, x in enumerate(tracers)}
        self.leaves = [numbers.get(x, x) for x in leaves]
        # A Tensor that was frozen, or fed only dead code, may yet come to matter.
        self.key, self.watched = key, [*dict.fromkeys([*self.captured, *tape.used])]
        self.kinds = [*map(_kind, self.watched)]
        self.modules = [vars(module).values() for module in tape.modules.values()]
        self.attributes = [*chain(*self.modules)]
        used = {*map(id, self.watched), *tape.modules}
        self.variables = [
            (look, look()) for look in _variables(f, set()) if id(look()) in used
        ]

    def fits(self, key: Hashable) -> bool:
        return (
            key == self.key
            and [*map(_kind, self.watched)] == self.kinds
            and sum(map(len, self.modules)) == len(self.attributes)
            and all(map(is_, chain(*self.modules), self.attributes))
            and all([look() is then for look, then in self.variables])
        )

    def __call__(self, given: Sequence[Tensor]) -> Tree:
        leaves = [given[x] if isinstance(x, int) else x for x in self.leaves]
        if any(x.op for x in leaves):
            Opaque().backward()
        inputs = [*given, *self.captured]
        values = [*map(leaf, self.run(*[x._data for x in inputs]))]
        outputs = values[: len(self.tracked)]
        for x, grad in zip(leaves, values[len(outputs) :], strict=True):
            x._grad = grad if x._grad is None else x._grad + grad
        for x, tracked in zip(outputs, self.tracked, strict=True):
            if tracked:
                x.op, x.inputs, x._requires_grad = Opaque(), tuple(inputs), True
        remaining = iter(outputs)
        return tree_map(lambda x: next(remaining) if x is Tensor else x, self.results)


class jit:
    """Compile `f`: trace it on its first call, and from then on run plain NumPy.

    `f` may take gradients, use `vmap`, and call `backward`, which adds to each `.grad`
    at every call. Keep the optimizer's `zero_grad` and `step` outside.

    It is traced again for new shapes or dtypes, for other arguments that are not equal
    to the last, when a Module that it used has changed, as by `eval`, and when a
    variable that held such a Module or Tensor holds another. The last 16 traces are
    kept. Tensors that `f` closes over are read afresh at each call, and minigrad's ops
    draw fresh random numbers.

    All its other Python runs only while it is traced. So arrays and numbers that it
    closes over, the attributes of other objects and NumPy's random numbers are fixed.
    It cannot branch on a Tensor's values, and a gradient cannot come back through it
    from outside.

    >>> w = mg.Tensor([1.0, 2.0])
    >>> f = mg.jit(lambda x: mg.exp(w * x) + mg.exp(w * x))
    >>> f(np.zeros(2))
    Tensor([2., 2.])
    >>> print(f.source(np.zeros(2)))
    def compiled(x0, w0):
        v0 = w0 * x0  # (2,)
        v1 = np.exp(v0)  # (2,)
        v2 = v1 + v1  # (2,)
        return [v2]
    """

    def __init__(self, f: Callable[..., Tree]) -> None:
        update_wrapper(self, f, updated=())
        self._f = f
        self._programs: list[Program] = []  # the last one used comes first

    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree:
        # Inside another trace, or under cgra.offload, the ops themselves are wanted.
        if mode.tape or mode.example is not None or mode.matmul is not np.matmul:
            args, kwargs = tree_map(
                lambda x: Plain(x) if isinstance(x, np.ndarray) else x, (args, kwargs)
            )
            return self._f(*args, **kwargs)
        program, given = self._program((args, kwargs))
        return program(given)

    def __get__(self, owner: object, _: type | None = None) -> Callable[..., Tree]:
        return self if owner is None else MethodType(self, owner)

    def source(self, *args: Tree, **kwargs: Tree) -> str:
        """The program for such arguments. They are x0, x1…; w0… are closed over."""
        return self._program((args, kwargs))[0].source

    def _program(self, arguments: Tree) -> tuple[Program, list[Tensor]]:
        given: list[Tensor] = []
        args, kwargs = arguments
        positional = [_signature(x, given) for x in args]
        named = _signature(kwargs, given) if kwargs else None
        key = mode.recording, *positional, named
        for k, program in enumerate(self._programs):
            if program.fits(key):
                self._programs.insert(0, self._programs.pop(k))
                return program, given
        self._programs.insert(0, Program(self._f, arguments, key))
        del self._programs[CACHE_SIZE:]
        return self._programs[0], given


def _signature(tree: Tree, given: list[Tensor]) -> Hashable:
    """What a trace depends on. The arrays themselves go into `given`."""
    if isinstance(tree, Tensor):
        given.append(tree)
        return _kind(tree)
    if isinstance(tree, np.ndarray):  # tracing will check that it holds numbers
        given.append(leaf(np.array(tree)))
        return tree.shape, tree.dtype
    if isinstance(tree, (list, tuple, dict)):
        items = tree.values() if isinstance(tree, dict) else tree
        names = tuple(tree) if isinstance(tree, dict) else None
        return type(tree), names, *[_signature(item, given) for item in items]
    if not isinstance(tree, Hashable):
        raise TypeError(
            f"mg.jit cannot tell when a {type(tree).__name__} has changed. Pass "
            "arrays, or values that can be hashed."
        )
    value = repr(tree) if isinstance(tree, float) else tree  # -0.0 is not 0.0
    return type(tree), value


def _variables(f: Any, seen: set[Any]) -> Iterator[Callable[[], Any]]:
    """A way to read each outside variable of `f`, and of functions that they hold."""
    if isinstance(f, FunctionType) and f not in seen:
        seen.add(f)
        looks = [partial(_contents, cell) for cell in f.__closure__ or ()]
        if not (f.__module__ or "").startswith("minigrad."):
            looks += [partial(f.__globals__.get, name) for name in f.__code__.co_names]
        for look in looks:
            yield look
            yield from _variables(look(), seen)


def _contents(cell: CellType) -> Any:
    with suppress(ValueError):  # it is empty
        return cell.cell_contents


def _tracer(x: Any) -> Any:
    if not isinstance(x, Tensor | np.ndarray):
        return x
    tracer = Tensor(x._data, x.requires_grad) if isinstance(x, Tensor) else Plain(x)
    tracer.traced = True
    return tracer
