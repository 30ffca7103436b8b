"""What a trace takes for granted about the arguments of its function (chapter 12)."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from minigrad.autograd.mode import is_grad_enabled
from minigrad.autograd.tensor import Tensor
from minigrad.autograd.tree import Tree
from minigrad.compiler.recorder import kind_of
from minigrad.compiler.script import Script


class Arguments:
    """The `args` and `kwargs` of the call that is traced.

    `given` has each array or Tensor among them as a Tensor, and `paths` says where it
    was. Those that were NumPy arrays are `plain`.
    """

    def __init__(self, script: Script, args: Tree, kwargs: Tree) -> None:
        self._script = script
        self.given: list[Tensor] = []
        self.paths: list[str] = []
        self.plain: list[Tensor] = []
        self._alike = [f"{script.name(is_grad_enabled)}() is {is_grad_enabled()}"]
        self._describe(args, "args")
        self._describe(kwargs, "kwargs")

    def tests(self, reachable: Iterable[Tensor], grads: dict[Tensor, Any]) -> list[str]:
        """That a later call's are like these, and have gradients of the same kinds.

        One Tensor may come twice, or also be one that `f` reaches by itself.
        """
        name, plain, tests = self._script.name, {*self.plain}, [*self._alike]
        known = {x: name(x) for x in reachable}
        others, new = name({*known}), []
        for x, path in zip(self.given, self.paths, strict=True):
            if x in known:
                tests.append(f"{path} is {known[x]}")
            elif x not in plain:
                tests.append(f"{path} not in {others}")
                known[x] = path
                new.append(path)
        if len(new) > 1:
            tests.append(f"len({{{', '.join(new)}}}) == {len(new)}")
        read = [x for x in grads if x not in plain]
        return tests + [
            f"{name(kind_of)}({known[x]}.grad) == {name(grads[x])}" for x in read
        ]

    def _describe(self, x: Any, path: str) -> None:
        name = self._script.name
        if isinstance(x, np.ndarray):
            self.plain.append(Tensor(x))
            self._note(self.plain[-1], path, np.ndarray)
            self._alike.append(f"{path}.shape == {x.shape}")
            self._alike.append(f"{path}.dtype == {name(x.dtype)}")
        elif isinstance(x, Tensor):
            self._note(x, path, Tensor)
            self._alike.append(self._script.is_like(path, x))
        elif isinstance(x, list | tuple | dict):
            self._alike.append(f"type({path}) is {name(type(x))}")
            self._alike.append(f"len({path}) == {len(x)}")
            if x and isinstance(x, dict):
                self._alike.append(f"[*{path}] == {name([*x])}")
            for key in x if isinstance(x, dict) else range(len(x)):
                self._describe(x[key], f"{path}[{name(key)}]")
        elif isinstance(x, Hashable):
            self._alike.append(f"{name(_constant)}({path}) == {name(_constant(x))}")
        else:
            raise TypeError(
                f"mg.jit cannot tell when a {type(x).__name__} has changed. Pass "
                "arrays, or values that can be hashed."
            )

    def _note(self, x: Tensor, path: str, kind: type) -> None:
        self.given.append(x)
        self.paths.append(path)
        self._alike.append(f"isinstance({path}, {self._script.name(kind)})")


def _constant(x: Any) -> tuple[type, Any]:
    return type(x), repr(x) if isinstance(x, float) else x  # -0.0 is not 0.0
