"""The working memory that programs keep between calls, and when it goes (chapter 19).

A trace is an eager run, and usually needs more than any program does. So programs give
up their memory before a trace, and what the trace freed is handed back before the next.
"""

import ctypes
import platform
from threading import local
from typing import Any
from weakref import WeakSet

import numpy as np

from minigrad.autograd.tensor import Array
from minigrad.compiler.native.layout import ALIGNMENT
from minigrad.compiler.native.plan import address


class _Kept(local):
    def __init__(self) -> None:
        self.shared: list[Array] = []  # the large programs' block, while none uses it
        self.owners: WeakSet[Any] = WeakSet()  # each can `release` memory of its own


kept = _Kept()


def make_room() -> None:
    """Let go of all that this thread's programs keep."""
    if owners := [*kept.owners]:
        kept.owners.clear()
        kept.shared.clear()
        for owner in owners:
            owner.release()
        hand_back()


def hand_back() -> None:
    """Give freed memory to the system. glibc would keep it for small requests."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def borrow(size: int) -> Array:
    """The shared block, or a new one if that is too small or in use."""
    fitting = [block for block in kept.shared if len(block) >= size]
    kept.shared.clear()
    return fitting[0] if fitting else new_block(size)


def new_block(size: int) -> Array:
    spare = np.empty(size + ALIGNMENT, np.uint8)
    return spare[-address(spare) % ALIGNMENT :]
