"""Module: a function that owns its parameters (chapter 6)."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.autograd.mode import no_grad, switched
from minigrad.autograd.operators import ArrayMethods
from minigrad.autograd.tensor import Array, Tensor, as_tensor, zeros_like
from minigrad.nn.buffers import Buffer, Unsaved, new_buffer

T = TypeVar("T")
_ABSENT = object()
_training: ContextVar[tuple[int, ...]] = ContextVar("training", default=())


class Parameter(Tensor):
    """A Tensor that a Module counts among its weights.

    It keeps the dtype of a floating-point array. Anything else becomes float32.
    """

    __slots__ = ()

    def __init__(self, data: ArrayLike, requires_grad: bool = True) -> None:
        values = data.data if isinstance(data, Tensor) else data
        keep = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        super().__init__(values, requires_grad, None if keep else np.float32)

    @property
    def is_variable(self) -> bool:
        return self.op is None  # even while frozen


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Module:
    """The base class of layers and models. A subclass defines `forward`.

    Parameters and other Modules are found among its attributes, also inside lists,
    tuples and dicts.

    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         self.gain = nn.Parameter([2.0])
    ...
    ...     def forward(self, x):
    ...         return self.gain * x
    >>> Scale().state_dict()
    {'gain': array([2.], dtype=float32)}
    """

    if TYPE_CHECKING:  # each Module fixes its own arguments

        def forward(self, *args: Any, **kwargs: Any) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if isinstance(old, Buffer) and not isinstance(value, Buffer | Parameter | None):
            value = new_buffer(type(old), name, value)
        super().__setattr__(name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`. Plain arrays of floats are cast to the model's dtype."""
        if len(args) == 1 and type(args[0]) is Tensor and not kwargs:
            return self.forward(*args)  # as for all but a network's first layer
        named = {name: self._cast(x) for name, x in kwargs.items()}
        return self.forward(*map(self._cast, args), **named)

    @property
    def training(self) -> bool:
        """Whether it is in training mode. See `train` and `eval`."""
        return bool(vars(self).get("training", True))

    @training.setter
    def training(self, value: bool) -> None:
        vars(self)["training"] = value

    def _cast(self, x: Any) -> Any:
        plain = not isinstance(x, Tensor) and isinstance(x, np.ndarray | ArrayMethods)
        if plain and x.dtype.kind == "f":
            for _, member in _members(self):
                if isinstance(member, Parameter):
                    return x if x.dtype == member.dtype else x.astype(member.dtype)
        return x

    def register_buffer(
        self, name: str, value: ArrayLike | None, persistent: bool = True
    ) -> None:
        """Keep a copy of `value` as the attribute `name`. It is never trained.

        It follows `to`, and is in `state_dict` if `persistent`. Change it with `+=` and
        its kin, or by assigning its `.data`, and `jit` will compile that. Assigning to
        the attribute makes a new buffer, which `jit` leaves to eager code.

        >>> model = nn.Module()
        >>> model.register_buffer("calls", 0)
        >>> model.calls += 1
        >>> model.state_dict()
        {'calls': array(1)}
        """
        taken = not isinstance(getattr(self, name, None), Buffer | None)
        if taken or not name or "." in name:
            raise ValueError(f"A buffer needs a new name with no dot, not {name!r}.")
        kind = Buffer if persistent else Unsaved
        setattr(self, name, None if value is None else new_buffer(kind, name, value))

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its dotted name."""
        return _once_each(self, Buffer)

    def buffers(self) -> Iterator[Tensor]:
        """Each buffer, once."""
        return (buffer for _, buffer in self.named_buffers())

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its dotted name. A tied one comes once."""
        return _once_each(self, Parameter)

    def parameters(self) -> Iterator[Parameter]:
        """Each parameter, once."""
        return (parameter for _, parameter in self.named_parameters())

    def modules(self) -> Iterator[Module]:
        """This Module and each one inside it, once."""
        inside = {id(m): m for _, m in _members(self) if isinstance(m, Module)}
        return iter([self, *inside.values()])

    def train(self, mode: bool = True) -> Self:
        """Switch on what happens only in training, such as Dropout."""
        self.training = mode
        # Each child's own `train` decides for all below it. A child may link back here.
        busy = (*_training.get(), id(self))
        for _, child in _children(vars(self)):
            if id(child) not in busy:
                switched(_training, busy, child.train, mode)
        return self

    def eval(self) -> Self:
        """Switch off what happens only in training."""
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget every parameter's gradient."""
        clear_gradients(self.parameters(), set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze all parameters (False), or let them learn again (True)."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def to(self, dtype: DTypeLike) -> Self:
        """Convert the parameters, and buffers of floats, to another float dtype."""
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"Parameters must be floats, not {np.dtype(dtype)}.")
        for x in [*self.parameters(), *dict(_once_each(self, Buffer)).values()]:
            if x.dtype.kind == "f":
                x.data = x.astype(dtype)
        return self

    def state_dict(self) -> dict[str, Array]:
        """A copy of the weights and buffers. A tied one is under all its names."""
        return {name: x.numpy() for name, x in saved_names(self).items()}

    def load_state_dict(
        self, state: Mapping[str, ArrayLike], strict: bool = True
    ) -> IncompatibleKeys | None:
        """Replace the weights and buffers: all of them, or if one does not fit, none.

        Unless `strict`, the names need not match, though the shapes must. It then
        returns `(missing_keys, unexpected_keys)`: what it left alone, and did not use.

        >>> nn.Linear(1, 1).load_state_dict({"bias": [0], "gain": [1]}, strict=False)
        IncompatibleKeys(missing_keys=['weight'], unexpected_keys=['gain'])
        """
        own = saved_names(self)
        unexpected = [name for name in state if name not in own]
        used = state if strict else {name: state[name] for name in state if name in own}
        with no_grad():
            values = _match(own, used, "load_state_dict")
            missing = [name for name, x in own.items() if x not in values]
            if missing and strict:
                raise ValueError(
                    f"load_state_dict: the state lacks {_some(missing)}. Build the "
                    "model as it was when the state was saved, or pass strict=False."
                )
            new = {x: value.detach().astype(x.dtype) for x, value in values.items()}
            first: dict[Tensor, str] = {}
            for name, x in own.items():
                if name in used and first.setdefault(x, name) != name:
                    _check_tie(name, state[name], values[x])
        for x, value in new.items():
            x.data = value
        return None if strict else IncompatibleKeys(missing, unexpected)

    @recursive_repr()
    def __repr__(self) -> str:
        own = {k: v for k, v in vars(self).items() if k != "training" and k[0] != "_"}
        plain = [
            f"{k}={v}"
            for k, v in own.items()
            if isinstance(v, int | float | tuple) and not any(_members([v]))
        ]
        inner = [f"{name}: {child!r}" for name, child in _children(own)]
        lines = "".join(f"\n{text}" for text in inner).replace("\n", "\n  ")
        end = "\n)" if inner else ")"
        return f"{type(self).__name__}({', '.join(plain)}{lines}{end}"


def functional_call(
    model: Module, params: Mapping[str, ArrayLike], *args: Any, **kwargs: Any
) -> Any:
    """Run `model` with the named parameters replaced, and then put them back.

    This makes a model a function of its weights, which the transforms can work on.
    A buffer may be named too. It is copied, gets no gradient, and stays as it was.

    >>> model = nn.Linear(2, 1, bias=False)
    >>> def output(params):
    ...     return nn.functional_call(model, params, np.array([3.0, 4.0])).sum()
    >>> mg.grad(output)(model.state_dict())
    {'weight': Tensor([[3., 4.]], dtype=float32)}
    """
    if len(args) == 1 and type(args[0]) is tuple and len(args[0]) == 1:
        warnings.warn(
            "functional_call passes (x,) on as a tuple, which a layer reads as an "
            "array with one more axis. Write functional_call(model, params, x).",
            stacklevel=2,
        )
    return with_parameters(model, params, lambda: model(*args, **kwargs))


def with_parameters(
    model: Module, params: Mapping[str, ArrayLike], f: Callable[[], T]
) -> T:
    """Call `f` while the named parameters are replaced."""
    stand_ins = {}
    own = {name: x for name, x in _members(model) if isinstance(x, Tensor)}
    for x, value in _match(own, params, "functional_call").items():
        # A new node, but one that `model.parameters()` or `buffers()` still finds.
        learned = isinstance(x, Parameter)
        stand_ins[x] = +value if learned else value.detach().astype(x.dtype)
        stand_ins[x].__class__ = Parameter if learned else type(x)
    changes = [
        (module, name, new)
        for module in model.modules()
        for name, old in vars(module).items()
        if (new := _substitute(old, stand_ins)) is not old
    ]
    return with_attributes(changes, f)


def with_attributes(changes: list[tuple[Module, str, Any]], f: Callable[[], T]) -> T:
    """Call `f` while each (Module, name) has a new value."""
    before = [(m, name, vars(m).get(name, _ABSENT)) for m, name, _ in changes]
    try:
        _set_attributes(changes)
        result = f()
        _set_attributes(before)
    except BaseException:  # unlike `finally`, covers an interrupt in the line above
        _set_attributes(before)
        raise
    return result


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for p in parameters:
        p.grad = None if set_to_none or p.grad is None else zeros_like(p)


def _set_attributes(changes: list[tuple[Module, str, Any]]) -> None:
    for module, name, value in changes:
        vars(module)[name] = value
        if value is _ABSENT:
            del vars(module)[name]


def _children(attributes: dict[str, Any]) -> list[tuple[str, Module]]:
    """The Modules among `attributes`, but not those inside them."""
    members = _members(attributes, deep=False)
    return [(name, member) for name, member in members if isinstance(member, Module)]


def _items(value: object) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) else []


def _members(
    owner: object, prefix: str = "", above: tuple[int, ...] = (), deep: bool = True
) -> Iterator[tuple[str, Parameter | Buffer | Module]]:
    """Every Parameter, Buffer and Module inside `owner`, under every name that it has.

    Unless `deep`, the search stops at each Module that it finds.
    """
    above = (*above, id(owner))
    for key, value in _items(vars(owner) if isinstance(owner, Module) else owner):
        if id(value) in above:  # a link back to a parent
            continue
        if isinstance(value, (Parameter, Buffer, Module)):
            yield f"{prefix}{key}", value
        if isinstance(value, Module) and not deep:
            continue
        if isinstance(value, (Module, dict, list, tuple)):
            yield from _members(value, f"{prefix}{key}.", above, deep)


def _once_each(model: Module, kind: type[T]) -> Iterator[tuple[str, T]]:
    seen = set()
    for name, member in _members(model):
        if isinstance(member, kind) and member not in seen:
            seen.add(member)
            yield name, member


def saved_names(model: Module) -> dict[str, Tensor]:
    """What `state_dict` copies."""
    return {
        name: x for name, x in _members(model) if not isinstance(x, Module | Unsaved)
    }


def _match(
    parameters: Mapping[str, Tensor], values: Mapping[str, ArrayLike], user: str
) -> dict[Tensor, Tensor]:
    """Pair values with the parameters they name. Of tied names, the first counts."""
    unknown = [name for name in values if name not in parameters]
    if unknown:
        raise ValueError(
            f"{user}: the model has no parameters {_some(unknown)}. "
            + _naming_advice(unknown, list(parameters))
        )
    matched: dict[Tensor, Tensor] = {}
    for name, parameter in parameters.items():
        if name in values:
            value = as_tensor(values[name], parameter.dtype)
            if value.shape != parameter.shape:
                raise ValueError(
                    f"{user}: {name!r} has shape {parameter.shape} in the model but "
                    f"{value.shape} here. Build the model with matching sizes."
                )
            matched.setdefault(parameter, value)
    return matched


def _check_tie(name: str, value: ArrayLike, first: Tensor) -> None:
    tensor = as_tensor(value, first.dtype)
    if tensor is not first and not np.array_equal(tensor.data, first.data, True):
        raise ValueError(
            f"load_state_dict: {name!r} is tied to another weight, but the state gives "
            "them different values. Untie them in the model, or keep one in the state."
        )


def _some(names: list[str]) -> str:
    return f"{names[:3]}" + f" and {len(names) - 3} more" * (len(names) > 3)


def _naming_advice(unknown: list[str], known: list[str]) -> str:
    for ours in known:
        if (theirs := str(unknown[0])).endswith(f".{ours}"):
            return f"Remove the prefix {theirs.removesuffix(ours)!r} from the names."
        if ours.endswith(f".{theirs}"):
            return f"Add the prefix {ours.removesuffix(theirs)!r} to the names."
    return f"Use the names in its state_dict(): {_some(known)}."


def _substitute(value: Any, stand_ins: Mapping[Tensor, Tensor]) -> Any:
    """`value` with parameters replaced. A container is copied if it holds any."""
    if isinstance(value, Tensor):
        return stand_ins.get(value, value)
    changed = {
        key: new
        for key, old in _items(value)
        if (new := _substitute(old, stand_ins)) is not old
    }
    if not changed:
        return value
    result = list(value) if isinstance(value, tuple) else copy.copy(value)
    for key, new in changed.items():
        result[key] = new
    rebuild = getattr(value, "_make", tuple)  # a named tuple has its own way
    return rebuild(result) if isinstance(value, tuple) else result
