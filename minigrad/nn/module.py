"""Module: a function that owns its parameters (chapter 6)."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigrad.autograd.mode import mode, no_grad
from minigrad.autograd.tensor import Array, Plain, Tensor, as_tensor


class Parameter(Tensor):
    """A Tensor that a Module counts among its weights.

    It keeps the dtype of a floating-point array. Anything else becomes float32.
    """

    __slots__ = ()

    def __init__(self, data: ArrayLike, requires_grad: bool = True) -> None:
        values = data.data if isinstance(data, Tensor) else data
        keep = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        super().__init__(values, requires_grad, None if keep else np.float32)

    def _is_variable(self) -> bool:
        return self.op is None  # even while frozen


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

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`. Plain arrays of floats are cast to the model's dtype."""
        if mode.tape:
            self._note_use()
        if len(args) == 1 and type(args[0]) is Tensor and not kwargs:
            return self.forward(*args)  # as for all but a network's first layer
        named = {name: self._cast(x) for name, x in kwargs.items()}
        return self.forward(*map(self._cast, args), **named)

    @property
    def training(self) -> bool:
        """Whether it is in training mode. See `train` and `eval`."""
        self._note_use()
        return bool(vars(self).get("training", True))

    @training.setter
    def training(self, value: bool) -> None:
        vars(self)["training"] = value

    def _note_use(self) -> None:
        if mode.tape:  # jit will trace again if this Module changes
            mode.tape.modules[id(self)] = self

    def _cast(self, x: Any) -> Any:
        if isinstance(x, (np.ndarray, Plain)) and x.dtype.kind == "f":
            for _, member in _members(self):
                if isinstance(member, Parameter):
                    return x if x.dtype == member.dtype else x.astype(member.dtype)
        return x

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its dotted name. A tied one comes once."""
        seen = set()
        for name, member in _members(self):
            if isinstance(member, Parameter) and member not in seen:
                seen.add(member)
                yield name, member

    def parameters(self) -> Iterator[Parameter]:
        """Each parameter, once."""
        return (parameter for _, parameter in self.named_parameters())

    def modules(self) -> Iterator[Module]:
        """This Module and each one inside it, once."""
        inside = {id(m): m for _, m in _members(self) if isinstance(m, Module)}
        return iter([self, *inside.values()])

    def train(self, mode: bool = True) -> Self:
        """Switch on what happens only in training, such as Dropout."""
        for module in self.modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch off what happens only in training."""
        return self.train(False)

    def zero_grad(self) -> None:
        """Forget every parameter's gradient."""
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze all parameters (False), or let them learn again (True)."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def to(self, dtype: DTypeLike) -> Self:
        """Convert the parameters to another floating-point dtype."""
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"Parameters must be floats, not {np.dtype(dtype)}.")
        for parameter in self.parameters():
            parameter.data = parameter.data.astype(dtype)
        return self

    def state_dict(self) -> dict[str, Array]:
        """A copy of the weights. As in PyTorch, a tied one is under all its names."""
        return {name: parameter.numpy() for name, parameter in _all_names(self).items()}

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        """Replace the weights: all of them, or if anything does not fit, none."""
        with no_grad():
            values = _match(self, state, "load_state_dict")
            missing = [name for name, p in self.named_parameters() if p not in values]
            if missing:
                raise ValueError(
                    f"load_state_dict: the state lacks {missing}. "
                    "Build the model as it was when the state was saved."
                )
            arrays = {p: value.data.astype(p.dtype) for p, value in values.items()}
        for parameter, array in arrays.items():
            parameter.data = array

    @recursive_repr()
    def __repr__(self) -> str:
        own = {k: v for k, v in vars(self).items() if k != "training" and k[0] != "_"}
        plain = [
            f"{k}={v}" for k, v in own.items() if isinstance(v, int | float | tuple)
        ]
        inner = [f"{k}: {v!r}" for k, v in own.items() if isinstance(v, Module)]
        lines = "".join(f"\n{text}" for text in inner).replace("\n", "\n  ")
        end = "\n)" if inner else ")"
        return f"{type(self).__name__}({', '.join(plain)}{lines}{end}"


def functional_call(
    model: Module, params: Mapping[str, ArrayLike], *args: Any, **kwargs: Any
) -> Any:
    """Run `model` with the named parameters replaced, and then put them back.

    This makes a model a function of its weights, which the transforms can work on.

    >>> model = nn.Linear(2, 1, bias=False)
    >>> def output(params):
    ...     return nn.functional_call(model, params, np.array([3.0, 4.0])).sum()
    >>> mg.grad(output)(model.state_dict())
    {'weight': Tensor([[3., 4.]], dtype=float32)}
    """
    with replaced(model, params):
        return model(*args, **kwargs)


@contextmanager
def replaced(model: Module, params: Mapping[str, ArrayLike]) -> Iterator[None]:
    """Replace the named parameters for the length of a block."""
    stand_ins = {}
    for parameter, value in _match(model, params, "functional_call").items():
        # A new node, not a leaf, but one that `model.parameters()` still finds.
        stand_ins[parameter] = +value
        stand_ins[parameter].__class__ = Parameter
    changes = [
        (module, name, old, new)
        for module in model.modules()
        for name, old in vars(module).items()
        if (new := _substitute(old, stand_ins)) is not old
    ]
    try:
        for module, name, _, new in changes:
            setattr(module, name, new)
        yield
    finally:
        for module, name, old, _ in changes:
            setattr(module, name, old)


def _items(value: object) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) else []


def _members(
    owner: object, prefix: str = "", above: tuple[int, ...] = ()
) -> Iterator[tuple[str, Parameter | Module]]:
    """Every Parameter and Module inside `owner`, under every name that it has."""
    above = (*above, id(owner))
    for key, value in _items(vars(owner) if isinstance(owner, Module) else owner):
        if id(value) in above:  # a link back to a parent
            continue
        if isinstance(value, (Parameter, Module)):
            yield f"{prefix}{key}", value
        if isinstance(value, (Module, dict, list, tuple)):
            yield from _members(value, f"{prefix}{key}.", above)


def _all_names(model: Module) -> dict[str, Parameter]:
    return {name: p for name, p in _members(model) if isinstance(p, Parameter)}


def _match(
    model: Module, values: Mapping[str, ArrayLike], user: str
) -> dict[Parameter, Tensor]:
    """Pair values with the parameters they name. Of tied names, the first counts."""
    parameters = _all_names(model)
    unknown = [name for name in values if name not in parameters]
    if unknown:
        raise ValueError(
            f"{user}: the model has no parameters {unknown}. "
            f"Use the names in its state_dict(): {list(parameters)}."
        )
    matched: dict[Parameter, Tensor] = {}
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


def _substitute(value: Any, stand_ins: Mapping[Parameter, Tensor]) -> Any:
    """`value` with parameters replaced. A container is copied if it holds any."""
    if isinstance(value, Parameter):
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
    return (
        getattr(value, "_make", tuple)(result) if isinstance(value, tuple) else result
    )
