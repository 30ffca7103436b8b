"""Where a program's inputs come from, and where its results go (chapter 12)."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Tensor, assign, link
from minigrad.autograd.tree import Tree, tree_leaves, tree_like, tree_map
from minigrad.compiler.arguments import Arguments
from minigrad.compiler.recorder import Recorder, kind_of
from minigrad.compiler.script import Script


class Opaque(Function):
    """Stands in the graph for a whole compiled function."""

    def backward(self, *_: Any) -> Tensor:
        raise RuntimeError(
            "A gradient cannot go back through mg.jit. Take it inside: compile a "
            "function that calls backward, or write jit(grad(f)) for grad(jit(f))."
        )


_OPAQUE = Opaque()


class Results:
    """What `f` returned. Its Python values are kept, and its Tensors filled in anew."""

    def __init__(self, results: Tree) -> None:
        self._tree = tree_map(lambda x: Tensor if kind_of(x) else x, results)
        outputs = [x for x in tree_leaves(results) if isinstance(x, Tensor)]
        self.count = len(outputs)
        self.tracked = [k for k, x in enumerate(outputs) if x.requires_grad]

    def filled(self, outputs: list[Tensor], inputs: tuple[Tensor, ...]) -> Tree:
        for k in self.tracked:
            link(outputs[k], _OPAQUE, inputs)
        if self._tree is Tensor:
            return outputs[0]
        leaves = [outputs.pop(0) if x is Tensor else x for x in tree_leaves(self._tree)]
        return tree_like(self._tree, leaves)


class Wiring:
    """It writes functions of x0, x1…, the arrays and Tensors among the arguments.

    A program that `keeps` what it is given, as NumPy's views do, gets copies of arrays.
    """

    def __init__(
        self, script: Script, arguments: Arguments, trace: Recorder, keeps: bool
    ) -> None:
        self._script, name, plain = script, script.name, {*arguments.plain}
        self._parameters = [f"x{k}" for k in range(len(arguments.given))]
        text = {x: name(x) for x in trace.outside.keys() - {*arguments.given}}
        text |= zip(arguments.given, self._parameters, strict=True)
        self._tensors = [text[x] for x in trace.outside if x not in plain]
        self._had_grad = {text[x]: bool(had) for x, had in trace.grads_read.items()}
        self._written = [
            (text[x], part, part == "grad" and x.grad is None)
            for x, part in trace.written
        ]
        self.stores = [write for _, write in trace.stores.values()]
        self._afterwards = trace.afterwards

        def taken(value: str, how: Any, dtype: np.dtype[Any]) -> str:
            return f"{name(how)}({value}, {name(dtype)})" if keeps else value

        inputs = [
            taken(text[x], np.array, x.dtype) if x in plain else f"{text[x]}.array"
            for x in trace.outside
        ]
        inputs += [f"{x}.grad.array" for x, had in self._had_grad.items() if had]
        for m, read in trace.loads.items():
            inputs.append(taken(f"{name(read)}()", np.asarray, trace.inputs[m].dtype))
        self._inputs = f"[{', '.join(inputs)}]"

    def around(self, program: Callable[..., Any], results: Results) -> Any:
        """A function that runs `program`, stores its updates and returns as f did."""
        name, update = self._script.name, map("new[{}]".format, count(results.count))
        lines = [f"new = {name(program)}({self._inputs})"]
        for x, part, cleared in self._written:
            value = None if cleared else next(update)
            if x in self._tensors:  # a plain array has nowhere to keep it
                lines.append(f"{name(assign)}({x}, {part!r}, {value})")
        lines += [f"{name(write)}({next(update)})" for write in self.stores]
        lines += [f"{name(action)}()" for action in self._afterwards]
        inputs = "".join(f"{x}, " for x in self._tensors if results.tracked)
        lines.append(f"return {name(results.filled)}(new, ({inputs}))")
        return self._script.function(self._parameters, lines)

    def inputs(self, *given: Tensor) -> Any:
        """The present values of the program's inputs."""
        lines = [f"return {self._inputs}"]
        return self._script.function(self._parameters, lines)(*given)

    def why_not_alone(self) -> str | None:
        """What would go wrong if the program ran on and on, with no Python between."""
        for x, part, cleared in self._written:
            if part == "grad" and self._had_grad.get(x) == cleared:
                return "does not start by clearing its gradients"
        return "steps a schedule" if self._afterwards else None
