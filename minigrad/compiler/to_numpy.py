"""The NumPy back end: a Program as the text of a Python function (chapter 12)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minigrad.autograd.dispatch import Kernel, kernel_for
from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Array, wrap
from minigrad.compiler.program import Kind, Program, Step, describe
from minigrad.ops import activations, arithmetic, choice, elementary, shapes
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.identity import Cast
from minigrad.ops.indexing import Index
from minigrad.ops.products import MatMul
from minigrad.support.errors import FAULTS, checked_result, explain

# The ops that are written out. Any other is a call of its kernel or its `forward`.
UFUNCS: dict[type[Function], tuple[str, str]] = {
    arithmetic.Add: ("add", "{0} + {1}"),
    arithmetic.Sub: ("subtract", "{0} - {1}"),
    arithmetic.Mul: ("multiply", "{0} * {1}"),
    arithmetic.Div: ("divide", "{0} / {1}"),
    arithmetic.Neg: ("negative", "-{0}"),
    elementary.Exp: ("exp", "np.exp({0})"),
    elementary.Log: ("log", "np.log({0})"),
    elementary.Sqrt: ("sqrt", "np.sqrt({0})"),
    elementary.Sin: ("sin", "np.sin({0})"),
    elementary.Cos: ("cos", "np.cos({0})"),
    elementary.Tanh: ("tanh", "np.tanh({0})"),
}
# Like those, these give an array that shares its memory with no other.
FRESH: dict[type[Function], str] = {op: text for op, (_, text) in UFUNCS.items()} | {
    MatMul: "{0} @ {1}",
    arithmetic.Power: "{0} ** {op.n}",
    activations.Relu: "np.maximum({0}, 0)",
    choice.Where: "np.where({0}, {1}, {2})",
}
TEXT = FRESH | {
    shapes.Reshape: "{0}.reshape({step.shape})",
    Cast: "np.asarray({0}, np.{step.dtype.name})",
    shapes.Transpose: "{0}.transpose({op.axes})",
    BroadcastTo: "np.broadcast_to({0}, {step.shape})",
}
LARGE = 2**16  # bytes. Smaller arrays are not worth freeing early or reusing.


def build(program: Program) -> tuple[str, Callable[..., list[Array]]]:
    """The source, and a function from the program's inputs to its results."""
    kinds = program.kinds()
    scope: dict[str, Any] = dict(program.constants)
    lines = [f"# {name} = {describe(c)}" for name, c in program.constants.items()]
    lines.append(f"def compiled({', '.join(program.inputs)}):")
    step_at: dict[int, Step] = {}  # by line number
    alone: set[str] = set()  # arrays whose memory nothing else can be looking at
    for step in program.steps:
        dead = [
            x for x in step.frees if kinds[x].size * kinds[x].dtype.itemsize >= LARGE
        ]
        spare = [x for x in dead if x in alone and kinds[x] == kinds[step.name]]
        text = _expression(step, [kinds[x] for x in step.inputs], spare, scope)
        lines.append(f"    {step.name} = {text}  # {step.shape}")
        step_at[len(lines)] = step
        if dead:
            lines.append(f"    del {', '.join(dead)}")
        if type(step.op) in FRESH:
            alone.add(step.name)
        else:
            alone -= set(step.inputs)  # the result may be a view
    source = "\n".join([*lines, f"    return [{', '.join(program.results)}]"])
    exec(compile(source, "<mg.jit>", "exec"), scope := scope | {"np": np})

    def run(*arrays: Array) -> Any:
        try:
            return scope["compiled"](*arrays)
        except FAULTS as error:
            step = step_at[error.__traceback__.tb_next.tb_lineno]  # type: ignore[union-attr]
            inputs = [kinds[x] for x in step.inputs]
            raise explain(error, step.op, inputs, step.op.remedy) from error

    return source, run


def wrapped(results: list[Any], count: int) -> list[Any]:
    """The same, with the first `count` as Tensors."""
    return [*map(wrap, results[:count]), *results[count:]]


def _expression(
    step: Step, inputs: list[Kind], spare: list[str], scope: dict[str, Any]
) -> str:
    op, arguments = step.op, ", ".join(step.inputs)
    kernel = kernel_for(op, inputs)
    unchecked = _is_trusted(step)
    plain = unchecked and kernel == op.forward and np.isfinite(getattr(op, "n", 0))
    if plain and spare and type(op) in UFUNCS:
        text = f"np.{UFUNCS[type(op)][0]}({arguments}, out={spare[0]})"
    elif plain and op == shapes.Transpose((1, 0)):
        text = f"{arguments}.T"
    elif plain and type(op) is Index and len(step.inputs) == 1:
        text = f"{arguments}[{', '.join(map(_subscript, op.key)) or '()'}]"
    elif plain and type(op) in TEXT:
        text = TEXT[type(op)].format(*step.inputs, op=op, step=step)
    else:
        name = type(op).__name__.lower()
        name = f"{name if name.isidentifier() else 'op'}_{step.name[1:]}"
        scope[name], text = callable_for(step, inputs), f"{name}({arguments})"
    return (
        text if step.shape or text.startswith("np.asarray") else f"np.asarray({text})"
    )


def _subscript(part: Any) -> str:
    if isinstance(part, tuple):
        ends = ["" if n is None else str(int(n)) for n in part]
        return ":".join(ends).removesuffix(":")
    return "..." if part is ... else "None" if part is None else str(int(part))


def callable_for(step: Step, inputs: list[Kind]) -> Kernel:
    """The step's kernel or `forward`, with the checks that its result needs."""
    kernel = kernel_for(step.op, inputs)
    return kernel if _is_trusted(step) else partial(_checked, step, kernel)


def _is_trusted(step: Step) -> bool:
    return step.op.built_in and not (step.op.may_overflow and step.dtype.kind != "f")


def _checked(step: Step, kernel: Kernel, *arrays: Array) -> Array:
    result = checked_result(step.op, kernel(*arrays), arrays)
    if (result.shape, result.dtype) != (step.shape, step.dtype):
        raise RuntimeError(
            f"{step.op} gave {step.dtype} of shape {step.shape} when mg.jit traced it, "
            f"and now gives {result.dtype} of shape {result.shape}. Run it outside jit."
        )
    return result
