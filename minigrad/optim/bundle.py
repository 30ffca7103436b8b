"""Small parameters laid end to end, so that one update serves them all (chapter 12).

A NumPy call costs about the same for ten numbers as for a thousand, and Adam makes more
than a dozen calls for each array that it is given.
"""

from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import Any, Protocol, TypeAlias

import numpy as np

from minigrad.autograd.tensor import Array, Tensor

State: TypeAlias = dict[str, Any]

_SMALL = 4096  # entries


class Owner(Protocol):
    state: dict[Tensor, State]


def sort_out(params: list[Tensor], states: dict[Tensor, State]) -> list[list[Tensor]]:
    """Groups of parameters that have a gradient and can be updated as one."""
    groups: dict[Hashable, list[Tensor]] = {}
    for p in params:
        if p.grad is not None:
            steps = states[p].get("step", 0) if p in states else 0
            alike = (p.dtype, steps) if p.array.size <= _SMALL else id(p)
            groups.setdefault(alike, []).append(p)
    return list(groups.values())


class Bundle:
    """Some parameters of an optimizer. A rule takes it for the `state` of one.

    Each parameter's own state holds views of the bundle's memory. That is float32 at
    least: in float16, squared gradients and `eps` would round to zero.
    """

    def __init__(self, owner: Owner, params: list[Tensor]) -> None:
        self.owner, self.params = owner, params
        self.dtype = np.promote_types(params[0].dtype, np.float32)
        ends = list(accumulate(p.size for p in params))
        self.shape = (ends[-1],) if len(params) > 1 else params[0].shape
        self.shapes = [p.shape for p in params]
        self._cuts = [slice(*pair) for pair in zip([0, *ends], ends, strict=False)]
        self._memory: dict[str, tuple[Array, list[tuple[Tensor, Array]]]] = {}

    def join(self, parts: Sequence[Array]) -> Array:
        whole = np.concatenate(parts, axis=None) if len(parts) > 1 else parts[0]
        return np.asarray(whole, self.dtype)

    def split(self, whole: Any) -> list[Any]:
        if len(self.params) == 1:
            return [whole]
        pairs = zip(self._cuts, self.shapes, strict=True)
        return [
            whole[cut].reshape(s) if len(s) != 1 else whole[cut] for cut, s in pairs
        ]

    def each(self, name: str) -> list[Any]:
        """What each parameter's state has under `name`, or else 0."""
        return [self.owner.state.get(p, {}).get(name, 0) for p in self.params]

    def steps(self) -> Any:
        return self.owner.state.get(self.params[0], {}).get("step", 0)

    def in_step(self) -> bool:
        """Whether all the parameters have taken as many steps."""
        states = self.owner.state
        try:
            return len({states[p]["step"] for p in self.params}) == 1
        except KeyError:
            return not any(self.each("step"))

    def get(self, name: str, default: int = 0) -> Any:
        return self.steps() if name == "step" else self.memory(name)

    def memory(self, name: str) -> Array:
        if not self._is_shared_out(name):  # it is new, or was loaded or cleared since
            whole = np.empty(self.shape, self.dtype)
            for place, part in zip(self.split(whole), self.each(name), strict=True):
                place[...] = part
            self._share_out(name, whole)
        return self._memory[name][0]

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "step":
            states, step = self.owner.state, int(value)
            for p in self.params:
                (states.get(p) or states.setdefault(p, {}))[name] = step
        elif len(self.params) > 1:
            self._memory[name][0][...] = value
        else:
            self._share_out(name, np.asarray(value))

    def _share_out(self, name: str, whole: Array) -> None:
        pairs = [*zip(self.params, self.split(whole), strict=True)]
        self._memory[name] = whole, pairs
        for p, part in pairs:
            self.owner.state.setdefault(p, {})[name] = part

    def _is_shared_out(self, name: str) -> bool:
        states = self.owner.state
        try:
            for p, part in self._memory[name][1]:
                if states[p][name] is not part:
                    return False
        except KeyError:
            return False
        return True
