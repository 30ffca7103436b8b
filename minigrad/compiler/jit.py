"""jit: trace a function once, and run the compiled trace from then on (chapter 12)."""

import warnings
from collections.abc import Callable
from functools import update_wrapper
from types import MethodType
from typing import Any

import numpy as np

from minigrad.autograd.mode import tracers
from minigrad.autograd.tensor import Tensor
from minigrad.autograd.tree import Tree, tree_leaves
from minigrad.compiler.compiled import BACK_ENDS, Compiled, call_on
from minigrad.compiler.native import toolchain
from minigrad.compiler.program import Program
from minigrad.kernels import detours

CACHE_SIZE = 16


class jit:
    """Compile `f`: trace it on its first call, and from then on run a plain program.

    With `backend="c"` the program is C, which needs the `native` extra. It uses as many
    threads as `OMP_NUM_THREADS` says, or else all the cores, and gives the same bits
    either way. Large products still go to NumPy, as do your own ops; `source` shows
    which. Rounding differs a little from NumPy's, and C gives no warning of overflow.

    A compiled call gives what `f` would, or raises. `f` may take gradients, use `vmap`,
    and be a whole training step: `zero_grad`, `backward`, and the `step` of a built-in
    optimizer and of a schedule.

    ===================================  ==============================================
    What `f` uses                        What becomes of it
    ===================================  ==============================================
    arrays and Tensors passed to it      inputs; new shapes or dtypes cause a new trace
    other Tensors, such as weights; an   inputs, read at every call
    optimizer's memory and settings
    minigrad's random ops                fresh numbers at every call
    other arguments; Modules, functions  constants; a change causes a new trace
    and attributes that it can reach
    numbers and NumPy arrays in its      constants; a change is **not** noticed
    variables, or in lists and dicts
    there; the entries of any array
    ===================================  ==============================================

    The last 16 traces are kept. Python that has no effect on the model, such as
    `print`, runs only while `f` is traced. If `f` does something else that a program
    cannot repeat, such as setting an attribute, then it is run as it is, and a warning
    says why. It cannot branch on a Tensor's values, and a gradient cannot come back
    through it from outside.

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

    def __init__(self, f: Callable[..., Tree], backend: str = "numpy") -> None:
        check_backend(backend)
        update_wrapper(self, f, updated=())
        self._f, self._backend = f, backend
        self._programs: list[Compiled] = []  # the last one used comes first
        self._misses = 0  # calls in a row that needed a trace

    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree:
        # Inside another trace, or under cgra.offload, the ops themselves are wanted.
        if tracers() or detours.current():
            arguments = args, kwargs
            arrays = [x for x in tree_leaves(arguments) if isinstance(x, np.ndarray)]
            return call_on(self._f, arguments, map(Tensor, arrays))
        if found := self._find(args, kwargs):
            self._misses = 0
            return found[0].run(*found[1])
        compiled = Compiled(self._backend)
        results = compiled.trace(self._f, args, kwargs, undo=False)
        self._misses += 1
        self._warn_if_slow(compiled)
        if not compiled.obstacle:
            self._keep(compiled)
        return results

    def __get__(self, owner: object, _: type | None = None) -> Callable[..., Tree]:
        return self if owner is None else MethodType(self, owner)

    def source(self, *args: Tree, **kwargs: Tree) -> str:
        """The program for such arguments. They are x0, x1…; w0… are closed over.

        m0… are an optimizer's memory and settings. No weight or gradient changes.
        """
        return self._compiled(args, kwargs).built[0]

    def trace(self, *args: Tree, **kwargs: Tree) -> Program:
        """What `f` does with such arguments, step by step, before any improvement."""
        return self._compiled(args, kwargs).traced

    def _compiled(self, args: Tree, kwargs: Tree) -> Compiled:
        if found := self._find(args, kwargs):
            return found[0]
        compiled = Compiled(self._backend)
        compiled.trace(self._f, args, kwargs, undo=True)
        if compiled.obstacle:
            raise RuntimeError(f"mg.jit cannot compile f, which {compiled.obstacle}.")
        self._keep(compiled)
        return compiled

    def _find(self, args: Tree, kwargs: Tree) -> tuple[Compiled, list[Any]] | None:
        """A program whose guards hold, and what to run it on."""
        for compiled in self._programs:
            try:
                given = compiled.match(args, kwargs)
            except (LookupError, ValueError):  # an item or a variable has been deleted
                continue
            if given is not None:
                if compiled is not self._programs[0]:
                    self._keep(compiled)
                return compiled, given
        return None

    def _keep(self, compiled: Compiled) -> None:
        others = [other for other in self._programs if other is not compiled]
        self._programs = [compiled, *others][:CACHE_SIZE]

    def _warn_if_slow(self, latest: Compiled) -> None:
        """A first call may set things up, so only a second one is reported."""
        if latest.obstacle and self._misses > 1:
            text = f"mg.jit runs f uncompiled, because f {latest.obstacle}. "
            warnings.warn(text + "Do that outside f.", stacklevel=3)
        elif self._misses == 2 * CACHE_SIZE:
            culprit = self._programs[0].guards.culprit() or "an argument"
            text = f"mg.jit has traced f at each of {self._misses} calls, because "
            advice = f"{culprit} keeps changing. Pass it as an array of one shape."
            warnings.warn(text + advice, stacklevel=3)


def check_backend(backend: str) -> None:
    if backend not in BACK_ENDS:
        raise ValueError(f"backend is one of {BACK_ENDS}, not {backend!r}.")
    if backend == "c":
        toolchain.compiler()
