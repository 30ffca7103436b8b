"""An optimizer's step as part of a compiled program (chapter 12).

A built-in rule is plain arithmetic, so it runs on Tensors as well as on arrays. Its
memory and its settings become inputs of the program, and its new memory updates.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.autograd.mode import no_grad, tracers
from minigrad.autograd.tensor import Array, Tensor, as_tensor, assign
from minigrad.compiler.recorder import Recorder
from minigrad.compiler.stand_ins import PlainNumber
from minigrad.ops import concatenate
from minigrad.ops.precision import widened
from minigrad.optim.bundle import Bundle, sort_out

if TYPE_CHECKING:
    from minigrad.optim.optimizer import Optimizer


def recorded_step(optimizer: Optimizer) -> bool:
    """Take the step in a way that jit can repeat. Return False if there is none."""
    recorder = _recorder()
    if not recorder:
        return False
    if optimizer in recorder.visited:
        recorder.cannot_repeat("steps an optimizer twice, or after its schedule")
    if recorder.obstacle:
        return False
    recorder.visited.add(optimizer)
    before = {p: copy.deepcopy(memory) for p, memory in optimizer.state.items()}
    recorder.undo.append(partial(setattr, optimizer, "state", before))
    with no_grad():
        for k in range(len(optimizer.param_groups)):
            _step_group(recorder, optimizer, k)
    return True


def repeat_afterwards(
    optimizer: Optimizer, action: Callable[[], None], undo: Callable[[], None]
) -> None:
    """Have jit call `action`, which changes the settings, after each run."""
    if recorder := _recorder():
        recorder.visited.add(optimizer)
        recorder.afterwards.append(action)
        recorder.undo.append(undo)


def _recorder() -> Recorder | None:
    return next((x for x in tracers() if isinstance(x, Recorder)), None)


def _step_group(recorder: Recorder, optimizer: Optimizer, k: int) -> None:
    group = optimizer.param_groups[k]
    names = [name for name in group if name != "params"]
    settings = {name: _setting(recorder, optimizer, k, name) for name in names}
    for params in sort_out(group["params"], optimizer.state):
        bundle = Bundle(optimizer, params)
        values, grads = _joined(params), _joined([p.grad for p in params])
        new = optimizer.update(values, grads, _Memory(recorder, bundle), **settings)
        for p, part in zip(params, bundle.split(new), strict=True):
            assign(p, "data", part.astype(p.dtype))


def _joined(parts: list[Any]) -> Tensor:
    return widened(concatenate(parts, None) if len(parts) > 1 else parts[0])


def _setting(recorder: Recorder, optimizer: Optimizer, k: int, name: str) -> Any:
    def part(i: int) -> _Setting:
        return _Setting(recorder, lambda: optimizer.param_groups[k][name][i])

    if np.ndim(value := optimizer.param_groups[k][name]):
        return [*map(part, range(len(value)))]
    return _Setting(recorder, lambda: optimizer.param_groups[k][name])


class _Setting(PlainNumber):
    """A rule may ask whether a setting is zero. Only that answer is frozen."""

    def __init__(self, recorder: Recorder, look: Callable[[], Any]) -> None:
        self._recorder, self._look, self._asked = recorder, look, False

    def __getattr__(self, name: str) -> Any:  # load it when it is first computed with
        if name not in ("tensor", "array"):
            raise AttributeError(name)
        super().__init__(self._recorder.load(self._look, float))
        return vars(self)[name]

    def __bool__(self) -> bool:
        look = self._look  # with `self` in it, a guard would keep the trace alive
        if not self._asked:
            self._recorder.expect(lambda: bool(look()))
        self._asked = True
        return bool(look())


class _Memory:
    """Takes the place of a rule's `state`. What is not there yet is zero."""

    def __init__(self, recorder: Recorder, bundle: Bundle) -> None:
        self._recorder, self._bundle = recorder, bundle
        self._loaded: dict[str, Tensor] = {}

    def get(self, name: str, default: int) -> Any:
        bundle, recorder = self._bundle, self._recorder
        if name != "step":
            return self._loaded.setdefault(
                name, recorder.load(lambda: bundle.memory(name), bundle.dtype)
            )
        recorder.expect(bundle.in_step)
        self._loaded[name] = recorder.load(bundle.steps, float)
        return PlainNumber(self._loaded[name])

    def __setitem__(self, name: str, value: Any) -> None:
        bundle = self._bundle

        def write(new: Array) -> None:
            bundle[name] = new

        self._recorder.store(self._loaded[name], as_tensor(value), write)
