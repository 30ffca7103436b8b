"""A Program as C functions, with calls of NumPy between them (chapter 19)."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from minigrad.autograd.tensor import Array
from minigrad.compiler import passes, to_numpy
from minigrad.compiler.native import entrywise, rules, sliding
from minigrad.compiler.native.layout import Layout
from minigrad.compiler.native.loops import C_TYPES
from minigrad.compiler.native.plan import Job, Plan, name_of
from minigrad.compiler.program import Kind, Program, Step
from minigrad.support.errors import FAULTS, explain

RULES = rules.RULES | sliding.RULES  # `nn` and `render` add their own ops' rules


def lower(program: Program, calls_out: bool) -> Plan:
    """The jobs of a program."""
    kinds = program.kinds()

    def suits(table: Any, step: Step) -> bool:
        inputs = [kinds[x] for x in step.inputs]
        return type(step.op) in table and entrywise.suits_c(step, inputs)

    program = passes.fuse(
        program,
        partial(suits, entrywise.FORMULAS),
        partial(suits, entrywise.REDUCTIONS),
    )
    plan = Plan(calls_out)
    values = plan.values
    values |= {name: plan.new(*kind) for name, kind in program.inputs.items()}
    values |= {name: plan.constant(c) for name, c in program.constants.items()}
    for step in program.steps:
        plan.note = f"{step.name} = {_describe(step)} of {', '.join(step.inputs)}"
        inputs = [values[x] for x in step.inputs]
        in_c = isinstance(step.op, passes.Fused) or suits(RULES, step)
        out = RULES[type(step.op)](plan, step, *inputs) if in_c else None
        values[step.name] = _in_numpy(plan, step, inputs) if out is None else out
    return plan


def write(plan: Plan, layout: Layout) -> str:
    """A function for each distinct job, and `run0`, `run1`… for each stretch."""
    functions: dict[str, str] = {}
    runs = []
    for k, (in_c, jobs) in enumerate(stretches(plan)):
        if not in_c:
            runs += [f"/* In NumPy: {job.note} */" for job in jobs]
            continue
        shared = any(job.parts > 1 for job in jobs)
        lines, small = [], "if (team->leads) " * shared
        for before, job in zip([None, *jobs], jobs, strict=False):
            name = functions.setdefault(_definition(job), f"job{len(functions)}")
            places = ["memory[{}] + {}".format(*layout.find(x)) for x in job.arrays]
            call = f"{name}({', '.join(places + ['part'] * (job.parts > 1))})"
            if not before or before.note != job.note:
                lines.append(f"/* {job.note} */")
            large = f"share({job.parts}, {call});"
            lines.append(large if job.parts > 1 else f"{small}{call};")
        runs.append(f"void run{k}(void **memory, Team *team) {_braced(lines)}")
    definitions = [f"static void {name}{text}" for text, name in functions.items()]
    return "\n\n".join(['#include "minigrad.h"', *definitions, *runs]) + "\n"


def stretches(plan: Plan) -> list[tuple[bool, list[Job]]]:
    groups = itertools.groupby(plan.jobs, lambda job: job.call is None)
    return [(in_c, list(jobs)) for in_c, jobs in groups]


def _in_numpy(plan: Plan, step: Step, inputs: list[Array]) -> Array:
    if not plan.calls_out:
        raise ValueError(
            f"WebAssembly cannot run {step.op} on {[str(x.dtype) for x in inputs]}, "
            "which needs NumPy. Do it outside, and pass the result in."
        )
    kernel = to_numpy.callable_for(step, [Kind(x.shape, x.dtype) for x in inputs])

    def call(out: Array, *arrays: Array) -> None:
        try:  # a reader's own op may keep its inputs, and this memory is used again
            out[...] = kernel(*(arrays if step.op.built_in else map(np.copy, arrays)))
        except FAULTS as error:
            raise explain(error, step.op, arrays, step.op.remedy) from error

    return plan.call(call, plan.new(*step.kind), *inputs)


def _describe(step: Step) -> str:
    """Only names from this package get into the C."""
    steps = step.op.steps if isinstance(step.op, passes.Fused) else [step]
    names = [type(s.op).__name__ if s.op.built_in else "your own op" for s in steps]
    return f"{', '.join(names)} {step.shape}"


def _definition(job: Job) -> str:
    types = [C_TYPES[x.dtype] for x in job.arrays]
    pointers = [f"{kind} *restrict {name_of(k)}" for k, kind in enumerate(types)]
    pointers += ["long part"] * (job.parts > 1)
    return f"({', '.join(pointers)}) {_braced(job.lines)}"


def _braced(lines: list[str]) -> str:
    return "\n".join(["{", *(f"  {line}" for line in lines), "}"])
