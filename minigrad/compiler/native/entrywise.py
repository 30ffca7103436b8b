"""The C for ops that work entry by entry, and for the reductions that may follow."""

import math
import re
from typing import Any

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Array
from minigrad.compiler.native.loops import C_TYPES, nested
from minigrad.compiler.native.plan import Plan
from minigrad.compiler.passes import Fused
from minigrad.compiler.program import Kind, Step
from minigrad.kernels.erf import COEFFICIENTS
from minigrad.kernels.sums import SHORT
from minigrad.ops import activations, arithmetic, choice, elementary, reductions
from minigrad.ops.broadcasting import SumTo
from minigrad.ops.identity import Cast

# {f} is the letter that ends the name of C's function for floats, as in sinf.
FORMULAS: dict[type[Function], str] = {
    arithmetic.Add: "{0} + {1}",
    arithmetic.Sub: "{0} - {1}",
    arithmetic.Mul: "{0} * {1}",
    arithmetic.Div: "{0} / {1}",
    arithmetic.Neg: "-{0}",
    arithmetic.Pow: "pow{f}({0}, {1})",
    arithmetic.Power: "pow{f}({0}, {n})",
    elementary.Exp: "exp{f}({0})",
    elementary.Log: "log{f}({0})",
    elementary.Log1p: "log1p{f}({0})",
    elementary.Sqrt: "sqrt{f}({0})",
    elementary.Sin: "sin{f}({0})",
    elementary.Cos: "cos{f}({0})",
    elementary.Tanh: "tanh{f}({0})",
    elementary.Erf: "erf({0})",
    activations.Relu: "larger({0}, 0)",
    activations.Sigmoid: "1 / (1 + exp{f}(-{0}))",
    activations.Step: "{0} != {0} ? {0} : {0} > 0",
    choice.Abs: "fabs{f}({0})",
    choice.Maximum: "larger({0}, {1})",
    choice.Minimum: "smaller({0}, {1})",
    choice.Where: "{0} ? {1} : {2}",
    choice.Compare: "",
    Cast: "{0}",
}
POWERS = {-1: "1 / {0}", 0.5: "sqrt{f}({0})", 2: "{0} * {0}", 3: "{0} * {0} * {0}"}
SIGNS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
SIGNS |= {"equal": "==", "not_equal": "!=", "bitwise_and": "&", "bitwise_or": "|"}
# What a reduction starts from, and how it takes in one more value.
REDUCTIONS: dict[type[Function], tuple[str, str]] = {
    SumTo: ("0", "add_to({0}, {1});"),
    reductions.Sum: ("0", "add_to({0}, {1});"),
    reductions.Mean: ("0", "add_to({0}, {1});"),
    reductions.Prod: ("1", "{0} *= {1};"),
    reductions.Max: ("-INFINITY", "{0} = larger({1}, {0});"),
    reductions.Min: ("INFINITY", "{0} = smaller({1}, {0});"),
}


def suits_c(step: Step, inputs: list[Kind]) -> bool:
    """NumPy keeps float16, empty arrays, and integers that have to be checked."""
    if not all(x.dtype in C_TYPES and x.size for x in [*inputs, step.kind]):
        return False
    if step.dtype.kind == "f":
        return True
    if type(step.op) is Cast:
        return step.dtype.kind == "b" or np.can_cast(inputs[0].dtype, step.dtype)
    if type(step.op) is reductions.Sum:
        return inputs[0].dtype.kind == "b"
    return not (step.op.may_overflow or type(step.op) in REDUCTIONS)


def fused(plan: Plan, step: Step, *inputs: Array) -> Array:
    """One nest of loops for a run of entrywise steps, and any reduction after it."""
    assert isinstance(step.op, Fused)
    types = {name: x.dtype for name, x in zip(step.inputs, inputs, strict=True)}
    texts = {name: f"a{k}" for k, name in enumerate(step.inputs)}
    # Reading everything first lets a choice be made with no branch.
    lines = [f"{C_TYPES[x.dtype]} a{k} = {{{k + 1}}};" for k, x in enumerate(inputs)]
    last, operands = step.op.steps[-1], list(inputs)
    for k, inner in enumerate(step.op.steps):
        if type(inner.op) in FORMULAS:
            formula = _formula(inner, [(texts[x], types[x]) for x in inner.inputs])
            lines.append(f"{C_TYPES[inner.dtype]} t{k} = {formula};")
            texts[inner.name], types[inner.name] = f"t{k}", inner.dtype
        if inner.name in step.op.kept:
            operands.append(plan.like(*inner.kind, *inputs))
            plan.values[inner.name] = operands[-1]
            lines.append(f"{{{len(operands)}}} = t{k};")
    if type(last.op) in FORMULAS:
        lines.append(f"{{0}} = {texts[last.name]};")
        out = plan.loop("\n".join(lines), plan.like(*step.kind, *inputs), *operands)
        plan.jobs[-1].lines = _small_angles_first(plan.jobs[-1].lines)
        return out
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    how, value = type(last.op), texts[last.inputs[0]]
    onto = _kept_shape(last, shape)
    out = reduce(plan, how, onto, step.dtype, lines, value, *operands)
    return out.reshape(step.shape)


def reduce(
    plan: Plan,
    how: type[Function],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    lines: list[str],
    value: str,
    *inputs: Array,
) -> Array:
    """Reduce `value`, which `lines` compute from {1}, {2}…, onto `shape`."""
    start, rule = REDUCTIONS[how]
    count = math.prod(np.broadcast_shapes(*(x.shape for x in inputs))) // math.prod(
        shape
    )
    long_sum = start == "0" and dtype.kind == "f" and count > SHORT
    total = plan.fill(plan.like(shape, float if long_sum else dtype, *inputs), start)
    plan.loop("\n".join([*lines, rule.format("{0}", value)]), total, *inputs)
    if how is reductions.Mean:
        plan.loop(f"{{0}} /= {count};", total)
    return (
        total
        if total.dtype == dtype
        else plan.copy(plan.like(shape, dtype, total), total)
    )


def _small_angles_first(nest: list[str]) -> list[str]:
    """Try a quicker sine and cosine first. The nest must be safe to run twice."""
    quick = [re.sub(r"\b(sinf|cosf)\(", r"small_\1(&large, ", line) for line in nest]
    if quick == nest:
        return nest
    return ["int large = 0;", *quick, *nested(["if (large)"], nest)]


def _kept_shape(step: Step, shape: tuple[int, ...]) -> tuple[int, ...]:
    if isinstance(step.op, reductions.Reduction):
        axes = step.op.axes(len(shape))
        return tuple(1 if axis in axes else n for axis, n in enumerate(shape))
    return (1,) * (len(shape) - len(step.shape)) + step.shape


def _formula(step: Step, inputs: list[tuple[str, np.dtype[Any]]]) -> str:
    op, text, dtype = step.op, FORMULAS[type(step.op)], step.dtype
    if isinstance(op, arithmetic.Power):
        text = POWERS.get(op.n, text.replace("{n}", _number(op.n)))
    if isinstance(op, elementary.Erf) and dtype == np.float32:  # as its kernel does
        series = "{0} * {0} * (".join(f"{c}f + " for c in COEFFICIENTS[::-1])[:-3]
        text = f"tanhf({{0}} * ({series}{')' * len(COEFFICIENTS)})"
    if isinstance(op, choice.Compare):
        dtype = np.result_type(*(kind for _, kind in inputs))
        inverse = "!{0}" if dtype.kind == "b" else "~{0}"
        sign = SIGNS.get(op.test.__name__)
        text = f"{{0}} {sign} {{1}}" if sign else inverse
    same = [x if kind == dtype else f"({C_TYPES[dtype]}){x}" for x, kind in inputs]
    if isinstance(op, choice.Where):
        same[0] = inputs[0][0]
    return text.format(*same, f="f" * (dtype == np.float32), op=op)


def _number(x: float) -> str:
    return repr(float(x)).replace("inf", "INFINITY").replace("nan", "NAN")
