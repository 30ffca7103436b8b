"""Small parameters laid end to end, so that one update serves them all (chapter 12).

A NumPy call costs about the same for ten numbers as for a thousand, and Adam makes more
than a dozen calls for each array that it is given.
"""

from collections.abc import Callable, Hashable
from itertools import accumulate, chain
from operator import is_
from typing import Any, TypeAlias

import numpy as np

from minigrad.autograd.tensor import Array, Tensor

State: TypeAlias = dict[str, Any]

_SMALL = 4096  # entries


class Bundle:
    """Those of `params` that are small and alike. The rest are in `others`."""

    def __init__(self, params: list[Tensor], states: dict[Tensor, State]) -> None:
        def stage(p: Tensor) -> Hashable:
            state = states.setdefault(p, {})
            return p.dtype, tuple(state), state.get("step")

        small = [p for p in params if p.ndim and p.size <= _SMALL]
        self.members: list[Any] = [p for p in small if stage(p) == stage(small[0])]
        joined = set(self.members)
        self.others = [p for p in params if p not in joined]
        ends = accumulate(p.size for p in self.members)
        self._cuts = [
            (slice(end - p.size, end), p.shape)
            for p, end in zip(self.members, ends, strict=True)
        ]
        self._params, self._states = params, states
        self._memory: State = {}  # the members' states hold views of these arrays
        self._seen: list[object] = []

    def is_current(self, params: list[Tensor], states: dict[Tensor, State]) -> bool:
        """Whether nothing but `update` has touched the members or their states."""
        now, then = self._look(params), self._seen
        same = len(now) == len(then) and all(map(is_, now, then))
        return same and states is self._states and bool(self.members)

    def update(self, rule: Callable[[Array, Array, State], Array]) -> None:
        """One step of a rule that treats every entry alone."""
        if not self.members:
            return
        states = [self._states[p] for p in self.members]
        if not self._seen:
            self._values = _join([p._data for p in self.members])
        memory = dict(self._memory) or {
            name: x if name == "step" else _join([state[name] for state in states])
            for name, x in states[0].items()
        }
        new = rule(self._values, _join([p._grad._data for p in self.members]), memory)
        self._values = new.astype(self._values.dtype, copy=False)
        for p, part in zip(self.members, self._split(self._values), strict=True):
            p._rebind(part)
        for name, x in memory.items():
            if name != "step" and name in self._memory:
                self._memory[name][:] = x
                continue
            self._memory[name] = x
            parts = [x] * len(states) if name == "step" else self._split(x)
            for state, part in zip(states, parts, strict=True):
                state[name] = part
        self._seen = self._look(self._params)

    def _look(self, params: list[Tensor]) -> list[object]:
        memories = [self._states.get(p, {}).values() for p in self.members]
        return [*params, *[p._data for p in self.members], *chain(*memories)]

    def _split(self, whole: Array) -> list[Array]:
        return [whole[cut].reshape(shape) for cut, shape in self._cuts]


def _join(parts: list[Array]) -> Array:
    return np.concatenate([part.ravel() for part in parts])
