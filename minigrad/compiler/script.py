"""Python functions that are written out for one trace (chapter 12).

Checking the guards and storing the updates can take longer than a small step's
arithmetic. Straight lines of Python do both much sooner than loops over lists would.
"""

from collections.abc import Callable, Iterable
from typing import Any

from minigrad.compiler.recorder import kind_of


class Script:
    """The text refers to objects as k0, k1…, so none of a user's names is in it."""

    def __init__(self) -> None:
        self._scope: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def name(self, x: Any) -> str:
        self._scope[key := self._names.setdefault(id(x), f"k{len(self._names)}")] = x
        return key

    def is_like(self, text: str, x: Any) -> str:
        """A test that the Tensor `text` is of the kind that `x` is now."""
        shape, dtype, tracked, leaf = map(self.name, kind_of(x))
        return (
            f"{text}.array.shape == {shape} and {text}.array.dtype == {dtype} and "
            f"{text}.requires_grad is {tracked} and ({text}.op is None) is {leaf}"
        )

    def function(self, names: Iterable[str], lines: list[str]) -> Callable[..., Any]:
        text = "\n    ".join([f"def written({', '.join(names)}):", *lines])
        exec(compile(text, "<mg.jit>", "exec"), self._scope)
        written: Callable[..., Any] = self._scope.pop("written")
        return written
