"""Finding every variable, attribute and item that a function can get at.

The search is by name. It follows the globals that the function's code loads, its
closure, and of each object the attributes that any code found so far mentions. Whatever
holds a Module or a weight is followed in any case, since the package's own code may.
"""

import dis
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from numbers import Number
from pathlib import Path
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from minigrad.autograd.function import Function
from minigrad.autograd.tensor import Tensor

MISSING = object()
ATOMS = Number, np.generic, np.ndarray, np.dtype, str, bytes, type(None), range, slice
_MAPPINGS, _SEQUENCES = (dict, MappingProxyType), (list, deque)
_CONTAINERS = *_MAPPINGS, *_SEQUENCES, tuple, set, frozenset
_LIBRARIES = sys.stdlib_module_names | {"numpy"}
_PACKAGE = Path(__file__).parents[1]
# What Python, or the package, may call without its name appearing in the reader's code.
_IMPLIED = {"forward", "backward", "batch", "__wrapped__"}
_UNUSED = {"__init__", "__new__", "__init_subclass__", "__repr__", "__str__", "__doc__"}
_UNUSED |= {"__dict__", "__weakref__", "__module__", "__annotations__", "__slots__"}
_PARTS: dict[Any, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    BuiltinMethodType: ("__self__",),
    partial: ("func", "args", "keywords"),
    property: ("fget",),
    cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}


@dataclass
class Item:
    """A look at `container[key]`."""

    container: Any
    key: Any

    def __call__(self) -> Any:
        with suppress(LookupError):
            return self.container[self.key]
        return MISSING


class Slot(NamedTuple):
    """A place that holds one object, or the outline of a container."""

    look: Callable[[], Any]
    value: Any
    label: str
    owner: Any
    setting: bool  # it is an attribute, or lies in one; so even a number there counts


class Reach:
    """All that can be reached from `roots`, as it is now."""

    def __init__(self, *roots: Any) -> None:
        self.mentioned, before = set(_IMPLIED), 0
        while len(self.mentioned) > before:  # new names open up new attributes
            before = len(self.mentioned)
            self.slots: list[Slot] = []
            self.outlines: list[Slot] = []
            self.objects: list[Any] = []
            self._waiting = [(root, False, "an argument") for root in roots]
            seen = set()
            while self._waiting:
                x, setting, label = self._waiting.pop()
                if not isinstance(x, ATOMS) and (id(x), setting) not in seen:
                    seen.add((id(x), setting))
                    self.objects.append(x)
                    self._open(x, setting, label)

    def _open(self, x: Any, setting: bool, label: str) -> None:
        if isinstance(x, FunctionType):
            self._open_function(x)
        elif isinstance(x, _CONTAINERS):
            self._open_container(x, setting, label)
        elif isinstance(x, weakref.ref):
            self._slot(x, label, x, setting)
        elif parts := next((v for k, v in _PARTS.items() if isinstance(x, k)), None):
            self._waiting += [(getattr(x, part), setting, label) for part in parts]
        elif isinstance(x, type):
            self._open_class(x)
        elif isinstance(x, ModuleType):
            if x.__name__.split(".")[0] not in {*_LIBRARIES, "minigrad"}:
                self._open_attributes(x)
        elif not isinstance(x, Tensor):
            self._open_attributes(x)

    def _slot(self, look: Callable[[], Any], label: str, owner: Any, how: bool) -> None:
        self.slots.append(Slot(look, value := look(), label, owner, how))
        self._waiting.append((value, how, label))

    def _outline(self, look: Callable[[], Any], label: str, x: Any, how: bool) -> None:
        self.outlines.append(Slot(look, look(), label, x, how))

    def _open_function(self, f: FunctionType) -> None:
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or (), strict=True):
            self._slot(partial(contents, cell), name, cell, False)
        held = f.__defaults__, f.__kwdefaults__, vars(f)
        self._waiting += [(x, False, f.__name__) for x in held if x]
        ours = Path(f.__code__.co_filename).is_relative_to(_PACKAGE)
        if not ours and _home(f.__globals__.get("__name__")) not in _LIBRARIES:
            variables, attributes = _names(f.__code__)
            self.mentioned |= attributes
            for name in variables:
                self._slot(_item(f.__globals__, name), name, f, False)

    def _open_container(self, x: Any, setting: bool, label: str) -> None:
        if isinstance(x, _SEQUENCES):
            self._outline(partial(len, x), label, x, setting)
            for k in range(len(x)):
                self._slot(Item(x, k), label, x, setting)
            return
        if not isinstance(x, tuple | frozenset):
            self._outline(partial(identities, x), label, x, setting)
        if isinstance(x, _MAPPINGS):
            for key in x:
                self._slot(_item(x, key), label, x, setting)
        self._waiting += [(member, setting, label) for member in x]

    def _open_class(self, cls: type) -> None:
        self._waiting += [(base, True, base.__name__) for base in cls.__bases__]
        if _home(cls.__module__) in _LIBRARIES:
            return
        own, label = vars(cls), cls.__name__
        self._outline(partial(len, own), label, cls, True)
        for name in own:
            # An op's forward is run afresh at each call, whatever it reads.
            rerun = name == "forward" and issubclass(cls, Function)
            special = name.startswith("__") and callable(own[name])
            wanted = name in self.mentioned or (special and name not in _UNUSED)
            if wanted and not rerun:
                self._slot(Item(own, name), f"{label}.{name}", cls, True)

    def _open_attributes(self, x: Any) -> None:
        own, kind = getattr(x, "__dict__", {}), type(x)
        looks = {name: _item(own, name) for name in own}
        for base in kind.__mro__:
            for name, member in vars(base).items():
                if type(member) is MemberDescriptorType and not name.startswith("__"):
                    looks[name] = partial(getattr, x, name, MISSING)
        wrapper = "__wrapped__" in own  # its other attributes are its own affair
        if not (wrapper or isinstance(x, ModuleType)):
            self._outline(partial(len, own), f"a {kind.__name__}", x, True)
            self._waiting.append((kind, True, kind.__name__))
        for name, look in looks.items():
            label, value = f"{kind.__name__}.{name}", look()
            if name in self.mentioned:
                self._slot(look, label, x, not wrapper)
            elif _holds_a_model(value, set()) and not isinstance(x, ModuleType):
                self._slot(look, label, x, False)
            elif is_module(x):
                self.slots.append(Slot(look, value, label, x, True))
                if isinstance(value, Tensor):
                    self.objects.append(value)


def is_module(x: Any) -> bool:
    """Whether it is an `nn.Module`, which this part of the package cannot import."""
    return hasattr(type(x), "named_parameters")


def members(x: Any, seen: set[int]) -> Iterator[Any]:
    """What lies in containers nested in `x`, or else `x` itself."""
    if not isinstance(x, _CONTAINERS):
        yield x
    elif id(x) not in seen:
        seen.add(id(x))
        for member in x.values() if isinstance(x, _MAPPINGS) else x:
            yield from members(member, seen)


def _item(mapping: Any, key: Any) -> Callable[[], Any]:
    """Only a plain dict is indexed. Another kind might make up a missing entry."""
    plain = type(mapping) is dict
    return Item(mapping, key) if plain else partial(mapping.get, key, MISSING)


def _holds_a_model(x: Any, seen: set[int]) -> bool:
    return any(
        member.is_variable if isinstance(member, Tensor) else is_module(member)
        for member in members(x, seen)
    )


@lru_cache(1024)
def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals and the attributes that `code`, or code inside it, may use."""
    variables, attributes = set(), set()
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            variables.add(instruction.argval)
        elif instruction.opname.endswith(("_ATTR", "_METHOD")):
            attributes.add(instruction.argval)
    for constant in members(code.co_consts, set()):
        if isinstance(constant, CodeType):
            inner = _names(constant)
            variables, attributes = variables | inner[0], attributes | inner[1]
        elif isinstance(constant, str) and constant.isidentifier():
            if "getattr" in variables or "vars" in variables:
                attributes.add(constant)
            if "globals" in variables:
                variables.add(constant)
    return variables, attributes


def _home(module: object) -> str:
    return str(module).split(".")[0]


def identities(container: Any) -> list[int]:
    return [*map(id, container)]


def contents(cell: CellType) -> Any:
    with suppress(ValueError):  # it is empty
        return cell.cell_contents
    return MISSING
