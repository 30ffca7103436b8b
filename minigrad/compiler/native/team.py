"""Threads that help with a stretch of C (chapter 19)."""

import ctypes
import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Any

from minigrad.compiler.native.loops import MOST_PARTS

_WORTH_A_THREAD = 2**21  # of `Job.work`. Less is done before a thread has woken.
_CORES = os.cpu_count() or 1
_Team = ctypes.c_int * 2
# A pool's futures would hold the interpreter's lock just when the caller wants it back.
_calls: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
_helpers: list[Thread] = []


def sharing(stretch: Callable[..., None], work: int) -> Callable[[Any], None]:
    """Helpers join in if they wake in time. One that is late finds nothing to do."""

    def run(table: Any) -> None:
        team = _Team()
        if work >= _WORTH_A_THREAD:
            limit = os.environ.get("OMP_NUM_THREADS", "")
            threads = int(limit) if limit.isdigit() else _CORES
            for k in range(min(threads, MOST_PARTS) - 1):
                if k >= len(_helpers):
                    _helpers.append(helper := Thread(target=_help, daemon=True))
                    helper.start()
                _calls.put((stretch, table, team))
        stretch(table, team)

    return run


def _help() -> None:
    while True:
        stretch, table, team = _calls.get()
        stretch(table, team)
