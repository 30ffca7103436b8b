"""The switches that say how ops are run and recorded (chapter 2)."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from minigrad.autograd.tensor import Array, Tensor


@dataclass
class Tape:
    """What `jit` notes while it traces, besides the graph (chapter 12)."""

    start: int  # Tensors with a lower counter were closed over
    used: list[Tensor] = field(default_factory=list)  # those, as ops meet them
    grads: dict[Tensor, Tensor] = field(default_factory=dict)  # from `backward`
    modules: dict[int, object] = field(default_factory=dict)  # that were used, by id


class _Mode(threading.local):
    recording = True  # ops on Tensors that require a gradient extend the graph
    in_backward = False  # a backward rule is running
    example: Tensor | None = None  # inside vmap, a scalar that varies with the example
    tape: Tape | None = None  # inside jit
    matmul: Callable[[Array, Array], Array] = np.matmul  # or cgra.offload's


mode = _Mode()


@contextmanager
def switched(*, recording: bool, in_backward: bool | None = None) -> Iterator[None]:
    """Set the switches for the length of a block."""
    before = mode.recording, mode.in_backward
    mode.recording = recording
    if in_backward is not None:
        mode.in_backward = in_backward
    try:
        yield
    finally:
        mode.recording, mode.in_backward = before


def no_grad() -> AbstractContextManager[None]:
    """Record nothing inside a `with` block, or inside a decorated function.

    >>> w = mg.Tensor([1.0, 2.0], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> with mg.no_grad():
    ...     w -= 0.25 * w.grad
    >>> w
    Tensor([0.5, 1. ], requires_grad=True)
    """
    return switched(recording=False)
