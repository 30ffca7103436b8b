"""Improvements to a Program. Each gives a new one with equal results (chapter 12)."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from minigrad.autograd.dispatch import run
from minigrad.autograd.function import Function
from minigrad.autograd.tensor import wrap
from minigrad.compiler.program import Program, Step
from minigrad.ops.identity import Detach, Identity

Test = Callable[[Step], bool]
_LONGEST_RUN = 32  # steps. One this long ends its loop, to keep the C readable.


def drop_dead(program: Program) -> Program:
    """Remove the steps whose values no result depends on."""
    needed, kept = set(program.results), []
    for step in reversed(program.steps):
        if step.name in needed or not step.op.pure:
            needed.update(step.inputs)
            kept.append(step)
    constants = {name: c for name, c in program.constants.items() if name in needed}
    return replace(program, steps=kept[::-1], constants=constants)


def drop_copies(program: Program) -> Program:
    """Use a value itself wherever a mere copy of it was used."""
    originals: dict[str, str] = {}
    steps = []
    for step in program.steps:
        step = step.renamed(originals)
        if step.op in (Identity(), Detach()):
            originals[step.name] = step.inputs[0]
        else:
            steps.append(step)
    return program.rewritten(steps, originals)


def fold_constants(program: Program) -> Program:
    """Run now the steps whose inputs are all known already."""
    constants, steps = dict(program.constants), []
    for step in program.steps:
        if step.op.pure and all(name in constants for name in step.inputs):
            inputs = [wrap(constants[name]) for name in step.inputs]
            constants[step.name] = run(step.op, inputs)
        else:
            steps.append(step)
    return replace(program, steps=steps, constants=constants)


def share_numbers(program: Program) -> Program:
    """Give equal numbers one name, so that work on them is seen to be equal too."""
    first: dict[Hashable, str] = {}
    names = {
        name: first.setdefault((c.dtype, c.tobytes()), name)
        for name, c in program.constants.items()
        if c.ndim == 0
    }
    return program.rewritten([step.renamed(names) for step in program.steps], names)


def share_work(program: Program) -> Program:
    """Compute once what several steps would compute alike."""
    done: dict[Hashable, str] = {}  # from a piece of work to the name of its value
    originals: dict[str, str] = {}
    steps = []
    for step in program.steps:
        step = step.renamed(originals)
        work = (step.op, step.inputs, step.dtype) if step.op.pure else step.name
        if work in done:
            originals[step.name] = done[work]
        else:
            done[work] = step.name
            steps.append(step)
    return program.rewritten(steps, originals)


def renumber(program: Program) -> Program:
    """Call the constants c0, c1… and the steps v0, v1…, with no gaps."""
    names = {name: f"c{k}" for k, name in enumerate(program.constants)}
    names |= {step.name: f"v{k}" for k, step in enumerate(program.steps)}
    steps = [replace(s.renamed(names), name=names[s.name]) for s in program.steps]
    constants = {names[name]: c for name, c in program.constants.items()}
    return replace(program.rewritten(steps, names), constants=constants)


def free_early(program: Program) -> Program:
    """Note after which step each value that the program made can go."""
    made = {step.name for step in program.steps}
    needed = set(program.results)
    steps: list[Step] = []
    for step in reversed(program.steps):
        last = [x for x in dict.fromkeys(step.inputs) if x in made and x not in needed]
        needed.update(step.inputs)
        steps.append(replace(step, frees=tuple(last)))
    return replace(program, steps=steps[::-1])


@dataclass(frozen=True)
class Fused(Function):
    """Steps that one nest of loops will do, with no array between them (chapter 19)."""

    steps: tuple[Step, ...]
    kept: tuple[str, ...]  # the values among them that are results, and so are stored


def fuse(program: Program, entrywise: Test, reduces: Test) -> Program:
    """Join each entrywise step to its only user, if that is entrywise or reduces."""
    inside = only_passed_on(program, entrywise, reduces)
    waiting: dict[str, list[Step]] = {}
    steps = []
    for step in program.steps:
        group = [s for x in step.inputs for s in waiting.pop(x, [])] + [step]
        if step.name in inside:
            waiting[step.name] = group
        elif entrywise(step) or reduces(step):
            used = dict.fromkeys(x for s in group for x in s.inputs if x not in inside)
            kept = tuple(s.name for s in group[:-1] if s.name in program.results)
            op = Fused(tuple(group), kept)
            steps.append(replace(step, op=op, inputs=tuple(used)))
        else:
            steps.append(step)
    return replace(program, steps=steps)


def only_passed_on(program: Program, entrywise: Test, reduces: Test) -> set[str]:
    """The entrywise values whose entries are wanted once, by a step that can fuse."""
    users: dict[str, list[Step]] = {}
    for step in program.steps:
        for name in set(step.inputs):
            users.setdefault(name, []).append(step)
    inside: dict[str, int] = {}  # with the number of steps that each brings along
    for step in filter(entrywise, program.steps):
        length = 1 + sum(inside.get(x, 0) for x in set(step.inputs))
        if len(users.get(step.name, [])) == 1 and length < _LONGEST_RUN:
            (user,) = users[step.name]
            if reduces(user) or (entrywise(user) and user.shape == step.shape):
                inside[step.name] = length
    return set(inside)


PASSES = [
    drop_dead,
    drop_copies,
    fold_constants,
    share_numbers,
    share_work,
    drop_dead,
    renumber,
    free_early,
]


@np.errstate(all="ignore")  # the trace has already warned of whatever folding meets
def optimised(program: Program) -> Program:
    for improve in PASSES:
        program = improve(program)
    return program
