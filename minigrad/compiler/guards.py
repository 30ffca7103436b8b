"""When a trace may be used again: while what its function can reach is unchanged."""

import io
import pickle
import random
from collections.abc import Iterator
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from minigrad.autograd.tensor import Tensor
from minigrad.compiler import reach
from minigrad.compiler.reach import ATOMS, MISSING, Item, Reach, Slot, members
from minigrad.compiler.recorder import Recorder, kind_of
from minigrad.compiler.script import Script
from minigrad.compiler.stand_ins import PlainArray

_DICE = np.random.Generator, np.random.RandomState, random.Random
_LOOKS: dict[Any, str] = {  # what to write in the place of a call
    len: "len({})",
    reach.identities: "[*map(id, {})]",
    reach.contents: "{}.cell_contents",
}


class Guards:
    """Made before the trace from what `f` can reach, and settled after it."""

    def __init__(self, f: Any, *arguments: Any) -> None:
        self._reach = found = Reach(f, *arguments)
        self.kinds = {x: kind_of(x) for x in found.objects if isinstance(x, Tensor)}
        self._dice = [x for x in found.objects if isinstance(x, _DICE)]
        self._thrown = self._throws()

    def settle(self, trace: Recorder, given: list[Tensor], script: Script) -> list[str]:
        """The guards as tests in `script`. Tell `trace` of what cannot be guarded."""
        counters = self._look_for_effects(trace)
        for x in trace.outside.keys() - self.kinds.keys() - {*given}:
            trace.cannot_repeat(f"gets a Tensor of shape {x.shape} by an unseen route")
        same: list[Slot] = []
        equal = [s for s in self._reach.outlines if id(s.owner) not in counters]
        for slot in self._reach.slots:
            if isinstance(slot.value, Tensor) and slot.value not in trace.outside:
                look = partial(_kind_at, slot.look)  # its values were never used
                equal.append(slot._replace(look=look, value=self.kinds[slot.value]))
            elif id(slot.owner) not in counters and not _is_frozen(slot):
                same.append(slot)
        equal += [Slot(*pair, "an optimizer", None, True) for pair in trace.expected]
        self._slots = [*equal, *same]
        del self._reach, self._dice
        name = script.name
        tests = [f"{_now(script, slot)} == {name(slot.value)}" for slot in equal]
        for slot in same:
            now, then = _now(script, slot), name(slot.value)
            tests.append(f"({now} is {then} or {name(_alike)}({now}, {then}))")
        used = [x for x in self.kinds if x in trace.outside]
        return tests + [script.is_like(name(x), x) for x in used]

    def culprit(self) -> str | None:
        """The name of something that has changed."""
        return next((slot.label for slot in self._slots if _has_changed(slot)), None)

    def _look_for_effects(self, trace: Recorder) -> set[int]:
        """Return the containers in which `f` only keeps notes, as of its calls."""
        counters = set()
        for slot in filter(_has_changed, self._reach.outlines):
            if slot.setting or not _holds_only_values(slot.owner):
                trace.cannot_repeat(f"changes {slot.label}")
            counters.add(id(slot.owner))
        for slot in self._reach.slots:
            if id(slot.owner) in counters or not _has_changed(slot):
                continue
            if not (_is_frozen(slot) and _holds_only_values(slot.look())):
                trace.cannot_repeat(f"changes {slot.label}")
        if any(kind_of(x) != kind for x, kind in self.kinds.items()):
            trace.cannot_repeat("changes a Tensor's shape, dtype or requires_grad")
        if self._throws() != self._thrown:
            trace.cannot_repeat("draws random numbers from NumPy or from `random`")
        for x in self._reach.objects:
            if isinstance(x, Iterator) and not isinstance(x, io.IOBase):
                trace.cannot_repeat(f"may take items from a {type(x).__name__}")
        return counters

    def _throws(self) -> bytes:
        shared = np.random.get_bit_generator(), random.getstate()  # type: ignore[attr-defined]
        return pickle.dumps([*shared, *self._dice])


def _is_frozen(slot: Slot) -> bool:
    """Whether it holds only numbers or arrays, and is no attribute."""
    values = members(slot.value, set()) if type(slot.value) is tuple else [slot.value]
    return not slot.setting and all(
        isinstance(x, Number | np.ndarray) and not isinstance(x, bool) for x in values
    )


def _holds_only_values(x: Any) -> bool:
    """A stand-in passes for a number, but has another value at every call."""
    return all(
        isinstance(member, ATOMS) and not isinstance(member, PlainArray)
        for member in members(x, set())
    )


def _has_changed(slot: Slot) -> bool:
    try:
        return not _alike(slot.look(), slot.value)
    except LookupError:
        return True


def _alike(a: Any, b: Any) -> bool:
    """The same object, or equal numbers or words. -0.0 is not 0.0."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) in (tuple, list):
        return len(a) == len(b) and all(map(_alike, a, b))
    return isinstance(a, Number | str) and repr(a) == repr(b)


def _kind_at(look: Any) -> Any:
    return kind_of(look())


def _now(script: Script, slot: Slot) -> str:
    """The text of a look at the slot. It raises if a value has been deleted."""
    name, look, present = script.name, slot.look, slot.value is not MISSING
    if present and isinstance(look, Item):
        return f"{name(look.container)}[{name(look.key)}]"
    if present and type(look) is partial and look.func in _LOOKS:
        return _LOOKS[look.func].format(name(*look.args))
    return f"{name(look)}()"
