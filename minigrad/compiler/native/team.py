"""Threads that help with a stretch of C (chapter 19). `team.h` has their other half."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

from minigrad.compiler.native.loops import MOST_PARTS

_WORTH_A_THREAD = 2**21  # of `Job.work`. Less is done before a thread has woken.
_CORES = os.cpu_count() or 1
_bells: list[SimpleQueue[None]] = []  # one for each helper
_hosts: list[ctypes.CDLL] = []  # any library can lead a team, and all use the first


def size() -> int:
    """How many threads may work at once, with the leader."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(int(limit) if limit.isdigit() else _CORES, MOST_PARTS), 1)


def sharing(library: ctypes.CDLL, name: str, work: int) -> Callable[[Any], None]:
    """The function `name`, to be called on a table of areas.

    Helpers join in if they wake in time. One that is late finds nothing to do.
    """
    alone, stretch = partial(library.alone, library[name]), library[name]
    if work < _WORTH_A_THREAD:
        return alone
    _hosts[:] = _hosts[:1] or [library]
    host = _hosts[0]

    def together(table: Any) -> None:
        helpers = size() - 1
        while len(_bells) < helpers:
            _bells.append(bell := SimpleQueue[None]())
            Thread(target=_help, args=(bell, host), daemon=True).start()
        for bell in _bells[:helpers]:
            if bell.empty():
                bell.put(None)
        (host.lead if helpers else host.alone)(stretch, table)

    return together


def _help(bell: SimpleQueue[None], host: ctypes.CDLL) -> None:
    while True:
        bell.get()
        host.help()
